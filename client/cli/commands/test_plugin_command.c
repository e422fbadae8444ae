/* The test-plugin command: checks that a plug-in's stages have the properties that built-in ones have. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/connection_options.h"
#include "cli/trial/trial.h"
#include "formats/common/table_view.h"

#define BROKEN(...) ax_error_set(trial->error, AX_FAILED_PRECONDITION, "property_fails", __VA_ARGS__)

typedef struct property {
    const char *name;
    ax_status (*test)(const ax_trial *trial, ax_play_manner manner);
    ax_play_manner manner;
    const char *advice;
} property;

static bool is_same_number(double a, double b)
{
    return (a == b && signbit(a) == signbit(b)) || (isnan(a) && isnan(b));
}

static ax_status compare_plays(const ax_trial *trial, ax_play plain, ax_play other)
{
    ax_trial_output expected, actual;
    AX_TRY(ax_trial_play(trial, plain, &expected));
    AX_TRY(ax_trial_play(trial, other, &actual));
    if (actual.count != expected.count)
        return BROKEN("it gives %zu values instead of %zu", actual.count, expected.count);
    for (size_t i = 0; i < expected.count; i++) {
        if (!is_same_number(actual.values[i], expected.values[i]))
            return BROKEN("row %zu has %.17g instead of %.17g", i / expected.width, actual.values[i],
                          expected.values[i]);
    }
    if (fabs(actual.last_time - expected.last_time) > 1e-9)
        return BROKEN("its last row is at %.9f s instead of %.9f s", actual.last_time, expected.last_time);
    return AX_OK;
}

static ax_status gives_output(const ax_trial *trial, ax_play_manner manner)
{
    ax_trial_output output;
    AX_TRY(ax_trial_play(trial, (ax_play){manner}, &output));
    return output.count ? AX_OK : BROKEN("%d rows give no output", AX_TRIAL_ROWS);
}

static ax_status gives_same_bits(const ax_trial *trial, ax_play_manner manner)
{
    return compare_plays(trial, (ax_play){.cut_seed = 1}, (ax_play){manner, 1});
}

static ax_status ignores_cuts(const ax_trial *trial, ax_play_manner manner)
{
    bool is_sensitive;
    AX_TRY(ax_trial_is_chunk_sensitive(trial, &is_sensitive));
    for (uint64_t seed = 1; !is_sensitive && seed <= 4; seed++)
        AX_TRY(compare_plays(trial, (ax_play){.has_holes = seed > 2}, (ax_play){manner, seed, seed > 2}));
    return AX_OK;
}

static ax_status recovers(const ax_trial *trial, ax_play_manner manner)
{
    ax_trial_output clean, holed;
    AX_TRY(ax_trial_play(trial, (ax_play){manner}, &clean));
    AX_TRY(ax_trial_play(trial, (ax_play){manner, .has_holes = true}, &holed));
    if (holed.count == 0 || holed.width != clean.width)
        return BROKEN("its output ends after a NaN");
    for (size_t back = 1; back <= holed.width; back++) {
        if (!isfinite(holed.values[holed.count - back]) && isfinite(clean.values[clean.count - back]))
            return BROKEN("its output is still not finite %d rows after the last NaN",
                          AX_TRIAL_ROWS - AX_TRIAL_LAST_HOLE);
    }
    return AX_OK;
}

/* Only for output that keeps the input's channels, and is not reset. A sum over them may round differently.
 */
static ax_status follows_labels(const ax_trial *trial, ax_play_manner manner)
{
    ax_trial_output still, moved;
    AX_TRY(ax_trial_play(trial, (ax_play){0}, &still));
    AX_TRY(ax_trial_play(trial, (ax_play){manner}, &moved));
    if (moved.was_reset || !moved.has_moved_labels || moved.count != still.count ||
        still.width != trial->channels)
        return AX_OK;
    for (size_t i = moved.first_moved; i < still.count; i++) {
        size_t row = i / still.width;
        double expected = still.values[i], actual = moved.values[row * still.width + (i + 1) % still.width];
        if (fabs(actual - expected) > 1e-5 * (1 + fabs(expected)))
            return BROKEN("in row %zu, c%zu has %.9g instead of %.9g", row, i % still.width, actual,
                          expected);
    }
    return AX_OK;
}

static const property properties[] = {
    {"example", gives_output, AX_PLAY_PLAINLY,
     "Give a pipeline that suits the stage with --pipeline and --channels."},
    {"isolation", gives_same_bits, AX_PLAY_IN_COMPANY,
     "Sessions affect each other: look for a static variable, a clock, or memory that is read before it is "
     "written."},
    {"any cut", ignores_cuts, AX_PLAY_PLAINLY,
     "The output depends on where chunks end: carry what is needed in state or a history."},
    {"undo", gives_same_bits, AX_PLAY_WITH_UNDO,
     "A refused chunk leaves a trace: change only declared state, and call modify before writing "
     "calibration."},
    {"restore", gives_same_bits, AX_PLAY_RESTORED,
     "A snapshot misses something: all that run changes must be declared state."},
    {"reset", gives_same_bits, AX_PLAY_AFTER_RESET, "Something outlives a reset: keep it in declared state."},
    {"NaN", recovers, AX_PLAY_PLAINLY, "Keep samples that are not finite out of the state."},
    {"remap", follows_labels, AX_PLAY_REORDERED,
     "Some state stays behind when channels move: declare all of it, or none, with AXDSP_STAGE_PER_CHANNEL."},
};

/* Returns how many properties fail. */
static size_t test_pipeline(ax_trial trial)
{
    size_t failures = 0;
    printf("%s\n", trial.pipeline);
    for (const property *each = properties; each < properties + AX_COUNT(properties); each++) {
        /* If the plug-in crashes, the last line says where. */
        printf("  %-10s ", each->name);
        (void)fflush(stdout);
        ax_arena arena = {0};
        trial.arena = &arena;
        ax_status status = AX_OK;
        for (trial.dtype = AXDSP_FLOAT32; status == AX_OK && trial.dtype <= AXDSP_FLOAT64; trial.dtype++)
            status = each->test(&trial, each->manner);
        ax_arena_free(&arena);
        if (status == AX_OK) {
            printf("passed\n");
            continue;
        }
        printf("FAILED: %s\n  %-10s %s\n", trial.error->message, "", each->advice);
        failures++;
        if (each == properties)
            break;
    }
    return failures;
}

/* The examples are copied, as the list lasts only until the client's next call. */
static ax_status list_examples(axdsp_client *client, ax_arena *arena, axdsp_names *examples, ax_error *error)
{
    const axdsp_processor_list *list;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_list_processors(client, "", &list, &failure), &failure, error));
    const char **copies = ax_arena_alloc(arena, list->count, sizeof *copies, error);
    *examples = (axdsp_names){0, copies};
    for (size_t i = 0; copies && i < list->count; i++) {
        if (strcmp(list->items[i].family, "plugin") != 0)
            continue;
        if (!(copies[examples->count++] = ax_arena_text(arena, list->items[i].examples.items[0], error)))
            return error->code;
    }
    return copies ? AX_OK : error->code;
}

static ax_status test_all(const ax_arguments *arguments, axdsp_client *client, ax_error *error)
{
    const char *given = ax_option_text(arguments, "pipeline");
    axdsp_names examples = {1, &given};
    if (!given)
        AX_TRY(list_examples(client, arguments->arena, &examples, error));
    size_t channels = (size_t)ax_option_number(arguments, "channels", 0), failures = 0;
    for (size_t i = 0; i < examples.count; i++)
        failures += test_pipeline((ax_trial){client, examples.items[i], channels, .error = error});
    return failures == 0 ? AX_OK
                         : ax_error_set(error, AX_FAILED_PRECONDITION, "property_fails", "%zu %s", failures,
                                        failures == 1 ? "property fails" : "properties fail");
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    if (arguments->operand_count == 0)
        return ax_usage_error(error, "a plug-in is needed, such as ./mine.so");
    axdsp_client_options options = {AXDSP_INIT(axdsp_client_options), .plugins = {1, arguments->operands}};
    AX_TRY(ax_list_option(arguments, "plugin-option", &options.plugin_options, error));
    axdsp_client *client;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_connect("embedded", &options, &client, &failure), &failure, error));
    ax_status status = test_all(arguments, client, error);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"pipeline", AX_OPTION_TEXT, "TEXT", "Test this chain of stages, in place of each stage's example.",
     .letter = 'p'},
    {"channels", AX_OPTION_COUNT, "N", "How many channels the signal has.", 1, 65536, .preset = "6"},
    {"plugin-option", AX_OPTION_NAME, "NAME=VALUE", "An option for the plug-in.", .repeats = true},
    {0},
};

const ax_command ax_test_plugin_command = {
    .name = "test-plugin",
    .synopsis = "[OPTION]... FILE.so",
    .summary = "Check that a plug-in's stages can be cut, undone and restored",
    .description =
        "Plays noise at 1 kHz, in channels c0, c1 and so on, through each stage's example. Its output must "
        "not depend on other sessions, on how the input is cut, on refused chunks, on snapshots or on what "
        "came before a reset. It must recover from NaN, and its state must follow channels that move.",
    .max_operands = 1,
    .groups = {{"Options", options}},
    .examples = {{"Test each stage of a plug-in", "axdsp test-plugin peak_hold.so"}},
    .run = run,
};
