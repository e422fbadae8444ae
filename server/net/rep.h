/* The front end that answers nng's REQ sockets. Unlike nng's own REP socket, it takes many requests at
 * once from one peer, answers them in order, and never drops one. */
#ifndef AX_NET_REP_H
#define AX_NET_REP_H

#include "net/link.h"

extern const ax_front_end ax_rep_front_end;

#endif
