/* Encoded replies, and the ones that a session keeps for repeats. */
#ifndef AX_SERVICE_REPLIES_H
#define AX_SERVICE_REPLIES_H

#include "base/budget.h"
#include "codec/codec.h"

/* A StreamResponse, which a session shares with the requests that send it. They may outlive the session, so
 * the server's budget pays for the memory. */
typedef struct ax_reply {
    atomic_uint references;
    size_t size;
    uint8_t bytes[];
} ax_reply;

AX_MUST_CHECK ax_reply *ax_reply_new(ax_budget *budget, const ax_encoded *encoded, ax_error *error);
ax_reply *ax_reply_retain(ax_reply *reply);
void ax_reply_release(ax_reply *reply); /* accepts NULL */

/* Count kept replies against a session's budget and its parents, but for the server's, which has paid. */
AX_MUST_CHECK ax_status ax_replies_charge(ax_budget *budget, size_t bytes, ax_error *error);
void ax_replies_refund(ax_budget *budget, size_t bytes);

typedef struct {
    ax_reply *reply;
    uint64_t digest; /* of its request */
} ax_kept_reply;

/* The replies to the `count` numbers before `next_sequence`. Their sizes are charged to `budget`. */
typedef struct {
    ax_budget *budget;
    uint64_t next_sequence;
    size_t count, window;
    ax_kept_reply *ring; /* number n lies at n % window */
} ax_reply_cache;

AX_MUST_CHECK ax_status ax_reply_cache_init(ax_reply_cache *cache, ax_budget *budget, size_t window,
                                            uint64_t next_sequence, ax_error *error);

/* Accepts a zeroed cache. */
void ax_reply_cache_free(ax_reply_cache *cache);

/* Lets go of the replies up to this number. */
void ax_reply_cache_acknowledge(ax_reply_cache *cache, uint64_t sequence);

/* NULL if it is not kept. */
const ax_kept_reply *ax_reply_cache_find(const ax_reply_cache *cache, uint64_t sequence);

/* Retains the reply to `next_sequence`, which it advances. A failure changes nothing. */
AX_MUST_CHECK ax_status ax_reply_cache_add(ax_reply_cache *cache, ax_reply *reply, uint64_t digest,
                                           ax_error *error);

#endif
