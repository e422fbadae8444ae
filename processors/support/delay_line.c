/* Holds rows back for a filter that looks ahead, and keeps their stamps. */
#include "support/delay_line.h"

#include <string.h>

double ax_require_rate(ax_stage *stage, const ax_layout *in)
{
    double gain = ax_require_gain(stage, in);
    if (gain > 0 && isfinite(1 / gain))
        return 1 / gain;
    ax_fail(stage, "needs a positive, finite rate, but the chunk dimension's gain is %g", gain);
    return 0;
}

void ax_warn_of_row_axes(ax_stage *stage, const ax_chunk *in, int64_t *warned)
{
    if (in->row_axis_count == 0 || *warned)
        return;
    ax_notify(stage, "coordinates_dropped",
              "per-sample coordinates, such as \"%.60s\", do not pass this stage", in->row_axes[0].name);
    *warned = 1;
}

ax_emission *ax_emit_late(ax_stage *stage, const ax_chunk *in, size_t waiting, size_t rows)
{
    ax_emission *out = ax_emit(stage, 0, in, rows);
    if (out)
        out->chunk.offset += ((double)in->rows - (double)waiting) * ax_layout_gain(in->layout);
    return out;
}

ax_status ax_delay_line_open(ax_stage *stage, ax_delay_line *line, const ax_layout *in)
{
    line->row_bytes = ax_size_multiply(in->width, ax_dtype_size(in->dtype));
    /* With room for as many again, the rows seldom have to move. */
    line->rows = ax_channel_history(stage, "rows", in->dtype, (ax_per_channel){0}, 2 * line->past);
    line->waiting = ax_counter(stage, "waiting", 1, 0, (int64_t)line->lag);
    line->warned = ax_counter(stage, "warned", 1, 0, 1);
    ax_fact_integer(stage, "held_rows", (int64_t)line->lag);
    ax_fact_number(stage, "settling_time", (double)(line->past - line->lag) * ax_layout_gain(in));
    ax_mark_holding_back(stage);
    ax_set_delay(stage, (double)line->lag * ax_layout_gain(in));
    return ax_status_of(stage);
}

/* Only the rows that reach back into earlier chunks go through the history. */
static ax_status filter_chunk(ax_stage *stage, const ax_delay_line *line, const void *instance, char *out,
                              const ax_chunk *in)
{
    size_t head = ax_size_min(in->rows, line->past), rest = in->rows - head,
           held = ax_history_rows(line->rows);
    if (held < line->past) {
        ax_history_drop(line->rows, held);
        AX_TRY(ax_history_push(stage, line->rows, NULL, line->past));
    }
    ax_history_drop(line->rows, ax_history_rows(line->rows) - line->past);
    AX_TRY(ax_history_push(stage, line->rows, in->data, head));
    if (head > 0)
        AX_TRY(line->filter(stage, instance, out, ax_history_data(line->rows), head));
    if (rest > 0)
        AX_TRY(line->filter(stage, instance, out + head * line->row_bytes, in->data, rest));
    size_t newest = ax_size_min(rest, line->past);
    ax_history_drop(line->rows, head + newest);
    return ax_history_push(stage, line->rows, (const char *)in->data + (in->rows - newest) * line->row_bytes,
                           newest);
}

ax_status ax_delay_line_run(ax_stage *stage, const ax_delay_line *line, const void *instance,
                            const ax_chunk *in)
{
    ax_warn_of_row_axes(stage, in, line->warned);
    size_t waiting = (size_t)*line->waiting + in->rows, due = ax_size_excess(waiting, line->lag);
    ax_emission *out = ax_emit_late(stage, in, waiting, in->rows);
    if (!out)
        return ax_status_of(stage);
    AX_TRY(filter_chunk(stage, line, instance, out->data, in));
    /* The first results are those for the zeros before the stream. */
    if (due < in->rows)
        memmove(out->data, (char *)out->data + (in->rows - due) * line->row_bytes, due * line->row_bytes);
    out->chunk.rows = due;
    *line->waiting = (int64_t)(waiting - due);
    return AX_OK;
}

ax_status ax_delay_line_finish(ax_stage *stage, const ax_delay_line *line, const void *instance)
{
    if (*line->waiting == 0)
        return AX_OK;
    ax_chunk zeros = ax_end_of_input(stage);
    void *data = ax_scratch(stage, line->lag, line->row_bytes);
    AX_TRY(ax_status_of(stage));
    zeros.data = memset(data, 0, line->lag * line->row_bytes);
    zeros.rows = line->lag;
    return ax_delay_line_run(stage, line, instance, &zeros);
}
