/* Feeds one input of a pipeline. */
#include "cli/run/feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "array/chunk.h"
#include "cli/common/input_options.h"
#include "formats/common/system.h"

ax_recording *ax_feed_reader(const ax_feed *feed)
{
    return feed->current < feed->file_count ? feed->files[feed->current].reader : NULL;
}

ax_status ax_feed_inspect(ax_feed *feed, ax_feed_file *file, ax_arena *arena, ax_error *error)
{
    AX_TRY(ax_recording_open(file->path, &feed->options, &file->reader, error));
    const ax_recording *reader = file->reader;
    const char *unit = reader->units[0];
    for (size_t i = 0; i < reader->width; i++) {
        unit = ax_same_unit(reader->units[i], unit) ? unit : "";
        AX_TRY(
            ax_units_add(&feed->units, reader->labels ? reader->labels[i] : NULL, reader->units[i], error));
    }
    if (!(file->unit = ax_arena_text(arena, unit, error)) ||
        !(file->name = ax_arena_text(arena, reader->name, error)))
        return error->code;
    struct stat status;
    file->is_regular = strcmp(file->path, "-") != 0 && stat(file->path, &status) == 0 &&
                       !S_ISFIFO(status.st_mode) && !S_ISCHR(status.st_mode) && !S_ISSOCK(status.st_mode);
    file->format = ax_recording_format(reader);
    file->size = reader->source.size;
    return ax_layout_of_reader(reader, feed->name, &file->layout, error);
}

void ax_feeds_close(ax_feed *feeds, size_t count)
{
    for (size_t i = 0; feeds && i < count; i++) {
        for (size_t j = 0; j < feeds[i].file_count; j++) {
            ax_recording_close(feeds[i].files[j].reader);
            axdsp_layout_release(feeds[i].files[j].layout);
        }
        ax_units_free(&feeds[i].units);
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
    if (feed->next_trigger < feed->table.count) {
        const axdsp_trigger *trigger = &feed->table.triggers[feed->next_trigger++];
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
    if (!feed->has_begun) {
        bool counts_from_zero = !reader->has_clock || (block.time >= 0 && block.time * reader->rate < 1.5);
        feed->shift = counts_from_zero && feed->origin != 0 ? feed->origin - block.time : 0;
    }
    double offset = feed->shift + block.time;
    feed->chunk =
        (axdsp_chunk){.layout = file->layout, .rows = block.rows, .offset = offset, .data = block.data};
    feed->has_chunk = feed->has_begun = true;
    feed->events = block.events;
    feed->event_count = block.event_count;
    feed->end = offset + (double)block.rows / reader->rate;
    feed->seconds += (double)block.rows / reader->rate;
    return restore_order(feed, reader, error);
}

ax_status ax_feed_advance(ax_feed *feed, ax_error *error)
{
    ax_feed_file *file = &feed->files[feed->current++];
    feed->origin = feed->has_begun ? feed->end : feed->origin;
    feed->has_begun = false;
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
    return ax_layout_of_reader(file->reader, feed->name, &file->layout, error);
}

void ax_feed_place_triggers(ax_feed *feed, const ax_feed *signal)
{
    for (size_t i = 0; i < feed->table.count; i++) {
        double *time = &feed->table.triggers[i].timestamp, within = *time - signal->origin;
        double placed = ax_recording_place_time(ax_feed_reader(signal), within, feed->table.counts_samples);
        *time = placed == within ? *time : signal->origin + placed;
    }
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
