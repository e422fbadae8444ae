/* A feed of chunks loses its oldest letters when its mailbox is full. A feed of requests is of no use without
 * its state, so it loses the newest, and takes a fresh state once its reader has caught up. */
#include "service/publisher.h"

#include "base/clock.h"
#include "host/reply_digest.h"
#include "platform/metrics.h"

enum {
    KEPT_BYTES = 64 << 10,
    STATE_PART_BYTES = 1 << 20,
    /* Layouts are sent afresh this often in a mailbox's length, since letters are dropped up to such a place.
     */
    PLACES_TO_DROP = 4,
};

uint64_t ax_wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void forget_layouts(ax_publisher *self)
{
    ax_layout_table_clear(&self->tables[0]);
    ax_layout_table_clear(&self->tables[1]);
    self->bytes_since_alone = 0;
}

/* With `digested`, the item gets the digest of that reply. */
static ax_status post(ax_publisher *self, ax_item item, const ax_change_response *digested, ax_error *error)
{
    ax_transaction transaction = {.arena = &self->arena, .error = error};
    item.dropped = self->lost;
    item.starts = self->starts && !item.ended;
    ax_letter *letter = NULL;
    if (!digested || ax_reply_digest(digested, &transaction, &item.digest) == AX_OK)
        letter = ax_letter_new(item, (ax_encoder){&transaction, .max_bytes = self->max_item_bytes},
                               self->uses_layout_ids ? self->tables : NULL,
                               item.state.total_size ? self->state_budget : self->arena.budget);
    (letter ? ax_transaction_commit : ax_transaction_rollback)(&transaction);
    ax_arena_rewind(&self->arena, KEPT_BYTES);
    if (!letter)
        return error->code;
    size_t stretch = self->uses_layout_ids ? self->mailbox->limit / PLACES_TO_DROP : 1;
    letter->stands_alone = self->feed == AX_FEED_CHUNKS && self->bytes_since_alone == 0;
    /* Four times the bookkeeping of a letter is more than it weighs in a mailbox. */
    self->bytes_since_alone += letter->size + 4 * sizeof *letter;
    self->lost = 0;
    self->starts = false;
    ax_mailbox_put(self->mailbox, letter, letter->stands_alone ? stretch : 0);
    if (self->feed == AX_FEED_CHUNKS && self->bytes_since_alone >= stretch) {
        if (self->uses_layout_ids)
            forget_layouts(self);
        self->bytes_since_alone = 0;
    }
    return AX_OK;
}

static void lose(ax_publisher *self, uint64_t count)
{
    self->lost += count;
    ax_metrics_add(AX_METRIC_SUBSCRIPTION_DROPS, (int64_t)count);
}

/* Counts the requests that ran elsewhere, or before this subscription, since the last that it saw. */
static void catch_up(ax_publisher *self, uint64_t next_sequence)
{
    if (self->last_sequence && next_sequence > self->last_sequence + 1)
        lose(self, next_sequence - self->last_sequence - 1);
    self->last_sequence = next_sequence - 1;
}

void ax_publisher_attach(ax_publisher *self, const char *signal, bool is_restored)
{
    self->signal = signal;
    self->skips_until = is_restored ? self->last_sequence : 0;
    self->skipped_digest = self->skipped = 0;
    self->tables[0].budget = self->tables[1].budget = self->arena.budget;
    self->starts = true;
    self->needs_state = self->feed != AX_FEED_CHUNKS;
    ax_mailbox_set_live(self->mailbox, true);
}

void ax_publisher_detach(ax_publisher *self, const char *ended, uint64_t next_sequence)
{
    /* The session pays for the layouts, so none may be kept beyond it. */
    forget_layouts(self);
    ax_error error;
    if (ended) {
        /* Failover runs all of them again, so these were other requests under the old numbers. */
        if (next_sequence <= self->skips_until)
            lose(self, self->skipped);
        catch_up(self, next_sequence);
        ax_item item = {.sequence = self->last_sequence, .time = ax_wall_clock(), .ended = ended};
        /* A mailbox of requests that is not read must not grow with each session that passes. */
        if (self->feed != AX_FEED_CHUNKS && self->mailbox->bytes - self->mailbox->state_bytes >
                                                2 * self->mailbox->limit + self->max_item_bytes)
            ax_mailbox_fail(self->mailbox, &(ax_error){AX_RESOURCE_EXHAUSTED, "subscription_limit",
                                                       "the subscription's queue is full"});
        else if (post(self, item, NULL, &error) != AX_OK)
            ax_mailbox_fail(self->mailbox, &error);
        self->last_sequence = self->bytes_since_alone = 0;
    }
    ax_mailbox_set_live(self->mailbox, false);
}

/* ---- A feed of requests ---- */

bool ax_publisher_wants_state(const ax_publisher *self, uint64_t next_sequence)
{
    return self->needs_state && next_sequence > self->skips_until &&
           self->mailbox->bytes <= self->mailbox->limit / 2;
}

static ax_status post_state(ax_publisher *self, ax_item item, ax_bytes state, ax_error *error)
{
    size_t most = ax_size_min(STATE_PART_BYTES, self->max_item_bytes / 2);
    for (size_t offset = 0; offset < state.size; offset += most) {
        item.state =
            (ax_snapshot_part){{(const uint8_t *)state.data + offset, ax_size_min(most, state.size - offset)},
                               offset,
                               state.size};
        AX_TRY(post(self, item, NULL, error));
    }
    return AX_OK;
}

/* A feed of requests that cannot go on. It stays silent, since its reader will not want another state. */
static void give_up(ax_publisher *self, ax_error *error)
{
    ax_error_prefix(error, "the session cannot be recorded: ");
    ax_mailbox_fail(self->mailbox, error);
    self->skips_until = UINT64_MAX;
    self->needs_state = true;
}

void ax_publisher_take_state(ax_publisher *self, const ax_host_session *session, uint64_t next_sequence)
{
    ax_error error;
    ax_arena arena = {.budget = self->arena.budget};
    ax_transaction transaction = {.arena = &arena, .error = &error};
    uint8_t *bytes = NULL;
    size_t size = 0;
    ax_status status = ax_host_session_snapshot(session, next_sequence, (ax_snapshot_owner){.subject = ""},
                                                self->arena.budget, &transaction, &bytes, &size);
    ax_transaction_commit(&transaction);
    ax_arena_free(&arena);
    forget_layouts(self);
    catch_up(self, next_sequence);
    ax_item item = {.sequence = next_sequence - 1,
                    .time = ax_wall_clock(),
                    .options = ax_engine_options(session->engine),
                    .digest = self->skipped_digest};
    self->needs_state = false;
    self->skipped_digest = 0;
    if (status != AX_OK || post_state(self, item, (ax_bytes){bytes, size}, &error) != AX_OK)
        give_up(self, &error);
    ax_budget_free(bytes);
}

static void publish_request(ax_publisher *self, const ax_publication *publication, ax_item item)
{
    self->needs_state |= self->mailbox->bytes - self->mailbox->state_bytes > self->mailbox->limit;
    if (self->needs_state) {
        lose(self, 1);
        return;
    }
    ax_request request = *publication->request;
    request.header = (ax_header){0};
    item.request = &request;
    item.reply = self->feed == AX_FEED_REQUESTS_AND_REPLIES ? publication->response : NULL;
    ax_error error;
    if (post(self, item, &publication->response->change, &error) != AX_OK)
        give_up(self, &error);
}

/* Lets a recorder see whether the requests that were run again are those that it has. */
static void note_skipped(ax_publisher *self, const ax_change_response *change)
{
    ax_error error;
    ax_transaction transaction = {.arena = &self->arena, .error = &error};
    if (ax_reply_digest(change, &transaction, &self->skipped_digest) != AX_OK)
        give_up(self, &error);
    ax_transaction_commit(&transaction);
    ax_arena_rewind(&self->arena, KEPT_BYTES);
}

/* ---- A feed of chunks ---- */

static void publish_chunks(ax_publisher *self, const ax_publication *publication, ax_item item)
{
    const ax_change_response *change = &publication->response->change;
    const ax_report *report = &change->report;
    for (size_t i = 0; i < report->tap_count; i++) {
        if (report->taps[i].name == self->signal) {
            item.chunk_count = report->taps[i].chunk_count;
            item.chunks = report->taps[i].chunks;
        }
    }
    if (publication->request->call == AX_CALL_PROCESS) {
        const ax_chunk *input = &publication->request->process.chunk;
        item.has_offset = ax_layout_has_offset(input->layout);
        item.offset = input->offset;
        item.trigger = input->trigger;
    }
    item.metadata = change;
    if (!ax_item_has_news(&item, self->uncalibrated_count))
        return;
    ax_error error;
    if (post(self, item, NULL, &error) == AX_OK)
        self->uncalibrated_count = report->uncalibrated_count;
    else
        lose(self, item.chunk_count);
}

void ax_publisher_publish(ax_publisher *self, const ax_publication *publication)
{
    uint64_t sequence = publication->request->header.sequence;
    if (sequence && sequence <= self->skips_until) {
        self->skipped++;
        if (sequence == self->skips_until && self->feed != AX_FEED_CHUNKS)
            note_skipped(self, &publication->response->change);
        return;
    }
    if (sequence) {
        catch_up(self, sequence);
        self->last_sequence = sequence;
    }
    ax_item item = {.sequence = sequence, .time = publication->time};
    (self->feed == AX_FEED_CHUNKS ? publish_chunks : publish_request)(self, publication, item);
}
