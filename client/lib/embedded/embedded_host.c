/* Reads the limits of embedded sessions, and starts their host. */
#include "embedded/embedded_host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/text.h"

#define LIMIT(name, field) name, offsetof(ax_embedded_limits, field)
#define MOST_BYTES 0x1p60

/* The program has nobody to be protected from but itself, so most defaults are the highest that a server can
 * be given. That of max-work still stops a mistyped design after minutes. A preset of 0 follows from the
 * machine. */
static const struct limit {
    const char *name;
    size_t offset;
    double preset, most;
    bool is_whole;
} known_limits[] = {
    {LIMIT("max-sessions", max_sessions), 1e6, 1e6, true},
    {LIMIT("max-memory", max_memory), 0, MOST_BYTES, true},
    {LIMIT("max-session-memory", max_session_memory), 0, MOST_BYTES, true},
    {LIMIT("max-message-bytes", max_message_bytes), 0, MOST_BYTES, true},
    {LIMIT("max-stages", max_stages), 4096, 4096, true},
    {LIMIT("max-pipeline-bytes", max_pipeline_bytes), 1 << 30, 1 << 30, true},
    {LIMIT("max-streams", max_streams), 65536, 65536, true},
    {LIMIT("max-window", max_window), 65536, 65536, true},
    {LIMIT("max-work", max_work), 1e12, 1e18, false},
    {LIMIT("max-idle-timeout", max_idle_timeout), 3600, 365 * 86400, false},
};

static double *field_of(ax_embedded_limits *limits, const struct limit *limit)
{
    return (double *)((char *)limits + limit->offset);
}

static const struct limit *find_limit(const char *typed, ax_error *error)
{
    char name[64];
    ax_text_format(name, sizeof name, "%s", typed);
    for (char *underscore; (underscore = strchr(name, '_'));)
        *underscore = '-';
    ax_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < AX_COUNT(known_limits); i++) {
        if (strcmp(name, known_limits[i].name) == 0)
            return &known_limits[i];
        ax_suggestion_consider(&suggestion, known_limits[i].name);
    }
    ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option", "embedded sessions have no limit called \"%s\"%s",
                 name, suggestion.hint);
    return NULL;
}

static ax_status set_limit(ax_embedded_limits *limits, const ax_named_value *given, ax_error *error)
{
    const struct limit *limit = find_limit(given->name, error);
    if (!limit)
        return error->code;
    double *number = field_of(limits, limit);
    if (ax_value_number(&given->value, number) && *number > 0 && *number <= limit->most &&
        (!limit->is_whole || *number == floor(*number)))
        return AX_OK;
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_option",
                        "the limit %s is %s, but must be a %snumber above 0 and at most %.15g", limit->name,
                        ax_value_summarise(&given->value).text, limit->is_whole ? "whole " : "", limit->most);
}

static ax_status read_limits(ax_embedded_limits *limits, ax_map given, ax_error *error)
{
    for (size_t i = 0; i < AX_COUNT(known_limits); i++)
        *field_of(limits, &known_limits[i]) = known_limits[i].preset;
    for (size_t i = 0; i < given.count; i++)
        AX_TRY(set_limit(limits, &given.entries[i], error));
    if (limits->max_memory == 0)
        limits->max_memory = fmax(floor(0.75 * (double)ax_machine_memory("")), limits->max_session_memory);
    if (limits->max_session_memory == 0)
        limits->max_session_memory = limits->max_memory;
    if (limits->max_message_bytes == 0)
        limits->max_message_bytes = limits->max_memory;
    return AX_OK;
}

ax_status ax_embedded_host_start(ax_embedded_host *self, ax_map limits, ax_plugin_request plugins,
                                 ax_error *error)
{
    *self = (ax_embedded_host){.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!self->locale)
        return ax_error_no_memory(error);
    AX_TRY(read_limits(&self->limits, limits, error));
    self->budget =
        (ax_budget){.name = "all sessions (--max-memory)", .limit = (size_t)self->limits.max_memory};
    self->host = (ax_host){
        .engine = {.max_stages = (size_t)self->limits.max_stages,
                   .max_text_bytes = (size_t)self->limits.max_pipeline_bytes,
                   .max_streams = (size_t)self->limits.max_streams,
                   .max_output_bytes = (size_t)self->limits.max_message_bytes,
                   .max_work = self->limits.max_work},
        .max_window = (size_t)self->limits.max_window,
        .max_idle_timeout = self->limits.max_idle_timeout,
    };
    const char *simd = getenv("AXDSP_SIMD");
    if (ax_simd_parse(simd && *simd ? simd : "auto", &self->host.engine.simd, error) != AX_OK)
        return ax_error_prefix(error, "AXDSP_SIMD: ");
    return ax_host_start(&self->host, plugins, error);
}

void ax_embedded_host_stop(ax_embedded_host *self)
{
    ax_host_stop(&self->host);
    if (self->locale)
        freelocale(self->locale);
}

ax_budget ax_embedded_host_budget(ax_embedded_host *self)
{
    return (ax_budget){.name = "a session (--max-session-memory)",
                       .limit = (size_t)self->limits.max_session_memory,
                       .parent = &self->budget};
}

static ax_status list_limits(ax_embedded_limits limits, ax_transaction *transaction, ax_map *list)
{
    for (const struct limit *each = known_limits; each < known_limits + AX_COUNT(known_limits); each++) {
        double number = *field_of(&limits, each);
        ax_value value = each->is_whole ? (ax_value){AX_VALUE_INTEGER, .integer = (int64_t)number}
                                        : (ax_value){AX_VALUE_NUMBER, .number = number};
        AX_TRY(ax_map_set(transaction->arena, list, each->name, value, transaction->error));
    }
    return AX_OK;
}

ax_status ax_embedded_host_answer(const ax_embedded_host *self, ax_budget *budget, const ax_request *request,
                                  ax_transaction *transaction, ax_response *response)
{
    if (request->call == AX_CALL_PING) {
        *response = (ax_response){.call = AX_CALL_PING};
        return AX_OK;
    }
    AX_TRY(ax_host_answer(&self->host, budget, request, transaction, response));
    if (request->call != AX_CALL_GET_SERVER_INFO)
        return AX_OK;
    response->server_info.workers = 1;
    return list_limits(self->limits, transaction, &response->server_info.limits);
}
