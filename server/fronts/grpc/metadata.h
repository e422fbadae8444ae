/* The headers and trailers of gRPC's protocol. */
#ifndef AX_FRONTS_GRPC_METADATA_H
#define AX_FRONTS_GRPC_METADATA_H

#include <nghttp2/nghttp2.h>

#include "net/link.h"

/* Whether a content-type is gRPC with protobuf messages. */
bool ax_metadata_is_grpc_type(const char *content_type);

/* Adds a grpc-timeout to `start`, in nanoseconds. One too long to count gives 0. False if it is malformed. */
AX_MUST_CHECK bool ax_metadata_read_deadline(const char *timeout, uint64_t start, uint64_t *deadline);

/* Each of these returns 0 or nghttp2's error. */

/* The headers that come before the first reply. */
int ax_metadata_submit_headers(nghttp2_session *session, int32_t stream_id);

/* Ends a call: by trailers if it `has_responded`, and otherwise by headers that hold both. `detail` is an
 * encoded Error, or empty. */
int ax_metadata_submit_status(nghttp2_session *session, int32_t stream_id, bool has_responded,
                              const ax_error *outcome, ax_link_part detail);

/* The headers that refuse a request which is no gRPC call, for its content type if it `is_post` and otherwise
 * for its method. Text follows them, unless it `is_head`. */
int ax_metadata_submit_http(nghttp2_session *session, int32_t stream_id, bool is_post, bool is_head);

#endif
