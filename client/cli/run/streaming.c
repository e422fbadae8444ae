/* One pass of a run. It sends ahead of a server, so that the server's work overlaps its own. */
#include "cli/run/streaming.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/run/answers.h"
#include "cli/run/held_rows.h"
#include "cli/run/outputs.h"
#include "formats/common/system.h"

enum {
    MOST_PENDING_BYTES = 768 << 10 /* what does not fit in the socket would be copied again */
};

typedef struct {
    size_t input;
    ax_chunk_origin origin;
    axdsp_trigger trigger; /* its value is gone */
    size_t bytes;
} sent_request;

typedef struct {
    ax_run *run;
    bool is_rehearsal;
    ax_supply supply;
    ax_answers *answers; /* for each input, if a sampler is to answer triggers */
    size_t window;
    sent_request pending[AX_RUN_WINDOW];
    size_t sent, received, pending_bytes;
    axdsp_bytes before_break; /* the session before the one pending chunk, if that may reset it */
    double began, last_contact;
    ax_error idle_failure; /* of the work done while a reader waited, unless its code is AX_OK */
} stream_pass;

static ax_status refuse_chunk(ax_run *run, const ax_chunk_origin *origin, const axdsp_error *failure)
{
    ax_adopt(failure->code, failure, run->error);
    if (failure->code == AXDSP_RESOURCE_EXHAUSTED)
        ax_text_append(run->error->message, sizeof run->error->message, "; a smaller --chunk%s may help",
                       ax_run_option(run, "server") ? "" : " or a higher --limit");
    return ax_error_prefix(run->error, "%s, at %.3f s: ", origin->file, origin->time);
}

static ax_status receive(stream_pass *pass)
{
    ax_run *run = pass->run;
    const sent_request *request = &pass->pending[pass->received++ % AX_RUN_WINDOW];
    const axdsp_reply *reply;
    axdsp_error failure;
    if (axdsp_receive(run->session, &reply, &failure) != AXDSP_OK)
        return refuse_chunk(run, &request->origin, &failure);
    pass->pending_bytes -= request->bytes;
    if (pass->is_rehearsal)
        return AX_OK;
    ax_journal_reply(&run->journal, &request->origin, reply);
    if (pass->before_break.bytes)
        AX_TRY(ax_held_rows_write(run, pass->before_break, reply, request->origin.time));
    if (pass->answers && !request->origin.layout)
        AX_TRY(ax_answers_expect(&pass->answers[request->input], &request->trigger, run->error));
    for (size_t i = 0; pass->answers && i < run->inputs.count; i++)
        if (pass->answers[i].count > 0)
            ax_answers_take(&pass->answers[i], reply, i == request->input);
    return ax_outputs_take(run, reply);
}

/* Brings the output up to date with the input. */
static ax_status catch_up(stream_pass *pass)
{
    while (pass->received < pass->sent)
        AX_TRY(receive(pass));
    return ax_outputs_flush(pass->run);
}

/* What to do whenever there is time to spare. */
static ax_status idle(stream_pass *pass)
{
    axdsp_session *session = pass->run->session;
    axdsp_error failure;
    AX_TRY(catch_up(pass));
    if (ax_now() < pass->last_contact + axdsp_session_describe(session)->options->idle_timeout / 4)
        return AX_OK;
    pass->last_contact = ax_now();
    return ax_adopt(axdsp_keep_alive(session, &failure), &failure, pass->run->error);
}

/* The failure is kept apart, because the reader would put its own file's name before it. */
static ax_status idle_for_reader(void *context, ax_error *error)
{
    stream_pass *pass = context;
    ax_status status = idle(pass);
    if (status != AX_OK)
        pass->idle_failure = *error = *pass->run->error;
    return status;
}

/* A device delivers a chunk when its last sample has been taken. */
static ax_status wait_as_a_device(stream_pass *pass, double due)
{
    while (ax_now() < due && !ax_interruption()) {
        AX_TRY(idle(pass));
        ax_sleep_until(fmin(due, ax_now() + 1));
    }
    return AX_OK;
}

static sent_request describe(const ax_run *run, const ax_delivery *delivery)
{
    const ax_feed *feed = delivery->feed;
    const axdsp_chunk *chunk = &delivery->chunk;
    sent_request request = {(size_t)(feed - run->feeds),
                            {chunk->offset, feed->name, feed->name, 0, chunk->layout}};
    if (chunk->trigger) {
        request.trigger = *chunk->trigger;
    } else {
        request.origin.file = delivery->file->name;
        request.origin.file_number = (size_t)(delivery->file - feed->files);
        request.bytes = delivery->bytes;
    }
    return request;
}

static axdsp_process_options find_updates(const ax_run *run, const ax_feed_file *file)
{
    axdsp_process_options options = {AXDSP_INIT(axdsp_process_options)};
    for (size_t i = 0; file && file->rows == 0 && i < run->update_count; i++) {
        if (strcmp(run->updates[i].path, file->path) == 0) {
            options.update_count = run->updates[i].count;
            options.updates = run->updates[i].stages;
        }
    }
    return options;
}

static void count_as_sent(stream_pass *pass, const ax_delivery *delivery)
{
    ax_feed_file *file = delivery->file;
    pass->last_contact = ax_now();
    delivery->feed->triggers_sent += !file;
    if (!file)
        return;
    file->start = file->rows == 0 ? delivery->chunk.offset : file->start;
    file->rows += delivery->chunk.rows;
    delivery->feed->seconds_sent = delivery->seconds;
    delivery->feed->end_sent = delivery->end;
    delivery->feed->layout_sent = delivery->chunk.layout;
    if (!pass->run->journal.quiet)
        ax_show_progress(delivery->progress, delivery->seconds, pass->last_contact - pass->run->began);
}

static ax_status send_delivery(stream_pass *pass, const ax_delivery *delivery)
{
    ax_run *run = pass->run;
    sent_request request = describe(run, delivery);
    axdsp_process_options options = find_updates(run, delivery->file);
    axdsp_error failure;
    if (run->pacing.realtime)
        AX_TRY(wait_as_a_device(pass, pass->began + delivery->seconds));
    while (pass->sent - pass->received >= 2 && pass->pending_bytes + request.bytes > MOST_PENDING_BYTES)
        AX_TRY(receive(pass));
    if (axdsp_send_with(run->session, delivery->feed->name, &delivery->chunk, &options, &failure) != AXDSP_OK)
        return refuse_chunk(run, &request.origin, &failure);
    pass->pending[pass->sent++ % AX_RUN_WINDOW] = request;
    pass->pending_bytes += request.bytes;
    count_as_sent(pass, delivery);
    return pass->sent - pass->received >= pass->window ? receive(pass) : AX_OK;
}

/* Whether a chunk has another layout than the last of its feed, or follows a gap. */
static bool may_reset(const ax_run *run, const ax_delivery *delivery)
{
    const axdsp_session_options *options = axdsp_session_describe(run->session)->options;
    const ax_feed *feed = delivery->feed;
    const axdsp_chunk *chunk = &delivery->chunk;
    if (!chunk->layout || !feed->layout_sent)
        return chunk->layout && ax_run_option(run, "load-state");
    double rounding = 1e-14 * fabs(chunk->offset);
    return !axdsp_layout_equal(chunk->layout, feed->layout_sent) ||
           (options->has_gap_tolerance &&
            fabs(chunk->offset - feed->end_sent) > options->gap_tolerance + rounding);
}

static ax_status send_across_break(stream_pass *pass, const ax_delivery *delivery)
{
    AX_TRY(catch_up(pass));
    AX_TRY(ax_held_rows_remember(pass->run, &pass->before_break));
    ax_status status = send_delivery(pass, delivery);
    if (status == AX_OK)
        status = catch_up(pass);
    free((void *)pass->before_break.bytes);
    pass->before_break = (axdsp_bytes){0};
    return status;
}

static ax_status send_all(stream_pass *pass)
{
    ax_run *run = pass->run;
    for (;;) {
        const ax_delivery *delivery;
        ax_status status = ax_supply_next(&pass->supply, &delivery, run->error);
        if (pass->idle_failure.code != AX_OK) {
            *run->error = pass->idle_failure;
            return run->error->code;
        }
        if (status != AX_OK || !delivery)
            return status == AX_OK ? catch_up(pass) : status;
        if (delivery->note && !pass->is_rehearsal)
            ax_journal_note(&run->journal, delivery->note_kind, "%s", delivery->note);
        if (delivery->chunk.trigger && run->wants_markers && !pass->is_rehearsal)
            AX_TRY(ax_outputs_add_marker(run, delivery->chunk.trigger));
        if (delivery->feed)
            AX_TRY((!pass->is_rehearsal && may_reset(run, delivery) ? send_across_break
                                                                    : send_delivery)(pass, delivery));
    }
}

static ax_status finish(stream_pass *pass)
{
    ax_run *run = pass->run;
    const axdsp_reply *reply;
    axdsp_error failure;
    axdsp_status status = axdsp_finish(run->session, NULL, &reply, &failure);
    if (status == AXDSP_UNIMPLEMENTED) {
        ax_journal_closing_note(&run->journal, "unfinished",
                                "the server is too old to finish a stream, so any rows that stages hold "
                                "back, as a zero-phase filter does, are missing from the end of the output");
        return AX_OK;
    }
    if (ax_adopt(status, &failure, run->error) != AX_OK)
        return ax_error_prefix(run->error, "at the end of the input: ");
    if (pass->is_rehearsal)
        return AX_OK;
    run->is_finished = true;
    run->journal.compute_nanos += reply->compute_nanos;
    ax_journal_notices(&run->journal, NAN, reply->notice_count, reply->notices, reply->notice_values);
    return ax_outputs_take(run, reply);
}

static void note_idle_triggers(stream_pass *pass)
{
    ax_run *run = pass->run;
    char text[900];
    if ((ax_run_option(run, "events") || ax_run_option(run, "only-events")) &&
        ax_event_choice_complains(&pass->supply.events, text, sizeof text))
        ax_journal_closing_note(&run->journal, "no_events", text);
    for (size_t i = 0; pass->answers && i < run->inputs.count; i++)
        if (ax_answers_complain(&pass->answers[i], run->inputs.items[i], text, sizeof text))
            ax_journal_closing_note(&run->journal, "trigger_unanswered", text);
}

static ax_status perform(stream_pass *pass)
{
    ax_run *run = pass->run;
    if (run->has_sampler && !(pass->answers = ax_arena_zeroed(run->files.arena, run->inputs.count,
                                                              sizeof *pass->answers, run->error)))
        return run->error->code;
    AX_TRY(ax_event_choice_open(&pass->supply.events, ax_run_option(run, "only-events"), run->files.arena,
                                run->error));
    AX_TRY(send_all(pass));
    if (pass->is_rehearsal || run->journal.is_training || !ax_run_option(run, "save-state"))
        AX_TRY(finish(pass));
    if (!pass->is_rehearsal && !ax_interruption())
        note_idle_triggers(pass);
    return AX_OK;
}

ax_status ax_run_stream(ax_run *run, bool is_rehearsal)
{
    const axdsp_session_info *info = axdsp_session_describe(run->session);
    /* An embedded session does its work within the send, so there is nothing to be ahead of. */
    size_t window = strcmp(info->address, "embedded") == 0 ? 1 : info->options->window;
    stream_pass pass = {
        .run = run,
        .is_rehearsal = is_rehearsal,
        .supply = {run->feeds, run->inputs.count, run->pacing,
                   .sketches = is_rehearsal ? NULL : run->sketches, .while_idle = idle_for_reader,
                   .idle_context = &pass},
        .window = ax_size_min(AX_RUN_WINDOW, window),
        .began = ax_now(),
        .last_contact = ax_now(),
    };
    ax_status status = perform(&pass);
    ax_supply_close(&pass.supply);
    for (size_t i = 0; pass.answers && i < run->inputs.count; i++)
        ax_arena_free(&pass.answers[i].arena);
    ax_hide_progress();
    return status;
}
