/* The files that a run makes of its pipeline's outputs, and its plot. */
#include "cli/run/outputs.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/common/pipeline_options.h"
#include "formats/common/epoch.h"
#include "formats/common/system.h"

bool ax_outputs_want_markers(const ax_arguments *arguments)
{
    bool wanted = false;
    const char *path;
    for (size_t i = 0; (path = ax_option_at(arguments, "output", i)); i++)
        wanted |= ax_word_is_among(ax_path_extension(path), ax_brainvision_encoder.extensions);
    return wanted;
}

static bool asks_for_nothing(const ax_run *run)
{
    static const char *const results[] = {"output", "plot", "json", "save-state", "save-calibration", "fit"};
    for (size_t i = 0; i < AX_COUNT(results); i++)
        if (ax_run_option(run, results[i]))
            return false;
    return true;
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
        if (strcmp(path, "-") == 0 && ax_run_option(run, "json"))
            return ax_usage_error(run->error, "--json and -o - cannot share standard output");
    }
    bool wants_nothing = asks_for_nothing(run);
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

static ax_status find_units(ax_run *run)
{
    ax_units *units = &run->context.units;
    if (ax_run_option(run, "unit")) {
        units->of_density = false;
        return ax_units_add(units, NULL, ax_run_option(run, "unit"), run->error);
    }
    for (size_t i = 0; run->keeps_units && i < run->inputs.count; i++)
        AX_TRY(ax_units_merge(units, &run->feeds[i].units, run->error));
    return AX_OK;
}

static ax_status prepare_plot(ax_run *run)
{
    size_t inputs = run->inputs.count;
    AX_TRY(ax_files_create_plot(&run->files, ax_run_option(run, "plot"), &run->plot, run->error));
    run->sketches =
        ax_arena_zeroed(run->files.arena, inputs + run->outputs.count, sizeof(ax_sketch), run->error);
    if (!run->sketches)
        return run->error->code;
    for (size_t i = 0; i < inputs; i++) {
        run->sketches[i].name = run->feeds[i].file_count > 0 ? run->inputs.items[i] : NULL;
        AX_TRY(ax_units_merge(&run->sketches[i].units, &run->feeds[i].units, run->error));
    }
    for (size_t i = 0; i < run->outputs.count; i++) {
        ax_sketch *sketch = &run->sketches[inputs + i];
        sketch->name =
            run->expected[i] && ax_layout_is_of_triggers(run->expected[i]) ? NULL : run->outputs.items[i];
        AX_TRY(ax_units_merge(&sketch->units, &run->context.units, run->error));
    }
    return AX_OK;
}

ax_status ax_outputs_open(ax_run *run)
{
    const char **paths = ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *paths, run->error);
    run->writers = ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *run->writers, run->error);
    if (!paths || !run->writers)
        return run->error->code;
    AX_TRY(find_output_paths(run, paths));
    AX_TRY(find_units(run));
    for (size_t i = 0; i < run->outputs.count; i++) {
        AX_TRY(ax_file_writer_open(&run->writers[i], &run->files, paths[i],
                                   ax_run_option(run, "output-format"), &run->context, run->error));
        run->writers[i].tabulates_sparse = ax_option_is(run->arguments, "sparse", "table");
        if (run->expected[i])
            AX_TRY(ax_file_writer_check(&run->writers[i], run->expected[i], run->error));
    }
    return ax_run_option(run, "plot") ? prepare_plot(run) : AX_OK;
}

static ax_status take_chunk(ax_run *run, size_t index, const axdsp_chunk *chunk)
{
    ax_file_writer *writer = &run->writers[index];
    size_t parts = writer->part_count;
    AX_TRY(ax_file_writer_append(writer, chunk, run->error));
    if (writer->part_count > parts && writer->path)
        ax_journal_note(&run->journal, "new_part", "the layout of %s has changed, so it goes on in %s",
                        run->outputs.items[index], ax_files_path(&run->files, writer->file.sink));
    if (writer->path && writer->file.view.spec.sparse && !ax_run_option(run, "sparse") &&
        !run->told_of_dense_events) {
        run->told_of_dense_events = true;
        ax_journal_note(&run->journal, "dense_events",
                        "%s holds events, and is written with all the zeros between them; --sparse table "
                        "writes only their times, channels and values",
                        run->outputs.items[index]);
    }
    if (!run->sketches || !chunk->layout)
        return AX_OK;
    return ax_sketch_add(&run->sketches[run->inputs.count + index], chunk, run->error);
}

ax_status ax_outputs_take_one(ax_run *run, size_t index, const axdsp_output *output)
{
    for (size_t i = 0; index < run->outputs.count && i < output->chunk_count; i++)
        AX_TRY(take_chunk(run, index, &output->chunks[i]));
    return AX_OK;
}

ax_status ax_outputs_take(ax_run *run, const axdsp_reply *reply)
{
    for (size_t i = 0; i < reply->output_count; i++)
        AX_TRY(ax_outputs_take_one(run, i, &reply->outputs[i]));
    return AX_OK;
}

ax_status ax_outputs_add_marker(ax_run *run, const axdsp_trigger *trigger)
{
    ax_output_context *context = &run->context;
    const char *label = ax_value_as_label(&trigger->value, run->files.arena, run->error);
    ax_marker *markers =
        ax_arena_grow(run->files.arena, context->markers, context->marker_count, sizeof *markers, run->error);
    if (!label || !markers)
        return run->error->code;
    context->markers = markers;
    markers[context->marker_count++] = (ax_marker){trigger->timestamp, label};
    return AX_OK;
}

ax_status ax_outputs_flush(ax_run *run)
{
    for (size_t i = 0; i < run->outputs.count; i++)
        AX_TRY(ax_file_writer_flush(&run->writers[i], run->error));
    return AX_OK;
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

static void note_oddities(ax_run *run, const ax_file_writer *writer, const char *name)
{
    const ax_table_view *view = &writer->file.view;
    if (writer->parts[0].rows == 0 && !writer->table.layout && (writer->path || !run->journal.is_training))
        ax_journal_note(&run->journal, "output",
                        "no row came out of %s; is the input shorter than a window or a bin?", name);
    if (writer->encoder == &ax_brainvision_encoder && view->layout &&
        !*ax_channel_unit(&run->context.units, view, 0).text)
        ax_journal_note(&run->journal, "unit",
                        "the unit of %s is not known, so %s says n/a; give it with --unit, as in --unit uV",
                        name, writer->path);
    if (writer->path && writer->file.field_count > 0 && !writer->encoder->holds_fields)
        ax_journal_note(&run->journal, "output", "%s cannot hold each row's %s; .npz and .csv can",
                        writer->path, writer->file.fields[0].axis);
}

ax_status ax_outputs_finish(ax_run *run)
{
    for (size_t i = 0; i < run->outputs.count; i++) {
        note_oddities(run, &run->writers[i], run->outputs.items[i]);
        AX_TRY(ax_file_writer_finish(&run->writers[i], run->expected[i], run->error));
        AX_TRY(note_old_part(run, &run->writers[i]));
    }
    if (!run->plot)
        return AX_OK;
    AX_TRY(ax_plot_streams(run->plot, run->sketches, run->inputs.count + run->outputs.count,
                           run->journal.marks, run->journal.mark_count, run->error));
    return ax_sink_finish(run->plot, run->error);
}

void ax_outputs_close(ax_run *run)
{
    for (size_t i = 0; run->sketches && i < run->inputs.count + run->outputs.count; i++)
        ax_sketch_free(&run->sketches[i]);
    for (size_t i = 0; run->writers && i < run->outputs.count; i++)
        ax_file_writer_close(&run->writers[i]);
    ax_units_free(&run->context.units);
}
