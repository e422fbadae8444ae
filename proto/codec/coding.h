/* What it takes to decode or encode any message. */
#ifndef AX_CODEC_CODING_H
#define AX_CODEC_CODING_H

#include "codec/layout_table.h"
#include "codec/messages.h"

/* What is decoded lies in the transaction's arena and points into the message, and its layouts are released
 * when the transaction ends. Errors go to the transaction. After a failure, roll it back. */
typedef struct {
    ax_transaction *transaction;
    ax_budget *budget;        /* charged with the layouts that are made */
    ax_layout_table *layouts; /* the ids that the sender has bound; NULL refuses to quote any */
    ax_names streaming_dims;  /* the session's, for a process request; none means "time" */
    size_t max_dense_bytes;   /* that the sparse payloads of one message may expand to; 0 means 256 MiB */
    bool copies_bytes;        /* payloads are copied to the arena, aligned, so that the message may go */
} ax_decoder;

typedef struct {
    ax_transaction *transaction;
    ax_layout_table *layouts; /* with a table, a chunk's layout is sent once; with NULL, every time */
    size_t max_bytes;         /* a larger message is RESOURCE_EXHAUSTED; 0 means protobuf's own limit */
} ax_encoder;

/* A message whose size is known, but whose large parts are still where the encoder found them. So the
 * caller chooses the memory, with any room before it for framing, and the payload is copied once. */
typedef struct {
    size_t size;
    const uint8_t *small; /* all but the large parts, in the transaction's arena */
    size_t large_count;
    const struct ax_large_part *large;
} ax_encoded;

/* Writes `encoded->size` bytes. Call it before the transaction ends or what was encoded changes. */
void ax_encoded_copy(const ax_encoded *encoded, void *destination);

/* If it has one large part, as a chunk does, gives the bytes before that, the part, and the bytes after it.
 */
bool ax_encoded_split(const ax_encoded *encoded, ax_bytes pieces[3]);

/* A message and its plain form. The header of each kind of message names its own. */
typedef struct ax_message_type ax_message_type;

AX_MUST_CHECK ax_status ax_encode(const ax_encoder *encoder, const ax_message_type *type, const void *object,
                                  ax_encoded *encoded);
AX_MUST_CHECK ax_status ax_decode(const ax_decoder *decoder, const ax_message_type *type, ax_bytes message,
                                  void *object);

#endif
