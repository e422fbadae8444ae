/* The session's end of one subscription: it turns requests that took effect into letters. Nothing that goes
 * wrong here reaches the session; the subscriber is told instead. For one thread at a time. */
#ifndef AX_SERVICE_PUBLISHER_H
#define AX_SERVICE_PUBLISHER_H

#include "host/host_session.h"
#include "service/mailbox.h"

/* A request that has taken effect. Its transaction is still open. */
typedef struct {
    const ax_request *request;
    const ax_response *response;
    uint64_t time; /* nanoseconds since 1970 */
} ax_publication;

typedef struct ax_publisher {
    /* The subscription sets these. */
    ax_mailbox *mailbox;
    ax_feed_kind feed;
    bool uses_layout_ids;
    size_t max_item_bytes;
    ax_budget *state_budget; /* pays for a state; the arena's pays for all else */
    ax_arena arena;
    uint64_t last_sequence; /* of the last request that it saw, or 0 if that session has ended */

    struct ax_publisher *next; /* of the same session */
    bool is_prepared;          /* it was there when the request in hand began */
    const char *signal;        /* in the session's profile, for a feed of chunks */
    ax_layout_table tables[2]; /* of chunks or requests, and of replies */
    size_t bytes_since_alone;  /* since the last letter that stands alone; 0 if the next one must */
    uint64_t skips_until;      /* requests up to this number were published before a failover */
    uint64_t skipped_digest;   /* of the reply to that one */
    uint64_t skipped;          /* how many of them have run again */
    uint64_t lost;             /* since the last letter */
    size_t uncalibrated_count; /* in the last letter */
    bool starts, needs_state;
} ax_publisher;

void ax_publisher_attach(ax_publisher *publisher, const char *signal, bool is_restored);

/* `ended` is the word for the subscriber, or NULL if the session goes on elsewhere. */
void ax_publisher_detach(ax_publisher *publisher, const char *ended, uint64_t next_sequence);

/* Whether the state is to be taken before this request. */
bool ax_publisher_wants_state(const ax_publisher *publisher, uint64_t next_sequence);
void ax_publisher_take_state(ax_publisher *publisher, const ax_host_session *session, uint64_t next_sequence);

void ax_publisher_publish(ax_publisher *publisher, const ax_publication *publication);

uint64_t ax_wall_clock(void); /* nanoseconds since 1970 */

#endif
