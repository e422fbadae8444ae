/* Migrations, and what large state, long chains and costly designs cost. The stages are the test's own. */
#include <string.h>

#include "base/text.h"
#include "support/rig.h"

enum {
    LARGE_COUNT = 1 << 20
};

typedef struct {
    double *values;
} instance;

static const ax_layout *usual(size_t channels)
{
    return frozen(draft_of(AX_F64, channels, 1000, "c"));
}

static ax_status emit_number(ax_stage *stage, const ax_chunk *in, double number)
{
    double *out = ax_emit_like(stage, in);
    for (size_t i = 0; out && i < ax_chunk_elements(in); i++)
        out[i] = number;
    return ax_status_of(stage);
}

/* ---- A stage that tells how long it has run: version 1 counts milliseconds, and version 2 seconds ---- */

static ax_status configure_old(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    (void)options;
    ((instance *)self)->values = ax_state(stage, "milliseconds", AX_F64, 1);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

static ax_status run_old(ax_stage *stage, const void *self, unsigned port, const ax_chunk *in)
{
    (void)port;
    return emit_number(stage, in, (*((const instance *)self)->values += (double)in->rows) / 1000);
}

static ax_status configure_new(ax_stage *stage, const void *options, void *self, const ax_layout *const in[])
{
    (void)options;
    ((instance *)self)->values = ax_state(stage, "seconds", AX_F64, 1);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

static ax_status run_new(ax_stage *stage, const void *self, unsigned port, const ax_chunk *in)
{
    (void)port;
    return emit_number(stage, in, *((const instance *)self)->values += (double)in->rows / 1000);
}

static ax_status migrate(ax_stage *stage, const void *options, ax_stage_state *state)
{
    (void)options;
    if (state->block_count != 1 || ax_tensor_count(&state->blocks[0].value) != 1)
        return ax_fail(stage, "its state is not that of version 1");
    ax_state_block *block = ax_scratch(stage, 1, sizeof *block);
    double *seconds = ax_scratch(stage, 1, sizeof *seconds);
    AX_TRY(ax_status_of(stage));
    *seconds = ax_dtype_read(state->blocks[0].value.dtype, state->blocks[0].value.data, 0) / 1000;
    *block = (ax_state_block){"seconds", {AX_F64, 1, {1}, seconds}};
    state->blocks = block;
    return AX_OK;
}

#define AGE .name = "age", .instance_size = sizeof(instance)
static const ax_processor old_age = {AGE, .state_version = 1, .configure = configure_old, .run = run_old};
static const ax_processor new_age = {AGE, .state_version = 2, .configure = configure_new, .run = run_new,
                                     .migrate = migrate};
static const ax_registration first_release[] = {{"test", &old_age}}, second_release[] = {{"test", &new_age}};

static const double quarter_second = 250;
static const ax_state_block old_block = {"milliseconds", {AX_F64, 1, {1}, &quarter_second}};

static void load_old_state(rig *subject)
{
    ax_report report;
    ax_stage_state state = {"age", 1, .block_count = 1, .blocks = &old_block};
    ax_transaction transaction = rig_begin(subject);
    ax_status status = ax_engine_load_state(subject->engine, &transaction, "age", NULL, &state, &report);
    assert_int_equal(rig_end(subject, &transaction, status, &report), AX_OK);
}

static void assert_goes_on_from_a_quarter_second(rig *subject)
{
    rig_forget(subject);
    rig_feed(subject, NULL, noise(usual(1), 250, 500));
    assert_true(subject->outputs[0].values[0] == 0.75);
}

static void a_snapshot_of_an_older_version_is_migrated(void **state)
{
    (void)state;
    for (int waits = 0; waits < 2; waits++) {
        rig *subject = rig_open_with((ax_catalog){1, first_release}, "age");
        if (waits)
            load_old_state(subject);
        else
            rig_feed(subject, NULL, noise(usual(1), 0, 250));
        subject->host.catalog.entries = second_release;
        assert_int_equal(rig_reload(subject, NULL), AX_OK);
        assert_goes_on_from_a_quarter_second(subject);
        assert_string_equal(subject->resets, waits ? "age:first" : "");

        subject->host.catalog.entries = first_release;
        assert_int_equal(rig_reload(subject, NULL), AX_FAILED_PRECONDITION);
        assert_string_equal(subject->error.reason, "snapshot_newer");
        rig_close(subject);
    }
}

static void loaded_state_of_an_older_version_is_migrated(void **state)
{
    (void)state;
    rig *subject = rig_open_with((ax_catalog){1, second_release}, "age");
    load_old_state(subject);
    assert_goes_on_from_a_quarter_second(subject);
    rig_close(subject);
}

/* ---- A stage with 8 MiB of state, of which a chunk changes one element, and a design that is counted ----
 */

static int designs;

static ax_status design(ax_stage *stage, const void *recipe, void *result)
{
    designs++;
    memcpy(result, recipe, sizeof(double));
    return ax_spend(stage, 6e10);
}

static ax_status configure_large(ax_stage *stage, const void *options, void *self,
                                 const ax_layout *const in[])
{
    (void)options;
    double gain = ax_layout_gain(in[0]), designed;
    AX_TRY(ax_design_once(stage, design, &gain, sizeof gain, &designed, sizeof designed));
    assert_true(designed == gain);
    ax_copy_on_modify(stage);
    ((instance *)self)->values = ax_state(stage, "counts", AX_F64, LARGE_COUNT);
    ax_set_output(stage, 0, in[0]);
    return ax_status_of(stage);
}

static ax_status run_large(ax_stage *stage, const void *self, unsigned port, const ax_chunk *in)
{
    (void)port;
    double *count = &((const instance *)self)->values[LARGE_COUNT / 2];
    AX_TRY(ax_modify(stage, count, sizeof *count));
    return emit_number(stage, in, ++*count);
}

static const ax_processor large = {"large", .instance_size = sizeof(instance), .state_version = 1,
                                   .configure = configure_large, .run = run_large};
static const ax_registration with_large[] = {{"test", &large}};

/* The memory that a request works in. It is then undone. */
static size_t working_bytes(rig *subject, ax_chunk chunk)
{
    ax_report report;
    ax_arena arena = {0};
    ax_transaction transaction = {.arena = &arena, .error = &subject->error};
    assert_int_equal(ax_engine_process(subject->engine, &transaction, "input", &chunk, &report), AX_OK);
    size_t bytes = ax_arena_size(&arena);
    ax_transaction_rollback(&transaction);
    ax_arena_free(&arena);
    return bytes;
}

static void only_what_is_written_is_copied_and_undone(void **state)
{
    (void)state;
    const ax_layout *layout = usual(1);
    rig *subject = rig_open_with((ax_catalog){1, with_large}, "large");
    rig_feed(subject, NULL, noise(layout, 0, 1));
    assert_in_range(working_bytes(subject, noise(layout, 1, 1)), 1, 4096);
    rig_feed(subject, NULL, noise(layout, 1, 1));
    assert_true(subject->outputs[0].values[1] == 2);
    rig_close(subject);
}

/* The rig allows the work of one design in a request, but not of two. */
static void a_design_is_made_once_and_paid_for_once_a_request(void **state)
{
    (void)state;
    const ax_layout *layout = frozen(draft_of(AX_F64, 1, 123, "c"));
    designs = 0;
    for (int session = 0; session < 2; session++) {
        rig *subject = rig_open_with((ax_catalog){1, with_large}, "large | large");
        rig_feed(subject, NULL, noise(layout, 0, 1));
        assert_int_equal(rig_reload(subject, NULL), AX_OK);
        subject->host.max_work = 4e10;
        assert_int_equal(rig_reload(subject, NULL), AX_RESOURCE_EXHAUSTED);
        assert_contains(subject->error.message, "lighter settings, or raise --max-work");
        rig_close(subject);
    }
    assert_int_equal(designs, 1);
}

/* ---- The registry's own stages ---- */

static void working_memory_does_not_grow_with_the_chain(void **state)
{
    static const char *const stages[] = {"scale(scale=1.01)", "fir_filter(order=11, cutoff=100)",
                                         "transpose(axes=[ch, time])", "common_rereference(mode=median)"};
    (void)state;
    ax_chunk chunk = noise(usual(64), 0, 1000);
    for (size_t kind = 0; kind < AX_COUNT(stages); kind++) {
        char text[4096] = "abs";
        for (int i = 0; i < 32; i++)
            ax_text_append(text, sizeof text, " | %s", stages[kind]);
        rig *subject = rig_open(text, NULL);
        assert_in_range(working_bytes(subject, chunk), 1, 6 * ax_chunk_bytes(&chunk));
        rig_close(subject);
    }
}

static void rows_are_held_in_a_quarter_more_than_their_size(void **state)
{
    static const struct {
        const char *text;
        bool is_reserved;
    } holders[] = {
        {"inputs input, triggers; (input, triggers) | sampler(buffer_dur=4)", true},
        {"window(window_dur=4, window_shift=1, zero_pad_until=shift) | slicer(selection=0, axis=time)", true},
        {"binned_aggregate(bin_duration=4, operation=trapezoid)", true},
        {"inputs input, late; (input, late) | add(buffer_dur=4, on_overflow=drop)", false},
    };
    (void)state;
    const size_t channels = 256, rows = 50, held_bytes = 4000 * channels * sizeof(double);
    ax_chunk chunk = noise(usual(channels), 0, rows);
    for (size_t i = 0; i < AX_COUNT(holders); i++) {
        rig *subject = rig_open(holders[i].text, NULL);
        rig_feed(subject, "input", chunk);
        size_t at_first = subject->budget.used;
        for (size_t first = rows; first < 9000; first += rows) {
            chunk.offset = (double)first / 1000;
            assert_in_range(working_bytes(subject, chunk), 1, 4 * ax_chunk_bytes(&chunk));
            rig_feed(subject, "input", chunk);
            rig_forget(subject);
        }
        assert_in_range(subject->budget.used, held_bytes, held_bytes + held_bytes / 4);
        assert_int_equal(subject->budget.used == at_first, holders[i].is_reserved);
        chunk.offset = 0;
        rig_close(subject);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_of_an_older_version_is_migrated),
        cmocka_unit_test(loaded_state_of_an_older_version_is_migrated),
        cmocka_unit_test(only_what_is_written_is_copied_and_undone),
        cmocka_unit_test(a_design_is_made_once_and_paid_for_once_a_request),
        cmocka_unit_test(working_memory_does_not_grow_with_the_chain),
        cmocka_unit_test(rows_are_held_in_a_quarter_more_than_their_size),
    };
    return cmocka_run_group_tests(tests, NULL, free_made_up);
}
