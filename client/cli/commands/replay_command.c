/* The replay command: restores each state of a recording, and runs the requests that follow it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/byte_queue.h"
#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"
#include "formats/read/mcap_items.h"

typedef struct {
    bool verifies, keeps_pace;
    axdsp_client *client;
    axdsp_session *session; /* NULL until a whole state has been read */
    ax_byte_queue state;
    uint64_t requests, stretches, holes;
    uint64_t last_sequence; /* of the state, or of the last numbered request since */
    uint64_t first_time;    /* of the stretch's first request, or 0 */
    double started;         /* when that was sent, by ax_now */
} replayer;

/* A restored session takes its name, and with it the subscribers of any session that is running. */
static ax_status require_free_name(replayer *self, const char *name, ax_error *error)
{
    const axdsp_session_list *list;
    if (*name && axdsp_list_sessions(self->client, name, &list, NULL) == AXDSP_OK && list->count)
        return ax_error_set(error, AX_ALREADY_EXISTS, "name_taken",
                            "a session called %s is running on that server", name);
    return AX_OK;
}

static ax_status take_state(replayer *self, const ax_item *item, ax_error *error)
{
    axdsp_close(self->session, NULL);
    self->session = NULL;
    if (item->state.offset == 0)
        ax_byte_queue_consume(&self->state, self->state.size);
    if (item->state.offset != self->state.size)
        return ax_error_set(error, AX_DATA_LOSS, "bad_file", "a part of a state is missing");
    AX_TRY(ax_byte_queue_append(&self->state, item->state.data.data, item->state.data.size, error));
    if (self->state.size < item->state.total_size)
        return AX_OK;
    AX_TRY(require_free_name(self, item->options ? item->options->name : "", error));
    axdsp_error cause;
    if (axdsp_restore(self->client, (axdsp_bytes){self->state.size, self->state.bytes}, &self->session,
                      &cause) != AXDSP_OK)
        return ax_error_set(error, (ax_status)cause.code, cause.reason,
                            "the state before request %" PRIu64 ": %s", item->sequence + 1, cause.message);
    const axdsp_session_info *info = axdsp_session_describe(self->session);
    for (size_t i = 0; i < info->notice_count; i++)
        ax_say("note: %s", info->notices[i].message);
    self->stretches++;
    self->last_sequence = item->sequence;
    self->first_time = 0;
    return AX_OK;
}

/* A long pause is slept in steps, so that the session does not expire in it. */
static ax_status keep_pace(replayer *self, uint64_t time, ax_error *error)
{
    if (!self->first_time) {
        self->first_time = time;
        self->started = ax_now();
    }
    double due = self->started + (time > self->first_time ? (double)(time - self->first_time) * 1e-9 : 0);
    double step = axdsp_session_describe(self->session)->options->idle_timeout / 2;
    axdsp_error cause;
    while (due - ax_now() > step && !ax_interruption()) {
        ax_sleep_until(ax_now() + step);
        if (axdsp_keep_alive(self->session, &cause) != AXDSP_OK)
            return ax_adopt(cause.code, &cause, error);
    }
    if (!ax_interruption())
        ax_sleep_until(due);
    return AX_OK;
}

static ax_status run_request(replayer *self, const ax_item *item, ax_error *error)
{
    if (!self->session)
        return ax_error_set(error, AX_DATA_LOSS, "bad_file", "a request comes before any state");
    if (item->sequence && item->sequence != ++self->last_sequence)
        return ax_error_set(error, AX_DATA_LOSS, "bad_file", "is damaged: request %" PRIu64 " is missing",
                            self->last_sequence);
    if (self->keeps_pace)
        AX_TRY(keep_pace(self, item->time, error));
    uint64_t digest = 0, number = item->sequence ? item->sequence : self->requests + 1;
    axdsp_error cause;
    if (axdsp_replay(self->session, (axdsp_bytes){item->request_bytes.size, item->request_bytes.data}, NULL,
                     self->verifies ? &digest : NULL, &cause) != AXDSP_OK)
        return ax_error_set(error, (ax_status)cause.code, cause.reason, "request %" PRIu64 " is refused: %s",
                            number, cause.message);
    if (self->verifies && digest != item->digest)
        return ax_error_set(error, AX_DATA_LOSS, "replay_differs",
                            "request %" PRIu64 " differs: its reply is not the one that was recorded",
                            number);
    self->requests++;
    return AX_OK;
}

static ax_status replay_all(replayer *self, ax_mcap_items *items, ax_error *error)
{
    while (!ax_interruption()) {
        ax_item item;
        AX_TRY(ax_mcap_next_item(items, &item, error));
        if (items->has_ended)
            return AX_OK;
        if (item.state.total_size) {
            AX_TRY(take_state(self, &item, error));
        } else if (item.request_bytes.size) {
            AX_TRY(run_request(self, &item, error));
        } else if (!*item.ended) {
            ax_say("hole   requests up to number %" PRIu64 " were not recorded", item.sequence);
            self->holes++;
        }
    }
    return ax_error_set(error, AX_CANCELLED, "interrupted", "interrupted after %" PRIu64 " requests",
                        self->requests);
}

/* Only an embedded session gives digests, so --verify overrules --server and its variable. */
static ax_status connect_client(replayer *self, ax_arguments arguments, ax_error *error)
{
    const ax_given_option *given = arguments.given;
    size_t count = arguments.given_count;
    if (!(arguments.given = ax_arena_alloc(arguments.arena, count, sizeof *given, error)))
        return error->code;
    arguments.given_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!self->verifies || strcmp(given[i].option->name, "server") != 0)
            arguments.given[arguments.given_count++] = given[i];
    return ax_connect(&arguments, (axdsp_client_options){.addresses = ax_embedded}, &self->client, error);
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    replayer self = {.verifies = ax_option_text(arguments, "verify"),
                     .keeps_pace = ax_option_text(arguments, "realtime")};
    if (arguments->operand_count == 0)
        return ax_usage_error(error, "replay needs a file that axdsp record wrote");
    const char *path = arguments->operands[0];
    AX_TRY(connect_client(&self, *arguments, error));
    ax_catch_interruptions();
    ax_source source = {0};
    ax_mcap_items items = {&source};
    ax_status status = ax_source_open(&source, path, error);
    if (status == AX_OK)
        status = replay_all(&self, &items, error);
    if (status == AX_OK)
        printf("%s %" PRIu64 " requests in %" PRIu64 " stretches, with %" PRIu64 " holes%s\n",
               self.verifies ? "verified" : "replayed", self.requests, self.stretches, self.holes,
               self.verifies && self.requests ? ": every bit is the same" : "");
    ax_mcap_items_free(&items);
    ax_source_close(&source);
    ax_byte_queue_free(&self.state);
    axdsp_close(self.session, NULL);
    axdsp_disconnect(self.client);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", path);
}

static const ax_option options[] = {
    {"verify", AX_OPTION_SWITCH, NULL,
     "Run embedded, and confirm each reply or name the first request that differs."},
    {"realtime", AX_OPTION_SWITCH, NULL, "Send the requests at the pace at which they were recorded."},
    {0},
};

const ax_command ax_replay_command = {
    .name = "replay",
    .synopsis = "FILE.mcap [OPTION]...",
    .summary = "Run a recorded session again",
    .description =
        "Runs the requests of a recording from its state: embedded, or on a server under the session's own "
        "name, where it can be watched. To run another pipeline on the recorded input, give the file to run.",
    .max_operands = 1,
    .groups = {{"Replay", options}, {"Connection", ax_connection_options}},
    .examples = {{"Confirm every bit", "axdsp replay day.mcap --verify"},
                 {"Play it to a server", "axdsp replay day.mcap --realtime --server tcp://localhost:7420"}},
    .run = run,
};
