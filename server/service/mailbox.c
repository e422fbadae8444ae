/* A list of letters under a lock. Freeing and waking happen after it is released. */
#include "service/mailbox.h"

#include "platform/metrics.h"

ax_letter *ax_letter_new(ax_item item, ax_encoder encoder, ax_layout_table *tables, ax_budget *budget)
{
    ax_item reply = {.reply = item.reply};
    ax_encoded parts[2] = {0};
    item.reply = NULL;
    encoder.layouts = tables;
    if (ax_encode(&encoder, &ax_item_type, &item, &parts[0]) != AX_OK)
        return NULL;
    encoder.layouts = tables ? &tables[1] : NULL;
    encoder.max_bytes = encoder.max_bytes > parts[0].size ? encoder.max_bytes - parts[0].size : 1;
    if (reply.reply && ax_encode(&encoder, &ax_item_type, &reply, &parts[1]) != AX_OK)
        return NULL;
    size_t size = parts[0].size + parts[1].size;
    ax_letter *letter = ax_budget_alloc(budget, 1, sizeof *letter + size, encoder.transaction->error);
    if (!letter)
        return NULL;
    *letter = (ax_letter){.dropped = item.dropped,
                          .chunk_count = item.chunk_count,
                          .is_state = item.state.total_size > 0,
                          .size = size};
    ax_encoded_copy(&parts[0], letter->bytes);
    if (reply.reply)
        ax_encoded_copy(&parts[1], letter->bytes + parts[0].size);
    return letter;
}

void ax_letters_free(ax_letter *first)
{
    for (ax_letter *next; first; first = next) {
        next = first->next;
        ax_budget_free(first);
    }
}

/* A letter counts with its bookkeeping, so that tiny ones cannot take many times the limit. */
static size_t weight_of(const ax_letter *letter)
{
    return letter->size + sizeof *letter + 2 * (size_t)AX_ALIGNMENT;
}

void ax_mailbox_free(ax_mailbox *mailbox)
{
    ax_letters_free(mailbox->first);
    pthread_mutex_destroy(&mailbox->lock);
}

/* ---- Under the lock ---- */

/* Moves the first letter to the end of a list, and returns the new end. */
static ax_letter **move_first(ax_mailbox *mailbox, ax_letter **end)
{
    ax_letter *letter = *end = mailbox->first;
    mailbox->first = letter->next;
    mailbox->bytes -= weight_of(letter);
    mailbox->state_bytes -= letter->is_state ? weight_of(letter) : 0;
    letter->next = NULL;
    return &letter->next;
}

/* For a letter that stands alone and is about to be added, so that all before it may go. */
static ax_letter *drop_oldest(ax_mailbox *mailbox, size_t wanted)
{
    ax_letter *gone = NULL, **end = &gone;
    uint64_t chunks = 0;
    while (mailbox->first &&
           (mailbox->bytes + wanted > mailbox->limit || (gone && !mailbox->first->stands_alone))) {
        chunks += mailbox->first->chunk_count;
        mailbox->dropped += mailbox->first->chunk_count + mailbox->first->dropped;
        end = move_first(mailbox, end);
    }
    ax_metrics_add(AX_METRIC_SUBSCRIPTION_DROPS, (int64_t)chunks);
    return gone;
}

static void unlock_and_wake(ax_mailbox *mailbox, bool must_answer)
{
    ax_waiter waiter = mailbox->waiter;
    mailbox->waiter.item = NULL;
    pthread_mutex_unlock(&mailbox->lock);
    if (waiter.item && must_answer)
        *waiter.until = 0;
    if (waiter.item)
        ax_queue_push(waiter.queue, waiter.workers, waiter.item);
}

/* ---- Taking the lock ---- */

void ax_mailbox_put(ax_mailbox *mailbox, ax_letter *letter, size_t room)
{
    pthread_mutex_lock(&mailbox->lock);
    ax_letter *gone = room ? drop_oldest(mailbox, weight_of(letter) + room) : NULL;
    *(mailbox->first ? &mailbox->last->next : &mailbox->first) = letter;
    mailbox->last = letter;
    mailbox->bytes += weight_of(letter);
    mailbox->state_bytes += letter->is_state ? weight_of(letter) : 0;
    unlock_and_wake(mailbox, false);
    ax_letters_free(gone);
}

ax_status ax_mailbox_take(ax_mailbox *mailbox, size_t most_bytes, ax_letter **letters, ax_error *error)
{
    *letters = NULL;
    pthread_mutex_lock(&mailbox->lock);
    size_t taken = 0;
    for (ax_letter **end = letters;
         mailbox->first && (!taken || taken + weight_of(mailbox->first) <= most_bytes);) {
        taken += weight_of(mailbox->first);
        end = move_first(mailbox, end);
    }
    ax_status status = *letters ? AX_OK : mailbox->failure.code;
    if (*letters) {
        (*letters)->dropped += mailbox->dropped;
        mailbox->dropped = 0;
    } else if (status != AX_OK) {
        *error = mailbox->failure;
    }
    pthread_mutex_unlock(&mailbox->lock);
    return status;
}

void ax_mailbox_set_live(ax_mailbox *mailbox, bool is_live)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->is_live = is_live;
    unlock_and_wake(mailbox, true);
}

void ax_mailbox_fail(ax_mailbox *mailbox, const ax_error *failure)
{
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->failure.code == AX_OK)
        mailbox->failure = *failure;
    unlock_and_wake(mailbox, true);
}

void ax_mailbox_hold(ax_mailbox *mailbox, ax_waiter waiter)
{
    pthread_mutex_lock(&mailbox->lock);
    bool has_news = mailbox->first || mailbox->failure.code != AX_OK;
    ax_waiter woken = has_news ? waiter : mailbox->waiter;
    if (!has_news)
        mailbox->waiter = waiter;
    pthread_mutex_unlock(&mailbox->lock);
    if (woken.item && !has_news)
        *woken.until = 0;
    if (woken.item)
        ax_queue_push(woken.queue, woken.workers, woken.item);
}

bool ax_mailbox_check_waiter(ax_mailbox *mailbox, uint64_t now)
{
    pthread_mutex_lock(&mailbox->lock);
    const ax_waiter *waiter = &mailbox->waiter;
    bool stays = waiter->item && !*waiter->cancelled && now < *waiter->until;
    if (stays)
        pthread_mutex_unlock(&mailbox->lock);
    else
        unlock_and_wake(mailbox, true);
    return stays;
}
