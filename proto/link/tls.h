/* TLS 1.2 and 1.3 for either end of a connection, with no I/O of its own. */
#ifndef AX_LINK_TLS_H
#define AX_LINK_TLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Paths of PEM files. NULL means none. */
typedef struct {
    const char *certificate; /* this end's chain, leaf first; a server needs one */
    const char *key;
    /* Whom the peer's certificate must come from. With none, a client trusts the system's authorities,
     * and a server asks for no certificate. */
    const char *authority;
} ax_tls_files;

/* Loaded keys and certificates. Any thread may make a session from it. Sessions outlive its freeing. */
typedef struct ax_tls_context ax_tls_context;

/* Both return NULL on failure, with an error that names the file. */
AX_MUST_CHECK ax_tls_context *ax_tls_server_context(const ax_tls_files *files, ax_error *error);
AX_MUST_CHECK ax_tls_context *ax_tls_client_context(const ax_tls_files *files, ax_error *error);
void ax_tls_context_free(ax_tls_context *context);

/* One end of one connection. For one thread at a time. */
typedef struct ax_tls ax_tls;

/* Takes all of some encrypted bytes, for the caller to send in order, or fails. Any call on a session may
 * call it, a failing one too: that is how the peer learns the cause. */
typedef ax_status ax_tls_sink(void *owner, const uint8_t *bytes, size_t size, ax_error *error);

/* A client gives the `host` name or address that the server's certificate must bear; a server gives NULL. */
AX_MUST_CHECK ax_tls *ax_tls_new(ax_tls_context *context, const char *host, ax_tls_sink *sink, void *owner,
                                 ax_error *error);
void ax_tls_free(ax_tls *tls);

/* Encrypted bytes that have arrived. Reading advances past those it has used. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} ax_tls_input;

/* Advances the handshake, and then decrypts up to `capacity` bytes into `plain`. If *size is less than
 * `capacity`, all input has been used, or the peer has closed. A client starts by calling it with no input.
 * With a capacity of 0 it only advances the handshake, and may leave input. An untrusted certificate is
 * UNAUTHENTICATED, and any other failure UNAVAILABLE. After a failure the session can only be freed. */
AX_MUST_CHECK ax_status ax_tls_read(ax_tls *tls, ax_tls_input *input, uint8_t *plain, size_t capacity,
                                    size_t *size, ax_error *error);

/* Encrypts all of the bytes into the sink, as one record or more. The handshake must have ended. */
AX_MUST_CHECK ax_status ax_tls_write(ax_tls *tls, const uint8_t *plain, size_t size, ax_error *error);

bool ax_tls_is_established(const ax_tls *tls);
bool ax_tls_peer_has_closed(const ax_tls *tls);

/* Tells the peer, through the sink, that nothing more will come. */
void ax_tls_close(ax_tls *tls);

/* Frees what the calling thread has kept, for one that may still be ending when the process exits. */
void ax_tls_end_thread(void);

#endif
