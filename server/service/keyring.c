/* Signatures are verified outside the lock, on a copy of the keys. */
#include "service/keyring.h"

#include <sodium.h>
#include <string.h>

static ax_status read_files(const ax_option_list *paths, ax_key_kind kind, ax_key_list *keys, ax_error *error)
{
    for (size_t index = 0; index < paths->count; index++)
        AX_TRY(ax_key_file_read(paths->items[index], kind, keys, error));
    return AX_OK;
}

ax_status ax_keyring_load(ax_keyring *keyring, const ax_config *config, ax_error *error)
{
    ax_key_list token_keys = {0}, snapshot_keys = {0};
    ax_status status = read_files(&config->token_keys, AX_KEY_PUBLIC, &token_keys, error);
    if (status == AX_OK)
        status = read_files(&config->snapshot_keys, AX_KEY_LOCAL, &snapshot_keys, error);
    if (status == AX_OK) {
        pthread_mutex_lock(&keyring->lock);
        keyring->token_keys = token_keys;
        keyring->snapshot_keys = snapshot_keys;
        keyring->generation++;
        pthread_mutex_unlock(&keyring->lock);
    }
    sodium_memzero(&snapshot_keys, sizeof snapshot_keys);
    return status;
}

static bool stands_for(const ax_grant *grant, const uint8_t *digest)
{
    return grant->generation && crypto_verify_32(grant->digest, digest) == 0;
}

static ax_status verify_afresh(ax_keyring *keyring, const char *token, size_t size, ax_grant *grant,
                               ax_error *error)
{
    pthread_mutex_lock(&keyring->lock);
    ax_key_list keys = keyring->token_keys;
    unsigned generation = keyring->generation;
    pthread_mutex_unlock(&keyring->lock);

    ax_token_text message;
    size_t signer;
    AX_TRY(ax_paseto_verify(&keys, token, size, "", &message, &signer, error));
    AX_TRY(ax_claims_read(message.bytes, message.size, &grant->claims, error));
    grant->signer = keys.keys[signer];
    grant->generation = generation;

    pthread_mutex_lock(&keyring->lock);
    keyring->remembered[grant->digest[0]] = *grant;
    pthread_mutex_unlock(&keyring->lock);
    return AX_OK;
}

ax_status ax_keyring_verify(ax_keyring *keyring, const char *token, size_t size, ax_grant *grant,
                            ax_error *error)
{
    /* One byte more than the longest token tells any that is too long from all that were accepted. */
    uint8_t digest[sizeof grant->digest];
    crypto_generichash(digest, sizeof digest, (const uint8_t *)token,
                       ax_size_min(size, AX_MAX_TOKEN_BYTES + 1), NULL, 0);
    if (stands_for(grant, digest))
        return AX_OK;
    pthread_mutex_lock(&keyring->lock);
    *grant = keyring->remembered[digest[0]];
    pthread_mutex_unlock(&keyring->lock);
    if (stands_for(grant, digest))
        return AX_OK;
    *grant = (ax_grant){0};
    memcpy(grant->digest, digest, sizeof digest);
    return verify_afresh(keyring, token, size, grant, error);
}

ax_status ax_keyring_confirm(ax_keyring *keyring, ax_grant *grant, ax_error *error)
{
    if (grant->generation == keyring->generation)
        return AX_OK;
    bool is_trusted = false;
    pthread_mutex_lock(&keyring->lock);
    for (size_t index = 0; index < keyring->token_keys.count; index++)
        is_trusted |= crypto_verify_32(keyring->token_keys.keys[index].bytes, grant->signer.bytes) == 0;
    if (is_trusted)
        grant->generation = keyring->generation;
    pthread_mutex_unlock(&keyring->lock);
    return is_trusted ? AX_OK
                      : ax_error_set(error, AX_UNAUTHENTICATED, "token_signature",
                                     "the token was signed with a key that this server no longer trusts");
}

void ax_keyring_copy_snapshot_keys(ax_keyring *keyring, ax_key_list *copy)
{
    pthread_mutex_lock(&keyring->lock);
    *copy = keyring->snapshot_keys;
    pthread_mutex_unlock(&keyring->lock);
}
