/* The record command: subscribes to a session's requests, and writes each as it comes. */
#include <inttypes.h>

#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "codec/item_codec.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"
#include "formats/write/mcap_writer.h"

enum {
    USUAL_QUEUE_BYTES = 128 << 20
};

static const double poll_seconds = 0.1, longest_last_read = 1;

typedef struct {
    const char *name, *path;
    axdsp_subscription *subscription;
    ax_mcap_writer writer;
    uint64_t requests, holes;
    uint64_t last_sequence, last_digest; /* of the last request; the digest is 0 if that was not recorded */
    bool is_lost, has_ended;
} recorder;

static ax_status mark_hole(recorder *self, const ax_item *next, ax_transaction *transaction)
{
    if (next->dropped)
        ax_say("hole   %" PRIu64 " requests up to number %" PRIu64 " are missing", next->dropped,
               next->sequence);
    else
        ax_say("hole   the session was lost after request %" PRIu64 ", and another goes on in its place",
               self->last_sequence);
    self->holes++;
    ax_encoded hole;
    AX_TRY(ax_encode(&(ax_encoder){transaction}, &ax_item_type,
                     &(ax_item){next->sequence, next->time, next->dropped}, &hole));
    return ax_mcap_append(&self->writer, AX_TOPIC_HOLE, next->sequence, next->time,
                          (ax_bytes){hole.small, hole.size}, transaction->error);
}

/* Whether a state is of a session that does not go on from the last request: a new one, or one that was
 * restored and then sent other requests. */
static bool goes_another_way(const recorder *self, const ax_item *state)
{
    return state->sequence < self->last_sequence ||
           (state->digest && self->last_digest && state->digest != self->last_digest);
}

static ax_status write_item(recorder *self, ax_bytes bytes, ax_transaction *transaction)
{
    ax_item item;
    AX_TRY(ax_decode(&(ax_decoder){transaction}, &ax_item_type, bytes, &item));
    ax_mcap_topic topic = *item.ended             ? AX_TOPIC_END
                          : item.state.total_size ? AX_TOPIC_STATE
                                                  : AX_TOPIC_REQUEST;
    bool begins_state = topic == AX_TOPIC_STATE && item.state.offset == 0;
    if (item.dropped || (begins_state && goes_another_way(self, &item)))
        AX_TRY(mark_hole(self, &item, transaction));
    AX_TRY(ax_mcap_append(&self->writer, topic, item.sequence, item.time, bytes, transaction->error));
    if (begins_state)
        ax_say("state  taken before request %" PRIu64, item.sequence + 1);
    self->requests += topic == AX_TOPIC_REQUEST;
    if (topic == AX_TOPIC_REQUEST || item.sequence != self->last_sequence)
        self->last_digest = topic == AX_TOPIC_REQUEST ? item.digest : 0;
    if (item.sequence || topic == AX_TOPIC_STATE)
        self->last_sequence = item.sequence;
    if ((self->has_ended = topic == AX_TOPIC_END))
        ax_say("end    the session has ended: %s", item.ended);
    return AX_OK;
}

/* Sets `is_idle` if no item came. A lost server is no failure, since the session may go on elsewhere. */
static ax_status record_next(recorder *self, bool *is_idle, ax_error *error)
{
    const axdsp_item *item;
    axdsp_error cause;
    axdsp_status asked = axdsp_next_item(self->subscription, poll_seconds, &item, &cause);
    *is_idle = !item;
    if (asked == AXDSP_UNAVAILABLE) {
        if (!self->is_lost)
            ax_say("lost   %s; trying again", cause.message);
        ax_sleep_until(ax_now() + poll_seconds / 2);
    } else if (asked != AXDSP_OK) {
        return ax_adopt(cause.code, &cause, error);
    }
    self->is_lost = asked == AXDSP_UNAVAILABLE;
    if (!item)
        return AX_OK;
    ax_arena arena = {0};
    ax_transaction transaction = {.arena = &arena, .error = error};
    ax_status status = write_item(self, (ax_bytes){item->encoded.bytes, item->encoded.size}, &transaction);
    ax_transaction_commit(&transaction);
    ax_arena_free(&arena);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", self->path);
}

static ax_status record_all(recorder *self, ax_error *error)
{
    bool is_idle = false;
    while (!self->has_ended && !ax_interruption())
        AX_TRY(record_next(self, &is_idle, error));
    /* What ran before the signal may still be on its way. */
    is_idle = false;
    for (double end = ax_now() + longest_last_read; !self->has_ended && !is_idle && ax_now() < end;)
        AX_TRY(record_next(self, &is_idle, error));
    return AX_OK;
}

static ax_status record(recorder *self, ax_error *error)
{
    if (ax_mcap_create(&self->writer, self->path, self->name, error) != AX_OK)
        return ax_error_prefix(error, "%s: ", self->path);
    ax_say("recording %s to %s%s", self->name, self->path,
           axdsp_subscription_is_live(self->subscription) ? "" : ", once there is such a session");
    ax_status status = record_all(self, error);
    ax_error closing;
    if (ax_mcap_close(&self->writer, &closing) != AX_OK && status == AX_OK)
        status = ax_error_set(error, closing.code, closing.reason, "%s: %s", self->path, closing.message);
    ax_say("wrote  %s: %" PRIu64 " requests and %" PRIu64 " holes, up to request %" PRIu64, self->path,
           self->requests, self->holes, self->last_sequence);
    return status;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    recorder self = {.path = ax_option_text(arguments, "output")};
    if (arguments->operand_count == 0 || !self.path || !ax_option_text(arguments, "server"))
        return ax_usage_error(error, "record needs a session's name, -o FILE and --server");
    self.name = arguments->operands[0];
    axdsp_subscribe_options wanted = {
        AXDSP_INIT(axdsp_subscribe_options),
        .queue_bytes = (size_t)ax_option_number(arguments, "queue-bytes", USUAL_QUEUE_BYTES),
        .feed = ax_option_text(arguments, "outputs") ? AXDSP_FEED_REQUESTS_AND_REPLIES : AXDSP_FEED_REQUESTS,
    };
    axdsp_client *client;
    AX_TRY(ax_connect(arguments, (axdsp_client_options){0}, &client, error));
    ax_catch_interruptions();
    axdsp_error cause;
    ax_status status =
        axdsp_subscribe(client, self.name, NULL, &wanted, &self.subscription, &cause) == AXDSP_OK
            ? record(&self, error)
            : ax_adopt(cause.code, &cause, error);
    axdsp_unsubscribe(self.subscription);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"output", AX_OPTION_FILE, "FILE.mcap", "Where to write. It must not exist yet.", .letter = 'o'},
    {"outputs", AX_OPTION_SWITCH, NULL, "Write each reply, and not only its digest."},
    {"queue-bytes", AX_OPTION_BYTES, "BYTES",
     "How far the recorder may fall behind before it leaves a hole. The default is 128MiB.", 4096, 1e12},
    {0},
};

const ax_command ax_record_command = {
    .name = "record",
    .synopsis = "NAME -o FILE.mcap --server URL [OPTION]...",
    .summary = "Record a running session, to replay it exactly",
    .description = "Writes the state of the session called NAME, and then every request that changes it, "
                   "until the session ends or Ctrl-C. It waits for a session that does not exist yet, and "
                   "follows one to another replica. The file can be read at any moment.",
    .max_operands = 1,
    .groups = {{"Recording", options}, {"Connection", ax_connection_options}},
    .examples = {{"Record a day's work", "axdsp record rig-3 -o day.mcap --server tcp://localhost:7420"}},
    .run = run,
};
