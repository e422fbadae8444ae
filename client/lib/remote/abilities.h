/* Keeps a call or an option from a server that is too old for it, and would ignore an unknown field. */
#ifndef AX_CLIENT_REMOTE_ABILITIES_H
#define AX_CLIENT_REMOTE_ABILITIES_H

#include "remote/channel.h"

/* A set of the calls and options that not every server has. */
typedef unsigned ax_abilities;

ax_abilities ax_abilities_needed(const ax_request *request);

/* Asks the server at the other end. */
AX_MUST_CHECK ax_status ax_abilities_fetch(ax_channel *channel, ax_abilities *offered, ax_error *error);

/* Fails with `code`, and names what is lacking. */
AX_MUST_CHECK ax_status ax_abilities_require(const ax_channel *channel, ax_abilities offered,
                                             ax_abilities needed, ax_status code, ax_error *error);

#endif
