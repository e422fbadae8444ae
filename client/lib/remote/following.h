/* A subscription's requests, which follow its session from one replica to another. */
#ifndef AX_CLIENT_REMOTE_FOLLOWING_H
#define AX_CLIENT_REMOTE_FOLLOWING_H

#include "remote/channel.h"

/* Start with {.channel.replicas = r}. */
typedef struct {
    ax_channel channel;
    ax_packed_request *constant; /* the fields that begin it on any server */
    ax_packed_request *sent;
    ax_packed_request *search; /* asks a replica for the session */
    uint8_t id[16];
    uint64_t position;
    uint64_t last_sequence; /* the caller keeps it: that of the last item, or 0 if its session has ended */
    double asked, searched; /* by ax_clock_seconds; `asked` is 0 while no request is under way */
    bool is_live;
    double pause; /* the caller may set it: how long items gather after a small batch */
    double rests_until;
    ax_result batch; /* the last response */
} ax_following;

/* Returns once a server has the subscription. Free it whatever the result. */
AX_MUST_CHECK ax_status ax_following_begin(ax_following *self, const ax_subscribe_request *request,
                                           ax_error *error);
void ax_following_free(ax_following *self);

/* Replaces `batch` with a response that has items, or empties it if none comes by the deadline. */
AX_MUST_CHECK ax_status ax_following_fetch(ax_following *self, double deadline, ax_error *error);

/* Asks one replica, on a connection of its own. */
AX_MUST_CHECK ax_status ax_ask_replica(ax_replicas *replicas, size_t position, ax_packed_request *request,
                                       ax_result *result, ax_error *error);

#endif
