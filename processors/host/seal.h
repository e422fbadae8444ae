/* The frame around a snapshot's content: version, owner, checksum and, with a key, encryption.
 * docs/snapshots.md gives its bytes. */
#ifndef AX_HOST_SEAL_H
#define AX_HOST_SEAL_H

#include "auth/keys.h"
#include "codec/codec.h"

size_t ax_snapshot_sealed_size(size_t content_size);

/* Writes ax_snapshot_sealed_size bytes. With a NULL key the content stays in the clear, and the same content
 * gives the same bytes. */
void ax_snapshot_seal(const ax_key *key, const char *subject, const ax_encoded *content, uint8_t *snapshot);

/* With keys, only a snapshot that one of them sealed is accepted. The content lies in `snapshot` or in the
 * arena. Each way of failing has its own reason. */
AX_MUST_CHECK ax_status ax_snapshot_unseal(const ax_key_list *keys, const char *subject, ax_bytes snapshot,
                                           ax_arena *arena, ax_bytes *content, ax_error *error);

#endif
