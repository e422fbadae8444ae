/* The input of a recorded session, as a recording. Channels go by their labels, so a swap is undone, and the
 * session's triggers become events. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "array/matching.h"
#include "base/text.h"
#include "codec/codec.h"
#include "formats/common/mcap.h"
#include "formats/read/choose.h"
#include "formats/read/events.h"
#include "formats/read/mcap_items.h"

typedef struct {
    ax_mcap_items items;
    ax_layout_table layouts;
    ax_arena dims_arena;
    ax_names streaming_dims;
    bool has_streams;        /* each key had a state of its own, so only the first is read */
    const char *input, *key; /* NULL until the first chunk */
    const ax_layout *layout; /* of the last chunk, retained */
    size_t *columns;         /* for each signal, its place in a row of that layout */
    ax_chunk chunk;          /* it lasts until the next item; no rows at the end */
    size_t row;              /* the first of it that has not been read */
    uint64_t sequence;
    bool has_noted_hole, has_noted_others;
} recorded_session;

static bool recognise(const uint8_t *start)
{
    return memcmp(start, AX_MCAP_MAGIC, AX_MCAP_MAGIC_BYTES) == 0;
}

/* NULL if its channels have none. */
static const ax_column *labels_of(const ax_layout *layout)
{
    const ax_axis *axis = layout->rank == 2 ? &layout->dims[1 - layout->chunk_dim].axis : NULL;
    if (!axis || !axis->coords || axis->coords->rank != 1)
        return NULL;
    const ax_column *plain = ax_coords_column(axis->coords, "");
    return plain ? plain : ax_coords_column(axis->coords, "label");
}

static ax_status adopt_first_layout(ax_recording *reader, recorded_session *self, const ax_layout *layout)
{
    AX_TRY(ax_recording_list_signals(reader, layout->width, 1 / ax_layout_gain(layout)));
    if (!(self->columns = ax_recording_alloc(reader, layout->width, sizeof(size_t))))
        return reader->error->code;
    reader->stored_dtype = layout->dtype;
    const ax_column *labels = labels_of(layout);
    for (size_t i = 0; i < layout->width; i++) {
        ax_cell_buffer buffer;
        self->columns[i] = i;
        if (labels && !(reader->signals[i].label =
                            ax_arena_text(&reader->arena, ax_column_text(labels, i, buffer), reader->error)))
            return reader->error->code;
    }
    return AX_OK;
}

static bool has_label_at(const ax_column *labels, size_t column, const char *label)
{
    ax_cell_buffer buffer;
    return labels && label ? strcmp(ax_column_text(labels, column, buffer), label) == 0 : !labels && !label;
}

static ax_status adopt_later_layout(ax_recording *reader, recorded_session *self, const ax_layout *layout)
{
    double rate = 1 / ax_layout_gain(layout);
    if (layout->dtype != reader->stored_dtype || fabs(rate / reader->rate - 1) > 1e-3)
        return ax_recording_fail(
            reader, "request %" PRIu64 " changes the type or the rate of the input; use axdsp replay",
            self->sequence);
    if (layout->width > reader->signal_count && self->layout->width <= reader->signal_count)
        ax_recording_note(reader, "request %" PRIu64 " adds channels, which are not read", self->sequence);
    const ax_column *labels = labels_of(layout);
    for (size_t i = 0; i < reader->width; i++) {
        size_t signal = reader->chosen[i], column = signal;
        const char *label = reader->signals[signal].label;
        if (column >= layout->width || !has_label_at(labels, column, label))
            for (column = 0; column < layout->width && !has_label_at(labels, column, label);)
                column++;
        if (column == layout->width || (!label && layout->width != reader->signal_count))
            return ax_recording_fail(reader,
                                     "from request %" PRIu64
                                     " on, channel %zu (%s) is missing; leave it out with --exclude",
                                     self->sequence, signal, label ? label : "no label");
        self->columns[signal] = column;
    }
    return AX_OK;
}

static ax_status adopt_layout(ax_recording *reader, recorded_session *self, const ax_layout *layout)
{
    if (layout->rank > 2 || !(ax_layout_gain(layout) > 0) || layout->width == 0)
        return ax_recording_fail(reader,
                                 "request %" PRIu64
                                 " brings %s, and run reads channels over regular time; use axdsp replay",
                                 self->sequence, ax_layout_summarise(layout).text);
    AX_TRY(self->layout ? adopt_later_layout(reader, self, layout)
                        : adopt_first_layout(reader, self, layout));
    ax_layout_release(self->layout);
    self->layout = ax_layout_retain(layout);
    return AX_OK;
}

static ax_status take_trigger(ax_recording *reader, const recorded_session *self, const ax_trigger *trigger,
                              double next_time)
{
    const ax_value *value = &trigger->value;
    ax_number_text number =
        ax_text_of_number(value->kind == AX_VALUE_INTEGER ? (double)value->integer : value->number);
    bool is_number = value->kind == AX_VALUE_INTEGER || value->kind == AX_VALUE_NUMBER;
    const char *label = value->kind == AX_VALUE_TEXT ? value->text : is_number ? number.text : "trigger";
    if (!trigger->has_timestamp && !self->layout)
        return ax_event_at_row(reader, 0, 0, label);
    return ax_event_at_time(reader, trigger->has_timestamp ? trigger->timestamp : next_time, 0, label);
}

/* Whether a chunk is of the stream that is read, which is the first that comes unless --stream names one. */
static ax_status is_wanted(ax_recording *reader, recorded_session *self, const ax_process_request *process,
                           bool *wanted)
{
    const char *key = process->chunk.layout->key, *asked = reader->options.stream;
    bool is_asked = !asked || strcmp(asked, process->input) == 0 || strcmp(asked, key) == 0;
    if (!self->input && is_asked &&
        (!(self->input = ax_arena_text(&reader->arena, process->input, reader->error)) ||
         !(self->key = ax_arena_text(&reader->arena, key, reader->error))))
        return reader->error->code;
    bool goes_by_key = self->has_streams || (asked && self->key && strcmp(asked, self->key) == 0);
    *wanted = self->input &&
              (!*self->input || !*process->input || strcmp(self->input, process->input) == 0) &&
              (!goes_by_key || strcmp(self->key, key) == 0);
    if (!*wanted && !asked && !self->has_noted_others)
        ax_recording_note(reader,
                          "has several inputs or keys, and the first is read; choose another with --stream");
    self->has_noted_others |= !*wanted;
    return AX_OK;
}

static ax_status take_item(ax_recording *reader, recorded_session *self, const ax_item *item,
                           double next_time)
{
    ax_transaction *transaction = &self->items.transaction;
    self->sequence = item->sequence;
    if (item->options) {
        self->has_streams = item->options->max_streams > 1;
        ax_arena_rewind(&self->dims_arena, 0);
        AX_TRY(ax_names_copy(&self->dims_arena, item->options->streaming_dims, &self->streaming_dims,
                             reader->error));
    }
    if (item->dropped && !self->has_noted_hole)
        ax_recording_note(reader, "has a hole before request %" PRIu64 ", and perhaps later ones",
                          item->sequence + 1);
    self->has_noted_hole |= item->dropped > 0;
    if (!item->request_bytes.size)
        return AX_OK;
    ax_envelope envelope;
    ax_request request;
    AX_TRY(
        ax_envelope_decode(item->request_bytes, AX_CALL_NONE, transaction->arena, &envelope, reader->error));
    if (envelope.call != AX_CALL_PROCESS)
        return AX_OK;
    AX_TRY(
        ax_request_decode(&(ax_decoder){transaction, &reader->budget, &self->layouts, self->streaming_dims},
                          &envelope, &request));
    const ax_chunk *chunk = &request.process.chunk;
    if (chunk->trigger)
        return take_trigger(reader, self, chunk->trigger, next_time);
    bool wanted = false;
    AX_TRY(is_wanted(reader, self, &request.process, &wanted));
    if (wanted && chunk->layout != self->layout)
        AX_TRY(adopt_layout(reader, self, chunk->layout));
    if (wanted)
        self->chunk = *chunk;
    return AX_OK;
}

static ax_status next_chunk(ax_recording *reader, recorded_session *self)
{
    double next_time = self->layout ? self->chunk.offset + (double)self->chunk.rows / reader->rate : 0;
    self->chunk.rows = self->row = 0;
    while (!self->chunk.rows && !self->items.has_ended) {
        ax_item item;
        AX_TRY(ax_mcap_next_item(&self->items, &item, reader->error));
        AX_TRY(take_item(reader, self, &item, next_time));
        if (self->layout && !reader->chosen)
            AX_TRY(ax_recording_choose(reader));
    }
    return AX_OK;
}

static ax_status open_session(ax_recording *reader)
{
    recorded_session *self = reader->state = ax_recording_alloc(reader, 1, sizeof *self);
    if (!self)
        return reader->error->code;
    if (reader->options.rate != 0)
        return ax_recording_fail(reader, "has its own times, so it takes no --rate");
    self->items = (ax_mcap_items){&reader->source, .arena.budget = &reader->budget};
    reader->has_clock = true;
    AX_TRY(next_chunk(reader, self));
    if (!self->chunk.rows)
        return ax_recording_fail(reader, "holds no samples%s",
                                 reader->options.stream ? " of that input or key" : "");
    ax_recording_anchor(reader, self->chunk.offset);
    return AX_OK;
}

static void copy_row(const ax_recording *reader, const recorded_session *self, char *out)
{
    const ax_chunk *chunk = &self->chunk;
    size_t size = ax_dtype_size(reader->stored_dtype);
    bool is_by_rows = chunk->layout->chunk_dim == 0;
    const char *row = (const char *)chunk->data + self->row * (is_by_rows ? chunk->layout->width : 1) * size;
    for (size_t i = 0; i < reader->width; i++)
        memcpy(out + i * size, row + self->columns[reader->chosen[i]] * (is_by_rows ? 1 : chunk->rows) * size,
               size);
}

static ax_status read_session(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    recorded_session *self = reader->state;
    size_t row_bytes = reader->width * ax_dtype_size(reader->stored_dtype);
    char *out = ax_recording_room(reader, AX_ROOM_BLOCK, rows, row_bytes);
    if (!out)
        return reader->error->code;
    block->data = out;
    self->items.transaction.error = reader->error;
    while (block->rows < rows && self->chunk.rows) {
        double expected = ax_recording_time_of_row(reader, (double)(reader->rows_read + block->rows));
        if (self->row == 0 && fabs(self->chunk.offset - expected) * reader->rate > 0.5) {
            if (block->rows)
                break;
            ax_recording_anchor(reader, self->chunk.offset);
        }
        copy_row(reader, self, out + block->rows++ * row_bytes);
        if (++self->row == self->chunk.rows)
            AX_TRY(next_chunk(reader, self));
    }
    return AX_OK;
}

static void close_session(ax_recording *reader)
{
    recorded_session *self = reader->state;
    ax_mcap_items_free(&self->items);
    ax_layout_table_clear(&self->layouts);
    ax_layout_release(self->layout);
    ax_arena_free(&self->dims_arena);
}

const ax_format ax_mcap_format = {
    .name = "mcap",
    .extensions = "mcap",
    .has_streams = true,
    .recognise = recognise,
    .open = open_session,
    .read = read_session,
    .close = close_session,
};
