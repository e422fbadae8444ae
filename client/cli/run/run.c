/* The run command: opens the session and the files, streams, and puts the results in place. */
#include "cli/run/run.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/common/connection_options.h"
#include "formats/common/system.h"

static const char *option(const ax_run *run, const char *name)
{
    return ax_option_text(run->arguments, name);
}

static ax_status open_session(ax_run *run, const axdsp_pipeline *pipeline, axdsp_bytes *state)
{
    axdsp_client_options defaults = {.on_event = ax_journal_recovery, .event_context = &run->journal};
    axdsp_session_options options = ax_session_options_of(run->arguments);
    axdsp_error failure;
    options.window = AX_RUN_WINDOW;
    AX_TRY(ax_connect(run->arguments, defaults, &run->client, run->error));
    if (option(run, "load-state"))
        AX_TRY(ax_run_restore(run, state));
    else
        AX_TRY(ax_adopt(axdsp_open(run->client, pipeline, &options, &run->session, &failure), &failure,
                        run->error));
    const axdsp_session_info *info = axdsp_session_describe(run->session);
    for (size_t i = 0; i < info->notice_count; i++)
        ax_journal_notice(&run->journal, NAN, &info->notices[i]);
    AX_TRY(ax_copy_names(run->files.arena, info->inputs, &run->inputs, run->error));
    return ax_copy_names(run->files.arena, info->outputs, &run->outputs, run->error);
}

static ax_status place_feeds(ax_run *run, axdsp_bytes state)
{
    for (ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        ax_recording *reader = ax_feed_reader(feed);
        feed->origin = ax_option_number(run->arguments, "start", 0);
        if (reader && state.bytes && !option(run, "start"))
            AX_TRY(ax_run_continue_time(run, state, feed));
    }
    return AX_OK;
}

static double bytes_a_second(const axdsp_layout *layout)
{
    ax_table_view view = {0};
    ax_view_set_layout(&view, layout);
    double bytes = view.gain > 0 ? (double)(view.width * view.element_bytes) / view.gain : 0;
    ax_view_free(&view);
    return bytes;
}

/* Learns the outputs' layouts, and refuses impossible settings before any file is made. */
static ax_status look_ahead(ax_run *run, const axdsp_pipeline *pipeline)
{
    axdsp_named_layout *inputs =
        ax_arena_zeroed(run->files.arena, run->inputs.count, sizeof *inputs, run->error);
    if (!inputs)
        return run->error->code;
    size_t count = 0;
    double bytes_in = 0, bytes_out = 0;
    for (const ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        if (feed->view.layout) {
            inputs[count++] =
                (axdsp_named_layout){feed->name, feed->view.layout, ax_run_chunk_rows(run, feed)};
            bytes_in += bytes_a_second(feed->view.layout);
        }
    }
    const axdsp_check_report *report;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_check(run->client, pipeline, NULL, inputs, count, &report, &failure), &failure,
                    run->error));
    for (size_t i = 0; i < report->output_count && i < run->outputs.count; i++)
        run->expected[i] = axdsp_layout_retain(report->outputs[i].layout);
    for (size_t i = 0; i < report->stage_count; i++) {
        const axdsp_stage_report *stage = &report->stages[i];
        for (size_t j = 0; j < stage->output_count; j++)
            bytes_out = fmax(bytes_out, stage->outputs[j] ? bytes_a_second(stage->outputs[j]) : 0);
        if (stage->chunk_sensitive && run->chunk_rows == 0)
            ax_journal_note(&run->journal, "chunking",
                            "what %s gives depends on the size of a chunk; give "
                            "--chunk to choose it",
                            stage->name);
    }
    run->growth = bytes_in > 0 ? bytes_out / bytes_in : 1;
    return AX_OK;
}

/* -o NAME=FILE is for one output, and -o FILE for all the others. */
static ax_status find_output_paths(ax_run *run, const char **paths)
{
    const char *text, *name, *path, *for_all = NULL;
    for (size_t i = 0, index = 0; (text = ax_option_at(run->arguments, "output", i)); i++) {
        AX_TRY(ax_split_named(run->files.arena, text, &name, &path, run->error));
        if (name)
            AX_TRY(ax_find_port(run->outputs, "output", name, &index, run->error));
        if (name ? paths[index] : for_all)
            return ax_usage_error(run->error, "-o is given twice for %s", name ? name : "all outputs");
        *(name ? &paths[index] : &for_all) = path;
        if (strcmp(path, "-") == 0 && option(run, "json"))
            return ax_usage_error(run->error, "--json and -o - cannot share standard output");
    }
    bool wants_nothing =
        !option(run, "output") && !option(run, "plot") && !option(run, "json") && !option(run, "save-state");
    if (wants_nothing && run->outputs.count == 1 && !isatty(STDOUT_FILENO))
        for_all = "-";
    else if (wants_nothing)
        ax_journal_note(&run->journal, "output", "nothing is saved; give -o FILE or --plot FILE.svg");
    for (size_t i = 0; for_all && i < run->outputs.count; i++) {
        bool as_given =
            run->outputs.count == 1 || strcmp(for_all, "-") == 0 || strncmp(for_all, "/dev/", 5) == 0;
        if (!paths[i] && !(paths[i] = as_given ? for_all
                                               : ax_tag_path(run->files.arena, for_all, run->outputs.items[i],
                                                             run->error)))
            return run->error->code;
    }
    return AX_OK;
}

static ax_status prepare_plot(ax_run *run)
{
    size_t inputs = run->inputs.count;
    AX_TRY(ax_files_create_plot(&run->files, option(run, "plot"), &run->plot, run->error));
    run->sketches =
        ax_arena_zeroed(run->files.arena, inputs + run->outputs.count, sizeof(ax_sketch), run->error);
    if (!run->sketches)
        return run->error->code;
    for (size_t i = 0; i < run->outputs.count; i++)
        run->sketches[inputs + i].name = run->outputs.items[i];
    for (size_t i = 0; i < inputs; i++) {
        const ax_recording *reader = ax_feed_reader(&run->feeds[i]);
        run->sketches[i].name = reader ? run->inputs.items[i] : NULL;
        for (size_t j = 0; reader && j < reader->width && j < AX_MOST_TRACES; j++) {
            const char *unit =
                reader->width > AX_MOST_TRACES ? run->feeds[i].files[0].unit : reader->units[j];
            if (!(run->sketches[i].units[j] = ax_arena_text(run->files.arena, unit, run->error)))
                return run->error->code;
        }
    }
    return AX_OK;
}

static ax_status create_files(ax_run *run)
{
    const char **paths = ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *paths, run->error);
    if (!paths)
        return run->error->code;
    AX_TRY(find_output_paths(run, paths));
    AX_TRY(ax_protect_option_files(run->arguments, &run->files, run->error));
    /* A state may replace the one that it continues, but nothing else may. */
    if (option(run, "save-state")) {
        AX_TRY(ax_files_create(&run->files, option(run, "save-state"), false, &run->state, run->error));
        ax_sink_make_private(run->state);
    }
    AX_TRY(ax_files_protect(&run->files, option(run, "load-state"), run->error));
    for (size_t i = 0; i < run->outputs.count; i++)
        AX_TRY(ax_file_writer_open(&run->writers[i], &run->files, paths[i], option(run, "output-format"),
                                   run->error));
    return option(run, "plot") ? prepare_plot(run) : AX_OK;
}

static ax_status prepare(ax_run *run)
{
    axdsp_pipeline pipeline;
    axdsp_bytes state = {0};
    if (run->arguments->operand_count == 0 && !option(run, "input"))
        return ax_usage_error(run->error, "run needs a recording, or - for standard input");
    AX_TRY(ax_load_pipeline(run->arguments, &pipeline, run->error));
    if (!pipeline.text && !option(run, "load-state"))
        return ax_usage_error(run->error, "run needs a pipeline: -p TEXT or -f FILE (-p '' only converts)");
    AX_TRY(open_session(run, &pipeline, &state));
    if (pipeline.text && state.bytes)
        AX_TRY(ax_run_compare_pipeline(run, state, &pipeline));
    run->writers = ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *run->writers, run->error);
    run->expected = ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *run->expected, run->error);
    if (!run->writers || !run->expected)
        return run->error->code;
    AX_TRY(ax_feeds_open(run->arguments, run->inputs, true, &run->files, &run->feeds, run->error));
    AX_TRY(place_feeds(run, state));
    if (pipeline.text)
        AX_TRY(look_ahead(run, &pipeline));
    return create_files(run);
}

static ax_status note_old_part(ax_run *run, const ax_file_writer *writer)
{
    const char *path;
    AX_TRY(ax_file_writer_find_old_part(writer, &path, run->error));
    if (!path)
        return AX_OK;
    char text[800];
    ax_text_format(text, sizeof text, "%s is not from this run, nor is any later part; it is left as it is",
                   path);
    ax_journal_closing_note(&run->journal, "old_part", text);
    return AX_OK;
}

static ax_status finish_files(ax_run *run)
{
    for (size_t i = 0; i < run->outputs.count; i++) {
        if (run->writers[i].parts[0].rows == 0)
            ax_journal_note(&run->journal, "output",
                            "no row came out of %s; is the input shorter than a window "
                            "or a bin?",
                            run->outputs.items[i]);
        AX_TRY(ax_file_writer_finish(&run->writers[i], run->expected[i], run->error));
        AX_TRY(note_old_part(run, &run->writers[i]));
    }
    if (run->plot) {
        AX_TRY(ax_plot_streams(run->plot, run->sketches, run->inputs.count + run->outputs.count,
                               run->journal.marks, run->journal.mark_count, run->error));
        AX_TRY(ax_sink_finish(run->plot, run->error));
    }
    if (run->state) {
        axdsp_bytes state;
        axdsp_error failure;
        AX_TRY(ax_adopt(axdsp_snapshot(run->session, &state, &failure), &failure, run->error));
        ax_sink_write(run->state, state.bytes, state.size);
        AX_TRY(ax_sink_finish(run->state, run->error));
    }
    return AX_OK;
}

static ax_status perform(ax_run *run)
{
    AX_TRY(prepare(run));
    ax_catch_interruptions();
    AX_TRY(ax_run_stream(run));
    ax_hide_progress();
    bool interrupted = ax_interruption();
    AX_TRY(finish_files(run));
    AX_TRY(ax_files_publish(&run->files, interrupted, run->error));
    ax_outcome outcome = {run->feeds,   run->inputs.count,     run->writers,
                          run->outputs, ax_now() - run->began, interrupted};
    ax_journal_print_summary(&run->journal, &outcome);
    if (option(run, "json"))
        AX_TRY(ax_journal_print_json(&run->journal, &outcome, run->error));
    if (interrupted)
        return ax_error_set(run->error, AX_CANCELLED, "interrupted",
                            "interrupted before the end of the input");
    return AX_OK;
}

ax_status ax_run_recordings(const ax_arguments *arguments, ax_error *error)
{
    ax_run run = {
        .arguments = arguments,
        .error = error,
        .files = {.arena = arguments->arena},
        .began = ax_now(),
        .realtime = ax_option_text(arguments, "realtime"),
        .chunk_rows = (size_t)ax_option_number(arguments, "chunk", 0),
    };
    ax_journal_open(&run.journal, option(&run, "quiet"));
    ax_status status = perform(&run);
    for (size_t i = 0; run.sketches && i < run.inputs.count + run.outputs.count; i++)
        ax_sketch_free(&run.sketches[i]);
    for (size_t i = 0; run.writers && run.expected && i < run.outputs.count; i++) {
        ax_file_writer_close(&run.writers[i]);
        axdsp_layout_release(run.expected[i]);
    }
    ax_files_close(&run.files);
    ax_feeds_close(run.feeds, run.inputs.count);
    axdsp_close(run.session, NULL);
    axdsp_disconnect(run.client);
    ax_journal_close(&run.journal);
    return status;
}
