/* Frames to and from a server, over a plain socket or TLS.
 *
 * Sending never waits: what the socket does not take is kept. Waiting for a frame also sends what was kept,
 * so the two ends cannot block each other. */
#ifndef AX_CLIENT_REMOTE_CONNECTION_H
#define AX_CLIENT_REMOTE_CONNECTION_H

#include "base/byte_queue.h"
#include "codec/messages.h"
#include "link/frame.h"
#include "link/spin.h"
#include "link/tls.h"
#include "remote/dial.h"

typedef struct {
    ax_tls_context *tls; /* this and the next serve a TLS address */
    const char *server_name;
    size_t max_body_size;
    double spin;
    bool watches_host; /* a host that falls silent ends the connection, with the reason "host_lost" */
} ax_connection_settings;

/* The seconds that a server has to accept a connection, and then to greet it. */
typedef struct {
    double dial, greeting;
} ax_patience;

/* Zeroed, it is closed. It must not move while it is open. */
typedef struct {
    const ax_address *address; /* NULL while closed */
    ax_descriptor socket;
    ax_spinner spinner;
    bool watches_host;
    ax_tls *tls;
    ax_byte_queue input, output, encrypted_input;
    size_t max_body_size;
    size_t frame_size; /* of the frame that was last peeked at */
    bool cannot_send;
    uint32_t last_id;
} ax_connection;

AX_MUST_CHECK ax_status ax_connection_open(ax_connection *connection, const ax_address *address,
                                           const ax_connection_settings *settings, ax_patience patience,
                                           ax_error *error);

/* Closing it again does nothing. */
void ax_connection_close(ax_connection *connection);

enum {
    AX_FRAME_PIECES = 4
};

/* Sends the pieces, of which any may be empty, as one frame, and returns its id. Ids ascend, and wrap around.
 * A failure shows when the reply is awaited, after any replies that did arrive. */
uint32_t ax_connection_send(ax_connection *connection, const ax_bytes pieces[AX_FRAME_PIECES]);

/* Waits for the next frame, which stays until it is consumed. Failure is DEADLINE_EXCEEDED or
 * RESOURCE_EXHAUSTED, after which one may wait again, or else the end of the connection. */
AX_MUST_CHECK ax_status ax_connection_peek(ax_connection *connection, double deadline, uint32_t *id,
                                           ax_bytes *body, ax_error *error);
void ax_connection_consume(ax_connection *connection);

#endif
