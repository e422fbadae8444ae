/* The transport of ordinary listeners: nng streams, served by nng's pool of threads. */
#ifndef AX_NET_STREAM_LINK_H
#define AX_NET_STREAM_LINK_H

#include <nng/nng.h>

#include "net/links.h"

/* Serves a stream, or closes it if a limit forbids that. Takes the stream over. `link` has what the listener
 * knows of it, and `tls` may be NULL. */
void ax_stream_link_adopt(ax_links *all, ax_link link, nng_stream *stream, ax_tls_context *tls);

#endif
