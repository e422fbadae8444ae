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

static ax_status charge(ax_reply_keeper keeper, size_t session_bytes, size_t subject_bytes, ax_error *error)
{
    /* A copy without parents checks the session's own limit, which only the holder of its queue draws on. */
    ax_budget alone = {keeper.session->name, keeper.session->limit, .used = keeper.session->used,
                       .overdraft = keeper.session->overdraft, .credit = keeper.session->credit};
    if (session_bytes)
        AX_TRY(ax_budget_charge(&alone, session_bytes, error));
    if (subject_bytes)
        AX_TRY(ax_subject_claim(keeper.subject, subject_bytes, AX_CLAIM_ADMITTED, error));
    keeper.session->used += session_bytes;
    return AX_OK;
}

static void refund(ax_reply_keeper keeper, size_t session_bytes, size_t subject_bytes)
{
    if (session_bytes)
        keeper.session->used -= session_bytes;
    if (subject_bytes)
        ax_subject_unclaim(keeper.subject, subject_bytes);
}

ax_status ax_replies_charge(ax_reply_keeper keeper, size_t bytes, ax_error *error)
{
    return charge(keeper, bytes, bytes, error);
}

void ax_replies_refund(ax_reply_keeper keeper, size_t bytes)
{
    refund(keeper, bytes, bytes);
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

typedef struct {
    size_t session, subject;
} dues;

/* What holding so many bytes of replies costs. A lone reply counts only for the subject. */
static dues dues_for(const ax_reply_cache *cache, size_t held_bytes, bool holds_several)
{
    return (dues){.session = holds_several ? ax_size_excess(held_bytes, cache->exempt_bytes) : 0,
                  .subject = ax_size_excess(held_bytes, cache->prepaid_bytes)};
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
    dues due = dues_for(cache, cache->held_bytes, cache->count > 1);
    size_t for_session = ax_size_excess(cache->session_bytes, due.session);
    size_t for_subject = ax_size_excess(cache->charged_bytes, due.subject);
    refund(cache->keeper, for_session, for_subject);
    cache->session_bytes -= for_session;
    cache->charged_bytes -= for_subject;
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
    dues due = dues_for(cache, held, held > reply->size);
    size_t for_session = ax_size_excess(due.session, cache->session_bytes);
    size_t for_subject = ax_size_excess(due.subject, cache->charged_bytes);
    AX_TRY(charge(cache->keeper, for_session, for_subject, error));
    cache->session_bytes += for_session;
    cache->charged_bytes += for_subject;
    if (is_full)
        drop_oldest(cache);
    cache->count++;
    cache->held_bytes = held;
    *place = (ax_kept_reply){ax_reply_retain(reply), digest};
    cache->next_sequence++;
    return AX_OK;
}
