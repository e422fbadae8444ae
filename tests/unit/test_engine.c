/* Rebuilds, transactions and live control, across whole pipelines. */
#include <math.h>
#include <string.h>

#include "support/allocations.h"
#include "support/rig.h"

static const char chain[] = "butterworth_filter(order=4, cutoff=100) | downsample(factor=2) | ewma | "
                            "butterworth_filter(order=2, cutoff=40)";

static const ax_layout *usual(void)
{
    return frozen(draft_of(AX_F32, 4, 1000, "a"));
}

/* Two rigs that have seen the same chunk. */
static void open_twins(rig *twins[2], const char *text, const ax_session_options *options)
{
    for (size_t i = 0; i < 2; i++) {
        twins[i] = rig_open(text, options);
        rig_feed(twins[i], NULL, noise(usual(), 0, 33));
    }
}

static void assert_twins_go_on_alike(rig *twins[2])
{
    for (size_t i = 0; i < 2; i++) {
        rig_forget(twins[i]);
        rig_feed(twins[i], NULL, noise(usual(), 33, 100));
        assert_string_equal(twins[i]->resets, "");
    }
    assert_same_outputs(twins[0], twins[1]);
    rig_close(twins[0]);
    rig_close(twins[1]);
}

static void a_late_failure_undoes_earlier_stages(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins,
               "ewma | window(window_dur=0.05, window_shift=0.002, newaxis=win, zero_pad_until=shift) | "
               "butterworth_filter(order=2, cutoff=200)",
               NULL);
    assert_int_equal(rig_try(twins[0], NULL, noise(frozen(draft_of(AX_F32, 4, 300, "b")), 33, 100)),
                     AX_INVALID_ARGUMENT);
    assert_contains(twins[0]->error.message, "stage ");
    assert_twins_go_on_alike(twins);
}

static void an_earlier_layout_revives_nothing(void **state)
{
    (void)state;
    rig *used = rig_open("ewma", NULL), *fresh = rig_open("ewma", NULL);
    rig_feed(used, NULL, noise(usual(), 0, 50));
    rig_feed(used, NULL, noise(frozen(draft_of(AX_F32, 4, 1000, "b")), 50, 0));
    rig_forget(used);
    rig_feed(used, NULL, noise(usual(), 50, 50));
    rig_feed(fresh, NULL, noise(usual(), 50, 50));
    assert_string_equal(used->resets, "ewma:labels");
    assert_same_outputs(used, fresh);
    rig_close(used);
    rig_close(fresh);
}

static void a_reset_is_reported_before_any_chunk_reaches_the_stage(void **state)
{
    (void)state;
    rig *subject = rig_open("binned_aggregate(bin_duration=1) | ewma", NULL);
    rig_feed(subject, NULL, noise(usual(), 0, 10));
    assert_string_equal(subject->resets, "binned_aggregate:first ewma:first");
    rig_feed(subject, NULL, noise(frozen(draft_of(AX_F32, 4, 1000, "b")), 10, 10));
    assert_string_equal(subject->resets, "ewma:labels");
    rig_close(subject);
}

static void only_a_setting_that_is_not_live_resets(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins, chain, NULL);
    assert_int_equal(rig_update(twins[0], "butterworth_filter", "cutoff=50"), AX_OK);
    assert_string_equal(twins[0]->resets, "");
    assert_int_equal(rig_update(twins[0], "butterworth_filter", "cutoff=100"), AX_OK);
    assert_twins_go_on_alike(twins);

    rig *subject = rig_open(chain, NULL);
    rig_feed(subject, NULL, noise(usual(), 0, 33));
    assert_int_equal(rig_update(subject, "butterworth_filter", "order=6"), AX_OK);
    assert_string_equal(subject->resets, "butterworth_filter:settings");
    assert_string_equal(subject->detail, "order 4 became 6");
    assert_int_equal(rig_update(subject, "downsample", "factor=4"), AX_OK);
    assert_string_equal(subject->resets, "downsample:settings ewma:rate butterworth_filter_2:rate");
    assert_int_equal(rig_reset(subject, "ewma", NULL), AX_OK);
    assert_string_equal(subject->resets, "ewma:requested");
    rig_close(subject);
}

static void an_update_that_breaks_a_later_stage_is_refused(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins, chain, NULL);
    assert_int_equal(rig_update(twins[0], "downsample", "factor=20"), AX_INVALID_ARGUMENT);
    assert_contains(twins[0]->error.message, "stage butterworth_filter_2: ");
    assert_int_equal(rig_update(twins[0], "ewmma", "time_constant=2"), AX_INVALID_ARGUMENT);
    assert_contains(twins[0]->error.message, "did you mean \"ewma\"?");
    assert_twins_go_on_alike(twins);
}

static ax_status set_bypass(rig *subject, const char *stage, bool bypass)
{
    ax_report report;
    ax_transaction transaction = rig_begin(subject);
    ax_stage_update update = {stage, .has_bypass = true, .bypass = bypass};
    return rig_end(subject, &transaction,
                   ax_engine_update(subject->engine, &transaction, &update, 1, &report), &report);
}

static void a_bypass_spares_the_other_stages(void **state)
{
    (void)state;
    rig *subject = rig_open(chain, NULL);
    rig_feed(subject, NULL, noise(usual(), 0, 33));
    assert_int_equal(set_bypass(subject, "ewma", true), AX_OK);
    assert_string_equal(subject->resets, "");
    assert_int_equal(rig_reload(subject, NULL), AX_OK);
    assert_int_equal(set_bypass(subject, "ewma", false), AX_OK);
    assert_string_equal(subject->resets, "ewma:settings");
    rig_close(subject);
}

static ax_status load_mean(rig *subject, size_t count, uint64_t layout_hash)
{
    static const float mean[] = {1, 2, 3, 4, 5};
    ax_report report;
    ax_transaction transaction = rig_begin(subject);
    ax_stage_state state = {.layout_hash = layout_hash,
                            .block_count = 1,
                            .blocks = &(ax_state_block){"mean", {AX_F32, 1, {count}, mean}}};
    return rig_end(subject, &transaction,
                   ax_engine_load_state(subject->engine, &transaction, "ewma", NULL, &state, &report),
                   &report);
}

static ax_status control(rig *subject, int which)
{
    switch (which) {
    case 0:
        return rig_update(subject, "downsample", "factor=3");
    case 1:
        return set_bypass(subject, "ewma", true);
    case 2:
        return rig_reset(subject, "ewma", NULL);
    case 3:
        return load_mean(subject, 4, 0);
    default:
        return rig_reset(subject, NULL, NULL);
    }
}

static void control_that_fails_or_is_undone_changes_nothing(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins, chain, NULL);
    twins[0]->rolls_back = true;
    twins[0]->arena.block_size = 0;
    for (int which = 0; which < 5; which++) {
        for (size_t nth = 1, has_failed = true; has_failed; nth++) {
            ax_arena_free(&twins[0]->arena);
            fail_allocation(nth);
            ax_status status = control(twins[0], which);
            has_failed = stop_failing_allocations();
            assert_int_equal(status, has_failed ? AX_RESOURCE_EXHAUSTED : AX_OK);
        }
    }
    twins[0]->rolls_back = false;
    assert_twins_go_on_alike(twins);
}

static void state_that_does_not_fit_is_refused(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins, chain, NULL);
    assert_int_equal(load_mean(twins[0], 5, 0), AX_INVALID_ARGUMENT);
    assert_contains(twins[0]->error.message, "has 4 elements, not 5");
    assert_int_equal(load_mean(twins[0], 4, 12345), AX_FAILED_PRECONDITION);
    assert_twins_go_on_alike(twins);
}

static void state_may_be_loaded_before_the_first_chunk(void **state)
{
    (void)state;
    rig *early = rig_open("ewma", NULL), *late = rig_open("ewma", NULL);
    assert_int_equal(load_mean(early, 4, 0), AX_OK);
    assert_int_equal(rig_reload(early, NULL), AX_OK);
    rig_feed(late, NULL, noise(usual(), 0, 0));
    assert_int_equal(load_mean(late, 4, 0), AX_OK);
    rig_feed(early, NULL, noise(usual(), 0, 20));
    assert_contains(early->notices, "state_loaded");
    rig_feed(late, NULL, noise(usual(), 0, 20));
    assert_same_outputs(early, late);
    rig_close(early);
    rig_close(late);
}

static void buffered_rows_follow_a_wider_dtype_only(void **state)
{
    (void)state;
    static const char text[] = "window(window_dur=0.02, window_shift=0.02, newaxis=win, zero_pad_until=none)";
    const ax_layout *whole = frozen(draft_of(AX_I16, 4, 1000, "a"));
    rig *subject = rig_open(text, NULL);
    rig_feed(subject, NULL, noise(whole, 0, 15));
    rig_feed(subject, NULL, noise(usual(), 15, 10));
    assert_string_equal(subject->resets, "");
    assert_int_equal(subject->outputs[0].rows, 1);
    assert_true(subject->outputs[0].values[0] == ax_dtype_read(AX_I16, noise(whole, 0, 1).data, 0));
    rig_feed(subject, NULL, noise(whole, 25, 10));
    assert_string_equal(subject->resets, "window:dtype");
    rig_close(subject);
}

static void raise_version(ax_saved_engine *saved, ax_arena *arena)
{
    (void)arena;
    ((ax_saved_stage *)saved->chains[0].stages)[1].state.state_version++;
}

static void drop_last_stage(ax_saved_engine *saved, ax_arena *arena)
{
    (void)arena;
    ((ax_saved_chain *)saved->chains)->stage_count--;
}

static void drop_a_block(ax_saved_engine *saved, ax_arena *arena)
{
    (void)arena;
    ((ax_saved_stage *)saved->chains[0].stages)[0].state.block_count--;
}

static void a_restore_takes_all_or_nothing(void **state)
{
    (void)state;
    rig *twins[2];
    open_twins(twins, chain, NULL);
    assert_int_equal(rig_reload(twins[0], raise_version), AX_FAILED_PRECONDITION);
    assert_int_equal(rig_reload(twins[0], drop_last_stage), AX_DATA_LOSS);
    assert_contains(twins[0]->error.message, "butterworth_filter_2 is missing");
    assert_int_equal(rig_reload(twins[0], drop_a_block), AX_DATA_LOSS);
    assert_twins_go_on_alike(twins);
}

static void held_values_last_across_chunks_and_restores(void **state)
{
    (void)state;
    const ax_layout *layout = frozen(draft_of(AX_F64, 2, 1000, "a"));
    const double first[] = {NAN, 1, 2, INFINITY}, second[] = {NAN, NAN}, expected[] = {0, 1, 2, 1, 2, 1};
    rig *subject = rig_open("", &(ax_session_options){.non_finite = AX_NON_FINITE_HOLD});
    rig_feed(subject, NULL, (ax_chunk){layout, 2, 0, first});
    assert_int_equal(rig_reload(subject, NULL), AX_OK);
    rig_feed(subject, NULL, (ax_chunk){layout, 1, 0.002, second});
    assert_int_equal(subject->outputs[0].count, AX_COUNT(expected));
    assert_memory_equal(subject->outputs[0].values, expected, sizeof expected);
    rig_close(subject);
}

static void the_spike_chain_allocates_nothing_once_steady(void **state)
{
    (void)state;
    rig *subject =
        rig_open("filtered = common_rereference | butterworth_filter(order=4, cuton=250)\n"
                 "counts = filtered | threshold_crossing(threshold=-3) | binned_aggregate(operation=sum)\n"
                 "power = filtered | pow | binned_aggregate\n"
                 "(counts, power) | concat",
                 NULL);
    const ax_layout *layout = frozen(draft_of(AX_F32, 256, 30000, "a"));
    for (size_t i = 0; i < 100; i++) {
        ax_chunk chunk = noise(layout, 30 * i, 30);
        size_t before = allocation_count();
        rig_feed(subject, NULL, chunk);
        assert_true(i == 0 || allocation_count() == before);
    }
    assert_int_equal(subject->outputs[0].rows, 5);
    rig_close(subject);
}

static void the_callers_denormal_mode_is_put_back(void **state)
{
    (void)state;
    volatile double smallest = 5e-324;
    rig *subject = rig_open("ewma", NULL);
    rig_feed(subject, NULL, noise(usual(), 0, 5));
    assert_true(smallest * 2 > 0);
    rig_close(subject);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_failure_undoes_earlier_stages),
        cmocka_unit_test(an_earlier_layout_revives_nothing),
        cmocka_unit_test(a_reset_is_reported_before_any_chunk_reaches_the_stage),
        cmocka_unit_test(only_a_setting_that_is_not_live_resets),
        cmocka_unit_test(an_update_that_breaks_a_later_stage_is_refused),
        cmocka_unit_test(a_bypass_spares_the_other_stages),
        cmocka_unit_test(control_that_fails_or_is_undone_changes_nothing),
        cmocka_unit_test(state_that_does_not_fit_is_refused),
        cmocka_unit_test(state_may_be_loaded_before_the_first_chunk),
        cmocka_unit_test(buffered_rows_follow_a_wider_dtype_only),
        cmocka_unit_test(a_restore_takes_all_or_nothing),
        cmocka_unit_test(held_values_last_across_chunks_and_restores),
        cmocka_unit_test(the_spike_chain_allocates_nothing_once_steady),
        cmocka_unit_test(the_callers_denormal_mode_is_put_back),
    };
    return cmocka_run_group_tests(tests, NULL, free_made_up);
}
