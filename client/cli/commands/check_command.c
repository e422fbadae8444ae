/* The check command: what each stage would make of a layout, without running any data. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "cli/common/input_options.h"
#include "cli/common/pipeline_options.h"
#include "cli/run/input_wiring.h"
#include "formats/common/table_view.h"
#include "formats/plot/plot.h"

enum {
    MOST_SHOWN = 96, /* elements of one array; --json has them all */
    USUAL_ROWS = 100,
};

typedef struct {
    const ax_arguments *arguments;
    ax_error *error;
    axdsp_pipeline pipeline;
    axdsp_client *client;
    ax_file_set files;
    ax_feed *feeds;
    size_t feed_count;
    const axdsp_layout *described; /* by --rate and --channels */
    axdsp_named_layout *inputs;
    size_t input_count;
    const axdsp_check_report *report;
} checker;

static void print_tensor(const axdsp_tensor *tensor)
{
    size_t count = 1;
    printf("%s[", axdsp_dtype_name(tensor->dtype));
    for (size_t dim = 0; dim < tensor->rank; dim++) {
        printf("%s%zu", dim ? " x " : "", tensor->shape[dim]);
        count *= tensor->shape[dim];
    }
    printf("]");
    if (!tensor->data || ax_dtype_is_complex((ax_dtype)tensor->dtype))
        return;
    size_t per_line =
        tensor->rank > 1 && tensor->shape[tensor->rank - 1] <= 6 ? tensor->shape[tensor->rank - 1] : 6;
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++)
        printf(i % per_line ? " %15.9g" : "\n     %15.9g",
               ax_dtype_read((ax_dtype)tensor->dtype, tensor->data, i));
    if (count > MOST_SHOWN)
        printf("\n      and %zu more, which --json prints", count - MOST_SHOWN);
}

static void print_value(const axdsp_value *value);

static void print_entries(axdsp_map map)
{
    for (size_t i = 0; i < map.count; i++) {
        printf("%s%s=", i ? ", " : "", map.entries[i].name);
        print_value(&map.entries[i].value);
    }
}

static void print_value(const axdsp_value *value)
{
    switch (value->kind) {
    case AXDSP_VALUE_BOOL:
        printf("%s", value->boolean ? "true" : "false");
        break;
    case AXDSP_VALUE_INTEGER:
        printf("%" PRId64, value->integer);
        break;
    case AXDSP_VALUE_NUMBER:
        printf("%.12g", value->number);
        break;
    case AXDSP_VALUE_TEXT:
    case AXDSP_VALUE_WORD:
        printf("%s", *value->text ? value->text : "\"\"");
        break;
    case AXDSP_VALUE_LIST:
        printf("[");
        for (size_t i = 0; i < value->list.count && i < MOST_SHOWN; i++) {
            printf("%s", i ? ", " : "");
            print_value(&value->list.items[i]);
        }
        printf("%s]", value->list.count > MOST_SHOWN ? ", ..." : "");
        break;
    case AXDSP_VALUE_MAP:
        printf("{");
        print_entries(value->map);
        printf("}");
        break;
    case AXDSP_VALUE_TENSOR:
        print_tensor(value->tensor);
        break;
    default:
        printf("none");
    }
}

static const char *describe(const axdsp_layout *layout, ax_label *room)
{
    if (!layout)
        return "not known without the input's layout";
    if (ax_layout_is_of_triggers(layout))
        return "triggers";
    *room = ax_describe_layout(layout);
    return room->text;
}

static void print_bytes(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < AX_COUNT(units); unit++)
        bytes /= 1024;
    printf("%.*f %s", unit > 0, bytes, units[unit]);
}

static void print_stage(const axdsp_stage_report *stage)
{
    ax_label room;
    printf(strcmp(stage->name, stage->processor) ? "\n%s = %s(" : "\n%.0s%s(", stage->name, stage->processor);
    print_entries(stage->settings);
    printf(")\n");
    for (size_t i = 0; i < stage->output_count; i++)
        printf("  gives: %s\n", describe(stage->outputs[i], &room));
    if (stage->output_count > 0)
        printf("  delay: %.6g ms\n", 1000 * stage->delay);
    for (size_t i = 0; i < stage->facts.count; i++) {
        printf("  %s: ", stage->facts.entries[i].name);
        const axdsp_value *fact = &stage->facts.entries[i].value;
        if (strcmp(stage->facts.entries[i].name, "memory") == 0 &&
            (fact->kind == AXDSP_VALUE_INTEGER || fact->kind == AXDSP_VALUE_NUMBER))
            print_bytes(fact->kind == AXDSP_VALUE_NUMBER ? fact->number : (double)fact->integer);
        else
            print_value(fact);
        putchar('\n');
    }
    if (stage->chunk_sensitive)
        printf("  warning: its output depends on how the input is cut into chunks\n");
}

static void print_report(const checker *it)
{
    const axdsp_check_report *report = it->report;
    ax_label room;
    for (size_t i = 0; i < it->input_count; i++)
        printf("%s: %s\n", it->inputs[i].name, describe(it->inputs[i].layout, &room));
    if (it->input_count == 0)
        printf("The pipeline is well formed. For layouts, coefficients and delays, name a recording or give "
               "--rate.\n");
    for (size_t i = 0; i < report->stage_count; i++)
        print_stage(&report->stages[i]);
    putchar('\n');
    for (size_t i = 0; i < report->output_count; i++)
        printf("%s: %s\n", report->outputs[i].name, describe(report->outputs[i].layout, &room));
}

static json_t *json_of_layouts(const axdsp_named_layout *layouts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        ax_json_append(&array, json_pack("{so so}", "name", ax_json_text(layouts[i].name), "layout",
                                         ax_json_layout(layouts[i].layout)));
    return array;
}

static json_t *json_of_report(const checker *it)
{
    json_t *stages = json_array();
    for (size_t i = 0; i < it->report->stage_count; i++) {
        const axdsp_stage_report *stage = &it->report->stages[i];
        json_t *outputs = json_array();
        for (size_t j = 0; j < stage->output_count; j++)
            ax_json_append(&outputs, ax_json_layout(stage->outputs[j]));
        ax_json_append(&stages,
                       json_pack("{so so so so so so sb}", "name", ax_json_text(stage->name), "processor",
                                 ax_json_text(stage->processor), "settings", ax_json_map(stage->settings),
                                 "outputs", outputs, "facts", ax_json_map(stage->facts), "delay",
                                 ax_json_number(stage->delay), "chunk_sensitive", stage->chunk_sensitive));
    }
    return json_pack("{so so so}", "inputs", json_of_layouts(it->inputs, it->input_count), "stages", stages,
                     "outputs", json_of_layouts(it->report->outputs, it->report->output_count));
}

static ax_status ask(checker *it)
{
    axdsp_error failure;
    return ax_adopt(
        axdsp_check(it->client, &it->pipeline, NULL, it->inputs, it->input_count, &it->report, &failure),
        &failure, it->error);
}

static ax_status describe_by_options(checker *it)
{
    ax_read_options options = ax_read_options_of(it->arguments);
    const char *dtype_name = options.precision ? options.precision
                             : options.dtype   ? options.dtype
                                               : "float32";
    const char **labels = NULL;
    size_t channels = options.channels ? options.channels : 1;
    ax_dtype dtype;
    if (options.rate == 0)
        return options.channels || options.labels ? ax_usage_error(it->error, "a layout needs --rate too")
                                                  : AX_OK;
    AX_TRY(ax_dtype_of_name(dtype_name, &dtype, it->error));
    if (options.labels && !(labels = ax_split_list(it->files.arena, options.labels, &channels, it->error)))
        return it->error->code;
    axdsp_layout_spec spec = {
        .dtype = (axdsp_dtype)dtype, .rank = 2, .dims = {"time", "ch"}, .shape = {0, channels}};
    return ax_make_layout(spec, options.rate, 1, labels, &it->described, it->error);
}

/* An input with no file takes the layout of the options, unless it is for triggers. */
static ax_status find_inputs(checker *it)
{
    axdsp_names names;
    AX_TRY(ask(it));
    AX_TRY(ax_copy_names(it->files.arena, it->report->inputs, &names, it->error));
    it->feed_count = names.count;
    AX_TRY(ax_feeds_open(it->arguments, names, false, &it->files, &it->feeds, it->error));
    if (it->arguments->operand_count == 0)
        AX_TRY(describe_by_options(it));
    if (!(it->inputs = ax_arena_zeroed(it->files.arena, names.count, sizeof *it->inputs, it->error)))
        return it->error->code;
    size_t rows = (size_t)ax_option_number(it->arguments, "chunk", USUAL_ROWS);
    for (ax_feed *feed = it->feeds; feed < it->feeds + names.count; feed++) {
        const axdsp_layout *layout = feed->file_count > 0 ? feed->files[0].layout
                                     : feed->of_triggers  ? NULL
                                                          : it->described;
        for (const char *note; (note = ax_feed_take_note(feed));)
            ax_say("note: %s: %s", ax_feed_reader(feed)->name, note);
        if (layout)
            it->inputs[it->input_count++] = (axdsp_named_layout){feed->name, layout, rows};
    }
    return AX_OK;
}

static ax_status draw(checker *it, const char *path)
{
    ax_sink *sink;
    if (it->input_count == 0)
        return ax_usage_error(it->error, "--plot needs a rate: name a recording or give --rate");
    AX_TRY(ax_protect_option_files(it->arguments, &it->files, it->error));
    AX_TRY(ax_files_create_plot(&it->files, path, &sink, it->error));
    AX_TRY(ax_plot_response(sink, it->report, it->error));
    AX_TRY(ax_sink_finish(sink, it->error));
    return ax_files_publish(&it->files, false, it->error);
}

static ax_status check(checker *it)
{
    AX_TRY(ax_load_pipeline(it->arguments, &it->pipeline, it->error));
    if (!it->pipeline.text)
        return ax_usage_error(it->error, "check needs a pipeline: -p TEXT or -f FILE");
    AX_TRY(
        ax_connect(it->arguments, (axdsp_client_options){.addresses = ax_embedded}, &it->client, it->error));
    AX_TRY(find_inputs(it));
    AX_TRY(ask(it));
    for (size_t i = 0; i < it->report->notice_count; i++) {
        const axdsp_notice *notice = &it->report->notices[i];
        ax_say("note: %s%s%s", notice->stage, *notice->stage ? ": " : "", notice->message);
    }
    if (ax_option_text(it->arguments, "plot"))
        AX_TRY(draw(it, ax_option_text(it->arguments, "plot")));
    if (ax_option_text(it->arguments, "json"))
        return ax_print_json(json_of_report(it), it->error);
    print_report(it);
    return AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    checker it = {arguments, error, .files = {.arena = arguments->arena}};
    ax_status status = check(&it);
    axdsp_layout_release(it.described);
    ax_feeds_close(it.feeds, it.feed_count);
    ax_files_close(&it.files);
    axdsp_disconnect(it.client);
    return status;
}

static const ax_option options[] = {
    {"plot", AX_OPTION_FILE, "FILE.svg", "Draw the gain and the group delay of the filters."},
    {"json", AX_OPTION_SWITCH, NULL, "Print the report as JSON, with every coefficient in full."},
    {0},
};

const ax_command ax_check_command = {
    .name = "check",
    .synopsis = "[INPUT] (-p TEXT | -f FILE) [OPTION]...",
    .summary = "Show what a pipeline would do, without running it",
    .description =
        "Prints each stage's settings, output layout, sample counts, coefficients, delay and memory, and "
        "refuses settings that are impossible. The layout is that of INPUT, or else comes from "
        "--rate, with --channels, --labels and --dtype.",
    .max_operands = 1,
    .groups = {{"Pipeline", ax_pipeline_options},
               {"Report", options},
               {"Input", ax_input_options},
               {"Text input, where it is ambiguous", ax_text_options},
               {"Several inputs, and events", ax_wiring_options},
               {"Connection", ax_connection_options}},
    .examples =
        {{"Draw a filter's response",
          "axdsp check --rate 250 -p 'butterworth_filter(order=4, cuton=8, cutoff=13)' --plot response.svg"},
         {"Try a pipeline on a recording's layout", "axdsp check rest.edf -p 'decimate(factor=5) | abs'"}},
    .run = run,
};
