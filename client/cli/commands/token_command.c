/* The token command, which needs no server. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auth/claims.h"
#include "usage/arguments.h"

static ax_status parse_lifetime(const char *text, double *seconds, ax_error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    double count = strtod(text, &unit);
    for (size_t index = 0; index < AX_COUNT(units); index++) {
        *seconds = count * units[index].seconds;
        if (count > 0 && strcmp(unit, units[index].name) == 0)
            return AX_OK;
    }
    return ax_usage_error(
        error, "--lifetime must be a positive time such as 90s, 15m, 12h or 30d, not \"%s\"", text);
}

static ax_status run_token(const ax_arguments *arguments, ax_error *error)
{
    const char *path = ax_option_text(arguments, "key"), *subject = ax_option_text(arguments, "subject");
    const char *audience = ax_option_text(arguments, "audience");
    const char *lifetime = ax_option_text(arguments, "lifetime");
    if (!path || !subject)
        return ax_usage_error(error, "token needs --key and --subject");
    double seconds;
    ax_token_text message, token;
    AX_TRY(parse_lifetime(lifetime ? lifetime : "1h", &seconds, error));
    AX_TRY(ax_claims_write(subject, audience ? audience : "axdsp", seconds, &message, error));
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "sodium", "libsodium could not start");
    ax_key_list keys = {0};
    ax_status status = ax_key_file_read(path, AX_KEY_SECRET, &keys, error);
    if (status == AX_OK)
        status = ax_paseto_sign(&keys.keys[0], message.bytes, "", "", &token, error);
    sodium_memzero(&keys, sizeof keys);
    if (status == AX_OK)
        puts(token.bytes);
    return status;
}

static const ax_option token_options[] = {
    {"key", AX_OPTION_FILE, "FILE", "The secret key, from axdsp keygen token."},
    {"subject", AX_OPTION_TEXT, "NAME", "Who will own the sessions and snapshots."},
    {"audience", AX_OPTION_TEXT, "NAME", "The server's --token-audience. The default is axdsp."},
    {"lifetime", AX_OPTION_TEXT, "TIME", "Such as 90s, 15m, 12h or 30d. The default is 1h."},
    {0},
};

const ax_command ax_token_command = {
    .name = "token",
    .synopsis = "--key FILE --subject NAME [OPTION]...",
    .summary = "Issue a token",
    .description = "Prints a PASETO v4.public token. Whoever holds it acts as its subject until it expires.",
    .groups = {{"Options", token_options}},
    .examples = {{"Admit a rig for a day", "axdsp token --key issuer.key --subject rig-3 --lifetime 1d"}},
    .run = run_token,
};
