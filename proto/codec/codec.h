/* Turns requests and responses into protobuf and back. It does no I/O. */
#ifndef AX_CODEC_CODEC_H
#define AX_CODEC_CODEC_H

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

/* Such as "read_state". */
const char *ax_call_name(ax_call call);

/* Requests. A server reads the envelope to find the session, and then decodes the rest. */

typedef struct {
    ax_call call;
    ax_header header; /* its text lies in the arena */
    ax_bytes body;    /* the request's own message, such as a ProcessRequest */
} ax_envelope;

/* Reads a StreamRequest if `unary` is AX_CALL_NONE, and otherwise the bare request of that call. The cost
 * does not depend on the payload. On failure, `envelope` holds what could be read, and zeros. */
AX_MUST_CHECK ax_status ax_envelope_decode(ax_bytes message, ax_call unary, ax_arena *arena,
                                           ax_envelope *envelope, ax_error *error);

/* A digest of the call and of all but the header, which may differ in a true repeat. The caller brings the
 * hash function, so that the clients need not link a fast one. */
uint64_t ax_envelope_digest(const ax_envelope *envelope, uint64_t (*hash)(const void *bytes, size_t size));

AX_MUST_CHECK ax_status ax_request_decode(const ax_decoder *decoder, const ax_envelope *envelope,
                                          ax_request *request);

/* Whether a message is wrapped in a StreamRequest or StreamResponse, or is that of a unary call. */
typedef enum {
    AX_STREAMED,
    AX_BARE,
} ax_wrapping;

AX_MUST_CHECK ax_status ax_request_encode(const ax_encoder *encoder, const ax_request *request,
                                          ax_wrapping wrapping, ax_encoded *encoded);

/* What goes before a bare request that has an empty header, of `content_size` bytes, to make it a
 * StreamRequest with this one. A client can thus send the same content again in another session. */
AX_MUST_CHECK ax_status ax_request_encode_head(const ax_encoder *encoder, ax_call call,
                                               const ax_header *header, size_t content_size,
                                               ax_encoded *encoded);

/* Responses. A bare AX_CALL_ERROR is the Error message, as in gRPC's trailer. */

AX_MUST_CHECK ax_status ax_response_encode(const ax_encoder *encoder, const ax_response *response,
                                           ax_wrapping wrapping, ax_encoded *encoded);

/* Reads a StreamResponse if `unary` is AX_CALL_NONE, and otherwise the bare response of that call. */
AX_MUST_CHECK ax_status ax_response_decode(const ax_decoder *decoder, ax_bytes message, ax_call unary,
                                           ax_response *response);

/* Finds the call and the bare message within a StreamRequest or StreamResponse. */
AX_MUST_CHECK ax_status ax_message_unwrap(ax_bytes message, ax_call *call, ax_bytes *bare, ax_error *error);

/* Single messages, for formats that are built from them. */

typedef struct ax_message_type ax_message_type;

/* Each stands for a message and its plain form. */
extern const ax_message_type ax_value_type;       /* ax_value */
extern const ax_message_type ax_named_value_type; /* ax_named_value */
extern const ax_message_type ax_map_type;         /* ax_map, as a ValueMap */
extern const ax_message_type ax_tensor_type;      /* ax_tensor */
extern const ax_message_type ax_pipeline_type;    /* ax_pipeline */
extern const ax_message_type ax_options_type;     /* ax_session_options */
extern const ax_message_type ax_state_block_type; /* ax_state_block */
extern const ax_message_type ax_stage_state_type; /* ax_stage_state */
extern const ax_message_type ax_layout_type;      /* const ax_layout *: the object is the pointer */

AX_MUST_CHECK ax_status ax_encode(const ax_encoder *encoder, const ax_message_type *type, const void *object,
                                  ax_encoded *encoded);
AX_MUST_CHECK ax_status ax_decode(const ax_decoder *decoder, const ax_message_type *type, ax_bytes message,
                                  void *object);

/* What a Layout message leaves out: the form (bits 0 and 1), and which further dimensions stream (bit 8 + i
 * for dimension i). A format that must give a layout back exactly stores this number beside the message. */
uint32_t ax_layout_traits(const ax_layout *layout);
AX_MUST_CHECK ax_status ax_layout_decode(const ax_decoder *decoder, ax_bytes message, uint32_t traits,
                                         const ax_layout **layout);

#endif
