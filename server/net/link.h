/* All of a connection but its socket: buffers, TLS, the choice of front, and deadlines.
 *
 * Below a link is a transport, which moves bytes; above it is a front, which speaks nng's framing or
 * gRPC. One mutex guards all three. Whoever has news for a link (a read or write that ended, a request that
 * finished, the sweeper) takes the mutex, records the news and calls the transport's `resume`. */
#ifndef AX_NET_LINK_H
#define AX_NET_LINK_H

#include <pthread.h>

#include "base/byte_queue.h"
#include "link/tls.h"
#include "platform/metrics.h"
#include "service/service.h"

enum {
    AX_LINK_OPENING_SIZE = 4,
    AX_LINK_BATCH = 64 * 1024,       /* output is gathered up to this before it is written */
    AX_LINK_READ_AHEAD = 256 * 1024, /* the most input that is read, but for one larger message */
    AX_LINK_SLICE_NANOS = 1000000,   /* how long a link may keep a thread that others need */
};

/* For whoever tries a browser or curl. */
#define AX_LINK_HINT "This is axdsp's data port, for nng and gRPC. The status page is on --admin.\n"

#define AX_LINK_NO_DESCRIPTORS "out of file descriptors; raise the limit of open files (ulimit -n)"

/* The admin port's links have a limit of their own, and count in no metric. */
typedef enum {
    AX_PORT_DATA,
    AX_PORT_ADMIN,
    AX_PORT_COUNT,
} ax_server_port;

typedef struct ax_link ax_link;

typedef struct {
    const uint8_t *bytes;
    size_t size;
} ax_link_part;

typedef struct {
    /* Writes what the socket takes at once of up to three parts, and returns how much that was. */
    size_t (*try_write)(ax_link *link, const ax_link_part *parts, size_t count);
    /* Each of these is answered later, and not from within, by ax_link_wrote or ax_link_read. */
    void (*start_write)(ax_link *link, const uint8_t *bytes, size_t size);
    void (*start_read)(ax_link *link, uint8_t *bytes, size_t capacity);
    /* Makes reads and writes fail soon. */
    void (*close)(ax_link *link);
    /* Calls ax_link_advance and releases the mutex. It may free a link that has ended. */
    void (*resume)(ax_link *link);
} ax_transport;

typedef struct {
    /* The first AX_LINK_OPENING_SIZE bytes that its clients send, or NULL if it takes any. */
    const char *opening;
    /* Returns the front's state, or NULL. The first bytes are still in the input. */
    void *(*open)(ax_link *link, ax_error *error);
    /* Takes from the link's input, unless a read is under way, and sends what is
     * ready. Returns false if it wants no more input for now. */
    bool (*advance)(void *state);
    /* Whether a request has yet to be answered. */
    bool (*is_busy)(const void *state);
    void (*check_deadlines)(void *state, uint64_t now);
    /* Optional. The link is finishing: tell the peer. */
    void (*finish)(void *state);
    /* Optional. The link has closed: cancel what has not started. */
    void (*cancel)(void *state);
    /* Called once no request is unfinished. */
    void (*free)(void *state);
} ax_front;

typedef enum {
    AX_LINK_OPEN,
    AX_LINK_FINISHING, /* takes no more requests, and answers those it has */
    AX_LINK_LINGERING, /* drops input, since closing on unread bytes could destroy the last reply */
    AX_LINK_CLOSED,
} ax_link_phase;

struct ax_link {
    /* Set by the transport before ax_link_open. */
    const ax_transport *transport;
    ax_server_port port;
    const ax_front *const *fronts; /* that the first bytes choose from, ended by NULL */
    const ax_config *config;
    ax_service *service;
    ax_budget *budget;
    bool is_ipc;
    bool has_own_thread;     /* which runs its requests, however long they take */
    const ax_error *refusal; /* if set, the answer to its first request, after which it ends */
    char peer[56];           /* for the log */

    ax_link *previous, *next; /* among all links, under their mutex */

    /* Set without the mutex, which a lane may hold for long. The next ax_link_advance acts on them. */
    atomic_bool is_check_due;        /* of its deadlines */
    _Atomic uint64_t stopping_since; /* when the server began to stop, or 0 */

    pthread_mutex_t mutex;
    ax_link_phase phase;
    const ax_front *front;
    void *state;     /* the front's */
    bool is_greeted; /* set by the front once the peer has completed its opening */
    size_t unfinished_requests;

    ax_tls *tls;
    ax_byte_queue encrypted, input;
    bool is_reading, last_read_was_full, peer_has_closed;

    ax_byte_queue output;  /* gathers */
    ax_byte_queue sending; /* holds what start_write was given, and is otherwise empty */

    /* Times by ax_clock_now. */
    uint64_t phase_since, read_at, wrote_at, advanced_at;
};

/* ---- For the transport ---- */

/* The link starts cleared but for the transport's fields. `tls` may be NULL. Call ax_link_free whatever
 * the result. */
AX_MUST_CHECK ax_status ax_link_open(ax_link *link, ax_tls_context *tls, ax_error *error);
void ax_link_free(ax_link *link);

/* A size of 0 means that the peer has closed, or the socket has failed. */
void ax_link_read(ax_link *link, size_t size);
void ax_link_wrote(ax_link *link, size_t size);

/* Does all that can be done without waiting. Afterwards the link has ended, or it awaits a read, a write
 * or a request. */
void ax_link_advance(ax_link *link);
bool ax_link_has_ended(const ax_link *link);

void ax_link_check_deadlines(ax_link *link, uint64_t now);

/* ---- For both ---- */

/* Ends the link once its requests are answered, or at once. */
void ax_link_finish(ax_link *link);
void ax_link_close(ax_link *link);

/* Logs and counts why the server is about to end the link. `cause` is an AX_METRIC_DROPPED_ row. */
void ax_link_report(const ax_link *link, ax_metric cause, const char *format, ...) AX_PRINTF(3, 4);

/* ---- For fronts ---- */

/* While this is false, a write is under way, and its end will advance the front again. */
bool ax_link_can_send(const ax_link *link);

/* Writes what has been gathered now, rather than at the end of ax_link_advance. */
void ax_link_flush(ax_link *link);

/* Takes all of `head` and at least AX_LINK_BATCH bytes of `body`, and returns how many of the latter.
 * A failure closes the link. */
size_t ax_link_send(ax_link *link, ax_link_part head, ax_link_part body);

#endif
