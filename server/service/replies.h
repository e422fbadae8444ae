/* Encoded replies, and the ones that a session keeps for repeats. */
#ifndef AX_SERVICE_REPLIES_H
#define AX_SERVICE_REPLIES_H

#include "codec/codec.h"
#include "service/subjects.h"

/* A StreamResponse, which a session shares with the requests that send it. */
typedef struct ax_reply {
    atomic_uint references;
    size_t size;
    uint8_t bytes[];
} ax_reply;

AX_MUST_CHECK ax_reply *ax_reply_new(ax_budget *budget, const ax_encoded *encoded, ax_error *error);
ax_reply *ax_reply_retain(ax_reply *reply);
void ax_reply_release(ax_reply *reply); /* accepts NULL */

/* Who is charged for the replies that a session keeps. They may outlive it, so the memory itself is the
 * server's. */
typedef struct {
    ax_budget *session;
    ax_subject *subject;
} ax_reply_keeper;

AX_MUST_CHECK ax_status ax_replies_charge(ax_reply_keeper keeper, size_t bytes, ax_error *error);
void ax_replies_refund(ax_reply_keeper keeper, size_t bytes);

typedef struct {
    ax_reply *reply;
    uint64_t digest; /* of its request */
} ax_kept_reply;

/* The replies to the `count` numbers before `next_sequence`. */
typedef struct {
    ax_reply_keeper keeper;
    uint64_t next_sequence;
    size_t count, window;
    size_t held_bytes;
    size_t charged_bytes, session_bytes; /* to the subject, and to the session */
    size_t prepaid_bytes;                /* of those held, which the session's allowance has paid for */
    size_t exempt_bytes;                 /* of those held, which do not count for the session's limit */
    ax_kept_reply *ring;                 /* number n lies at n % window */
} ax_reply_cache;

AX_MUST_CHECK ax_status ax_reply_cache_init(ax_reply_cache *cache, ax_reply_keeper keeper, size_t window,
                                            uint64_t next_sequence, ax_error *error);

/* Accepts a zeroed cache. */
void ax_reply_cache_free(ax_reply_cache *cache);

/* Lets go of the replies up to this number. */
void ax_reply_cache_acknowledge(ax_reply_cache *cache, uint64_t sequence);

/* Refunds the room of the replies that have gone. Until then, later replies take it at no charge. */
void ax_reply_cache_settle(ax_reply_cache *cache);

/* NULL if it is not kept. */
const ax_kept_reply *ax_reply_cache_find(const ax_reply_cache *cache, uint64_t sequence);

/* Retains the reply to `next_sequence`, which it advances. A failure changes nothing.
 *
 * A reply that is the only one kept does not count for the session's limit. A stage may give a far larger one
 * than its first, and a client that has acknowledged all the others could do nothing to make room. */
AX_MUST_CHECK ax_status ax_reply_cache_add(ax_reply_cache *cache, ax_reply *reply, uint64_t digest,
                                           ax_error *error);

#endif
