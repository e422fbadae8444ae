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

ax_status ax_replies_charge(ax_reply_keeper keeper, size_t bytes, ax_error *error)
{
    /* A copy without parents checks the session's own limit, which only the holder of its queue draws on. */
    ax_budget alone = {keeper.session->name, keeper.session->limit, .used = keeper.session->used};
    AX_TRY(ax_budget_charge(&alone, bytes, error));
    AX_TRY(ax_subject_claim(keeper.subject, bytes, AX_CLAIM_ADMITTED, error));
    keeper.session->used += bytes;
    return AX_OK;
}

void ax_replies_refund(ax_reply_keeper keeper, size_t bytes)
{
    keeper.session->used -= bytes;
    ax_subject_unclaim(keeper.subject, bytes);
}

ax_status ax_reply_cache_init(ax_reply_cache *cache, ax_reply_keeper keeper, size_t window,
                              uint64_t next_sequence, ax_error *error)
{
    *cache = (ax_reply_cache){.keeper = keeper, .next_sequence = next_sequence, .window = window};
    cache->ring = ax_budget_alloc(keeper.session, window, sizeof *cache->ring, error);
    return cache->ring ? AX_OK : error->code;
}

void ax_reply_cache_free(ax_reply_cache *cache)
{
    ax_reply_cache_acknowledge(cache, UINT64_MAX);
    ax_reply_cache_settle(cache);
    ax_budget_free(cache->ring);
}

static size_t bytes_to_charge(const ax_reply_cache *cache, size_t held)
{
    return held - ax_size_min(held, cache->prepaid_bytes);
}

static void drop_oldest(ax_reply_cache *cache)
{
    ax_reply *oldest = cache->ring[(cache->next_sequence - cache->count--) % cache->window].reply;
    cache->held_bytes -= oldest->size;
    ax_reply_release(oldest);
}

void ax_reply_cache_acknowledge(ax_reply_cache *cache, uint64_t sequence)
{
    while (cache->count && cache->next_sequence - cache->count <= sequence)
        drop_oldest(cache);
}

void ax_reply_cache_settle(ax_reply_cache *cache)
{
    size_t due = bytes_to_charge(cache, cache->held_bytes);
    if (cache->charged_bytes <= due)
        return;
    ax_replies_refund(cache->keeper, cache->charged_bytes - due);
    cache->charged_bytes = due;
}

const ax_kept_reply *ax_reply_cache_find(const ax_reply_cache *cache, uint64_t sequence)
{
    bool is_kept = sequence < cache->next_sequence && cache->next_sequence - sequence <= cache->count;
    return is_kept ? &cache->ring[sequence % cache->window] : NULL;
}

ax_status ax_reply_cache_add(ax_reply_cache *cache, ax_reply *reply, uint64_t digest, ax_error *error)
{
    ax_kept_reply *place = &cache->ring[cache->next_sequence % cache->window];
    bool is_full = cache->count == cache->window;
    size_t held = cache->held_bytes - (is_full ? place->reply->size : 0) + reply->size;
    /* Only growth is charged, so that a steady session goes on when others have filled the memory. */
    size_t due = bytes_to_charge(cache, held);
    if (due > cache->charged_bytes) {
        AX_TRY(ax_replies_charge(cache->keeper, due - cache->charged_bytes, error));
        cache->charged_bytes = due;
    }
    if (is_full)
        drop_oldest(cache);
    cache->count++;
    cache->held_bytes = held;
    *place = (ax_kept_reply){ax_reply_retain(reply), digest};
    cache->next_sequence++;
    return AX_OK;
}
