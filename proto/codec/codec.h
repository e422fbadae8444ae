/* Turns requests and responses into protobuf and back. It does no I/O. */
#ifndef AX_CODEC_CODEC_H
#define AX_CODEC_CODEC_H

#include "codec/coding.h"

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

/* A digest of the call and of all but the header, which may differ in a true repeat. The order of fields and
 * unknown fields do not count. The caller brings the hash function, so that a client need not link a fast
 * one. */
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

/* Finds the call and the bare message within a StreamRequest or StreamResponse that this codec has encoded.
 */
AX_MUST_CHECK ax_status ax_message_unwrap(ax_bytes message, ax_call *call, ax_bytes *bare, ax_error *error);

#endif
