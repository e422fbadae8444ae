/* The loop of a run: reads ahead of the server, so that reading, computing and writing overlap. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/run/answers.h"
#include "cli/run/run.h"
#include "formats/common/system.h"

enum {
    CHUNK_BYTES = 512 << 10, /* large enough to make a request's cost vanish, and still within the cache */
    MOST_PENDING_BYTES = 768 << 10, /* what does not fit in the socket would be copied again */
};

static const double REALTIME_CHUNK = 0.02; /* seconds */
static const double JOINED_CHUNK = 0.05;   /* keeps several inputs within each other's buffers */

size_t ax_run_chunk_rows(const ax_run *run, const ax_feed *feed)
{
    const ax_recording *reader = ax_feed_reader(feed);
    if (run->chunk_rows > 0 || !reader)
        return run->chunk_rows;
    double rows =
        CHUNK_BYTES / (double)(reader->width * ax_dtype_size(reader->dtype)) / fmax(1, run->growth / 4);
    if (run->realtime || run->inputs.count > 1)
        rows = fmin(16 * rows, round(reader->rate * (run->realtime ? REALTIME_CHUNK : JOINED_CHUNK)));
    return (size_t)fmax(1, rows);
}

static ax_status write_output(ax_run *run, size_t index, const axdsp_chunk *chunk)
{
    if (!chunk->layout)
        return ax_error_set(run->error, AX_INVALID_ARGUMENT, "bad_output",
                            "the output %s holds triggers, which cannot be written",
                            run->outputs.items[index]);
    ax_file_writer *writer = &run->writers[index];
    size_t parts = writer->part_count;
    AX_TRY(ax_file_writer_append(writer, chunk, run->error));
    if (writer->part_count > parts && writer->path)
        ax_journal_note(&run->journal, "new_part", "the layout of %s has changed, so it goes on in %s",
                        run->outputs.items[index], ax_files_path(&run->files, writer->file.sink));
    return run->sketches ? ax_sketch_add(&run->sketches[run->inputs.count + index], chunk, run->error)
                         : AX_OK;
}

static ax_status refuse_chunk(ax_run *run, const ax_feed *feed, double time, const axdsp_error *failure)
{
    const ax_recording *reader = ax_feed_reader(feed);
    ax_adopt(failure->code, failure, run->error);
    if (failure->code == AXDSP_RESOURCE_EXHAUSTED)
        ax_text_append(run->error->message, sizeof run->error->message, "; a smaller --chunk may help");
    return ax_error_prefix(run->error, "%s, at %.3f s: ", reader ? reader->name : feed->name, time);
}

static ax_status receive(ax_run *run)
{
    const axdsp_reply *reply;
    axdsp_error failure;
    size_t slot = run->received++ % AX_RUN_WINDOW;
    if (axdsp_receive(run->session, &reply, &failure) != AXDSP_OK)
        return refuse_chunk(run, run->pending[slot].feed, run->pending[slot].time, &failure);
    run->pending_bytes -= run->pending[slot].bytes;
    ax_journal_reply(&run->journal, run->pending[slot].feed, run->pending[slot].time, reply);
    for (ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++)
        if (feed->of_triggers)
            ax_answers_take(feed, reply);
    for (size_t i = 0; i < reply->output_count && i < run->outputs.count; i++)
        for (size_t j = 0; j < reply->outputs[i].chunk_count; j++)
            AX_TRY(write_output(run, i, &reply->outputs[i].chunks[j]));
    return AX_OK;
}

/* Brings the output up to date with the input. */
static ax_status catch_up(ax_run *run)
{
    while (run->received < run->sent)
        AX_TRY(receive(run));
    for (size_t i = 0; i < run->outputs.count; i++)
        AX_TRY(ax_file_writer_flush(&run->writers[i], run->error));
    return AX_OK;
}

/* What to do whenever there is time to spare. */
static ax_status idle(ax_run *run)
{
    axdsp_error failure;
    AX_TRY(catch_up(run));
    if (ax_now() < run->last_contact + axdsp_session_describe(run->session)->options->idle_timeout / 4)
        return AX_OK;
    run->last_contact = ax_now();
    return ax_adopt(axdsp_keep_alive(run->session, &failure), &failure, run->error);
}

static ax_status idle_for_reader(void *context, ax_error *error)
{
    ax_run *run = context;
    ax_status status = idle(run);
    if (status != AX_OK)
        run->idle_failure = *error;
    return status;
}

static void tell_notes(ax_run *run, ax_feed *feed)
{
    for (const char *note; (note = ax_feed_take_note(feed));)
        ax_journal_note(&run->journal, "input", "%s: %s", ax_feed_reader(feed)->name, note);
}

/* Replies are told in terms of their file, so none may be pending when the next one begins. */
static ax_status next_file(ax_run *run, ax_feed *feed)
{
    AX_TRY(catch_up(run));
    const char *unit = feed->files[feed->current].unit;
    AX_TRY(ax_feed_advance(feed, run->error));
    const ax_feed_file *file = &feed->files[feed->current];
    if (ax_feed_reader(feed) && *unit && *file->unit && strcmp(unit, file->unit) != 0)
        ax_journal_note(&run->journal, "unit",
                        "%s is in %s, but the file before it is in %s; nothing is converted", file->path,
                        file->unit, unit);
    return AX_OK;
}

static ax_status read_ahead(ax_run *run, ax_feed *feed)
{
    while (!feed->has_chunk) {
        ax_recording *reader = ax_feed_reader(feed);
        if (reader) {
            reader->source.while_idle = idle_for_reader;
            reader->source.idle_context = run;
        }
        tell_notes(run, feed);
        bool exact = run->chunk_rows > 0 || run->inputs.count > 1;
        ax_status status = ax_feed_read(feed, ax_run_chunk_rows(run, feed), exact, run->error);
        if (run->idle_failure.code != AX_OK)
            *run->error = run->idle_failure;
        if (status == AX_CANCELLED && ax_interruption() && run->idle_failure.code == AX_OK)
            return AX_OK;
        AX_TRY(status);
        tell_notes(run, feed);
        if (!reader)
            break;
        if (!feed->has_chunk)
            AX_TRY(next_file(run, feed));
    }
    return AX_OK;
}

/* A device delivers a chunk when its last sample has been taken. */
static ax_status wait_as_a_device(ax_run *run, double due)
{
    while (ax_now() < due && !ax_interruption()) {
        AX_TRY(idle(run));
        ax_sleep_until(fmin(due, ax_now() + 1));
    }
    return AX_OK;
}

static ax_status send_chunk(ax_run *run, ax_feed *feed)
{
    axdsp_error failure;
    size_t bytes = feed->chunk.rows * feed->view.width * feed->view.element_bytes;
    size_t window = ax_size_min(AX_RUN_WINDOW, axdsp_session_describe(run->session)->options->window);
    while (run->sent - run->received >= ax_size_max(window, 1) ||
           (run->sent - run->received >= 2 && run->pending_bytes + bytes > MOST_PENDING_BYTES))
        AX_TRY(receive(run));
    if (axdsp_send(run->session, feed->name, &feed->chunk, &failure) != AXDSP_OK)
        return refuse_chunk(run, feed, feed->chunk.offset, &failure);
    size_t slot = run->sent++ % AX_RUN_WINDOW;
    run->pending[slot].feed = feed;
    run->pending[slot].time = feed->chunk.offset;
    run->pending_bytes += run->pending[slot].bytes = bytes;
    feed->has_chunk = false;
    if (run->sketches && !feed->of_triggers)
        AX_TRY(ax_sketch_add(&run->sketches[feed - run->feeds], &feed->chunk, run->error));
    run->last_contact = ax_now();
    if (!run->journal.quiet && !feed->of_triggers)
        ax_show_progress(ax_feed_progress(feed), feed->seconds, run->last_contact - run->began);
    return AX_OK;
}

ax_status ax_run_stream(ax_run *run)
{
    double started = run->last_contact = ax_now();
    while (!ax_interruption()) {
        ax_feed *earliest = NULL;
        for (ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
            AX_TRY(read_ahead(run, feed));
            if (feed->has_chunk && (!earliest || feed->chunk.offset < earliest->chunk.offset))
                earliest = feed;
        }
        if (!earliest)
            break;
        if (run->realtime)
            AX_TRY(wait_as_a_device(run, started + earliest->seconds));
        AX_TRY(send_chunk(run, earliest));
    }
    AX_TRY(catch_up(run));
    for (size_t i = 0; i < run->inputs.count && !ax_interruption(); i++)
        ax_answers_report(&run->feeds[i], &run->journal);
    return AX_OK;
}
