/* The front that answers nng's REQ sockets. Unlike nng's own REP socket, it takes many requests at
 * once from one peer, answers them in order, and never drops one. */
#ifndef AX_FRONTS_NNG_REP_H
#define AX_FRONTS_NNG_REP_H

#include "net/link.h"

extern const ax_front ax_rep_front;

#endif
