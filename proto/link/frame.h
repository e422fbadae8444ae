/* The framing of nng's REQ and REP sockets, with no I/O of its own. Each end sends a greeting, and then
 * frames: a header, which holds a length and a route, and a body. */
#ifndef AX_LINK_FRAME_H
#define AX_LINK_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

enum {
    AX_FRAME_GREETING_SIZE = 8,
    AX_FRAME_MAX_ROUTE = 16 * 4, /* nng allows 15 devices between the ends */
    AX_FRAME_MAX_HEADER = 1 + 8 + AX_FRAME_MAX_ROUTE,
};

typedef enum {
    AX_FRAME_REQ = 0x30,
    AX_FRAME_REP = 0x31,
} ax_frame_role;

/* One word for each device on the way, then the request's id. A reply echoes it. */
typedef struct {
    uint8_t bytes[AX_FRAME_MAX_ROUTE];
    size_t size;
} ax_frame_route;

typedef struct {
    size_t size; /* of the header itself */
    uint64_t body_size;
    ax_frame_route route;
} ax_frame_header;

void ax_frame_write_greeting(uint8_t greeting[AX_FRAME_GREETING_SIZE], ax_frame_role sender);
AX_MUST_CHECK ax_status ax_frame_check_greeting(const uint8_t greeting[AX_FRAME_GREETING_SIZE],
                                                ax_frame_role sender, ax_error *error);

/* A client's route for the low 31 bits of `id`, and those bits from a route. */
ax_frame_route ax_frame_route_of_id(uint32_t id);
uint32_t ax_frame_route_id(const ax_frame_route *route);

/* Writes at most AX_FRAME_MAX_HEADER bytes, and returns how many. Frames over `ipc` have one more. */
size_t ax_frame_write_header(uint8_t *bytes, bool ipc, const ax_frame_route *route, uint64_t body_size);

/* Reads the header at the start of `bytes`. Sets header->size to 0 if more bytes are needed, which is
 * never so with AX_FRAME_MAX_HEADER of them. The caller must check body_size against its own limit. */
AX_MUST_CHECK ax_status ax_frame_read_header(const uint8_t *bytes, size_t size, bool ipc,
                                             ax_frame_header *header, ax_error *error);

#endif
