/* The keys in force, which a reload replaces, and the tokens that they have lately verified. */
#ifndef AX_SERVICE_KEYRING_H
#define AX_SERVICE_KEYRING_H

#include <pthread.h>
#include <stdatomic.h>

#include "auth/claims.h"
#include "platform/config.h"

/* A token whose signature has been verified. Its claims must still be checked at each use. */
typedef struct {
    uint8_t digest[32];
    ax_key signer;
    unsigned generation; /* of the keys among which the signer was last seen; 0 in an empty grant */
    ax_claims claims;
} ax_grant;

enum {
    AX_REMEMBERED_GRANTS = 256
};

/* Start with {.lock = PTHREAD_MUTEX_INITIALIZER}, and load it. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    atomic_uint generation;
    ax_key_list token_keys, snapshot_keys;
    ax_grant remembered[AX_REMEMBERED_GRANTS]; /* by the first byte of the digest */
} ax_keyring;

/* Reads every key file, and replaces all the keys or none. */
AX_MUST_CHECK ax_status ax_keyring_load(ax_keyring *keyring, const ax_config *config, ax_error *error);

/* Makes `grant` stand for this token, which is quick if it does already. A failure empties it. */
AX_MUST_CHECK ax_status ax_keyring_verify(ax_keyring *keyring, const char *token, size_t size,
                                          ax_grant *grant, ax_error *error);

/* Fails if a reload has withdrawn the key that signed the grant. */
AX_MUST_CHECK ax_status ax_keyring_confirm(ax_keyring *keyring, ax_grant *grant, ax_error *error);

/* Wipe the copy after use. */
void ax_keyring_copy_snapshot_keys(ax_keyring *keyring, ax_key_list *copy);

#endif
