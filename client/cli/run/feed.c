/* Feeds one input of a pipeline. */
#include "cli/run/feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "array/chunk.h"
#include "formats/read/trigger_table.h"

ax_recording *ax_feed_reader(const ax_feed *feed)
{
    return feed->current < feed->file_count ? feed->files[feed->current].reader : NULL;
}

static ax_status add_file(ax_arena *arena, ax_feed *feed, const char *path, ax_error *error)
{
    ax_feed_file *files = ax_arena_grow(arena, feed->files, feed->file_count, sizeof *files, error);
    if (!files)
        return error->code;
    feed->files = files;
    files[feed->file_count++].path = path;
    return AX_OK;
}

static ax_feed *first_unfed(ax_feed *feeds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (feeds[i].file_count == 0 && !feeds[i].of_triggers)
            return &feeds[i];
    return NULL;
}

static ax_status assign_recordings(const ax_arguments *arguments, axdsp_names inputs, ax_feed *feeds,
                                   ax_error *error)
{
    const char *text, *name, *path;
    for (size_t i = 0, index; (text = ax_option_at(arguments, "input", i)); i++) {
        AX_TRY(ax_split_named(arguments->arena, text, &name, &path, error));
        if (!name)
            return ax_usage_error(error, "--input takes NAME=FILE, not \"%s\"", text);
        AX_TRY(ax_find_port(inputs, "input", name, &index, error));
        if (feeds[index].of_triggers)
            return ax_usage_error(error, "the input %s is given both triggers and a recording", name);
        AX_TRY(add_file(arguments->arena, &feeds[index], path, error));
    }
    ax_feed *rest = first_unfed(feeds, inputs.count);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (!rest)
            return ax_usage_error(error, "the pipeline has no input left for %s", arguments->operands[i]);
        AX_TRY(add_file(arguments->arena, rest, arguments->operands[i], error));
    }
    return AX_OK;
}

/* Triggers with no name go to the last input, where a sampler takes them. */
static ax_status assign_triggers(const ax_arguments *arguments, axdsp_names inputs, ax_feed *feeds,
                                 ax_file_set *files, ax_error *error)
{
    const char *text, *name, *path;
    for (size_t i = 0; (text = ax_option_at(arguments, "triggers", i)); i++) {
        size_t index = inputs.count - 1;
        AX_TRY(ax_split_named(arguments->arena, text, &name, &path, error));
        if (name)
            AX_TRY(ax_find_port(inputs, "input", name, &index, error));
        if (feeds[index].of_triggers || inputs.count == 1)
            return ax_usage_error(error,
                                  "the triggers of %s need an input of their own, as in the pipeline "
                                  "'inputs signal, cues' and then '(signal, cues) | sampler(...)'",
                                  path);
        feeds[index].of_triggers = true;
        AX_TRY(ax_read_triggers(path, arguments->arena, &feeds[index].triggers, &feeds[index].trigger_count,
                                error));
        feeds[index].answered =
            ax_arena_zeroed(arguments->arena, feeds[index].trigger_count, sizeof(bool), error);
        if (!feeds[index].answered)
            return error->code;
        AX_TRY(ax_files_protect(files, path, error));
    }
    return AX_OK;
}

static ax_status inspect_file(ax_feed *feed, ax_feed_file *file, ax_file_set *files, ax_error *error)
{
    AX_TRY(ax_recording_open(file->path, &feed->options, &file->reader, error));
    const ax_recording *reader = file->reader;
    AX_TRY(ax_files_protect(files, file->path, error));
    for (size_t i = 0; i < AX_MAX_COMPANIONS; i++)
        AX_TRY(ax_files_protect(files, reader->companions[i], error));
    const char *unit = reader->units[0];
    for (size_t i = 1; i < reader->width; i++)
        unit = strcmp(reader->units[i], unit) == 0 ? unit : "";
    if (!(file->unit = ax_arena_text(files->arena, unit, error)))
        return error->code;
    file->format = ax_recording_format(reader);
    file->size = reader->source.size;
    AX_TRY(ax_layout_of_reader(reader, feed->name, &file->layout, error));
    struct stat status;
    bool can_reopen =
        strcmp(file->path, "-") != 0 && stat(file->path, &status) == 0 && S_ISREG(status.st_mode);
    if (can_reopen && file != feed->files) {
        ax_recording_close(file->reader);
        file->reader = NULL;
    }
    return AX_OK;
}

ax_status ax_feeds_open(const ax_arguments *arguments, axdsp_names inputs, bool needs_all, ax_file_set *files,
                        ax_feed **opened, ax_error *error)
{
    ax_feed *feeds = *opened = ax_arena_zeroed(arguments->arena, inputs.count, sizeof *feeds, error);
    if (!feeds)
        return error->code;
    for (size_t i = 0; i < inputs.count; i++)
        feeds[i] = (ax_feed){.name = inputs.items[i], .options = ax_read_options_of(arguments)};
    AX_TRY(assign_triggers(arguments, inputs, feeds, files, error));
    AX_TRY(assign_recordings(arguments, inputs, feeds, error));
    const ax_feed *unfed = first_unfed(feeds, inputs.count);
    if (unfed && needs_all)
        return ax_usage_error(error, "nothing feeds the input %s; give --input %s=FILE or --triggers %s=FILE",
                              unfed->name, unfed->name, unfed->name);
    size_t from_standard_input = 0;
    for (ax_feed *feed = feeds; feed < feeds + inputs.count; feed++) {
        for (size_t i = 0; i < feed->file_count; i++) {
            if (strcmp(feed->files[i].path, "-") == 0 && from_standard_input++ > 0)
                return ax_usage_error(error, "standard input can be read only once");
            AX_TRY(inspect_file(feed, &feed->files[i], files, error));
        }
        if (feed->file_count > 0)
            ax_view_set_layout(&feed->view, feed->files[0].layout);
    }
    return AX_OK;
}

void ax_feeds_close(ax_feed *feeds, size_t count)
{
    for (size_t i = 0; feeds && i < count; i++) {
        for (size_t j = 0; j < feeds[i].file_count; j++) {
            ax_recording_close(feeds[i].files[j].reader);
            axdsp_layout_release(feeds[i].files[j].layout);
        }
        ax_view_free(&feeds[i].view);
        free(feeds[i].transposed);
    }
}

/* A reader puts time first, but the pipeline gets the order that the user described. */
static ax_status restore_order(ax_feed *feed, const ax_recording *reader, ax_error *error)
{
    size_t outer = 1, row_bytes = reader->width * ax_dtype_size(reader->dtype),
           size = feed->chunk.rows * row_bytes;
    for (size_t dim = 0; dim < reader->time_dim; dim++)
        outer *= reader->shape[dim];
    if (outer == 1)
        return AX_OK;
    if (size > feed->transposed_size) {
        free(feed->transposed);
        feed->transposed_size = (feed->transposed = malloc(size)) ? size : 0;
        if (!feed->transposed)
            return ax_error_no_memory(error);
    }
    ax_transpose(feed->transposed, feed->chunk.data, feed->chunk.rows, outer, row_bytes / outer);
    feed->chunk.data = feed->transposed;
    return AX_OK;
}

ax_status ax_feed_read(ax_feed *feed, size_t rows, bool exact, ax_error *error)
{
    ax_recording *reader = ax_feed_reader(feed);
    if (feed->next_trigger < feed->trigger_count) {
        const axdsp_trigger *trigger = &feed->triggers[feed->next_trigger++];
        feed->chunk = (axdsp_chunk){.offset = trigger->timestamp, .trigger = trigger};
        feed->has_chunk = true;
    }
    if (!reader)
        return AX_OK;
    ax_sample_block block;
    AX_TRY(ax_recording_read(reader, rows, exact, &block, error));
    if (block.rows == 0)
        return AX_OK;
    ax_feed_file *file = &feed->files[feed->current];
    if (file->rows == 0) {
        bool counts_from_zero = !reader->has_clock || (block.time >= 0 && block.time * reader->rate < 1.5);
        feed->shift = counts_from_zero && feed->origin != 0 ? feed->origin - block.time : 0;
    }
    double offset = feed->shift + block.time;
    feed->chunk =
        (axdsp_chunk){.layout = file->layout, .rows = block.rows, .offset = offset, .data = block.data};
    feed->has_chunk = true;
    file->start = file->rows == 0 ? offset : file->start;
    file->rows += block.rows;
    feed->end = offset + (double)block.rows / reader->rate;
    feed->seconds += (double)block.rows / reader->rate;
    return restore_order(feed, reader, error);
}

ax_status ax_feed_advance(ax_feed *feed, ax_error *error)
{
    ax_feed_file *file = &feed->files[feed->current++];
    feed->origin = file->rows > 0 ? feed->end : feed->origin;
    feed->notes_told = 0;
    ax_recording_close(file->reader);
    file->reader = NULL;
    if (feed->current == feed->file_count)
        return AX_OK;
    file++;
    if (!file->reader)
        AX_TRY(ax_recording_open(file->path, &feed->options, &file->reader, error));
    /* It may have been replaced since it was inspected. */
    axdsp_layout_release(file->layout);
    file->layout = NULL;
    AX_TRY(ax_layout_of_reader(file->reader, feed->name, &file->layout, error));
    ax_view_set_layout(&feed->view, file->layout);
    return AX_OK;
}

const char *ax_feed_take_note(ax_feed *feed)
{
    const ax_recording *reader = ax_feed_reader(feed);
    return reader && feed->notes_told < reader->note_count ? reader->notes[feed->notes_told++] : NULL;
}

double ax_feed_progress(const ax_feed *feed)
{
    const ax_recording *reader = ax_feed_reader(feed);
    double share = reader ? ax_recording_progress(reader) : 1, done = 0, total = 0;
    if (feed->file_count <= 1 || share < 0)
        return share;
    for (size_t i = 0; i < feed->file_count; i++) {
        done += (double)feed->files[i].size * (i < feed->current ? 1 : i == feed->current ? share : 0);
        total += (double)feed->files[i].size;
    }
    return total > 0 ? done / total : -1;
}
