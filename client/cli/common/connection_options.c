/* The options that say where sessions run, and the client that they make. */
#include "cli/common/connection_options.h"

#include <string.h>

#include "formats/common/table_view.h"
#include "formats/read/lines.h"
#include "formats/read/recording.h"

enum {
    LARGEST_TOKEN_FILE = 16 << 20
};

const ax_option ax_connection_options[] = {
    {"server", AX_OPTION_TEXT, "URL",
     "The server: tcp://HOST:PORT, tls+tcp://HOST:PORT or ipc://PATH. Given several, a run moves on to "
     "another when one dies, and loses nothing.",
     .repeats = true, .variable = "AXDSP_SERVER"},
    {"timeout", AX_OPTION_NUMBER, "SECONDS", "The longest wait for the server.", 1e-3, 1e9},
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
        if (!strstr(addresses->items[i], "://"))
            return ax_usage_error(error, "--server takes a URL such as tcp://HOST:7420, not \"%s\"",
                                  addresses->items[i]);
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
    AX_TRY(find_token(arguments, &options.token, error));
    AX_TRY(find_addresses(arguments, &options.addresses, error));
    axdsp_error failure;
    return ax_adopt(axdsp_connect(NULL, &options, client, &failure), &failure, error);
}
