/* All the server's links, and the sweeper that holds them to their deadlines. */
#ifndef AX_NET_LINKS_H
#define AX_NET_LINKS_H

#include "net/link.h"

typedef struct ax_links ax_links;

/* Starts the sweeper. Returns NULL on failure. */
AX_MUST_CHECK ax_links *ax_links_new(ax_service *service, ax_error *error);

/* A link's life: it takes a place, within --max-connections; it is opened and added; once it has ended it is
 * removed and freed; and then its place is released. Adding locks the link's mutex, and removing needs it
 * unlocked. */
AX_MUST_CHECK ax_status ax_links_take_place(ax_links *all, ax_error *error);
void ax_links_add(ax_links *all, ax_link *link);
void ax_links_remove(ax_links *all, ax_link *link);
void ax_links_release_place(ax_links *all);

/* Runs the sweeper now. */
void ax_links_sweep(ax_links *all);

/* Lets each link finish, for a short while, then closes the rest and waits for their requests. Nothing may
 * be added any more. Accepts NULL. */
void ax_links_free(ax_links *all);

#endif
