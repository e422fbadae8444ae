/* Reference-counted replies in a ring. */
#include "service/replies.h"

ax_reply *ax_reply_new(ax_budget *budget, const ax_encoded *encoded, ax_error *error)
{
    ax_reply *reply = ax_budget_alloc(budget, 1, sizeof *reply + encoded->size, error);
    if (!reply)
        return NULL;
    *reply = (ax_reply){.references = 1, .size = encoded->size};
    ax_encoded_copy(encoded, reply->bytes);
    return reply;
}

ax_reply *ax_reply_retain(ax_reply *reply)
{
    reply->references++;
    return reply;
}

void ax_reply_release(ax_reply *reply)
{
    if (reply && --reply->references == 0)
        ax_budget_free(reply);
}

static ax_budget *root_of(ax_budget *budget)
{
    while (budget->parent)
        budget = budget->parent;
    return budget;
}

ax_status ax_replies_charge(ax_budget *budget, size_t bytes, ax_error *error)
{
    AX_TRY(ax_budget_charge(budget, bytes, error));
    root_of(budget)->used -= bytes;
    return AX_OK;
}

void ax_replies_refund(ax_budget *budget, size_t bytes)
{
    root_of(budget)->used += bytes;
    ax_budget_refund(budget, bytes);
}

ax_status ax_reply_cache_init(ax_reply_cache *cache, ax_budget *budget, size_t window, uint64_t next_sequence,
                              ax_error *error)
{
    *cache = (ax_reply_cache){.budget = budget, .next_sequence = next_sequence, .window = window};
    cache->ring = ax_budget_alloc(budget, window, sizeof *cache->ring, error);
    return cache->ring ? AX_OK : error->code;
}

void ax_reply_cache_free(ax_reply_cache *cache)
{
    ax_reply_cache_acknowledge(cache, UINT64_MAX);
    ax_budget_free(cache->ring);
}

void ax_reply_cache_acknowledge(ax_reply_cache *cache, uint64_t sequence)
{
    for (; cache->count && cache->next_sequence - cache->count <= sequence; cache->count--) {
        ax_reply *oldest = cache->ring[(cache->next_sequence - cache->count) % cache->window].reply;
        ax_replies_refund(cache->budget, oldest->size);
        ax_reply_release(oldest);
    }
}

const ax_kept_reply *ax_reply_cache_find(const ax_reply_cache *cache, uint64_t sequence)
{
    bool is_kept = sequence < cache->next_sequence && cache->next_sequence - sequence <= cache->count;
    return is_kept ? &cache->ring[sequence % cache->window] : NULL;
}

ax_status ax_reply_cache_add(ax_reply_cache *cache, ax_reply *reply, uint64_t digest, ax_error *error)
{
    ax_kept_reply *place = &cache->ring[cache->next_sequence % cache->window];
    ax_reply *evicted = cache->count == cache->window ? place->reply : NULL;
    /* Only the difference is charged, so that a steady session goes on when others have filled the memory. */
    size_t paid = evicted ? evicted->size : 0;
    if (reply->size > paid)
        AX_TRY(ax_replies_charge(cache->budget, reply->size - paid, error));
    else if (reply->size < paid)
        ax_replies_refund(cache->budget, paid - reply->size);
    cache->count += !evicted;
    ax_reply_release(evicted);
    *place = (ax_kept_reply){ax_reply_retain(reply), digest};
    cache->next_sequence++;
    return AX_OK;
}
