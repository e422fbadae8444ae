/* Merges all feeds into one series of deliveries. Two batches take turns: while one is handed out, another
 * thread fills the other. A pipe is instead read when its data is needed, so that nothing waits in a batch.
 */
#include "cli/run/supply.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "formats/common/system.h"

enum {
    CHUNK_BYTES = 512 << 10, /* large enough to make a request's cost vanish, and still within the cache */
    BATCH_BYTES = 4 << 20,
    MOST_DELIVERIES = 4096, /* in a batch */
};

/* The longest chunks, in seconds. */
static const double REALTIME_CHUNK = 0.02;
static const double JOINED_CHUNK = 0.05;  /* keeps several inputs within each other's buffers */
static const double TRIGGERED_CHUNK = 10; /* bounds the triggers that wait for their rows */

size_t ax_paced_rows(const ax_pacing *pacing, const ax_feed *feeds, size_t feed_count, size_t index)
{
    const ax_recording *reader = ax_feed_reader(&feeds[index]);
    if (pacing->chunk_rows > 0 || !reader)
        return pacing->chunk_rows;
    size_t joined = 0;
    for (size_t i = 0; i < feed_count; i++)
        joined += feeds[i].of_triggers ? !pacing->triggers_lead : feeds[i].file_count > 0;
    double rows =
        CHUNK_BYTES / (double)(reader->width * ax_dtype_size(reader->dtype)) / fmax(1, pacing->growth / 4);
    if (pacing->realtime || joined > 1)
        rows = fmin(16 * rows, round(reader->rate * (pacing->realtime ? REALTIME_CHUNK : JOINED_CHUNK)));
    else if (feed_count > 1)
        rows = fmin(rows, reader->rate * TRIGGERED_CHUNK);
    return (size_t)fmax(1, rows);
}

static ax_status deliver(ax_delivery_batch *batch, ax_delivery delivery)
{
    ax_delivery *grown =
        ax_arena_grow(&batch->arena, batch->deliveries, batch->count, sizeof delivery, &batch->failure);
    if (!grown)
        return batch->failure.code;
    batch->deliveries = grown;
    grown[batch->count++] = delivery;
    return AX_OK;
}

AX_PRINTF(3, 4)
static ax_status deliver_note(ax_delivery_batch *batch, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = ax_arena_vformat(&batch->arena, &batch->failure, format, arguments);
    va_end(arguments);
    return text ? deliver(batch, (ax_delivery){kind, text}) : batch->failure.code;
}

static ax_status deliver_reader_notes(ax_delivery_batch *batch, ax_feed *feed)
{
    for (const char *note; (note = ax_feed_take_note(feed));)
        AX_TRY(deliver_note(batch, "input", "%s: %s", ax_feed_reader(feed)->name, note));
    return AX_OK;
}

static ax_status deliver_events(ax_supply *supply, ax_delivery_batch *batch, const ax_feed *source)
{
    ax_feed *taker = NULL;
    for (size_t i = 0; i < supply->feed_count; i++)
        taker = supply->feeds[i].of_events ? &supply->feeds[i] : taker;
    for (size_t i = 0; i < source->event_count; i++) {
        const ax_recorded_event *event = &source->events[i];
        if (!ax_event_is_chosen(&supply->events, event->label))
            continue;
        const char *label = ax_arena_text(&batch->arena, event->label, &batch->failure);
        axdsp_trigger *trigger = ax_arena_alloc(&batch->arena, 1, sizeof *trigger, &batch->failure);
        if (!label || !trigger)
            return batch->failure.code;
        *trigger = (axdsp_trigger){.has_timestamp = true,
                                   .timestamp = source->shift + event->time,
                                   .value = {AXDSP_VALUE_TEXT, .text = label}};
        AX_TRY(deliver(batch, (ax_delivery){.feed = taker,
                                            .chunk = {.offset = trigger->timestamp, .trigger = trigger}}));
    }
    return AX_OK;
}

static ax_status deliver_chunk(ax_supply *supply, ax_delivery_batch *batch, ax_feed *feed)
{
    ax_delivery delivery = {.feed = feed, .chunk = feed->chunk, .seconds = feed->seconds, .end = feed->end};
    feed->has_chunk = false;
    if (feed->of_triggers)
        return deliver(batch, delivery);
    const ax_recording *reader = ax_feed_reader(feed);
    size_t bytes = feed->chunk.rows * reader->width * ax_dtype_size(reader->dtype);
    delivery.file = &feed->files[feed->current];
    delivery.progress = ax_feed_progress(feed);
    batch->bytes += delivery.bytes = bytes;
    if (supply->reads_ahead &&
        !(delivery.chunk.data = ax_arena_copy(&batch->arena, feed->chunk.data, bytes, 1, &batch->failure)))
        return batch->failure.code;
    if (supply->sketches)
        AX_TRY(ax_sketch_add(&supply->sketches[feed - supply->feeds], &feed->chunk, &batch->failure));
    if (supply->pacing.triggers_lead)
        AX_TRY(deliver_events(supply, batch, feed));
    AX_TRY(deliver(batch, delivery));
    return supply->pacing.triggers_lead ? AX_OK : deliver_events(supply, batch, feed);
}

static ax_status next_file(ax_delivery_batch *batch, ax_feed *feed)
{
    const char *unit = feed->files[feed->current].unit;
    AX_TRY(ax_feed_advance(feed, &batch->failure));
    const ax_feed_file *file = &feed->files[feed->current];
    if (!ax_feed_reader(feed) || !*unit || !*file->unit || ax_same_unit(unit, file->unit))
        return AX_OK;
    return deliver_note(batch, "unit", "%s is in %s, but the file before it is in %s; nothing is converted",
                        file->path, file->unit, unit);
}

static ax_status read_recording(ax_supply *supply, ax_delivery_batch *batch, size_t index)
{
    ax_feed *feed = &supply->feeds[index];
    ax_recording *reader = ax_feed_reader(feed);
    if (feed->notes_told < reader->note_count)
        return deliver_reader_notes(batch, feed);
    reader->source.while_idle = supply->reads_ahead ? NULL : supply->while_idle;
    reader->source.idle_context = supply->idle_context;
    size_t rows = ax_paced_rows(&supply->pacing, supply->feeds, supply->feed_count, index);
    bool exact = supply->pacing.chunk_rows > 0 || (supply->feed_count > 1 && !supply->pacing.triggers_lead);
    AX_TRY(ax_feed_read(feed, rows, exact, &batch->failure));
    AX_TRY(deliver_reader_notes(batch, feed));
    return feed->has_chunk ? AX_OK : next_file(batch, feed);
}

/* Whether the chunk of `feed` is due before that of `other`. */
static bool comes_before(const ax_supply *supply, const ax_feed *feed, const ax_feed *other)
{
    if (supply->pacing.triggers_lead && feed->of_triggers != other->of_triggers)
        return feed->of_triggers ? feed->chunk.offset < other->end : feed->end <= other->chunk.offset;
    return feed->chunk.offset < other->chunk.offset;
}

/* Reads from one feed that has no chunk ready, or else delivers the earliest chunk. */
static ax_status take_step(ax_supply *supply, ax_delivery_batch *batch)
{
    ax_feed *earliest = NULL;
    for (size_t i = 0; i < supply->feed_count; i++) {
        ax_feed *feed = &supply->feeds[i];
        if (!feed->has_chunk && ax_feed_reader(feed))
            return read_recording(supply, batch, i);
        if (!feed->has_chunk)
            AX_TRY(ax_feed_read(feed, 0, false, &batch->failure));
        if (feed->has_chunk && (!earliest || comes_before(supply, feed, earliest)))
            earliest = feed;
    }
    batch->is_last = !earliest;
    return earliest ? deliver_chunk(supply, batch, earliest) : AX_OK;
}

static void fill_other_batch(void *context)
{
    ax_supply *supply = context;
    ax_delivery_batch *batch = &supply->batches[!supply->current];
    ax_arena_rewind(&batch->arena, 2 * (size_t)BATCH_BYTES);
    *batch = (ax_delivery_batch){.arena = batch->arena};
    size_t most = supply->reads_ahead ? MOST_DELIVERIES : 1;
    while (!batch->is_last && batch->count < most && batch->bytes < BATCH_BYTES) {
        batch->failure.code = take_step(supply, batch);
        batch->is_last |= batch->failure.code != AX_OK || ax_interruption();
    }
}

static bool can_read_ahead(const ax_supply *supply)
{
    cpu_set_t cpus;
    bool can =
        !supply->pacing.realtime && (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1);
    for (size_t i = 0; i < supply->feed_count; i++)
        for (size_t j = 0; j < supply->feeds[i].file_count; j++)
            can &= supply->feeds[i].files[j].is_regular;
    return can;
}

static void swap_batches(ax_supply *supply)
{
    if (!supply->has_started)
        supply->reads_ahead = can_read_ahead(supply);
    if (!supply->has_started || !supply->reads_ahead)
        fill_other_batch(supply);
    supply->has_started = true;
    ax_errand_wait(&supply->errand);
    supply->current = !supply->current;
    supply->taken = 0;
    if (supply->reads_ahead && !supply->batches[supply->current].is_last)
        ax_errand_start(&supply->errand, fill_other_batch, supply);
}

ax_status ax_supply_next(ax_supply *supply, const ax_delivery **delivery, ax_error *error)
{
    const ax_delivery_batch *batch = &supply->batches[supply->current];
    if (supply->taken == batch->count && !batch->is_last && !ax_interruption()) {
        swap_batches(supply);
        batch = &supply->batches[supply->current];
    }
    *delivery =
        supply->taken < batch->count && !ax_interruption() ? &batch->deliveries[supply->taken++] : NULL;
    if (*delivery || batch->failure.code == AX_OK || ax_interruption())
        return AX_OK;
    *error = batch->failure;
    return error->code;
}

void ax_supply_close(ax_supply *supply)
{
    ax_errand_close(&supply->errand);
    ax_arena_free(&supply->batches[0].arena);
    ax_arena_free(&supply->batches[1].arena);
}
