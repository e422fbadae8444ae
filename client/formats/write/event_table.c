/* Turns sparse chunks and triggers into rows of events. */
#include "formats/write/event_table.h"

#include <math.h>
#include <string.h>

#include "formats/common/epoch.h"

enum {
    KEPT_BYTES = 1 << 20
};

/* The rows of one chunk. */
typedef struct {
    double *times;
    const char **texts;
    char *values;
    axdsp_column columns[2];
    axdsp_axis axes[2];
} event_rows;

static ax_status make_layout(ax_event_table *table, axdsp_layout_spec spec, ax_error *error)
{
    axdsp_error failure;
    axdsp_layout_release(table->layout);
    table->layout = NULL;
    return ax_adopt(axdsp_layout_new(&spec, &table->layout, &failure), &failure, error);
}

static ax_status follow_layout(ax_event_table *table, const axdsp_layout *layout, ax_error *error)
{
    ax_table_view *view = &table->source;
    ax_view_set_layout(view, layout);
    ax_arena_free(&table->label_arena);
    if (!(table->labels = ax_arena_alloc(&table->label_arena, view->width, sizeof *table->labels, error)))
        return error->code;
    for (size_t i = 0; i < view->width; i++)
        if (!(table->labels[i] =
                  ax_arena_text(&table->label_arena, ax_view_column_label(view, i).text, error)))
            return error->code;
    if (!table->has_fields && ax_dtype_is_complex((ax_dtype)view->spec.dtype))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_output",
                            "a table of complex events needs .csv, .tsv or .npz");
    return make_layout(
        table,
        table->has_fields
            ? (axdsp_layout_spec){.dtype = view->spec.dtype, .rank = 1, .dims = {"time"}, .chunk_dim = "time"}
            : (axdsp_layout_spec){.dtype = AXDSP_FLOAT64,
                                  .rank = 2,
                                  .dims = {"event", "field"},
                                  .shape = {0, 3},
                                  .chunk_dim = "event"},
        error);
}

/* Makes room for `count` rows, which `rows` then describes. Returns NULL with an error. */
static event_rows *make_rows(ax_event_table *table, size_t count, const char *text_name, axdsp_chunk *rows,
                             ax_error *error)
{
    ax_arena *arena = &table->row_arena;
    event_rows *made = ax_arena_zeroed(arena, 1, sizeof *made, error);
    if (!made || !(made->times = ax_arena_alloc(arena, count, sizeof *made->times, error)) ||
        !(made->texts = ax_arena_alloc(arena, count, sizeof *made->texts, error)) ||
        !(made->values = ax_arena_alloc(arena, count, 3 * sizeof(double), error)))
        return NULL;
    made->columns[0] = (axdsp_column){"", AXDSP_FLOAT64, made->times};
    made->columns[1] = (axdsp_column){"", AXDSP_TEXT, made->texts};
    made->axes[0] = (axdsp_axis){"time", "s", .column_count = 1, &made->columns[0], 1, {"time"}};
    made->axes[1] = (axdsp_axis){text_name, "", .column_count = 1, &made->columns[1], 1, {"time"}};
    *rows = (axdsp_chunk){table->layout, count, 0, made->values, table->has_fields ? 2 : 0, made->axes};
    return made;
}

static ax_status tabulate_trigger(ax_event_table *table, const axdsp_trigger *trigger, axdsp_chunk *rows,
                                  ax_error *error)
{
    if (!table->has_fields)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_output",
                            "triggers can be written only as .csv, .tsv or .npz");
    if (!table->layout)
        AX_TRY(
            make_layout(table,
                        (axdsp_layout_spec){
                            .dtype = AXDSP_FLOAT64, .rank = 2, .dims = {"time", "ch"}, .chunk_dim = "time"},
                        error));
    event_rows *made = make_rows(table, trigger != NULL, "value", rows, error);
    if (!made || !trigger)
        return made ? AX_OK : error->code;
    made->times[0] = trigger->has_timestamp ? trigger->timestamp : NAN;
    made->texts[0] = ax_value_as_label(&trigger->value, &table->row_arena, error);
    return made->texts[0] ? AX_OK : error->code;
}

/* The first element from `index` on with a byte that is not 0, or `count`. */
static size_t next_event(const unsigned char *data, size_t index, size_t count, size_t element_bytes)
{
    static const unsigned char zeros[64];
    size_t at = index * element_bytes, end = count * element_bytes;
    while (end - at >= sizeof zeros && memcmp(data + at, zeros, sizeof zeros) == 0)
        at += sizeof zeros;
    while (at < end && data[at] == 0)
        at++;
    return at / element_bytes;
}

static ax_status tabulate_sparse(ax_event_table *table, const axdsp_chunk *chunk, axdsp_chunk *rows,
                                 ax_error *error)
{
    ax_table_view *view = &table->source;
    if (!view->layout || !axdsp_layout_equal(view->layout, chunk->layout))
        AX_TRY(follow_layout(table, chunk->layout, error));
    const unsigned char *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    size_t size = view->element_bytes, cells = ax_view_rows(view, chunk) * view->width, count = 0;
    for (size_t cell = 0; (cell = next_event(data, cell, cells, size)) < cells; cell++)
        count++;
    event_rows *made = make_rows(table, count, "channel", rows, error);
    if (!made)
        return error->code;
    for (size_t i = 0, cell = 0; i < count; i++, cell++) {
        cell = next_event(data, cell, cells, size);
        made->times[i] = ax_view_time(view, chunk, cell / view->width);
        made->texts[i] = table->labels[cell % view->width];
        if (table->has_fields) {
            memcpy(made->values + i * size, data + cell * size, size);
        } else {
            double numbers[] = {made->times[i], (double)(cell % view->width),
                                ax_dtype_read((ax_dtype)view->spec.dtype, data, cell)};
            memcpy(made->values + i * sizeof numbers, numbers, sizeof numbers);
        }
    }
    view->rows_seen += ax_view_rows(view, chunk);
    return AX_OK;
}

ax_status ax_tabulate_events(ax_event_table *table, const axdsp_chunk *chunk, axdsp_chunk *rows,
                             ax_error *error)
{
    ax_arena_rewind(&table->row_arena, KEPT_BYTES);
    return chunk->layout ? tabulate_sparse(table, chunk, rows, error)
                         : tabulate_trigger(table, chunk->trigger, rows, error);
}

void ax_event_table_free(ax_event_table *table)
{
    ax_view_free(&table->source);
    axdsp_layout_release(table->layout);
    ax_arena_free(&table->label_arena);
    ax_arena_free(&table->row_arena);
}
