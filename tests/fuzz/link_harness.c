/* A transport that reads from the fuzzer's input and writes to nowhere. */
#include "link_harness.h"

#include <stdlib.h>
#include <string.h>

#include "fronts/grpc/grpc.h"
#include "fronts/nng/rep.h"
#include "platform/event_log.h"
#include "platform/flags.h"

/* The bits of the first byte. */
enum {
    READ_SIZE = 0x07,
    IS_IPC = 0x08,
    READS_SLOWLY = 0x10,
    READS_LAST = 0x20,
    MEETS_DEADLINES = 0x40,
    SERVER_STOPS = 0x80,
};

static ax_config config;
static ax_service *service;

static struct {
    ax_link link;
    uint8_t manner;
    uint8_t *read_into;
    size_t read_capacity, write_size;
} peer;
static pthread_cond_t request_finished = PTHREAD_COND_INITIALIZER;

/* Reads each byte, so that a sanitizer checks them. */
static size_t look_at(const uint8_t *bytes, size_t size)
{
    static volatile uint8_t seen;
    for (size_t i = 0; i < size; i++)
        seen = bytes[i];
    (void)seen;
    return size;
}

static size_t try_write(ax_link *link, const ax_link_part *parts, size_t count)
{
    (void)link;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += look_at(parts[i].bytes, parts[i].size);
    return peer.manner & (READS_SLOWLY | READS_LAST) ? size / 3 : size;
}

static void start_write(ax_link *link, const uint8_t *bytes, size_t size)
{
    (void)link;
    peer.write_size = look_at(bytes, size);
}

static void start_read(ax_link *link, uint8_t *bytes, size_t capacity)
{
    (void)link;
    if (capacity == 0)
        abort();
    peer.read_into = bytes;
    peer.read_capacity = capacity;
}

static void close_nothing(ax_link *link)
{
    (void)link;
}

static void resume(ax_link *link)
{
    ax_link_advance(link);
    pthread_cond_signal(&request_finished);
    pthread_mutex_unlock(&link->mutex);
}

static const ax_transport transport = {try_write, start_write, start_read, close_nothing, resume};

static void start_service(void)
{
    /* Limits that short inputs can reach. */
    static char *flags[] = {"--workers=1",
                            "--max-message-bytes=64KiB",
                            "--max-discard-bytes=1MiB",
                            "--max-pending-requests=3",
                            "--max-calls=3",
                            "--max-header-bytes=1KiB",
                            "--max-control-rate=50",
                            "--max-sessions=4",
                            "--max-session-memory=4MiB",
                            "--max-work=1e6",
                            NULL};
    ax_error error;
    ax_log_configure(&(ax_log_options){.level = AX_LOG_ERROR});
    if (ax_config_parse(&config, flags, &error) != AX_OK ||
        ax_service_new(&config, &service, &error) != AX_OK) {
        ax_log(AX_LOG_ERROR, "start_failed", "%s", error.message);
        abort();
    }
    /* Nothing here sweeps, so a subscriber's request would be held for ever. */
    ax_directory_close(&service->directory);
}

/* Waits for a request or ends a write, whichever the link awaits. */
static void make_progress(ax_link *link)
{
    if (link->unfinished_requests > 0) {
        pthread_cond_wait(&request_finished, &link->mutex);
        return;
    }
    size_t size = peer.write_size;
    if (size == 0)
        abort();
    peer.write_size = 0;
    ax_link_wrote(link, peer.manner & READS_SLOWLY ? (size + 1) / 2 : size);
    ax_link_advance(link);
}

static void deliver(ax_link *link, const uint8_t *bytes, size_t size)
{
    static const size_t read_sizes[READ_SIZE + 1] = {SIZE_MAX, 1, 2, 5, 9, 64, 1000, 5000};
    while (size > 0 && link->phase != AX_LINK_CLOSED) {
        if (!link->is_reading || link->unfinished_requests > 0 ||
            (peer.write_size > 0 && !(peer.manner & READS_LAST))) {
            make_progress(link);
            continue;
        }
        size_t piece =
            ax_size_min(ax_size_min(size, peer.read_capacity), read_sizes[peer.manner & READ_SIZE]);
        memcpy(peer.read_into, bytes, piece);
        bytes += piece;
        size -= piece;
        ax_link_read(link, piece);
        ax_link_advance(link);
    }
}

static void hang_up(ax_link *link)
{
    const uint64_t a_day = UINT64_C(86400000000000);
    if (peer.manner & SERVER_STOPS)
        ax_link_finish(link);
    if (peer.manner & MEETS_DEADLINES && link->phase != AX_LINK_CLOSED)
        ax_link_check_deadlines(link, ax_clock_now() + a_day);
    ax_link_advance(link);
    while (!ax_link_has_ended(link)) {
        if (!link->is_reading) {
            make_progress(link);
            continue;
        }
        ax_link_read(link, 0);
        ax_link_advance(link);
    }
}

void ax_fuzz_link(const void *opening, size_t opening_size, const uint8_t *data, size_t size)
{
    if (size == 0)
        return;
    if (!service)
        start_service();
    ax_link *link = &peer.link;
    ax_budget budget = {.name = "the link", .limit = 8 << 20};
    memset(&peer, 0, sizeof peer);
    peer.manner = data[0];
    static const ax_front *const fronts[] = {&ax_rep_front, &ax_grpc_front, NULL};
    *link = (ax_link){.transport = &transport,
                      .fronts = fronts,
                      .config = &config,
                      .service = service,
                      .budget = &budget,
                      .is_ipc = data[0] & IS_IPC};
    ax_error error;
    if (ax_link_open(link, NULL, &error) != AX_OK)
        abort();
    pthread_mutex_lock(&link->mutex);
    ax_link_advance(link);
    deliver(link, opening, opening_size);
    deliver(link, data + 1, size - 1);
    hang_up(link);
    pthread_mutex_unlock(&link->mutex);
    ax_link_free(link);
    if (budget.used != 0)
        abort();
}
