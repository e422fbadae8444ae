/* Nested budgets stay exact while a session draws on room that was prepaid for it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/budget.h"

static ax_budget server, subject, session;
static ax_error error;

/* The session holds 40 bytes and has 50 prepaid, which fills its subject. */
static int fill_subject(void **state)
{
    (void)state;
    server = (ax_budget){"the server", 120, .used = 40};
    subject = (ax_budget){"a subject", 90, &server, .used = 90};
    session = (ax_budget){"a session", 200, &subject, .used = 40, .prepaid = 50, .may_draw = true};
    return 0;
}

#define ASSERT_USED(by_session, by_subject)                                                                  \
    do {                                                                                                     \
        assert_int_equal(session.used, by_session);                                                          \
        assert_int_equal(subject.used, by_subject);                                                          \
        assert_int_equal(server.used, by_session);                                                           \
    } while (0)

static void a_replacement_never_shows_at_the_subject(void **state)
{
    (void)state;
    assert_int_equal(ax_budget_charge(&session, 40, &error), AX_OK);
    ASSERT_USED(80, 90);
    session.credit = 40;
    assert_int_equal(ax_budget_settle(&session), 0);
    ax_budget_refund(&session, 40);
    ASSERT_USED(40, 90);
    ax_budget_refund(&session, 40);
    ASSERT_USED(0, 50);
}

static void what_stays_is_settled(void **state)
{
    (void)state;
    assert_int_equal(ax_budget_charge(&session, 30, &error), AX_OK);
    assert_int_equal(ax_budget_settle(&session), 30);
    ASSERT_USED(70, 120);
    ax_budget_refund(&session, 70);
    ASSERT_USED(0, 50);
}

static void a_refusal_changes_nothing(void **state)
{
    (void)state;
    assert_int_equal(ax_budget_charge(&session, 51, &error), AX_RESOURCE_EXHAUSTED);
    server.limit = 60;
    assert_int_equal(ax_budget_charge(&session, 21, &error), AX_RESOURCE_EXHAUSTED);
    server.limit = session.limit = session.prepaid = 10000;
    session.may_draw = false;
    assert_int_equal(ax_budget_charge(&session, 1000, &error), AX_RESOURCE_EXHAUSTED);
    ASSERT_USED(40, 90);
    assert_int_equal(ax_budget_settle(&session), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_replacement_never_shows_at_the_subject, fill_subject),
        cmocka_unit_test_setup(what_stays_is_settled, fill_subject),
        cmocka_unit_test_setup(a_refusal_changes_nothing, fill_subject),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
