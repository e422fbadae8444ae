/* One browser tab's subscriptions, and its picture of the session. */
#include "cli/scope/tab.h"

#include <math.h>
#include <string.h>

#include "formats/common/system.h"

static const double FRAME_SECONDS = 0.016, LISTING_SECONDS = 0.5, RETRY_SECONDS = 0.5;

enum {
    FULL_ANSWER_BYTES = 8 << 20
};

static json_t *json_of_session(const axdsp_session_summary *session)
{
    json_t *stages = json_array(), *outputs = json_array();
    for (size_t i = 0; i < session->stage_count; i++) {
        const axdsp_stage_summary *stage = &session->stages[i];
        ax_json_append(&stages,
                       json_pack("{so so so so sb so so sI}", "name", ax_json_text(stage->name), "processor",
                                 ax_json_text(stage->processor), "inputs", ax_json_names(stage->inputs),
                                 "outputs", ax_json_names(stage->outputs), "bypass", stage->bypass, "seconds",
                                 ax_json_number(stage->compute_seconds), "rate",
                                 ax_json_number(stage->sample_rate), "width", (json_int_t)stage->width));
    }
    for (size_t i = 0; i < session->output_count; i++) {
        const axdsp_pipeline_output *output = &session->outputs[i];
        ax_json_append(&outputs, ax_json_text(*output->signal ? output->signal : output->name));
    }
    return json_pack("{so so so so so so so}", "inputs", ax_json_names(session->inputs), "outputs", outputs,
                     "stages", stages, "rate", ax_json_number(session->sample_rate), "chunkRate",
                     ax_json_number(session->chunk_rate), "load", ax_json_number(session->load), "idle",
                     ax_json_number(session->idle));
}

/* Gives null if there is no such session, and NULL if it is too soon to ask again or no server answers. */
static json_t *look_up_session(ax_tab *self)
{
    ax_watched *watched = self->watched;
    const axdsp_session_list *list;
    json_t *session = NULL;
    if (ax_now() < self->listed_at + LISTING_SECONDS)
        return NULL;
    pthread_mutex_lock(&watched->lock);
    self->lost.code = axdsp_list_sessions(watched->client, watched->name, &list, &self->lost);
    if (self->lost.code == AXDSP_OK)
        session = list->count ? json_of_session(list->items[list->count - 1]) : json_null();
    pthread_mutex_unlock(&watched->lock);
    self->listed_at = ax_now();
    return session;
}

static const char *text_of(const json_t *wish, const char *key)
{
    const char *text = json_string_value(json_object_get(wish, key));
    return text ? text : "";
}

static void unsubscribe(ax_page_tap *tap, double retry_at)
{
    axdsp_unsubscribe(tap->subscription);
    tap->subscription = NULL;
    tap->retry_at = retry_at;
}

/* The page learns of a lost server from the listing, and the subscription mends itself. */
static void take_failure(ax_tab *self, ax_page_tap *tap, const axdsp_error *failure)
{
    if (failure->code == AXDSP_UNAVAILABLE && tap->subscription)
        return;
    if (failure->code != AXDSP_UNAVAILABLE)
        ax_tell_refusal(&tap->teller, failure->message, &self->happenings);
    unsubscribe(tap, ax_now() + RETRY_SECONDS);
}

static void subscribe(ax_tab *self, ax_page_tap *tap)
{
    if (!tap->wish || tap->subscription || ax_now() < tap->retry_at)
        return;
    ax_watched *watched = self->watched;
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = text_of(tap->wish, "pipeline")};
    axdsp_subscribe_options options = {AXDSP_INIT(axdsp_subscribe_options),
                                       .pipeline = *pipeline.text ? &pipeline : NULL};
    axdsp_error failure;
    pthread_mutex_lock(&watched->lock);
    axdsp_status status = axdsp_subscribe(watched->client, watched->name, text_of(tap->wish, "stage"),
                                          &options, &tap->subscription, &failure);
    pthread_mutex_unlock(&watched->lock);
    if (status != AXDSP_OK)
        take_failure(self, tap, &failure);
    if (tap->has_rested)
        ax_tell_stall(&tap->teller, &self->happenings);
    tap->has_rested = false;
}

/* Takes what comes before `until`, or has come already. It stops after a frame's time even if there is more.
 */
static ax_status drain(ax_tab *self, ax_page_tap *tap, double until, ax_error *error)
{
    double deadline = ax_now() + FRAME_SECONDS;
    size_t full = self->happenings.numbers.size + FULL_ANSWER_BYTES;
    while (tap->subscription && ax_now() < deadline && self->happenings.numbers.size < full) {
        const axdsp_item *item = NULL;
        axdsp_error failure;
        if (axdsp_next_item(tap->subscription, fmax(0, until - ax_now()), &item, &failure) != AXDSP_OK)
            take_failure(self, tap, &failure);
        if (!item)
            break;
        AX_TRY(ax_tell_item(&tap->teller, item, &self->happenings, error));
        if (tap->teller.gives == AX_GIVES_LAYOUT && tap->teller.view.layout)
            unsubscribe(tap, INFINITY);
    }
    return AX_OK;
}

static void end_tap(ax_page_tap *tap)
{
    axdsp_unsubscribe(tap->subscription);
    ax_view_free(&tap->teller.view);
    json_decref(tap->wish);
    *tap = (ax_page_tap){0};
}

static bool is_among(const json_t *wish, const json_t *wishes)
{
    for (size_t i = 0; i < json_array_size(wishes); i++)
        if (json_equal(wish, json_array_get(wishes, i)))
            return true;
    return false;
}

/* There is room, as a page may ask for only half as many as there are. */
static void begin_tap(ax_tab *self, json_t *wish)
{
    ax_page_tap *unused = NULL;
    for (ax_page_tap *tap = self->taps; tap < self->taps + AX_MAX_TAPS; tap++) {
        if (json_equal(tap->wish, wish))
            return;
        unused = tap->wish ? unused : tap;
    }
    const char *gives = text_of(wish, "gives");
    ax_teller teller = {.id = json_integer_value(json_object_get(wish, "id")),
                        .gives = strcmp(gives, "layout") == 0     ? AX_GIVES_LAYOUT
                                 : strcmp(gives, "triggers") == 0 ? AX_GIVES_TRIGGERS
                                                                  : AX_GIVES_SIGNAL};
    if (unused)
        *unused = (ax_page_tap){.wish = json_incref(wish), .teller = teller};
}

/* A tap that is no longer wanted is read a last time after its successor has begun, so that the traces have
 * no hole. The page wants those rows before the successor's. */
static ax_status serve_wishes(ax_tab *self, json_t *wishes, ax_error *error)
{
    bool has_server = self->lost.code == AXDSP_OK;
    ax_page_tap *const end = self->taps + AX_MAX_TAPS;
    for (size_t i = 0; i < json_array_size(wishes); i++)
        begin_tap(self, json_array_get(wishes, i));
    for (ax_page_tap *tap = self->taps; has_server && tap < end; tap++)
        subscribe(self, tap);
    double due = ax_now() + FRAME_SECONDS;
    for (ax_page_tap *tap = self->taps; tap < end; tap++) {
        if (is_among(tap->wish, wishes))
            continue;
        AX_TRY(has_server ? drain(self, tap, 0, error) : AX_OK);
        end_tap(tap);
    }
    for (ax_page_tap *tap = self->taps; has_server && tap < end; tap++)
        AX_TRY(drain(self, tap, tap->teller.gives == AX_GIVES_SIGNAL ? due : 0, error));
    ax_sleep_until(due);
    return AX_OK;
}

ax_status ax_tab_answer(ax_tab *self, const char *question, size_t size, axdsp_bytes *answer, ax_error *error)
{
    json_t *wishes = json_loadb(question, size, 0, NULL);
    ax_happenings_begin(&self->happenings);
    ax_status status =
        json_is_array(wishes) && json_array_size(wishes) <= AX_MAX_TAPS / 2
            ? serve_wishes(self, wishes, error)
            : ax_error_set(error, AX_INVALID_ARGUMENT, "bad_question", "not a short list of taps");
    json_decref(wishes);
    AX_TRY(status);
    json_t *session = look_up_session(self);
    json_t *report =
        json_pack("{so so so*}", "name", ax_json_text(self->watched->name), "lost",
                  ax_json_text(self->lost.code == AXDSP_OK ? NULL : self->lost.message), "session", session);
    return ax_happenings_pack(&self->happenings, report, answer, error);
}

void ax_tab_rest(ax_tab *self)
{
    for (ax_page_tap *tap = self->taps; tap < self->taps + AX_MAX_TAPS; tap++) {
        if (tap->subscription) {
            tap->has_rested = tap->teller.gives == AX_GIVES_SIGNAL;
            unsubscribe(tap, 0);
        }
    }
}

void ax_tab_close(ax_tab *self)
{
    for (size_t i = 0; i < AX_MAX_TAPS; i++)
        end_tap(&self->taps[i]);
    ax_happenings_free(&self->happenings);
}
