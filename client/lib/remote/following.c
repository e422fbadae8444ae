/* One request at a time is held by the server. Whenever that stays empty, the other replicas are asked
 * whether they have a newer session of the name. */
#include "remote/following.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "remote/attempts.h"
#include "remote/deadline.h"

enum {
    SMALL_BATCH_BYTES = 1 << 20
};

static const double usual_wait = 5, wait_among_replicas = 0.1, search_interval_while_live = 1;

ax_status ax_ask_replica(ax_replicas *replicas, size_t position, ax_packed_request *request,
                         ax_result *result, ax_error *error)
{
    const ax_patience patience = {.dial = 0.5, .greeting = 2};
    ax_channel channel = {.replicas = replicas};
    double started = ax_clock_seconds();
    ax_status status = ax_channel_connect(&channel, position, patience, error);
    if (status != AX_OK && ax_clock_seconds() - started >= patience.dial)
        ax_replica_shun(&replicas->items[position]);
    if (status == AX_OK)
        status = ax_channel_exchange(&channel, (ax_header){0}, request, result, error);
    ax_channel_free(&channel);
    return status;
}

static void start_afresh(ax_following *self)
{
    randombytes_buf(self->id, sizeof self->id);
    self->position = 0;
}

/* The position of the replica with the newest session of the name, or else the present one. */
static size_t search(ax_following *self)
{
    ax_replicas *replicas = self->channel.replicas;
    size_t found = self->channel.address;
    double newest = -INFINITY;
    ax_result result = {0};
    for (size_t i = 0; replicas->count > 1 && i < replicas->count; i++) {
        ax_error ignored;
        if (ax_replica_is_shunned(&replicas->items[i]) ||
            ax_ask_replica(replicas, i, self->search, &result, &ignored) != AX_OK ||
            !result.response.sessions.count)
            continue;
        double opened = ax_clock_seconds() - result.response.sessions.items[0].age;
        found = opened > newest ? i : found;
        newest = fmax(newest, opened);
    }
    ax_result_free(&result);
    self->searched = ax_clock_seconds();
    return found;
}

static ax_status connect_from(ax_following *self, size_t first, ax_error *error)
{
    size_t former = self->channel.address;
    self->asked = 0;
    ax_status status = ax_try_replicas(&self->channel, first, 0, NULL, NULL, error);
    if (status != AX_OK)
        self->channel.address = former;
    else if (self->channel.address != former)
        start_afresh(self);
    return status;
}

/* Protobuf merges messages that lie end to end, so the constant fields are simply added. */
static ax_status add_constant_fields(ax_following *self, ax_error *error)
{
    size_t size = self->sent->size + self->constant->size;
    ax_packed_request *whole = ax_budget_resize(NULL, self->sent, 1, sizeof *whole + size, error);
    if (!whole)
        return error->code;
    memcpy(whole->content + whole->size, self->constant->content, self->constant->size);
    whole->size = whole->capacity = size;
    self->sent = whole;
    return AX_OK;
}

static ax_status ask(ax_following *self, double wait, bool cancel, ax_error *error)
{
    ax_request request = {AX_CALL_SUBSCRIBE, .subscribe = {{self->id, sizeof self->id},
                                                           self->position,
                                                           wait,
                                                           cancel,
                                                           .after_sequence = self->last_sequence}};
    AX_TRY(ax_channel_pack(&self->channel, &request, &self->sent, error));
    if (self->position == 0 && !cancel)
        AX_TRY(add_constant_fields(self, error));
    AX_TRY(ax_channel_send(&self->channel, (ax_header){0}, self->sent, error));
    self->asked = ax_clock_seconds();
    return AX_OK;
}

/* Gives DEADLINE_EXCEEDED if the request is still under way. */
static ax_status take_response(ax_following *self, double deadline, ax_error *error)
{
    uint32_t id;
    ax_bytes body;
    double overdue = self->asked + usual_wait + self->channel.replicas->options.timeout;
    ax_status status = ax_channel_peek(&self->channel, fmin(deadline, overdue), &id, &body, error);
    if (status == AX_DEADLINE_EXCEEDED && ax_clock_seconds() >= overdue) {
        ax_replica_shun(ax_channel_replica(&self->channel));
        return error->code = AX_UNAVAILABLE;
    }
    AX_TRY(status);
    self->asked = 0;
    self->rests_until = body.size < SMALL_BATCH_BYTES ? ax_clock_seconds() + self->pause : 0;
    status = ax_channel_decode(&self->channel, body, AX_CALL_SUBSCRIBE, NULL, &self->batch, error);
    ax_connection_consume(&self->channel.connection);
    AX_TRY(status);
    AX_TRY(ax_result_status(&self->batch, error));
    self->position = self->batch.response.subscribe.position;
    self->is_live = self->batch.response.subscribe.live;
    return AX_OK;
}

ax_status ax_following_begin(ax_following *self, const ax_subscribe_request *request, ax_error *error)
{
    ax_channel *channel = &self->channel;
    AX_TRY(ax_channel_pack(channel, &(ax_request){AX_CALL_SUBSCRIBE, .subscribe = *request}, &self->constant,
                           error));
    AX_TRY(ax_channel_pack(channel, &(ax_request){AX_CALL_LIST_SESSIONS, .session_name = request->name},
                           &self->search, error));
    channel->address = channel->replicas->preferred;
    start_afresh(self);
    AX_TRY(connect_from(self, search(self), error));
    AX_TRY(ask(self, 0, false, error));
    return take_response(self, INFINITY, error);
}

static ax_status fetch_once(ax_following *self, double deadline, ax_error *error)
{
    ax_channel *channel = &self->channel;
    bool has_others = channel->replicas->count > 1;
    if (!ax_channel_is_open(channel))
        AX_TRY(connect_from(self, search(self), error));
    if (self->asked == 0 && self->pause > 0)
        ax_wait_until(-1, 0, fmin(self->rests_until, deadline));
    if (self->asked == 0)
        AX_TRY(ask(self, has_others ? wait_among_replicas : usual_wait, false, error));
    AX_TRY(take_response(self, deadline, error));
    bool is_due = !self->is_live || ax_clock_seconds() > self->searched + search_interval_while_live;
    size_t found = is_due && !self->batch.response.subscribe.count ? search(self) : channel->address;
    return found == channel->address ? AX_OK : connect_from(self, found, error);
}

ax_status ax_following_fetch(ax_following *self, double deadline, ax_error *error)
{
    for (bool has_failed = false;;) {
        ax_status status = fetch_once(self, deadline, error);
        if (status == AX_OK && self->batch.response.subscribe.count)
            return AX_OK;
        ax_result_clear(&self->batch);
        if (status == AX_NOT_FOUND && strcmp(error->reason, "unknown_subscription") == 0) {
            start_afresh(self);
        } else if (status == AX_UNAVAILABLE) {
            self->is_live = false;
            ax_connection_close(&self->channel.connection);
            if (has_failed)
                return status;
            has_failed = true;
        } else if (status != AX_OK && status != AX_DEADLINE_EXCEEDED) {
            return status;
        } else if (ax_clock_seconds() >= deadline) {
            return AX_OK;
        }
    }
}

void ax_following_free(ax_following *self)
{
    /* If this does not arrive, the server ends the subscription soon after its connection. */
    ax_error ignored;
    if (ax_channel_is_open(&self->channel) && self->channel.connection.socket.number >= 0 &&
        ask(self, 0, true, &ignored) == AX_OK)
        self->is_live = false;
    ax_channel_free(&self->channel);
    ax_result_free(&self->batch);
    ax_budget_free(self->constant);
    ax_budget_free(self->sent);
    ax_budget_free(self->search);
}
