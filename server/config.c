/* Reads the flags, then the environment for those not given, then the defaults, and checks the whole. */
#include "config.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/simd.h"
#include "base/text.h"
#include "flags.h"
#include "work/machine.h"

#define USAGE_ERROR(error, ...) ax_error_set(error, AX_INVALID_ARGUMENT, "usage", __VA_ARGS__)
#define EACH_FLAG(group, flag)                                                                               \
    for (const ax_flag_group *group = ax_flag_groups; group->title; group++)                                 \
        for (const ax_flag *flag = group->flags; flag->name; flag++)

/* ---- One value ---- */

static ax_status parse_switch(const char *text, bool *value, ax_error *error)
{
    *value = strcmp(text, "1") == 0 || strcmp(text, "true") == 0;
    if (*value || strcmp(text, "0") == 0 || strcmp(text, "false") == 0)
        return AX_OK;
    return USAGE_ERROR(error, "\"%s\" is not true, false, 1 or 0", text);
}

static ax_status parse_choice(const ax_flag *flag, const char *text, int *value, ax_error *error)
{
    const char *word = flag->argument;
    for (*value = 0; *word; ++*value) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && memcmp(word, text, length) == 0)
            return AX_OK;
        word += length + (word[length] == '|');
    }
    return USAGE_ERROR(error, "\"%s\" is not one of %s", text, flag->argument);
}

static ax_status parse_simd(const char *text, int *value, ax_error *error)
{
    char allowed[64] = "auto";
    *value = (int)ax_simd_best();
    if (strcmp(text, "auto") == 0)
        return AX_OK;
    for (; *value >= 0; --*value) {
        const char *name = ax_simd_name((ax_simd)*value);
        if (strcmp(text, name) == 0 || (*value == AX_SIMD_BASELINE && strcmp(text, "baseline") == 0))
            return AX_OK;
        ax_text_append(allowed, sizeof allowed, ", %s", name);
    }
    return USAGE_ERROR(error, "\"%s\" is not a level that this CPU runs: %s", text, allowed);
}

/* 0 if it is no unit. */
static double bytes_in_unit(const char *unit)
{
    static const char *const units[][2] = {{"", "B"}, {"K", "KiB"}, {"M", "MiB"}, {"G", "GiB"}};
    for (size_t index = 0; index < AX_COUNT(units); index++)
        if (strcmp(unit, units[index][0]) == 0 || strcmp(unit, units[index][1]) == 0)
            return ldexp(1, 10 * (int)index);
    return 0;
}

static ax_status parse_number(const ax_flag *flag, const char *text, void *field, ax_error *error)
{
    char *unit;
    double number = strtod(text, &unit);
    double scale = flag->kind == AX_FLAG_BYTES ? bytes_in_unit(unit) : *unit == '\0';
    number *= scale;
    bool is_whole = flag->kind != AX_FLAG_NUMBER;
    if (unit == text || scale == 0 || !(number >= flag->min && number <= flag->max) ||
        (is_whole && number != floor(number)))
        return USAGE_ERROR(error, "\"%s\" is not a %snumber from %.15g to %.15g%s", text,
                           is_whole ? "whole " : "", flag->min, flag->max,
                           flag->kind == AX_FLAG_BYTES ? " of bytes, which may end in KiB, MiB or GiB" : "");
    if (is_whole)
        *(size_t *)field = (size_t)number;
    else
        *(double *)field = number;
    return AX_OK;
}

static ax_status parse_value(ax_config *config, const ax_flag *flag, const char *text, ax_error *error)
{
    void *field = (char *)config + flag->offset;
    ax_config_list *list = field;
    if (!*text)
        return USAGE_ERROR(error, "needs a value");
    switch (flag->kind) {
    case AX_FLAG_SWITCH:
        return parse_switch(text, field, error);
    case AX_FLAG_TEXT:
        *(const char **)field = text;
        return AX_OK;
    case AX_FLAG_LIST:
        if (list->count == AX_MAX_REPEATS)
            return USAGE_ERROR(error, "may be given %d times at most", AX_MAX_REPEATS);
        list->items[list->count++] = text;
        return AX_OK;
    case AX_FLAG_CHOICE:
        return parse_choice(flag, text, field, error);
    case AX_FLAG_SIMD:
        return parse_simd(text, field, error);
    default:
        return parse_number(flag, text, field, error);
    }
}

/* ---- The three sources ---- */

static const ax_flag *find_flag(const char *argument, ax_error *error)
{
    char name[64];
    ax_text_format(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    ax_suggestion suggestion = {.typed = name + strspn(name, "-")};
    EACH_FLAG(group, flag)
    {
        if (strncmp(name, "--", 2) == 0 && strcmp(name + 2, flag->name) == 0)
            return flag;
        ax_suggestion_consider(&suggestion, flag->name);
    }
    USAGE_ERROR(error, "unknown argument %s%s", name, suggestion.hint);
    return NULL;
}

/* `given` has a mark for each flag, at the offset of its field. */
static ax_status parse_arguments(ax_config *config, char **arguments, bool *given, ax_error *error)
{
    for (const char *argument; (argument = *arguments++);) {
        config->wants_help = strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
        config->wants_version = strcmp(argument, "--version") == 0;
        if (config->wants_help || config->wants_version)
            return AX_OK;
        const ax_flag *flag = find_flag(argument, error);
        if (!flag)
            return error->code;
        const char *text = strchr(argument, '=');
        if (text)
            text++;
        else if (flag->kind == AX_FLAG_SWITCH)
            text = "true";
        else
            text = *arguments && strncmp(*arguments, "--", 2) != 0 ? *arguments++ : "";
        if (parse_value(config, flag, text, error) != AX_OK)
            return ax_error_prefix(error, "--%s: ", flag->name);
        given[flag->offset] = true;
    }
    return AX_OK;
}

static ax_status parse_variable_or_preset(ax_config *config, const ax_flag *flag, ax_error *error)
{
    char variable[64];
    ax_text_format(variable, sizeof variable, "AXDSP_%s", flag->name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
    const char *text = getenv(variable);
    if (!text || !*text)
        return flag->preset ? parse_value(config, flag, flag->preset, error) : AX_OK;
    char *rest = ax_arena_text(&config->arena, text, error);
    if (!rest)
        return error->code;
    while (rest)
        if (parse_value(config, flag, strsep(&rest, flag->kind == AX_FLAG_LIST ? "," : ""), error) != AX_OK)
            return ax_error_prefix(error, "%s: ", variable);
    return AX_OK;
}

/* ---- Rules that span flags ---- */

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Other names are not looked up: what they resolve to can change. */
static bool is_loopback(const char *address)
{
    char host[64];
    bool is_bracketed = *address == '[';
    address += is_bracketed;
    ax_text_format(host, sizeof host, "%.*s", (int)strcspn(address, is_bracketed ? "]" : ":"), address);
    struct in_addr version4;
    struct in6_addr version6;
    return strcmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &version4) == 1 && ntohl(version4.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &version6) == 1 && IN6_IS_ADDR_LOOPBACK(&version6));
}

static ax_status check_listener(const ax_config *config, const char *url, ax_error *error)
{
    if (after_prefix(url, "ipc://"))
        return AX_OK;
    const char *encrypted = after_prefix(url, "tls+tcp://");
    const char *address = encrypted ? encrypted : after_prefix(url, "tcp://");
    if (!address)
        return USAGE_ERROR(error, "--listen: \"%s\" does not start with tcp://, tls+tcp:// or ipc://", url);
    if (encrypted && !(config->tls_cert && config->tls_key))
        return USAGE_ERROR(error, "--listen %s needs --tls-cert and --tls-key", url);
    bool authenticates = config->token_keys.count || config->tls_client_ca;
    if (config->insecure || is_loopback(address) || (encrypted && authenticates))
        return AX_OK;
    return USAGE_ERROR(
        error,
        "--listen %s is not on loopback, so it needs TLS (tls+tcp://, --tls-cert, --tls-key) and "
        "authentication (--token-key or --tls-client-ca), or else --insecure",
        url);
}

static ax_status check_listeners(const ax_config *config, ax_error *error)
{
    bool has_tls = false;
    for (size_t index = 0; index < config->listen.count; index++) {
        AX_TRY(check_listener(config, config->listen.items[index], error));
        has_tls |= after_prefix(config->listen.items[index], "tls+tcp://") != NULL;
    }
    if (!has_tls && (config->tls_cert || config->tls_key || config->tls_client_ca))
        return USAGE_ERROR(error, "the --tls flags would protect nothing: no --listen URL is tls+tcp://");
    return AX_OK;
}

ax_status ax_config_parse(ax_config *config, int argc, char **argv, ax_error *error)
{
    *config = (ax_config){0};
    bool given[sizeof *config] = {0};
    AX_TRY(parse_arguments(config, argv + (argc > 0), given, error));
    if (config->wants_help || config->wants_version)
        return AX_OK;
    EACH_FLAG(group, flag)
    {
        if (!given[flag->offset])
            AX_TRY(parse_variable_or_preset(config, flag, error));
    }
    if (!config->workers)
        config->workers = ax_machine_cpus("");
    if (!config->max_memory)
        config->max_memory = ax_machine_memory("") / 4 * 3;
    if (!config->max_subject_memory)
        config->max_subject_memory = config->max_memory / 2;
    return check_listeners(config, error);
}

void ax_config_free(ax_config *config)
{
    ax_arena_free(&config->arena);
}

/* ---- Describing ---- */

static void print_flag(FILE *file, const ax_flag *flag)
{
    fprintf(file, "  --%s", flag->name);
    if (flag->argument)
        fprintf(file, " %s%s", flag->argument, flag->kind == AX_FLAG_LIST ? "..." : "");
    if (flag->preset)
        fprintf(file, "  (default %s)", flag->preset);
    fprintf(file, "\n      %s\n", flag->help);
}

void ax_config_print_help(FILE *file)
{
    fputs("Usage: axdsp-server [FLAG]... | --help | --version\n\n"
          "Runs signal-processing pipelines for nng and gRPC clients, both on one port.\n"
          "Every flag is also a variable: --max-sessions is AXDSP_MAX_SESSIONS. A flag marked ... may be\n"
          "repeated, and its variable is a list with commas. SIGTERM drains; SIGHUP reloads keys.\n",
          file);
    EACH_FLAG(group, flag)
    {
        if (flag == group->flags)
            fprintf(file, "\n%s:\n", group->title);
        print_flag(file, flag);
    }
}

ax_status ax_config_limits(const ax_config *config, ax_arena *arena, ax_map *limits, ax_error *error)
{
    *limits = (ax_map){0};
    EACH_FLAG(group, flag)
    {
        if (!group->holds_limits)
            break;
        const void *field = (const char *)config + flag->offset;
        ax_value value = {.kind = flag->kind == AX_FLAG_NUMBER ? AX_VALUE_NUMBER : AX_VALUE_INTEGER};
        if (value.kind == AX_VALUE_NUMBER)
            value.number = *(const double *)field;
        else
            value.integer = (int64_t) * (const size_t *)field;
        AX_TRY(ax_map_set(arena, limits, flag->name, value, error));
    }
    return AX_OK;
}
