/* Sealed snapshots have the checksum too, so that damage is never mistaken for a wrong key or version. */
#include "host/seal.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "host/checksum.h"

enum {
    FORMAT_VERSION = 1,
    KEY_ID_SUBKEY = 1,
    CIPHER_SUBKEY = 2,
};

static const char magic[] = {'A', 'X', 'D', 'S', 'P', 'S', 'N', 'P'};

/* Every version starts with the first three fields and ends with the checksum. Numbers are little-endian,
 * as is every machine that axdsp runs on. The whole head is the cipher's associated data. */
typedef struct {
    char magic[sizeof magic];
    uint64_t size; /* of the whole */
    uint32_t version;
    uint32_t is_sealed;
    uint8_t key_id[16];
    uint8_t nonce[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
    uint8_t owner[16];
} head;

typedef struct {
    uint8_t tag[crypto_aead_xchacha20poly1305_ietf_ABYTES];
    uint64_t checksum;
} tail;

_Static_assert(sizeof(head) == 80 && sizeof(tail) == 24, "the frame has no padding");

static uint64_t checksum_of(const uint8_t *snapshot, size_t size)
{
    return ax_checksum(snapshot, size - sizeof(uint64_t));
}

static void derive(const ax_key *key, uint64_t subkey, uint8_t *bytes, size_t size)
{
    crypto_kdf_derive_from_key(bytes, size, subkey, "snapshot", key->bytes);
}

/* Salted with the nonce, so that one subject's sealed snapshots do not all bear the same mark. */
static void digest_owner(const head *front, const char *subject, uint8_t *owner)
{
    crypto_generichash(owner, sizeof front->owner, (const uint8_t *)subject, strlen(subject), front->nonce,
                       sizeof front->nonce);
}

size_t ax_snapshot_sealed_size(size_t content_size)
{
    return sizeof(head) + content_size + sizeof(tail);
}

void ax_snapshot_seal(const ax_key *key, const char *subject, const ax_encoded *content, uint8_t *snapshot)
{
    head front = {
        .size = ax_snapshot_sealed_size(content->size), .version = FORMAT_VERSION, .is_sealed = !!key};
    tail back = {0};
    memcpy(front.magic, magic, sizeof magic);
    if (key) {
        derive(key, KEY_ID_SUBKEY, front.key_id, sizeof front.key_id);
        randombytes_buf(front.nonce, sizeof front.nonce);
    }
    digest_owner(&front, subject, front.owner);
    memcpy(snapshot, &front, sizeof front);
    uint8_t *body = snapshot + sizeof front;
    ax_encoded_copy(content, body);
    if (key) {
        uint8_t cipher_key[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
        derive(key, CIPHER_SUBKEY, cipher_key, sizeof cipher_key);
        crypto_aead_xchacha20poly1305_ietf_encrypt_detached(
            body, back.tag, NULL, body, content->size, snapshot, sizeof front, NULL, front.nonce, cipher_key);
        sodium_memzero(cipher_key, sizeof cipher_key);
    }
    memcpy(body + content->size, back.tag, sizeof back.tag);
    back.checksum = checksum_of(snapshot, front.size);
    memcpy(body + content->size, &back, sizeof back);
}

static ax_status read_frame(ax_bytes snapshot, head *front, tail *back, ax_error *error)
{
    const uint8_t *bytes = snapshot.data;
    if (snapshot.size == 0 || memcmp(bytes, magic, ax_size_min(snapshot.size, sizeof magic)) != 0)
        return ax_error_set(error, AX_DATA_LOSS, "not_a_snapshot",
                            "these %zu bytes are not an axdsp snapshot", snapshot.size);
    if (snapshot.size < ax_snapshot_sealed_size(0))
        return ax_error_set(error, AX_DATA_LOSS, "snapshot_truncated",
                            "the snapshot is truncated at %zu bytes", snapshot.size);
    memcpy(front, bytes, sizeof *front);
    memcpy(back, bytes + snapshot.size - sizeof *back, sizeof *back);
    if (snapshot.size < front->size)
        return ax_error_set(error, AX_DATA_LOSS, "snapshot_truncated",
                            "the snapshot is truncated: it has %zu of its %" PRIu64 " bytes", snapshot.size,
                            front->size);
    if (snapshot.size > front->size || back->checksum != checksum_of(bytes, snapshot.size))
        return ax_error_set(error, AX_DATA_LOSS, "snapshot_altered",
                            "the snapshot was altered or damaged: its checksum or length is wrong");
    if (front->version > FORMAT_VERSION)
        return ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_newer",
                            "the snapshot is of a newer format, %" PRIu32
                            "; this server reads up to format %d",
                            front->version, FORMAT_VERSION);
    if (front->version == 0 || front->is_sealed > 1)
        return ax_error_set(error, AX_DATA_LOSS, "snapshot_altered", "the snapshot's head was altered");
    return AX_OK;
}

static const ax_key *find_key(const ax_key_list *keys, const head *front)
{
    for (size_t index = 0; index < keys->count; index++) {
        uint8_t id[sizeof front->key_id];
        derive(&keys->keys[index], KEY_ID_SUBKEY, id, sizeof id);
        if (memcmp(id, front->key_id, sizeof id) == 0)
            return &keys->keys[index];
    }
    return NULL;
}

static ax_status decrypt(const ax_key_list *keys, const head *front, const tail *back, ax_arena *arena,
                         ax_bytes *content, ax_error *error)
{
    const ax_key *key = find_key(keys, front);
    if (!key)
        return ax_error_set(
            error, AX_FAILED_PRECONDITION, "snapshot_foreign_key",
            "the snapshot is sealed with a key that this server does not have (--snapshot-key)");
    uint8_t *plain = ax_arena_alloc(arena, content->size, 1, error);
    if (!plain)
        return error->code;
    uint8_t cipher_key[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
    derive(key, CIPHER_SUBKEY, cipher_key, sizeof cipher_key);
    int failure = crypto_aead_xchacha20poly1305_ietf_decrypt_detached(
        plain, NULL, content->data, content->size, back->tag, (const uint8_t *)front, sizeof *front,
        front->nonce, cipher_key);
    sodium_memzero(cipher_key, sizeof cipher_key);
    content->data = plain;
    return failure ? ax_error_set(error, AX_DATA_LOSS, "snapshot_altered",
                                  "the snapshot was altered: its seal is broken")
                   : AX_OK;
}

ax_status ax_snapshot_unseal(const ax_key_list *keys, const char *subject, ax_bytes snapshot, ax_arena *arena,
                             ax_bytes *content, ax_error *error)
{
    head front = {0};
    tail back = {0};
    AX_TRY(read_frame(snapshot, &front, &back, error));
    uint8_t owner[sizeof front.owner];
    digest_owner(&front, subject, owner);
    if (memcmp(owner, front.owner, sizeof owner) != 0)
        return ax_error_set(error, AX_NOT_FOUND, "snapshot_foreign_subject",
                            "the caller has no such snapshot: only the subject that took one may restore it");
    content->data = (const uint8_t *)snapshot.data + sizeof front;
    content->size = snapshot.size - ax_snapshot_sealed_size(0);
    if (front.is_sealed)
        return decrypt(keys, &front, &back, arena, content, error);
    return keys->count ? ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_unsealed",
                                      "the snapshot is not sealed, and this server accepts only sealed ones")
                       : AX_OK;
}
