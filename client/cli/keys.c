/* The keygen and token commands, which need no server. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "auth/claims.h"
#include "usage/command.h"

static ax_status start_sodium(ax_error *error)
{
    return sodium_init() < 0 ? ax_error_set(error, AX_INTERNAL, "sodium", "libsodium could not start")
                             : AX_OK;
}

/* Leaves both files or neither. */
static ax_status write_pair(const char *path, const ax_key *secret, ax_arena *arena, ax_error *error)
{
    const char *public_path = ax_arena_format(arena, error, "%s.pub", path);
    if (!public_path)
        return error->code;
    ax_key public_half = ax_key_public_half(secret);
    AX_TRY(ax_key_file_create(path, secret, error));
    if (ax_key_file_create(public_path, &public_half, error) == AX_OK)
        return AX_OK;
    unlink(path);
    return error->code;
}

static ax_status run_keygen(const ax_arguments *arguments, ax_error *error)
{
    const char *kind = arguments->operand_count == 2 ? arguments->operands[0] : "";
    bool signs = strcmp(kind, "token") == 0;
    if (!signs && strcmp(kind, "snapshot") != 0)
        return ax_usage_error(error, "keygen needs the word token or snapshot, and then a file to create");
    AX_TRY(start_sodium(error));
    const char *path = arguments->operands[1];
    ax_key key = ax_key_generate(signs ? AX_KEY_SECRET : AX_KEY_LOCAL);
    ax_status status =
        signs ? write_pair(path, &key, arguments->arena, error) : ax_key_file_create(path, &key, error);
    sodium_memzero(&key, sizeof key);
    return status;
}

const ax_command ax_keygen_command = {
    .name = "keygen",
    .synopsis = "(token | snapshot) FILE",
    .summary = "Make a key for tokens or for snapshots",
    .description = "A token key is a pair: FILE signs tokens with axdsp token, and FILE.pub goes to the "
                   "server's --token-key. A snapshot key goes to every replica's --snapshot-key. Secret keys "
                   "are for their owner alone, and no file is ever replaced.",
    .max_operands = 2,
    .choices = "token snapshot",
    .examples = {{"Make issuer.key and issuer.key.pub", "axdsp keygen token issuer.key"},
                 {"Make a key that seals snapshots", "axdsp keygen snapshot snapshot.key"}},
    .run = run_keygen,
};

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
    AX_TRY(start_sodium(error));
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
