/* Reads and writes the greetings and frame headers of nng's REQ and REP sockets. */
#include "link/frame.h"

#include <string.h>

enum {
    IPC_MARK = 0x01,
    LENGTH_SIZE = 8,
    WORD_SIZE = 4,
    LAST_WORD_BIT = 0x80, /* in the first byte of the word that ends a route */
};

static uint64_t read_big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static void write_big_endian(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = size; i-- > 0; value >>= 8)
        bytes[i] = (uint8_t)value;
}

void ax_frame_write_greeting(uint8_t greeting[AX_FRAME_GREETING_SIZE], ax_frame_role sender)
{
    const uint8_t bytes[AX_FRAME_GREETING_SIZE] = {0, 'S', 'P', 0, 0, (uint8_t)sender, 0, 0};
    memcpy(greeting, bytes, sizeof bytes);
}

ax_status ax_frame_check_greeting(const uint8_t greeting[AX_FRAME_GREETING_SIZE], ax_frame_role sender,
                                  ax_error *error)
{
    uint8_t expected[AX_FRAME_GREETING_SIZE];
    ax_frame_write_greeting(expected, sender);
    if (memcmp(greeting, expected, sizeof expected) == 0)
        return AX_OK;
    if (memcmp(greeting, expected, 4) != 0)
        return ax_error_set(error, AX_UNAVAILABLE, "bad_greeting", "the peer does not speak nng's protocol");
    return ax_error_set(error, AX_UNAVAILABLE, "bad_greeting",
                        "the peer is an nng socket, but not of type %s",
                        sender == AX_FRAME_REQ ? "REQ" : "REP");
}

ax_frame_route ax_frame_route_of_id(uint32_t id)
{
    ax_frame_route route = {.size = WORD_SIZE};
    write_big_endian(route.bytes, WORD_SIZE, id);
    route.bytes[0] |= LAST_WORD_BIT;
    return route;
}

uint32_t ax_frame_route_id(const ax_frame_route *route)
{
    return (uint32_t)read_big_endian(route->bytes + route->size - WORD_SIZE, WORD_SIZE) & INT32_MAX;
}

size_t ax_frame_write_header(uint8_t *bytes, bool ipc, const ax_frame_route *route, uint64_t body_size)
{
    size_t at = 0;
    if (ipc)
        bytes[at++] = IPC_MARK;
    write_big_endian(bytes + at, LENGTH_SIZE, route->size + body_size);
    memcpy(bytes + at + LENGTH_SIZE, route->bytes, route->size);
    return at + LENGTH_SIZE + route->size;
}

static ax_status bad_frame(ax_error *error, const char *fault)
{
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_frame", "an nng frame %s", fault);
}

ax_status ax_frame_read_header(const uint8_t *bytes, size_t size, bool ipc, ax_frame_header *header,
                               ax_error *error)
{
    header->size = 0;
    if (ipc && size > 0 && bytes[0] != IPC_MARK)
        return bad_frame(error, "over ipc must start with the byte 1");
    size_t start = LENGTH_SIZE + (ipc ? 1 : 0);
    if (size < start)
        return AX_OK;
    uint64_t length = read_big_endian(bytes + start - LENGTH_SIZE, LENGTH_SIZE);
    for (size_t route_size = WORD_SIZE; route_size <= AX_FRAME_MAX_ROUTE; route_size += WORD_SIZE) {
        if (length < route_size)
            return bad_frame(error, "ends before its request id");
        if (size < start + route_size)
            return AX_OK;
        if (bytes[start + route_size - WORD_SIZE] & LAST_WORD_BIT) {
            memcpy(header->route.bytes, bytes + start, route_size);
            header->route.size = route_size;
            header->body_size = length - route_size;
            header->size = start + route_size;
            return AX_OK;
        }
    }
    return bad_frame(error, "has passed too many devices");
}
