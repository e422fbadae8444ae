/* Makes events of the values of marker signals, and sorts all events into blocks. */
#include "formats/read/events.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/common/decoding.h"

enum {
    DIGITAL_LINES = 16,
    KEPT_EVENT_BYTES = 1 << 20,
};

ax_status ax_event_at_row(ax_recording *reader, double row, double duration, const char *label)
{
    if (!reader->options.events)
        return AX_OK;
    return ax_event_queue_add(&reader->events_by_row, row, duration, label, reader->error);
}

ax_status ax_event_at_time(ax_recording *reader, double time, double duration, const char *label)
{
    if (!reader->options.events)
        return AX_OK;
    return ax_event_queue_add(&reader->events_by_time, time, duration, label, reader->error);
}

ax_status ax_events_find_markers(ax_recording *reader)
{
    if (!reader->options.events)
        return AX_OK;
    if (!(reader->markers = ax_recording_alloc(reader, reader->signal_count, sizeof *reader->markers)))
        return reader->error->code;
    for (size_t i = 0; i < reader->signal_count; i++) {
        reader->signals[i].last_mark = NAN;
        if (reader->signals[i].marks != AX_MARKS_NOTHING)
            reader->markers[reader->marker_count++] = i;
    }
    return AX_OK;
}

static ax_status mark_rising_lines(ax_recording *reader, const char *name, double row, unsigned risen)
{
    for (int line = 0; line < DIGITAL_LINES; line++) {
        if (!(risen >> line & 1))
            continue;
        char label[128];
        ax_text_format(label, sizeof label, "%s.%d", name, line);
        AX_TRY(ax_event_at_row(reader, row, 0, label));
    }
    return AX_OK;
}

ax_status ax_event_from_value(ax_recording *reader, size_t index, double row, double value)
{
    ax_recorded_signal *signal = &reader->signals[index];
    double last = signal->last_mark;
    value = isfinite(value) ? value : 0;
    signal->last_mark = value;
    if (value == last || value == 0 || (isnan(last) && signal->marks != AX_MARKS_CHANGES))
        return AX_OK;
    if (signal->marks == AX_MARKS_LINES)
        return mark_rising_lines(reader, signal->label, row, (unsigned)(int)value & ~(unsigned)(int)last);
    if (signal->marks == AX_MARKS_RISES && value < last && last != 0) {
        reader->falling_codes++;
        return AX_OK;
    }
    /* The codes of two signals need not mean the same, so those of all but the first carry its name. */
    char label[160];
    bool is_first = index == reader->markers[0];
    ax_text_format(label, sizeof label, "%s%s%.15g", is_first ? "" : signal->label, is_first ? "" : "/",
                   value);
    return ax_event_at_row(reader, row, 0, label);
}

ax_status ax_event_from_text(ax_recording *reader, size_t index, double row, const char *text, size_t length,
                             bool may_be_held)
{
    ax_recorded_signal *signal = &reader->signals[index];
    bool repeats = signal->last_mark == -INFINITY && strlen(signal->last_word) == length &&
                   memcmp(signal->last_word, text, length) == 0;
    if (repeats && may_be_held)
        return AX_OK;
    free(signal->last_word);
    signal->last_word = strndup(text, length);
    signal->last_mark = signal->last_word ? -INFINITY : NAN;
    const char *label = ax_clean_text(&reader->event_arena, text, length, reader->error);
    if (!signal->last_word || !label)
        return label ? ax_error_no_memory(reader->error) : reader->error->code;
    return ax_event_at_row(reader, row, 0, label);
}

void ax_events_free(ax_recording *reader)
{
    for (size_t i = 0; i < reader->marker_count; i++)
        free(reader->signals[reader->markers[i]].last_word);
    ax_event_queue_free(&reader->events_by_row);
    ax_event_queue_free(&reader->events_by_time);
    ax_arena_free(&reader->event_arena);
}

/* Takes over the label of `waiting`. */
static ax_status append(ax_recording *reader, ax_sample_block *block, ax_waiting_event waiting, double time)
{
    const char *label = ax_arena_text(&reader->event_arena, waiting.label, reader->error);
    free(waiting.label);
    ax_recorded_event *events =
        ax_arena_grow(&reader->event_arena, block->events, block->event_count, sizeof *events, reader->error);
    if (!label || !events)
        return reader->error->code;
    events[block->event_count++] = (ax_recorded_event){time, waiting.duration, label};
    block->events = events;
    return AX_OK;
}

static ax_status append_timed_before(ax_recording *reader, ax_sample_block *block, double end)
{
    for (ax_waiting_event event; ax_event_queue_take(&reader->events_by_time, end, &event);)
        AX_TRY(append(reader, block, event, event.place));
    return AX_OK;
}

static void drop_before(ax_recording *reader, ax_event_queue *queue, double end)
{
    for (ax_waiting_event event; ax_event_queue_take(queue, end, &event); reader->events_outside++)
        free(event.label);
}

static void tell_what_was_left_out(ax_recording *reader)
{
    drop_before(reader, &reader->events_by_row, INFINITY);
    drop_before(reader, &reader->events_by_time, INFINITY);
    if (reader->events_outside > 0)
        ax_recording_note(reader, "events that lie outside its samples are left out: %" PRIu64,
                          reader->events_outside);
    if (reader->falling_codes > 0)
        ax_recording_note(reader, "steps of a status channel down to a lower code are no events: %" PRIu64,
                          reader->falling_codes);
    reader->events_outside = reader->falling_codes = 0;
}

ax_status ax_events_deliver(ax_recording *reader, ax_sample_block *block)
{
    if (!reader->options.events)
        return AX_OK;
    ax_arena_rewind(&reader->event_arena, KEPT_EVENT_BYTES);
    if (block->rows == 0) {
        tell_what_was_left_out(reader);
        return AX_OK;
    }
    if (reader->rows_read == 0) {
        drop_before(reader, &reader->events_by_row, 0);
        drop_before(reader, &reader->events_by_time, block->time - 0.5 / reader->rate);
    }
    double end_row = (double)(reader->rows_read + block->rows);
    for (ax_waiting_event event; ax_event_queue_take(&reader->events_by_row, end_row, &event);) {
        double time = ax_recording_time_of_row(reader, event.place);
        if (append_timed_before(reader, block, time) != AX_OK) {
            free(event.label);
            return reader->error->code;
        }
        AX_TRY(append(reader, block, event, time));
    }
    return append_timed_before(reader, block, ax_recording_time_of_row(reader, end_row));
}
