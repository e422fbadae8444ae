/* The order of the replicas, the time that each gets, and the pauses between rounds. */
#include "remote/attempts.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#include "remote/deadline.h"

static const double first_pause = 0.005, longest_pause = 0.25;

/* With failover, a first round is short: behind a balancer, the next connection may reach a living host. */
static const ax_patience first_patience = {.dial = 0.5, .greeting = 2};
static const double patience_growth = 1.3;

bool ax_failure_may_pass(const ax_error *error)
{
    return error->code == AX_UNAVAILABLE || error->code == AX_DEADLINE_EXCEEDED;
}

/* A replica that is full is no reason to wait, but another may have room. */
static bool is_full(const ax_error *error)
{
    return strcmp(error->reason, "session_limit") == 0 || strcmp(error->reason, "connection_limit") == 0 ||
           strcmp(error->reason, "lane_limit") == 0 || strcmp(error->reason, "memory_limit") == 0;
}

/* Replicas differ in limits, keys and release while a change is rolled out. */
static bool is_unfit(const ax_error *error)
{
    return !is_full(error) && strcmp(error->reason, "out_of_memory") != 0 &&
           (error->code == AX_RESOURCE_EXHAUSTED || error->code == AX_FAILED_PRECONDITION);
}

typedef struct {
    ax_channel *channel;
    ax_attempt *attempt;
    void *context;
    ax_patience patience;
} replica_trial;

static ax_status try_one(const replica_trial *self, size_t position, ax_error *error)
{
    ax_replicas *replicas = self->channel->replicas;
    ax_replica *replica = &replicas->items[position];
    double started = ax_clock_seconds();
    ax_status status = ax_channel_connect(self->channel, position, self->patience, error);
    if (status != AX_OK && ax_clock_seconds() - started >= self->patience.dial)
        ax_replica_shun(replica);
    if (status == AX_OK && self->attempt)
        status = self->attempt(self->context, error);
    if (status == AX_OK) {
        replicas->preferred = position;
        replica->shunned_until = 0;
    } else {
        ax_connection_close(&self->channel->connection);
    }
    return status;
}

/* Fills `order` with the positions from `first` on, but with those of shunned replicas at its end. */
static void arrange(const ax_replicas *replicas, size_t first, size_t *order)
{
    size_t front = 0, back = replicas->count;
    for (size_t i = 0; i < replicas->count; i++) {
        size_t position = (first + i) % replicas->count;
        order[ax_replica_is_shunned(&replicas->items[position]) ? --back : front++] = position;
    }
}

/* `may_pass` says whether another round could end differently. */
static ax_status try_each_once(const replica_trial *self, const size_t *order, bool *may_pass,
                               ax_error *error)
{
    *may_pass = false;
    ax_error unfit = {0};
    for (size_t i = 0; i < self->channel->replicas->count; i++) {
        if (try_one(self, order[i], error) == AX_OK)
            return AX_OK;
        if (ax_failure_may_pass(error)) {
            *may_pass = true;
        } else if (is_unfit(error)) {
            unfit = *error;
        } else if (!is_full(error)) {
            *may_pass = false;
            return error->code;
        }
    }
    /* It tells the caller more than that another replica is down, and waiting is unlikely to cure it. */
    if (unfit.code != AX_OK) {
        *may_pass = false;
        *error = unfit;
    }
    return error->code;
}

static ax_status go_round(replica_trial *self, size_t first, double deadline, size_t *order, ax_error *error)
{
    const ax_replicas *replicas = self->channel->replicas;
    const axdsp_client_options *options = &replicas->options;
    /* A server that hangs must leave time for the others. */
    double most = replicas->count > 1
                      ? fmin(options->timeout, options->recovery_timeout / (double)(replicas->count + 1))
                      : options->timeout;
    double scale =
        options->recovery == AXDSP_RECOVER_FAILOVER && ax_clock_seconds() < deadline ? 1 : INFINITY;
    double pause = first_pause;
    for (;;) {
        self->patience = (ax_patience){fmin(scale * first_patience.dial, most),
                                       fmin(scale * first_patience.greeting, most)};
        arrange(replicas, first, order);
        bool may_pass;
        if (try_each_once(self, order, &may_pass, error) == AX_OK)
            return AX_OK;
        /* Nothing starts a private server again. */
        if (!may_pass || replicas->server.process || ax_clock_seconds() >= deadline)
            return error->code;
        /* Jitter keeps the clients of a lost server from coming back all at once. */
        double share = 0.5 + randombytes_uniform(512) / 1024.0;
        ax_wait_until(-1, 0, fmin(ax_clock_seconds() + share * pause, deadline));
        pause = fmin(2 * pause, longest_pause);
        scale *= patience_growth;
    }
}

ax_status ax_try_replicas(ax_channel *channel, size_t first, double deadline, ax_attempt *attempt,
                          void *context, ax_error *error)
{
    size_t *order = ax_budget_alloc(NULL, channel->replicas->count, sizeof *order, error);
    if (!order) {
        ax_connection_close(&channel->connection);
        return error->code;
    }
    ax_status status = go_round(&(replica_trial){channel, attempt, context}, first, deadline, order, error);
    ax_budget_free(order);
    return status;
}
