/* The keygen command, which needs no server. */
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "auth/claims.h"
#include "usage/arguments.h"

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
    if (sodium_init() < 0)
        return ax_error_set(error, AX_INTERNAL, "sodium", "libsodium could not start");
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
