/* Goes on from a saved session: its stages' state, its pipeline and its place in time. */
#include "cli/run/saved_state.h"

#include <string.h>

#include "cli/common/pipeline_options.h"

enum {
    LARGEST_STATE = 1 << 30,
    /* From the frame that docs/snapshots.md describes, and snapshot.proto. */
    VERSION_AT = 16,
    CONTENT_AT = 80,
    PIPELINE_FIELD = 3,
};

ax_status ax_run_restore(ax_run *run, axdsp_bytes *state)
{
    const char *path = ax_option_text(run->arguments, "load-state");
    char *bytes;
    axdsp_error failure;
    for (const ax_option *option = ax_policy_options; option->name; option++)
        if (ax_option_text(run->arguments, option->name))
            ax_journal_note(&run->journal, "state", "--%s is ignored: %s holds the session's options",
                            option->name, path);
    AX_TRY(ax_read_bytes(path, LARGEST_STATE, run->files.arena, &bytes, &state->size, run->error));
    state->bytes = bytes;
    if (ax_adopt(axdsp_restore(run->client, *state, &run->session, &failure), &failure, run->error) != AX_OK)
        return ax_error_prefix(run->error, "%s: ", path);
    return AX_OK;
}

static uint64_t take_varint(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        value |= (uint64_t)(**at & 127) << shift;
        if (*(*at)++ < 128)
            break;
    }
    return value;
}

/* The encoded pipeline, with every setting filled in; or nothing, if the snapshot is sealed. */
static axdsp_bytes find_pipeline(axdsp_bytes snapshot)
{
    static const uint8_t version_1_unsealed[8] = {1};
    const uint8_t *start = snapshot.bytes, *end = start + snapshot.size;
    if (snapshot.size <= CONTENT_AT || memcmp(start + VERSION_AT, version_1_unsealed, 8) != 0)
        return (axdsp_bytes){0};
    for (const uint8_t *at = start + CONTENT_AT; at < end;) {
        uint64_t tag = take_varint(&at, end), value = take_varint(&at, end);
        uint64_t length = (tag & 7) == 2 ? value : 0;
        if (length > (uint64_t)(end - at))
            break;
        if (tag >> 3 == PIPELINE_FIELD)
            return (axdsp_bytes){length, at};
        at += length;
    }
    return (axdsp_bytes){0};
}

/* Of a sealed state, only the stages' names can be seen. */
static ax_status compare_sessions(ax_run *run, axdsp_bytes state, axdsp_session *fresh)
{
    const char *path = ax_option_text(run->arguments, "load-state");
    axdsp_bytes fresh_state;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_snapshot(fresh, &fresh_state, &failure), &failure, run->error));
    axdsp_bytes given = find_pipeline(fresh_state), saved = find_pipeline(state);
    axdsp_names given_stages = axdsp_session_describe(fresh)->stages;
    axdsp_names saved_stages = axdsp_session_describe(run->session)->stages;
    bool same = given_stages.count == saved_stages.count;
    for (size_t i = 0; same && i < given_stages.count; i++)
        same = strcmp(given_stages.items[i], saved_stages.items[i]) == 0;
    if (given.bytes && saved.bytes)
        same = given.size == saved.size && memcmp(given.bytes, saved.bytes, given.size) == 0;
    else if (same)
        ax_journal_note(&run->journal, "state",
                        "%s is sealed, so its settings, which are the ones in force, "
                        "cannot be compared with the pipeline's",
                        path);
    return same ? AX_OK
                : ax_usage_error(run->error,
                                 "%s was saved with another pipeline or other settings; leave "
                                 "the pipeline out to go on with the saved one",
                                 path);
}

ax_status ax_run_compare_pipeline(ax_run *run, axdsp_bytes state, const axdsp_pipeline *pipeline)
{
    axdsp_session *fresh;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_open(run->client, pipeline, NULL, &fresh, &failure), &failure, run->error));
    ax_status status = compare_sessions(run, state, fresh);
    axdsp_close(fresh, NULL);
    return status;
}

/* The expected time shows as the jump when a throwaway copy of the session gets a row at time 0. */
ax_status ax_run_continue_time(ax_run *run, axdsp_bytes state, ax_feed *feed)
{
    axdsp_session *copy;
    axdsp_error failure;
    const axdsp_reply *reply;
    axdsp_chunk row = {.layout = feed->files[0].layout, .rows = 1};
    if (!(row.data = ax_arena_zeroed(run->files.arena, axdsp_layout_width(row.layout),
                                     ax_dtype_size(ax_feed_reader(feed)->dtype), run->error)))
        return run->error->code;
    AX_TRY(ax_adopt(axdsp_restore(run->client, state, &copy, &failure), &failure, run->error));
    if (axdsp_process(copy, feed->name, &row, &reply, NULL) == AXDSP_OK)
        feed->origin = 0 - reply->offset_jump;
    axdsp_close(copy, NULL);
    return AX_OK;
}
