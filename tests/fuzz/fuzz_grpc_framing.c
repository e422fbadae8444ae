/* Fuzzes the gRPC front. nghttp2 gives a fuzzer no guidance through HTTP/2's own rules, so the input is
 * a script that makes valid frames with any content, and may also send raw bytes.
 *
 * After the harness's byte, each step is an action, a stream, a size, and that many bytes. */
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

#include "fronts/grpc/grpc_health.h"
#include "link_harness.h"

typedef enum {
    START_CALL,
    SEND_DATA,
    SEND_MESSAGE,
    SEND_LARGE_MESSAGE,
    SEND_FRAME,
    SEND_RAW,
    ACTION_COUNT,
} action;

enum {
    ENDS_STREAM = 0x80, /* in the stream's byte */
    MAX_TEXT = 126,     /* whose length takes one byte in HPACK */
    LARGE_FRAME = 16384,
    MAX_SENT = 1 << 20,
};

static const char *const paths[] = {
    "/" AX_SIGNAL_SERVICE "/Stream",
    "/" AX_SIGNAL_SERVICE "/Ping",
    "/" AX_SIGNAL_SERVICE "/Open",
    "/" AX_SIGNAL_SERVICE "/ListProcessors",
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/absent",
};
static const char *const extra_names[] = {"x-note", "grpc-timeout", "grpc-encoding", "authorization",
                                          "content-type"};

static ax_byte_queue sent;

static void put(const void *bytes, size_t size)
{
    ax_error error;
    if (ax_byte_queue_append(&sent, bytes, size, &error) != AX_OK)
        abort();
}

static void put_frame_header(size_t size, uint8_t type, uint8_t flags, uint8_t stream)
{
    put((uint8_t[]){0, (uint8_t)(size >> 8), (uint8_t)size, type, flags, 0, 0, 0, stream}, 9);
}

/* A header that HPACK neither indexes nor compresses. */
static size_t add_header(uint8_t *block, const char *name, const void *value, size_t value_size)
{
    size_t name_size = strlen(name);
    block[0] = 0;
    block[1] = (uint8_t)name_size;
    memcpy(block + 2, (const void *)name, name_size);
    block[2 + name_size] = (uint8_t)value_size;
    memcpy(block + 3 + name_size, value, value_size);
    return 3 + name_size + value_size;
}

static void start_call(uint8_t choice, uint8_t flags, uint8_t stream, ax_link_part extra)
{
    const char *const fixed[][2] = {
        {":method", choice == 0 ? "HEAD" : "POST"},
        {":scheme", "http"},
        {":authority", "fuzz"},
        {":path", paths[choice % AX_COUNT(paths)]},
        {"content-type", "application/grpc"},
    };
    uint8_t block[512];
    size_t size = 0;
    for (size_t i = 0; i < AX_COUNT(fixed); i++)
        size += add_header(block + size, fixed[i][0], fixed[i][1], strlen(fixed[i][1]));
    if (extra.size > 0)
        size += add_header(block + size, extra_names[extra.bytes[0] % AX_COUNT(extra_names)], extra.bytes + 1,
                           ax_size_min(extra.size - 1, MAX_TEXT));
    put_frame_header(size, NGHTTP2_HEADERS, flags | NGHTTP2_FLAG_END_HEADERS, stream);
    put(block, size);
}

/* The body is followed by `padding` frames full of zeros. */
static void send_message(uint8_t flags, uint8_t stream, ax_link_part body, size_t padding)
{
    static const uint8_t zeros[LARGE_FRAME];
    size_t size = body.size + padding * LARGE_FRAME;
    put_frame_header(5 + body.size, NGHTTP2_DATA, padding ? 0 : flags, stream);
    put((uint8_t[]){0, 0, (uint8_t)(size >> 16), (uint8_t)(size >> 8), (uint8_t)size}, 5);
    put(body.bytes, body.size);
    while (padding-- > 0) {
        put_frame_header(LARGE_FRAME, NGHTTP2_DATA, padding ? 0 : flags, stream);
        put(zeros, LARGE_FRAME);
    }
}

static void take_step(uint8_t action_byte, uint8_t stream_byte, ax_link_part content)
{
    uint8_t choice = action_byte / ACTION_COUNT, stream = (uint8_t)(2 * (stream_byte % 8) + 1);
    uint8_t flags = stream_byte & ENDS_STREAM ? NGHTTP2_FLAG_END_STREAM : 0;
    switch (action_byte % ACTION_COUNT) {
    case START_CALL:
        start_call(choice, flags, stream, content);
        return;
    case SEND_MESSAGE:
        send_message(flags, stream, content, 0);
        return;
    case SEND_LARGE_MESSAGE:
        send_message(flags, stream, content, choice % 6);
        return;
    case SEND_DATA:
        put_frame_header(content.size, NGHTTP2_DATA, flags, stream);
        break;
    case SEND_FRAME:
        put_frame_header(content.size, choice % 10, flags, choice / 10 % 2 ? stream : 0);
        break;
    default:
        break;
    }
    put(content.bytes, content.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char opening[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0"; /* and empty SETTINGS */
    put(data, ax_size_min(size, 1));
    for (size_t at = 1; at + 3 <= size && sent.size < MAX_SENT;) {
        ax_link_part content = {data + at + 3, ax_size_min(data[at + 2], size - at - 3)};
        take_step(data[at], data[at + 1], content);
        at += 3 + content.size;
    }
    ax_fuzz_link(opening, sizeof opening - 1, sent.bytes, sent.size);
    ax_byte_queue_free(&sent);
    return 0;
}
