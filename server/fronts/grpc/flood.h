/* Meters the HTTP/2 frames that carry no request: pings, resets, settings, headers and the like. It walks
 * the frames itself, because nghttp2 does not report those that it ignores. */
#ifndef AX_FRONTS_GRPC_FLOOD_H
#define AX_FRONTS_GRPC_FLOOD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AX_HTTP2_FRAME_HEADER = 9
};

typedef struct {
    double rate, burst, allowance; /* in frames */
    uint64_t refilled_at;

    size_t to_skip; /* the rest of the preface, or of a payload */
    uint8_t header[AX_HTTP2_FRAME_HEADER];
    size_t header_size;
} ax_flood_meter;

/* `rate` is frames a second, and times are by ax_clock_now. */
ax_flood_meter ax_flood_meter_start(double rate, double burst, uint64_t now);

/* Takes the connection's next bytes, and returns whether the peer is still within its allowance. */
bool ax_flood_meter_admit(ax_flood_meter *meter, const uint8_t *bytes, size_t size, uint64_t now);

/* A frame of a response has left. A busy client sends more frames of every kind, and so earns them. */
void ax_flood_meter_reward(ax_flood_meter *meter);

#endif
