/* A token bucket over the frames of one HTTP/2 connection. */
#include "fronts/grpc/flood.h"

#include <nghttp2/nghttp2.h>

#include "base/budget.h"

enum {
    /* A reply may rightly cost a call's HEADERS, an empty DATA, a PING that gauges bandwidth and a reset. */
    FRAMES_EARNED = 4
};

ax_flood_meter ax_flood_meter_start(double rate, double burst, uint64_t now)
{
    return (ax_flood_meter){rate, burst, burst, now, .to_skip = NGHTTP2_CLIENT_MAGIC_LEN};
}

static void allow(ax_flood_meter *meter, double frames)
{
    meter->allowance = meter->allowance + frames < meter->burst ? meter->allowance + frames : meter->burst;
}

void ax_flood_meter_reward(ax_flood_meter *meter)
{
    allow(meter, FRAMES_EARNED);
}

static void count_frame(ax_flood_meter *meter)
{
    const uint8_t *header = meter->header, type = header[3];
    meter->header_size = 0;
    meter->to_skip = (size_t)header[0] << 16 | (size_t)header[1] << 8 | header[2];
    if (type != NGHTTP2_WINDOW_UPDATE && (type != NGHTTP2_DATA || meter->to_skip == 0))
        meter->allowance--;
}

bool ax_flood_meter_admit(ax_flood_meter *meter, const uint8_t *bytes, size_t size, uint64_t now)
{
    allow(meter, (double)(now - meter->refilled_at) / 1e9 * meter->rate);
    meter->refilled_at = now;
    for (size_t at = 0; at < size;) {
        size_t skipped = ax_size_min(meter->to_skip, size - at);
        meter->to_skip -= skipped;
        at += skipped;
        if (at < size)
            meter->header[meter->header_size++] = bytes[at++];
        if (meter->header_size == sizeof meter->header)
            count_frame(meter);
    }
    return meter->allowance >= 0;
}
