/* Reads and writes the headers and trailers of gRPC's protocol. */
#include "fronts/grpc/metadata.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "service/server_request.h"

bool ax_metadata_is_grpc_type(const char *content_type)
{
    static const char *const types[] = {"application/grpc", "application/grpc+proto"};
    size_t size = strcspn(content_type, "; ");
    for (size_t i = 0; i < AX_COUNT(types); i++) {
        if (size == strlen(types[i]) && memcmp(content_type, types[i], size) == 0)
            return true;
    }
    return false;
}

bool ax_metadata_read_deadline(const char *timeout, uint64_t start, uint64_t *deadline)
{
    static const char units[] = "numSMH";
    static const uint64_t unit_nanos[] = {1, 1000, 1000000, 1000000000, 60000000000, 3600000000000};
    size_t digits = strspn(timeout, "0123456789");
    const char *unit = timeout[digits] ? strchr(units, timeout[digits]) : NULL;
    if (digits == 0 || digits > 8 || !unit || timeout[digits + 1])
        return false;
    uint64_t nanos;
    if (__builtin_mul_overflow(strtoull(timeout, NULL, 10), unit_nanos[unit - units], &nanos) ||
        __builtin_add_overflow(start, nanos, deadline))
        *deadline = 0;
    return true;
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NO_COPY_NAME};
}

static size_t add_opening(nghttp2_nv *headers)
{
    headers[0] = header(":status", "200");
    headers[1] = header("content-type", "application/grpc");
    headers[2] = header("grpc-accept-encoding", "identity");
    return 3;
}

static int submit(nghttp2_session *session, int32_t stream_id, bool is_last, const nghttp2_nv *headers,
                  size_t count)
{
    return nghttp2_submit_headers(session, is_last ? NGHTTP2_FLAG_END_STREAM : 0, stream_id, NULL, headers,
                                  count, NULL);
}

int ax_metadata_submit_headers(nghttp2_session *session, int32_t stream_id)
{
    nghttp2_nv headers[3];
    return submit(session, stream_id, false, headers, add_opening(headers));
}

/* HTTP/2 forbids a space at either end of a value, so those are encoded too. */
static void percent_encode(const char *text, char *encoded)
{
    for (size_t i = 0; text[i]; i++) {
        unsigned char byte = (unsigned char)text[i];
        if ((byte > ' ' && byte <= '~' && byte != '%') || (byte == ' ' && i > 0 && text[i + 1]))
            *encoded++ = text[i];
        else
            encoded += sprintf(encoded, "%%%02X", byte);
    }
    *encoded = '\0';
}

int ax_metadata_submit_status(nghttp2_session *session, int32_t stream_id, bool has_responded,
                              const ax_error *outcome, ax_link_part detail)
{
    char code[12], message[3 * sizeof outcome->message];
    char
        detail_text[sodium_base64_ENCODED_LEN(AX_MAX_ERROR_BYTES, sodium_base64_VARIANT_ORIGINAL_NO_PADDING)];
    nghttp2_nv headers[6];
    size_t count = has_responded ? 0 : add_opening(headers);
    snprintf(code, sizeof code, "%d", outcome->code);
    headers[count++] = header("grpc-status", code);
    if (outcome->code != AX_OK) {
        percent_encode(outcome->message, message);
        headers[count++] = header("grpc-message", message);
    }
    if (detail.size > 0 && detail.size <= AX_MAX_ERROR_BYTES) {
        sodium_bin2base64(detail_text, sizeof detail_text, detail.bytes, detail.size,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
        headers[count++] = header("axdsp-error-bin", detail_text);
    }
    return submit(session, stream_id, true, headers, count);
}

int ax_metadata_submit_http(nghttp2_session *session, int32_t stream_id, bool is_post, bool is_head)
{
    const nghttp2_nv headers[] = {
        header(":status", is_post ? "415" : "405"),
        header("content-type", "text/plain"),
        header("allow", "POST"),
    };
    return submit(session, stream_id, is_head, headers, AX_COUNT(headers));
}
