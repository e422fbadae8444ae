/* All the server's links, and the sweeper that holds them to their deadlines. */
#ifndef AX_NET_LINKS_H
#define AX_NET_LINKS_H

#include "net/link.h"

typedef struct ax_links ax_links;

/* Starts the sweeper. Returns NULL on failure. */
AX_MUST_CHECK ax_links *ax_links_new(ax_service *service, ax_error *error);

/* Takes a place for a link, within its port's limit of connections, and allocates `size` bytes for it, which
 * ax_budget_free frees. Returns NULL on failure. */
AX_MUST_CHECK void *ax_links_new_link(ax_links *all, const ax_link *link, size_t size, ax_error *error);

/* Adds a link that has been opened, and locks its mutex. */
void ax_links_add(ax_links *all, ax_link *link);

/* For a link that has ended, with its mutex unlocked. */
void ax_links_remove(ax_links *all, ax_link *link);

/* For a link that has been freed. */
void ax_links_release_place(ax_links *all, ax_server_port port);

/* Runs the sweeper now. */
void ax_links_sweep(ax_links *all);

/* Lets each link finish, for a short while, then closes the rest and waits for their requests. Nothing may
 * be added any more. Accepts NULL. */
void ax_links_free(ax_links *all);

#endif
