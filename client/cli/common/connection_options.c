/* The options that say where sessions run, and the client that they make. */
#include "cli/common/connection_options.h"

#include <math.h>
#include <string.h>

#include "formats/common/table_view.h"
#include "formats/read/lines.h"
#include "formats/read/recording.h"

enum {
    LARGEST_TOKEN_FILE = 16 << 20
};

const axdsp_names ax_embedded = {1, (const char *const[]){"embedded"}};

const ax_option ax_connection_options[] = {
    {"server", AX_OPTION_TEXT, "URL",
     "The server: tcp://HOST:PORT, tls+tcp://HOST:PORT or ipc://PATH, or embedded for none. Given several, a "
     "run moves on to "
     "another when one dies, and loses nothing.",
     .repeats = true, .variable = "AXDSP_SERVER"},
    {"timeout", AX_OPTION_NUMBER, "SECONDS", "The longest wait for the server.", 1e-3, 1e9},
    {"spin", AX_OPTION_NUMBER, "SECONDS",
     "Poll this long for each reply before sleeping, which costs a CPU and saves waking up.", 0, 1},
    {"limit", AX_OPTION_NAME, "NAME=VALUE",
     "Without --server, one of the limits of axdsp-server, such as max-session-memory=2GiB.",
     .repeats = true},
    {"plugin", AX_OPTION_FILE, "FILE",
     "Add the stages of a plug-in, and run embedded. The name onnx means the one that comes with axdsp.",
     .repeats = true},
    {"plugin-option", AX_OPTION_NAME, "NAME=VALUE",
     "An option for a plug-in, such as models=FOLDER for onnx.", .repeats = true},
    {"token", AX_OPTION_TEXT, "TOKEN",
     "The bearer token. Other users can see a command line, but not a variable.", .variable = "AXDSP_TOKEN"},
    {"token-file", AX_OPTION_FILE, "FILE", "Read the token from a file."},
    {"tls-ca", AX_OPTION_FILE, "FILE", "The authorities to trust, as PEM, in place of the system's.",
     .variable = "AXDSP_TLS_CA"},
    {"tls-server-name", AX_OPTION_TEXT, "NAME", "The name that the server's certificate must have."},
    {"tls-cert", AX_OPTION_FILE, "FILE", "A certificate to show to the server."},
    {"tls-key", AX_OPTION_FILE, "FILE", "Its private key."},
    {0},
};

static ax_status find_token(const ax_arguments *arguments, const char **token, ax_error *error)
{
    const char *path = ax_option_text(arguments, "token-file");
    char *bytes;
    size_t size;
    *token = ax_option_text(arguments, "token");
    if (!path)
        return AX_OK;
    AX_TRY(ax_read_bytes(path, LARGEST_TOKEN_FILE, arguments->arena, &bytes, &size, error));
    *token = ax_clean_text(arguments->arena, bytes, size, error);
    return *token ? AX_OK : error->code;
}

/* A value may itself be a list with commas, as the variable's has to be. */
static ax_status find_addresses(const ax_arguments *arguments, axdsp_names *addresses, ax_error *error)
{
    const char *all = ax_option_text(arguments, "server"), *next;
    for (size_t i = 1; (next = ax_option_at(arguments, "server", i)); i++)
        if (!(all = ax_arena_format(arguments->arena, error, "%s,%s", all, next)))
            return error->code;
    if (all && !(addresses->items = ax_split_list(arguments->arena, all, &addresses->count, error)))
        return error->code;
    for (size_t i = 0; i < addresses->count; i++)
        if (!strstr(addresses->items[i], "://") && strcmp(addresses->items[i], ax_embedded.items[0]) != 0)
            return ax_usage_error(error, "--server takes a URL such as tcp://HOST:7420, not \"%s\"",
                                  addresses->items[i]);
    return AX_OK;
}

/* The library knows the names, and each limit's range. */
static ax_status find_limits(const ax_arguments *arguments, axdsp_map *limits, ax_error *error)
{
    axdsp_named_value *entries = NULL;
    const char *text;
    for (size_t i = 0; (text = ax_option_at(arguments, "limit", i)); i++) {
        const char *equals = strchr(text, '=');
        double number = equals ? ax_bytes_of_text(equals + 1) : NAN;
        if (isnan(number))
            return ax_usage_error(
                error, "--limit takes NAME=NUMBER, where the number may end in KiB, MiB or GiB, not \"%s\"",
                text);
        char *name = ax_arena_substring(arguments->arena, text, (size_t)(equals - text), error);
        if (!name || !(entries = ax_arena_grow(arguments->arena, entries, i, sizeof *entries, error)))
            return error->code;
        entries[i] = (axdsp_named_value){name, {AXDSP_VALUE_NUMBER, .number = number}};
        *limits = (axdsp_map){i + 1, entries};
    }
    return AX_OK;
}

ax_status ax_list_option(const ax_arguments *arguments, const char *name, axdsp_names *values,
                         ax_error *error)
{
    const char **items = ax_arena_alloc(arguments->arena, arguments->given_count, sizeof *items, error);
    *values = (axdsp_names){0, items};
    for (const char *text; items && (text = ax_option_at(arguments, name, values->count));)
        items[values->count++] = text;
    return items ? AX_OK : error->code;
}

static ax_status find_plugins(const ax_arguments *arguments, axdsp_client_options *options, ax_error *error)
{
    AX_TRY(ax_list_option(arguments, "plugin", &options->plugins, error));
    AX_TRY(ax_list_option(arguments, "plugin-option", &options->plugin_options, error));
    if (options->plugins.count && options->addresses.count == 0)
        options->addresses = ax_embedded;
    if (options->plugins.count && strcmp(options->addresses.items[0], ax_embedded.items[0]) != 0)
        return ax_usage_error(error, "--plugin cannot make %s load one; give it to that server instead",
                              options->addresses.items[0]);
    return AX_OK;
}

ax_status ax_connect(const ax_arguments *arguments, axdsp_client_options options, axdsp_client **client,
                     ax_error *error)
{
    options.struct_size = sizeof options;
    options.timeout = ax_option_number(arguments, "timeout", options.timeout);
    options.tls_ca_file = ax_option_text(arguments, "tls-ca");
    options.tls_server_name = ax_option_text(arguments, "tls-server-name");
    options.tls_cert_file = ax_option_text(arguments, "tls-cert");
    options.tls_key_file = ax_option_text(arguments, "tls-key");
    options.spin = ax_option_number(arguments, "spin", 0);
    AX_TRY(find_limits(arguments, &options.limits, error));
    AX_TRY(find_token(arguments, &options.token, error));
    AX_TRY(find_addresses(arguments, &options.addresses, error));
    AX_TRY(find_plugins(arguments, &options, error));
    axdsp_error failure;
    return ax_adopt(axdsp_connect(NULL, &options, client, &failure), &failure, error);
}
