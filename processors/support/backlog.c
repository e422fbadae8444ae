/* Queues rows with their times and attrs. A chunk that finds its backlog empty is used in place. */
#include "support/backlog.h"

#include <float.h>
#include <string.h>

#include "support/packed_value.h"

/* The capacity where there is no rate to turn seconds into rows. */
enum {
    IRREGULAR_ROWS = 65536
};

static const char *side(const ax_backlog *backlog)
{
    return backlog->port == 0 ? "first" : "second";
}

double ax_time_slack(double time, double gain)
{
    return fmax(1e-6 * gain, 4 * DBL_EPSILON * fabs(time));
}

ax_status ax_backlog_open(ax_stage *stage, ax_backlog *backlog, unsigned port, const ax_layout *layout,
                          double seconds, bool times_only)
{
    static const char *const names[AX_MAX_PORTS][4] = {
        {"rows_a", "stamps_a", "attrs_a", "warned_a"},
        {"rows_b", "stamps_b", "attrs_b", "warned_b"},
    };
    *backlog = (ax_backlog){.layout = layout, .port = port};
    if (!layout)
        return ax_status_of(stage);
    backlog->is_linear =
        layout->chunk_dim != AX_NO_DIM && layout->dims[layout->chunk_dim].axis.kind == AX_AXIS_LINEAR;
    backlog->gain = ax_layout_gain(layout);
    if (backlog->gain < 0)
        return ax_fail(stage, "time runs backward on its %s input, whose gain is %g", side(backlog),
                       backlog->gain);
    ax_expect_scratch(stage, 0, sizeof(double)); /* the stamps of a chunk's rows */
    size_t width = times_only ? 0 : layout->width;
    backlog->row_bytes = width * ax_dtype_size(layout->dtype);
    /* Two more, for the samples on either side of a span. */
    backlog->capacity = backlog->gain > 0
                            ? (size_t)fmin(ceil(ax_snap_count(seconds / backlog->gain)), 0x1p40) + 2
                            : IRREGULAR_ROWS;
    ax_scope_state(stage, port == 0 ? AX_KEEP_WITH_INPUT_0 : AX_KEEP_WITH_INPUT_1);
    backlog->rows = times_only ? ax_queue_new(stage, names[port][0], layout->dtype, 0, backlog->capacity)
                               : ax_channel_queue(stage, names[port][0], layout->dtype, (ax_per_channel){0},
                                                  backlog->capacity);
    ax_mark_bookkeeping(stage,
                        backlog->stamps = ax_queue_new(stage, names[port][1], AX_F64, 1, backlog->capacity));
    ax_mark_bookkeeping(stage,
                        backlog->attrs = ax_queue_new(stage, names[port][2], AX_U8, 1, AX_MOST_PACKED_BYTES));
    backlog->has_warned = ax_counter(stage, names[port][3], 1, 0, 1);
    return ax_status_of(stage);
}

void ax_backlog_reserve(ax_stage *stage, const ax_backlog *backlog)
{
    if (!backlog->layout)
        return;
    ax_reserve(stage, backlog->rows);
    ax_reserve(stage, backlog->stamps);
}

void ax_backlog_finish(ax_stage *stage, const ax_backlog *backlog)
{
    size_t count = ax_backlog_rows(backlog).count;
    if (count == 0)
        return;
    ax_notify(stage, "rows_unpaired",
              "the last %zu rows of its %s input were dropped, as the other ended before them", count,
              side(backlog));
    ax_notice_number(stage, "rows", (double)count);
}

ax_rows ax_backlog_rows(const ax_backlog *backlog)
{
    if (!backlog->layout)
        return (ax_rows){.backlog = backlog};
    /* Only damaged state could make the two differ. */
    size_t count = ax_size_min(ax_history_rows(backlog->rows), ax_history_rows(backlog->stamps));
    return (ax_rows){backlog, count, ax_history_data(backlog->rows), ax_history_data(backlog->stamps)};
}

static const ax_coords *irregular_times(const ax_chunk *in)
{
    const ax_layout *layout = in->layout;
    const ax_coords *times =
        layout->chunk_dim == AX_NO_DIM ? NULL : ax_chunk_row_axis(in, layout->dims[layout->chunk_dim].name);
    bool is_usable = times && times->rank == 1 && times->shape[0] == in->rows && !ax_coords_is_table(times) &&
                     times->columns[0].dtype != AX_TEXT;
    return is_usable ? times : NULL;
}

double *ax_row_times(ax_stage *stage, const ax_chunk *in)
{
    bool is_linear = ax_layout_has_offset(in->layout);
    double *stamps = ax_scratch(stage, in->rows, sizeof *stamps), gain = ax_layout_gain(in->layout);
    const ax_coords *times = is_linear ? NULL : irregular_times(in);
    if (!stamps)
        return NULL;
    if (times)
        ax_dtype_convert(AX_F64, stamps, times->columns[0].dtype, times->columns[0].values, in->rows);
    for (size_t i = 0; !times && i < in->rows; i++)
        stamps[i] = is_linear ? in->offset + (double)i * gain : NAN;
    return stamps;
}

double *ax_backlog_stamps(ax_stage *stage, const ax_backlog *backlog, const ax_chunk *in)
{
    double *stamps = ax_row_times(stage, in);
    const ax_coords *times = backlog->is_linear ? NULL : irregular_times(in);
    if (in->row_axis_count > (times != NULL) && !*backlog->has_warned) {
        ax_notify(stage, "coordinates_dropped",
                  "coordinates along the chunk dimension of its %s input, other than the times, do not pass "
                  "through it",
                  side(backlog));
        *backlog->has_warned = 1;
    }
    return stamps;
}

/* Kept as a list of the attrs and the unit of irregular times, or as nothing if both are empty. */
static ax_status remember_attrs(ax_stage *stage, const ax_backlog *backlog, const ax_chunk *in)
{
    const ax_coords *times = backlog->is_linear ? NULL : irregular_times(in);
    const ax_value both[] = {{AX_VALUE_MAP, .map = in->attrs},
                             {AX_VALUE_TEXT, .text = times ? times->unit : ""}};
    ax_history_drop(backlog->attrs, SIZE_MAX);
    return in->attrs.count || times
               ? ax_pack(stage, backlog->attrs, &(ax_value){AX_VALUE_LIST, .list = {2, both}})
               : AX_OK;
}

static ax_status recall_attrs(ax_stage *stage, const ax_backlog *backlog, ax_map *attrs, const char **unit)
{
    ax_value both;
    *attrs = (ax_map){0};
    *unit = "";
    AX_TRY(ax_unpack(stage, ax_history_data(backlog->attrs), ax_history_rows(backlog->attrs), &both));
    if (both.kind == AX_VALUE_LIST && both.list.count == 2 && both.list.items[0].kind == AX_VALUE_MAP &&
        both.list.items[1].kind == AX_VALUE_TEXT) {
        *attrs = both.list.items[0].map;
        *unit = both.list.items[1].text;
    }
    return AX_OK;
}

/* Makes the queues hold exactly these rows, which are the newest that they held, or borrowed. */
static ax_status store(ax_stage *stage, const ax_rows *rows)
{
    const ax_backlog *backlog = rows->backlog;
    size_t kept = rows->is_borrowed ? 0 : rows->count;
    ax_history_drop(backlog->rows, ax_history_rows(backlog->rows) - kept);
    ax_history_drop(backlog->stamps, ax_history_rows(backlog->stamps) - kept);
    if (kept == rows->count)
        return AX_OK;
    AX_TRY(ax_history_push(stage, backlog->rows, rows->data, rows->count));
    return ax_history_push(stage, backlog->stamps, rows->stamps, rows->count);
}

ax_status ax_rows_append(ax_stage *stage, ax_rows *rows, const ax_chunk *in, const double *stamps,
                         size_t skip)
{
    const ax_backlog *backlog = rows->backlog;
    ax_rows fresh = {backlog, in->rows, in->data, stamps, in, true};
    ax_rows_skip(&fresh, skip);
    AX_TRY(remember_attrs(stage, backlog, in));
    if (rows->count == 0) {
        *rows = fresh;
        return AX_OK;
    }
    AX_TRY(store(stage, rows));
    AX_TRY(ax_history_push(stage, backlog->rows, fresh.data, fresh.count));
    AX_TRY(ax_history_push(stage, backlog->stamps, fresh.stamps, fresh.count));
    *rows = ax_backlog_rows(backlog);
    rows->arrival = in;
    return AX_OK;
}

void ax_rows_skip(ax_rows *rows, size_t count)
{
    count = ax_size_min(count, rows->count);
    if (count == 0)
        return;
    rows->count -= count;
    rows->data += count * rows->backlog->row_bytes;
    rows->stamps += count;
}

ax_status ax_rows_keep(ax_stage *stage, ax_rows *rows, ax_overflow overflow)
{
    const ax_backlog *backlog = rows->backlog;
    if (!backlog->layout)
        return ax_status_of(stage);
    if (rows->count > backlog->capacity && !ax_other_input_follows(stage)) {
        if (overflow == AX_OVERFLOW_ERROR)
            return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                              "its %s input would be %zu rows ahead, and its buffer holds %zu; send the "
                              "other input, lengthen the buffer, or set on_overflow=drop",
                              side(backlog), rows->count, backlog->capacity);
        if (overflow == AX_OVERFLOW_DROP) {
            ax_notify(stage, "rows_dropped",
                      "the oldest %zu rows of its %s input were dropped, as its buffer holds %zu",
                      rows->count - backlog->capacity, side(backlog), backlog->capacity);
            ax_notice_number(stage, "rows", (double)(rows->count - backlog->capacity));
        }
        ax_rows_skip(rows, rows->count - backlog->capacity);
    }
    return store(stage, rows);
}

ax_status ax_rows_attrs(ax_stage *stage, const ax_rows *rows, ax_map *attrs)
{
    const char *unit;
    if (rows->arrival) {
        *attrs = rows->arrival->attrs;
        return AX_OK;
    }
    AX_TRY(recall_attrs(stage, rows->backlog, attrs, &unit));
    /* A branch that emitted in an earlier request still has that request's attrs. */
    ax_map newer = ax_source_attrs(stage);
    AX_TRY(ax_spend(stage, 64.0 * (double)newer.count * (double)attrs->count));
    for (size_t i = 0; i < newer.count; i++) {
        ax_value *held = (ax_value *)ax_map_find(*attrs, newer.entries[i].name);
        if (held)
            *held = newer.entries[i].value;
    }
    return AX_OK;
}

size_t ax_rows_contiguous(const ax_rows *rows, size_t most)
{
    const ax_backlog *backlog = rows->backlog;
    if (backlog->layout->chunk_dim == AX_NO_DIM)
        return 1;
    if (!backlog->is_linear || rows->is_borrowed)
        return most;
    size_t count = 1;
    while (count < most &&
           fabs(rows->stamps[count] - (rows->stamps[0] + (double)count * backlog->gain)) <= backlog->gain / 2)
        count++;
    return count;
}

static ax_status attach_times(ax_stage *stage, const ax_rows *clock, ax_chunk *chunk)
{
    const char *name = chunk->layout->dims[chunk->layout->chunk_dim].name, *unit;
    ax_arena *arena = ax_arena_of(stage);
    ax_map unused;
    AX_TRY(recall_attrs(stage, clock->backlog, &unused, &unit));
    const double *stamps =
        ax_arena_copy(arena, clock->stamps, chunk->rows, sizeof *stamps, ax_error_of(stage));
    ax_row_axis *axis = ax_scratch(stage, 1, sizeof *axis);
    if (!axis)
        return ax_status_of(stage);
    *axis = (ax_row_axis){name,
                          ax_coords_list(arena, name, unit, AX_F64, stamps, chunk->rows, ax_error_of(stage))};
    chunk->row_axis_count = 1;
    chunk->row_axes = axis;
    return ax_status_of(stage);
}

ax_emission *ax_emit_at(ax_stage *stage, unsigned port, const ax_rows *clock, size_t count, ax_map attrs)
{
    bool is_linear = clock->backlog->is_linear, is_timed = isfinite(clock->stamps[0]);
    ax_emission *out =
        ax_emit(stage, port,
                &(ax_chunk){.offset = is_linear && is_timed ? clock->stamps[0] : 0, .attrs = attrs}, count);
    if (out && is_timed && !is_linear && out->chunk.layout->chunk_dim != AX_NO_DIM &&
        attach_times(stage, clock, &out->chunk) != AX_OK)
        return NULL;
    return out;
}

ax_emission *ax_emit_rows(ax_stage *stage, unsigned port, const ax_rows *rows, size_t count)
{
    ax_map attrs;
    ax_emission *out =
        ax_rows_attrs(stage, rows, &attrs) == AX_OK ? ax_emit_at(stage, port, rows, count, attrs) : NULL;
    if (out)
        memcpy(out->data, rows->data, count * rows->backlog->row_bytes);
    return out;
}
