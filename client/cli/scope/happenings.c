/* Turns the items of subscriptions into JSON and numbers for the page. */
#include "cli/scope/happenings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/system.h"

/* Every item lists what is uncalibrated, which may be thousands of channels. */
static const double UNCALIBRATED_SECONDS = 0.5;

void ax_happenings_begin(ax_happenings *happenings)
{
    json_decref(happenings->list);
    happenings->list = json_array();
    ax_byte_queue_consume(&happenings->numbers, happenings->numbers.size);
    ax_byte_queue_compact(&happenings->numbers);
}

void ax_happenings_free(ax_happenings *happenings)
{
    json_decref(happenings->list);
    ax_byte_queue_free(&happenings->numbers);
}

/* Takes `fields` over. */
static void tell_at(const ax_teller *teller, double time, const char *kind, json_t *fields,
                    ax_happenings *happenings)
{
    json_t *happening =
        json_pack("{sI ss so}", "tap", teller->id, "kind", kind, "time", ax_json_number(time));
    if (json_object_update(happening, fields) != 0) {
        json_decref(happening);
        happening = NULL;
    }
    json_decref(fields);
    ax_json_append(&happenings->list, happening);
}

static double time_of(const ax_teller *teller)
{
    return teller->has_time ? teller->time : NAN;
}

static void tell(const ax_teller *teller, const char *kind, json_t *fields, ax_happenings *happenings)
{
    tell_at(teller, time_of(teller), kind, fields, happenings);
}

void ax_tell_stall(const ax_teller *teller, ax_happenings *happenings)
{
    tell(teller, "stalled", json_object(), happenings);
}

void ax_tell_refusal(const ax_teller *teller, const char *message, ax_happenings *happenings)
{
    tell(teller, "refused", json_pack("{so}", "message", ax_json_text(message)), happenings);
}

static json_t *json_of_dimension(const ax_table_view *view, size_t dim)
{
    const axdsp_axis *axis = ax_find_axis(&view->spec, view->spec.dims[dim]);
    bool is_linear = axis && axis->column_count == 0;
    json_t *labels = json_array();
    for (size_t i = 0; i < view->spec.shape[dim]; i++) {
        double number;
        ax_label label = ax_view_element_label(view, dim, i);
        /* Ten digits of a frequency would not fit beside the plot. */
        bool is_frequency = axis && ax_axis_number(axis, i, &number) && strcmp(axis->unit, "Hz") == 0;
        ax_json_append(&labels, is_frequency ? json_sprintf("%.5g Hz", number) : ax_json_text(label.text));
    }
    return json_pack("{so so so so}", "name", ax_json_text(view->spec.dims[dim]), "labels", labels, "start",
                     ax_json_number(is_linear ? axis->offset : 0), "step",
                     ax_json_number(is_linear ? axis->gain : 0));
}

static void tell_layout(const ax_teller *teller, ax_happenings *happenings)
{
    const ax_table_view *view = &teller->view;
    json_t *dims = json_array();
    for (size_t dim = 0; dim < view->spec.rank; dim++)
        if (dim != view->chunk_dim)
            ax_json_append(&dims, json_of_dimension(view, dim));
    tell(teller, "layout",
         json_pack("{s{so ss sb so so}}", "layout", "text",
                   ax_json_text(ax_describe_layout(view->layout).text), "dtype",
                   axdsp_dtype_name(view->spec.dtype), "sparse", view->spec.sparse, "rate",
                   ax_json_number(view->gain > 0 ? 1 / view->gain : 0), "dims", dims),
         happenings);
}

static ax_status tell_rows(ax_teller *teller, const axdsp_chunk *chunk, ax_happenings *happenings,
                           ax_error *error)
{
    ax_table_view *view = &teller->view;
    ax_byte_queue *numbers = &happenings->numbers;
    size_t rows = ax_view_rows(view, chunk), row_bytes = (1 + view->width) * sizeof(double);
    const char *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    /* ax_view_magnitudes needs room for one row more. */
    if (ax_byte_queue_room(numbers) < (rows + 1) * row_bytes)
        AX_TRY(ax_byte_queue_reserve(numbers, 2 * numbers->size + (rows + 1) * row_bytes, error));
    bool has_times = view->timed && (view->gain != 0 || ax_row_column(chunk, view->spec.chunk_dim));
    for (size_t row = 0; row < rows; row++, numbers->size += row_bytes) {
        double *out = (double *)(void *)(numbers->bytes + numbers->size);
        out[0] = has_times ? ax_view_time(view, chunk, row) : teller->has_time ? teller->time : ax_now();
        ax_view_magnitudes(view, data + row * view->width * view->element_bytes, 1, out + 1);
    }
    tell(teller, "rows", json_pack("{sI sI}", "count", (json_int_t)rows, "width", (json_int_t)view->width),
         happenings);
    return AX_OK;
}

static void tell_trigger(const ax_teller *teller, const axdsp_trigger *trigger, ax_happenings *happenings)
{
    tell_at(teller, trigger->has_timestamp ? trigger->timestamp : time_of(teller), "trigger",
            json_pack("{so}", "value", ax_json_value(&trigger->value)), happenings);
}

static ax_status tell_chunk(ax_teller *teller, const axdsp_chunk *chunk, ax_happenings *happenings,
                            ax_error *error)
{
    if (chunk->trigger && teller->gives != AX_GIVES_LAYOUT)
        tell_trigger(teller, chunk->trigger, happenings);
    if (!chunk->layout || teller->gives == AX_GIVES_TRIGGERS)
        return AX_OK;
    if (!teller->view.layout || !axdsp_layout_equal(teller->view.layout, chunk->layout)) {
        ax_view_set_layout(&teller->view, chunk->layout);
        tell_layout(teller, happenings);
    }
    return teller->gives == AX_GIVES_SIGNAL ? tell_rows(teller, chunk, happenings, error) : AX_OK;
}

static void tell_uncalibrated(ax_teller *teller, const axdsp_reply *report, ax_happenings *happenings)
{
    if (report->uncalibrated_count == teller->uncalibrated_count && ax_now() < teller->uncalibrated_due)
        return;
    teller->uncalibrated_count = report->uncalibrated_count;
    teller->uncalibrated_due = ax_now() + UNCALIBRATED_SECONDS;
    json_t *stages = json_array();
    for (size_t i = 0; i < report->uncalibrated_count; i++) {
        const axdsp_uncalibrated *each = &report->uncalibrated[i];
        ax_json_append(&stages, json_pack("{so so}", "stage", ax_json_text(each->stage), "channels",
                                          ax_json_names(each->channels)));
    }
    tell(teller, "uncalibrated", json_pack("{so}", "stages", stages), happenings);
}

/* Stages that are reset for one reason are told as one, with the sentence of the first. */
static void tell_resets(const ax_teller *teller, const axdsp_reply *report, ax_happenings *happenings)
{
    for (size_t i = 0, count; i < report->reset_count; i += count) {
        const axdsp_stage_reset *first = &report->resets[i];
        for (count = 1; i + count < report->reset_count && first[count].reason == first->reason;)
            count++;
        tell(teller, "reset",
             json_pack("{so sI ss so}", "stage", ax_json_text(first->stage), "others", (json_int_t)count - 1,
                       "reason", axdsp_reset_reason_name(first->reason), "detail",
                       ax_json_text(first->detail)),
             happenings);
    }
}

static void tell_report(ax_teller *teller, const axdsp_reply *report, ax_happenings *happenings)
{
    if (report->offset_jump != 0)
        tell(teller, "gap", json_pack("{so}", "seconds", ax_json_number(report->offset_jump)), happenings);

    for (size_t i = 0; i < report->remap_count; i++) {
        const axdsp_stage_remap *remap = &report->remaps[i];
        tell(teller, "remap",
             json_pack("{so sI sI}", "stage", ax_json_text(remap->stage), "added",
                       (json_int_t)remap->added.count, "removed", (json_int_t)remap->removed.count),
             happenings);
    }
    for (size_t i = 0; i < report->notice_count; i++) {
        const axdsp_notice *notice = &report->notices[i];
        tell(teller, "notice",
             json_pack("{so so}", "stage", ax_json_text(notice->stage), "message",
                       ax_json_text(notice->message)),
             happenings);
    }
    tell_resets(teller, report, happenings);
    tell_uncalibrated(teller, report, happenings);
}

ax_status ax_tell_item(ax_teller *teller, const axdsp_item *item, ax_happenings *happenings, ax_error *error)
{
    if (item->has_offset) {
        teller->has_time = true;
        teller->time = item->offset;
    }
    if (teller->gives == AX_GIVES_SIGNAL) {
        if (item->starts)
            tell(teller, "start", json_object(), happenings);
        if (item->dropped)
            tell(teller, "dropped", json_pack("{sI}", "count", (json_int_t)item->dropped), happenings);
        if (item->trigger)
            tell_trigger(teller, item->trigger, happenings);
        if (item->report)
            tell_report(teller, item->report, happenings);
        if (*item->ended)
            tell(teller, "end", json_pack("{so}", "why", ax_json_text(item->ended)), happenings);
    }
    for (size_t i = 0; i < item->chunk_count; i++)
        AX_TRY(tell_chunk(teller, &item->chunks[i], happenings, error));
    return AX_OK;
}

ax_status ax_happenings_pack(ax_happenings *happenings, json_t *report, axdsp_bytes *message, ax_error *error)
{
    ax_byte_queue *bytes = &happenings->numbers;
    uint32_t count = (uint32_t)(bytes->size / sizeof(double));
    char *text = json_object_set(report, "happenings", happenings->list) == 0
                     ? json_dumps(report, JSON_COMPACT)
                     : NULL;
    json_decref(report);
    ax_status status =
        text ? ax_byte_queue_append(bytes, text, strlen(text), error) : ax_error_no_memory(error);
    free(text);
    AX_TRY(status);
    AX_TRY(ax_byte_queue_append(bytes, &count, sizeof count, error));
    *message = (axdsp_bytes){bytes->size, bytes->bytes};
    return AX_OK;
}
