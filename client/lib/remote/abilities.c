/* The calls and options that came after the first release, under the names that GetServerInfo lists. */
#include "remote/abilities.h"

#include <string.h>

enum {
    FINISH,
    FIT,
    READ_CALIBRATION,
    LOAD_CALIBRATION,
    REMAP,
    UPDATES,
    KEEP_CALIBRATION,
    CHANNELS,
    NAME,
    ABILITY_COUNT,
};

static const struct {
    ax_call call;
    const char *option, *description;
} abilities[ABILITY_COUNT] = {
    [FINISH] = {AX_CALL_FINISH, NULL, "the call finish"},
    [FIT] = {AX_CALL_FIT, NULL, "the call fit"},
    [READ_CALIBRATION] = {AX_CALL_READ_CALIBRATION, NULL, "the call read_calibration"},
    [LOAD_CALIBRATION] = {AX_CALL_LOAD_CALIBRATION, NULL, "the call load_calibration"},
    /* Every server that lists its options has this policy. */
    [REMAP] = {.option = "on_layout_change", "on_layout_change=remap"},
    [UPDATES] = {.option = "updates", "updates with a chunk"},
    [KEEP_CALIBRATION] = {.option = "keep_calibration", "keep_calibration"},
    [CHANNELS] = {.option = "channels", "state with channels or outputs"},
    [NAME] = {.option = "name", "a session's name"},
};

ax_abilities ax_abilities_needed(const ax_request *request)
{
    switch (request->call) {
    case AX_CALL_OPEN:
        return (ax_abilities)request->open.options.remap_layout_change << REMAP |
               (ax_abilities)(request->open.options.name && *request->open.options.name) << NAME;
    case AX_CALL_PROCESS:
        return (ax_abilities)(request->process.update.count > 0) << UPDATES;
    case AX_CALL_RESET:
        return (ax_abilities)request->stage.keep_calibration << KEEP_CALIBRATION;
    case AX_CALL_LOAD_STATE:
        return (ax_abilities)(request->stage.state.channels.count || request->stage.state.outputs.count)
               << CHANNELS;
    default:
        for (unsigned i = 0; i < ABILITY_COUNT; i++)
            if (abilities[i].call == request->call)
                return 1U << i;
        return 0;
    }
}

static bool lists(ax_names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

ax_status ax_abilities_fetch(ax_channel *channel, ax_abilities *offered, ax_error *error)
{
    ax_result result = {0};
    ax_status status =
        ax_channel_call(channel, &(ax_request){.call = AX_CALL_GET_SERVER_INFO}, &result, error);
    const ax_server_info *info = &result.response.server_info;
    *offered = 0;
    for (unsigned i = 0; status == AX_OK && i < ABILITY_COUNT; i++)
        if (abilities[i].option ? lists(info->options, abilities[i].option)
                                : lists(info->calls, ax_call_name(abilities[i].call)))
            *offered |= 1U << i;
    ax_result_free(&result);
    return status;
}

ax_status ax_abilities_require(const ax_channel *channel, ax_abilities offered, ax_abilities needed,
                               ax_status code, ax_error *error)
{
    ax_abilities lacking = needed & ~offered;
    if (!lacking)
        return AX_OK;
    unsigned first = (unsigned)__builtin_ctz(lacking);
    return ax_error_set(error, code, abilities[first].option ? "unknown_option" : "unknown_call",
                        "the server at %s is too old for %s", ax_channel_replica(channel)->address.text,
                        abilities[first].description);
}
