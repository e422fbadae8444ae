/* Keys and key files. A file holds one key a line, in PASERK's plain form, such as k4.public.<base64url>.
 * Blank lines and lines that start with # are skipped. Call sodium_init first. */
#ifndef AX_AUTH_KEYS_H
#define AX_AUTH_KEYS_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef enum {
    AX_KEY_PUBLIC, /* verifies tokens: Ed25519, 32 bytes */
    AX_KEY_SECRET, /* signs them: the seed and then the public key, 64 bytes */
    AX_KEY_LOCAL,  /* seals snapshots: 32 bytes */
} ax_key_kind;

typedef struct {
    ax_key_kind kind;
    uint8_t bytes[64]; /* unused ones are 0 */
} ax_key;

enum {
    AX_MAX_KEYS = 32
};

typedef struct {
    size_t count;
    ax_key keys[AX_MAX_KEYS];
} ax_key_list;

/* A new secret or local key. */
ax_key ax_key_generate(ax_key_kind kind);

ax_key ax_key_public_half(const ax_key *secret);

/* Adds the file's keys, of which there must be at least one, all of this kind. Refuses a file of secret or
 * local keys that every user may read or write. */
AX_MUST_CHECK ax_status ax_key_file_read(const char *path, ax_key_kind kind, ax_key_list *list,
                                         ax_error *error);

/* Makes a new file, which is for its owner alone unless the key is public. Never replaces one. */
AX_MUST_CHECK ax_status ax_key_file_create(const char *path, const ax_key *key, ax_error *error);

#endif
