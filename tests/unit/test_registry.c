/* The properties that every processor has by being registered, checked on each of its examples.
 * An argument picks processors by name, with * as a wildcard. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "embedded/thread_pool.h"
#include "engine/text/scanner.h"
#include "host/registry.h"
#include "support/allocations.h"
#include "support/rig.h"

enum {
    CHANNELS = 6,
    ROWS = 1500,
    USUAL_CUT = 50,
    TRIGGER_EVERY = 200,
    /* A multiple of every example's factor and bin, so that a kept phase is a fresh one too. */
    WHOLE_PERIODS = 4200,
};

typedef struct {
    const ax_registration *entry;
    const char *text;
    char name[128];
} example;

/* Hands a chunk to a rig, with whatever else a property does around that. */
typedef void feeder(rig *self, const char *input, ax_chunk chunk);

typedef struct {
    const ax_layout *layout;
    size_t first, end;
    uint64_t seed; /* of random cuts; 0 for the usual ones */
    bool has_holes;
    feeder *feed;
} stream;

static const ax_layout *usual_layout(ax_dtype dtype, size_t channels)
{
    return frozen(draft_of(dtype, channels, 1000, "c"));
}

/* Only the last label changes, since examples may select the first three by name. */
static const ax_layout *relabelled_layout(ax_dtype dtype)
{
    ax_layout draft = draft_of(dtype, CHANNELS, 1000, "c");
    ((const char **)draft.dims[1].axis.coords->columns[0].values)[CHANNELS - 1] = "c9";
    return frozen(draft);
}

static void punch_holes(ax_chunk *chunk, size_t first)
{
    const ax_layout *layout = chunk->layout;
    for (size_t row = 0; row < chunk->rows; row++) {
        size_t place = (first + row) % 431;
        double hole = place == 200 ? INFINITY : NAN;
        size_t element = row * layout->width + (first + row) / 431 % layout->width;
        if (place < 2 || place == 200)
            ax_dtype_convert(layout->dtype, (char *)chunk->data + element * ax_dtype_size(layout->dtype),
                             AX_F64, &hole, 1);
    }
}

static void feed_inputs(rig *self, const stream *run, size_t first, size_t rows)
{
    feeder *feed = run->feed ? run->feed : rig_feed;
    for (size_t i = 0; i < ax_engine_pipeline(self->engine)->inputs.count; i++) {
        char input[80];
        ax_text_format(input, sizeof input, "%s", ax_engine_pipeline(self->engine)->inputs.items[i]);
        if (strcmp(input, "triggers") != 0) {
            ax_chunk chunk = noise(run->layout, first + 100000 * i, rows);
            chunk.offset = (double)first * ax_layout_gain(run->layout);
            if (run->has_holes)
                punch_holes(&chunk, first);
            feed(self, input, chunk);
            continue;
        }
        for (size_t row = first; row < first + rows; row++) {
            ax_trigger trigger = {true, .timestamp = (double)(row + 70) / 1000,
                                  .value = {AX_VALUE_TEXT, .text = "go"}};
            if (row % TRIGGER_EVERY == 0)
                feed(self, input, (ax_chunk){ax_layout_of_triggers(), .trigger = &trigger});
        }
    }
}

static rig *play(rig *self, stream run)
{
    for (size_t first = run.first, turn = 0; first < run.end; turn++) {
        uint64_t draw = scramble(run.seed * 1000003 + turn);
        size_t rows = ax_size_min(!run.seed       ? USUAL_CUT
                                  : draw % 4 == 0 ? draw / 4 % 2
                                                  : draw / 4 % 200,
                                  run.end - first);
        feed_inputs(self, &run, first, rows);
        first += rows;
    }
    return self;
}

static rig *play_usual(const example *self, ax_dtype dtype, feeder *feed)
{
    rig *played =
        play(rig_open(self->text, NULL), (stream){usual_layout(dtype, CHANNELS), 0, ROWS, .feed = feed});
    assert_true(played->outputs[0].count > 0);
    return played;
}

static void compare_and_close(rig *a, rig *b)
{
    assert_same_outputs(a, b);
    rig_close(a);
    rig_close(b);
}

static bool is_chunk_sensitive(const example *self)
{
    rig *checker = rig_open(self->text, NULL);
    ax_names names = ax_engine_pipeline(checker->engine)->inputs;
    ax_named_layout inputs[2];
    for (size_t i = 0; i < names.count && i < AX_COUNT(inputs); i++)
        inputs[i] = (ax_named_layout){
            names.items[i], strcmp(names.items[i], "triggers") ? usual_layout(AX_F64, CHANNELS) : NULL,
            USUAL_CUT};
    ax_check_report report;
    ax_transaction transaction = rig_begin(checker);
    assert_int_equal(ax_engine_check(&checker->host, &(ax_pipeline){.text = self->text}, inputs, names.count,
                                     &transaction, &report),
                     AX_OK);
    bool is_sensitive = false;
    for (size_t i = 0; i < report.stage_count; i++)
        is_sensitive |= report.stages[i].chunk_sensitive;
    rig_end(checker, &transaction, AX_OK, NULL);
    rig_close(checker);
    return is_sensitive;
}

static void chunking(void **state)
{
    const example *self = *state;
    if (is_chunk_sensitive(self)) {
        /* Then the manual must warn of it. */
        assert_non_null(self->entry->processor->chunking);
        return;
    }
    for (uint64_t seed = 1; seed <= 4; seed++) {
        stream run = {usual_layout(seed % 2 ? AX_F32 : AX_F64, seed == 2 ? 19 : CHANNELS), 0, ROWS,
                      .has_holes = seed > 2};
        rig *usual = play(rig_open(self->text, NULL), run);
        run.seed = seed;
        rig *cut = play(rig_open(self->text, NULL), run);
        assert_int_equal(cut->reset_total, usual->reset_total);
        compare_and_close(usual, cut);
    }
}

static void reset(void **state)
{
    const example *self = *state;
    stream later = {relabelled_layout(AX_F32), WHOLE_PERIODS, WHOLE_PERIODS + ROWS};
    rig *used = play(rig_open(self->text, NULL), (stream){usual_layout(AX_F32, CHANNELS), 0, WHOLE_PERIODS});
    /* Calibration outlives a relabel, but not a reset. */
    if (used->has_shown_calibration)
        assert_int_equal(rig_reset(used, NULL, NULL), AX_OK);
    rig_forget(used);
    compare_and_close(play(used, later), play(rig_open(self->text, NULL), later));
}

static void feed_and_reload(rig *self, const char *input, ax_chunk chunk)
{
    rig_feed(self, input, chunk);
    if (rig_reload(self, NULL) != AX_OK)
        fail_msg("%s", self->error.message);
}

static void snapshot(void **state)
{
    const example *self = *state;
    stream run = {usual_layout(AX_F32, CHANNELS), 0, ROWS, .seed = 5, .has_holes = true};
    rig *unbroken = play(rig_open(self->text, NULL), run);
    run.feed = feed_and_reload;
    rig *restored = play(rig_open(self->text, NULL), run);
    assert_int_equal(restored->reset_total, unbroken->reset_total);
    compare_and_close(unbroken, restored);
}

static void feed_through_failures(rig *self, const char *input, ax_chunk chunk)
{
    /* With small blocks, and none kept, scratch memory and the undo log fail too. */
    self->arena.block_size = 0;
    ax_arena_free(&self->arena);
    self->rolls_back = true;
    for (size_t nth = 1;; nth++) {
        fail_allocation(nth);
        ax_status status = rig_try(self, input, chunk);
        bool has_failed = stop_failing_allocations();
        assert_int_equal(status, has_failed ? AX_RESOURCE_EXHAUSTED : AX_OK);
        if (!has_failed)
            break;
    }
    self->rolls_back = false;
    rig_feed(self, input, chunk);
}

static void atomicity(void **state)
{
    const example *self = *state;
    rig *rigs[] = {rig_open(self->text, NULL), rig_open(self->text, NULL)};
    for (size_t i = 0; i < 2; i++) {
        feeder *feed = i ? feed_through_failures : NULL;
        play(rigs[i], (stream){usual_layout(AX_F64, CHANNELS), 0, 300, .seed = 6, .feed = feed});
        /* A model would refuse to lose one of its channels. */
        if (strcmp(self->entry->family, "learn") == 0)
            assert_int_equal(rig_reset(rigs[i], NULL, NULL), AX_OK);
        play(rigs[i], (stream){relabelled_layout(AX_F64), 300, 600, .seed = 7, .feed = feed});
        play(rigs[i], (stream){relabelled_layout(AX_F64), 600, ROWS});
    }
    for (size_t nth = 1, has_failed = true; has_failed; nth++) {
        fail_allocation(nth);
        ax_status status = rig_reload(rigs[1], NULL);
        has_failed = stop_failing_allocations();
        assert_int_equal(status, has_failed ? AX_RESOURCE_EXHAUSTED : AX_OK);
    }
    assert_int_equal(rigs[0]->reset_total, rigs[1]->reset_total);
    compare_and_close(rigs[0], rigs[1]);
}

static void feed_without_allocating(rig *self, const char *input, ax_chunk chunk)
{
    size_t before = allocation_count();
    rig_feed(self, input, chunk);
    assert_int_equal(allocation_count(), before);
}

static void allocation(void **state)
{
    const example *self = *state;
    /* These families have queues, which take their memory as they first fill. */
    size_t warm = strstr("combine epoch probe learn", self->entry->family) ? ROWS : USUAL_CUT;
    const ax_layout *layout = usual_layout(AX_F32, CHANNELS);
    rig *steady = play(rig_open(self->text, NULL), (stream){layout, 0, warm});
    rig_close(play(steady, (stream){layout, warm, warm + ROWS, .feed = feed_without_allocating}));
}

static void assert_close(const recording *expected, const recording *actual, double tolerance)
{
    double squares = 0, largest = 0;
    assert_int_equal(actual->count, expected->count);
    for (size_t i = 0; i < expected->count; i++) {
        assert_int_equal(!isfinite(actual->values[i]), !isfinite(expected->values[i]));
        if (isfinite(expected->values[i])) {
            squares += expected->values[i] * expected->values[i];
            largest = fmax(largest, fabs(actual->values[i] - expected->values[i]));
        }
    }
    double rms = sqrt(squares / (double)ax_size_max(expected->count, 1));
    if (largest > tolerance * rms)
        fail_msg("the error %g on an RMS of %g exceeds %g", largest, rms, tolerance);
}

static void variants(void **state)
{
    static const size_t widths[] = {3, 4, 7, 8, 9, 15, 16, 17, 33, 67};
    const example *self = *state;
    for (size_t i = 0; i < 2 * AX_COUNT(widths); i++) {
        stream run = {usual_layout(i % 2 ? AX_F32 : AX_F64, widths[i / 2]), 0, 600};
        rig *lower = play(rig_open_on(AX_SIMD_BASELINE, self->text, NULL), run);
        for (ax_simd level = AX_SIMD_BASELINE + 1; level <= ax_simd_best(); level++) {
            rig *higher = play(rig_open_on(level, self->text, NULL), run);
            bool is_single = i % 2 || ax_dtype_of_part(lower->outputs[0].dtype) == AX_F32;
            if (ax_simd_fuses(level) == ax_simd_fuses(level - 1))
                assert_same_outputs(lower, higher);
            for (size_t output = 0; output < RIG_OUTPUTS; output++)
                assert_close(&lower->outputs[output], &higher->outputs[output], is_single ? 1e-5 : 1e-9);
            rig_close(lower);
            lower = higher;
        }
        rig_close(lower);
    }
}

/* Real threads seldom meet on so little work. This finds, every time, a part that needs an earlier one. */
static void run_backward(ax_crew *crew, ax_crew_task *task, const void *context, size_t parts, size_t threads)
{
    (void)crew;
    for (size_t part = parts; part-- > 0;)
        task(context, part, part % threads);
}

static void threads(void **state)
{
    const example *self = *state;
    static ax_thread_pool pool; /* a failure leaves this function at once */
    ax_error error;
    assert_int_equal(ax_thread_pool_resize(&pool, 2, &error), AX_OK);
    ax_crew *crews[] = {&pool.crew, &(ax_crew){3, .run = run_backward}, &(ax_crew){7, .run = run_backward}};
    for (size_t i = 0; i < AX_COUNT(crews); i++) {
        crews[i]->least_operations = 1;
        stream run = {usual_layout((const ax_dtype[]){AX_F32, AX_F64, AX_I16}[i], i ? 67 : 33), 0, 600,
                      .seed = 8 + i, .has_holes = i < 2};
        compare_and_close(play(rig_open(self->text, NULL), run),
                          play(rig_open_helped(crews[i], self->text), run));
    }
    ax_thread_pool_stop(&pool);
}

/* What a server would set aside, and the most by which a request has passed that. */
static size_t allowed_bytes, excess_bytes;
static bool was_new;

static void feed_and_measure(rig *self, const char *input, ax_chunk chunk)
{
    ax_budget budget = {.limit = SIZE_MAX};
    ax_arena arena = {.budget = &budget};
    ax_transaction transaction = {&arena, &self->error};
    ax_report report;
    if (ax_engine_process(self->engine, &transaction, input, &chunk, &report) == AX_OK) {
        ax_forecast expected = ax_engine_forecast(self->engine);
        size_t used = budget.used;
        /* What configuring took is not kept, so the next chunk shows what a steady one takes. */
        if (expected.is_new || was_new)
            allowed_bytes = ax_size_max(used, expected.working_bytes);
        was_new = expected.is_new;
        excess_bytes = ax_size_max(excess_bytes, ax_size_excess(used, allowed_bytes));
        ax_transaction_commit(&transaction);
    } else {
        ax_transaction_rollback(&transaction);
    }
    ax_arena_free(&arena);
}

/* Alone; behind a batch of many chunks; and, if its last stage takes them, behind windows. */
static void check_forecasts(const example *self, size_t channels, size_t seconds)
{
    const size_t bookkeeping_bytes = 64 << 10;
    const char *last = strrchr(self->text, '|');
    bool is_one_line = !strchr(self->text, ';') && !strstr(self->text, " = ");
    char texts[3][1024];
    ax_text_format(texts[0], sizeof texts[0], "%s", self->text);
    ax_text_format(texts[1], sizeof texts[1],
                   "window(window_dur=%zu, window_shift=%zu, zero_pad_until=none, batch_windows=true) | %s",
                   seconds, seconds, self->text);
    ax_text_format(texts[2], sizeof texts[2], "window(window_dur=%zu, window_shift=%g) | %s", seconds,
                   0.9 * (double)seconds, last ? last + 1 : self->text);
    for (size_t i = 0; i < (is_one_line ? AX_COUNT(texts) : 1); i++) {
        allowed_bytes = excess_bytes = 0;
        rig *measured = play(rig_open(texts[i], NULL), (stream){usual_layout(AX_F32, channels), 0,
                                                                2000 * seconds, .feed = feed_and_measure});
        assert_true(i == 2 || (allowed_bytes > 0 && measured->error.code == AX_OK));
        rig_close(measured);
        if (excess_bytes > bookkeeping_bytes)
            fail_msg("%s on %zu channels: a chunk took %zu bytes beyond the %zu foreseen", texts[i], channels,
                     excess_bytes, allowed_bytes);
    }
}

/* Scratch for each channel shows on wide signals, and scratch for each row or transform on long ones. */
static void forecast(void **state)
{
    const example *self = *state;
    if (strstr(self->text, "max_rows="))
        return; /* it works on all the rows that it has gathered, which no forecast covers */
    check_forecasts(self, 96, 1);
    check_forecasts(self, 3, 16);
}

static void feed_or_be_refused(rig *self, const char *input, ax_chunk chunk)
{
    ax_status status = rig_try(self, input, chunk);
    if (status != AX_OK && status != AX_INVALID_ARGUMENT && status != AX_FAILED_PRECONDITION &&
        status != AX_RESOURCE_EXHAUSTED)
        fail_msg("%s", self->error.message);
}

static ax_layout odd_draft(size_t kind)
{
    ax_layout draft =
        draft_of(kind < AX_BOOL ? (ax_dtype)(kind + 1) : AX_F32, kind % 3 ? CHANNELS : 1, 1000, "c");
    if (kind == 13)
        ax_layout_remove_dim(&draft, 1);
    else if (kind == 14)
        ax_layout_replace_dim(&draft, 1, 0, (ax_axis){0});
    else if (kind == 15 || kind == 16)
        ax_layout_remove_dim(&draft, 0);
    else if (kind == 17)
        draft.dims[0].axis = (ax_axis){0};
    else if (kind >= 18 && kind < 22)
        draft.dims[0].axis.gain = (const double[]){0, -1, 1e-300, 1e300}[kind - 18];
    else if (kind >= 22)
        assert_true(ax_layout_insert_dim(&draft, (int)kind % 3, (ax_dim){"feat", kind == 25 ? 0 : 2}));
    if (kind == 15)
        ax_layout_remove_dim(&draft, 0);
    return draft;
}

/* Every dtype, ranks 0 to 3, no channels, no chunk dimension, and impossible rates, all in one session. */
static void odd_layouts(void **state)
{
    const example *self = *state;
    rig *odd = rig_open(self->text, NULL);
    for (size_t kind = 0; kind < 26; kind++)
        play(odd, (stream){frozen(odd_draft(kind)), 0, 120, .feed = feed_or_be_refused});
    assert_int_equal(rig_reset(odd, NULL, NULL), AX_OK);
    rig_forget(odd);
    compare_and_close(play(odd, (stream){usual_layout(AX_F64, CHANNELS), 0, ROWS}),
                      play_usual(self, AX_F64, NULL));
}

static uint64_t damage_seed;

static void damage_a_block(ax_saved_engine *saved, ax_arena *arena)
{
    const ax_saved_stage *stage =
        &saved->chains[0].stages[scramble(++damage_seed) % saved->chains[0].stage_count];
    if (stage->state.block_count == 0)
        return;
    ax_tensor *block =
        (ax_tensor *)&stage->state.blocks[scramble(++damage_seed) % stage->state.block_count].value;
    if (block->rank == 2 && scramble(++damage_seed) % 2) {
        block->shape[0] = scramble(++damage_seed) % (block->shape[0] + 1);
        return;
    }
    ax_error error;
    size_t count = ax_tensor_count(block), size = ax_dtype_size(block->dtype);
    char *data = ax_arena_alloc(arena, count, size, &error);
    for (size_t i = 0; data && i < count; i++) {
        static const double values[] = {0, 1, 2, 7, 19, 49, -1, 1e30, -1e300, NAN, INFINITY};
        ax_dtype_convert(block->dtype, data + i * size, AX_F64,
                         &values[scramble(++damage_seed) % AX_COUNT(values)], 1);
    }
    block->data = data;
}

/* State may be loaded from anywhere. Whatever it holds is refused or does no harm, as the sanitizers judge.
 */
static void damaged_state(void **state)
{
    const example *self = *state;
    const ax_layout *layout = usual_layout(AX_F32, CHANNELS);
    damage_seed = 0;
    for (int trial = 0; trial < 12; trial++) {
        rig *damaged = play(rig_open(self->text, NULL), (stream){layout, 0, 233});
        for (int round = 0; round <= trial % 3; round++) {
            ax_status status = rig_reload(damaged, damage_a_block);
            assert_true(status == AX_OK || status == AX_DATA_LOSS);
        }
        rig_close(play(damaged, (stream){layout, 233, 600, .feed = feed_or_be_refused}));
    }
}

static void assert_sentence(const char *text, const char *owner)
{
    if (!text || strlen(text) < 8 || text[strlen(text) - 1] != '.')
        fail_msg("%s lacks a sentence of help", owner);
}

static void table(void **state)
{
    const ax_processor *processor = ((const example *)*state)->entry->processor;
    assert_sentence(processor->summary, processor->name);
    assert_true(processor->expand ? !processor->configure : processor->configure && processor->run);
    assert_true(processor->stateless || processor->expand || processor->state_version >= 1);
    assert_contains(processor->examples[0], processor->name);
    for (const ax_setting *row = processor->settings; row && row->name; row++) {
        assert_sentence(row->help, row->name);
        assert_true(row->offset < processor->settings_size);
        assert_int_equal(row->type == AX_SETTING_CHOICE, row->choices != NULL);
        if ((row->type == AX_SETTING_INTEGER || row->type == AX_SETTING_NUMBER) && !(row->min < row->max))
            fail_msg("%s has no range", row->name);
        ax_error error;
        ax_scanner scanner = {row->preset, row->preset, NULL, made_up_arena(), &error};
        if (row->preset && (ax_scan_value(&scanner, &(ax_value){0}) != AX_OK || *scanner.at != '\0'))
            fail_msg("the default of %s does not parse", row->name);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        CMUnitTestFunction run;
    } properties[] = {
        {"table", table},       {"chunking", chunking},       {"reset", reset},
        {"snapshot", snapshot}, {"atomicity", atomicity},     {"allocation", allocation},
        {"variants", variants}, {"odd_layouts", odd_layouts}, {"damaged_state", damaged_state},
        {"threads", threads},   {"forecast", forecast},
    };
    enum {
        MOST_TESTS = 4096
    };
    static example examples[MOST_TESTS];
    static struct CMUnitTest tests[MOST_TESTS];
    size_t count = 0;
    ax_catalog catalog = ax_registry();
    for (const ax_registration *entry = catalog.entries; entry < catalog.entries + catalog.count; entry++) {
        for (size_t i = 0; entry->processor->examples[i]; i++) {
            for (size_t property = i ? 1 : 0; property < AX_COUNT(properties); property++, count++) {
                if (count == MOST_TESTS)
                    return EXIT_FAILURE;
                example *each = &examples[count];
                *each = (example){entry, entry->processor->examples[i]};
                ax_text_format(each->name, sizeof each->name, "%s/%zu/%s", entry->processor->name, i,
                               properties[property].name);
                tests[count] =
                    (struct CMUnitTest){each->name, properties[property].run, NULL, free_made_up, each};
            }
        }
    }
    char filter[128];
    ax_text_format(filter, sizeof filter, "%s/*", argc > 1 ? argv[1] : "*");
    cmocka_set_test_filter(filter);
    return _cmocka_run_group_tests("registry", tests, count, NULL, NULL) != 0;
}
