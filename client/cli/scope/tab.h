/* Does for one browser tab what it cannot do itself: holds the subscriptions that it asks for, and reports
 * what they have brought. page/link.js describes the questions and the answers. */
#ifndef AX_CLI_SCOPE_TAB_H
#define AX_CLI_SCOPE_TAB_H

#include <pthread.h>

#include "cli/scope/happenings.h"

/* The session that all tabs show. */
typedef struct {
    axdsp_client *client;
    const char *name;
    pthread_mutex_t lock; /* for the client and its results */
} ax_watched;

enum {
    AX_MAX_TAPS = 8
};

/* A subscription that the page has asked for. Zeroed, it is unused. */
typedef struct {
    json_t *wish; /* as the page wrote it */
    axdsp_subscription *subscription;
    double retry_at; /* when to subscribe, while there is no subscription */
    bool has_rested; /* and the page has not been told yet */
    ax_teller teller;
} ax_page_tap;

/* Start with {.watched = w}. */
typedef struct {
    ax_watched *watched;
    ax_page_tap taps[AX_MAX_TAPS];
    ax_happenings happenings;
    double listed_at;
    axdsp_error lost; /* why no server answers, unless its code is AXDSP_OK */
} ax_tab;

/* Gathers for a frame's time, while the page draws the last. The answer lasts until the next call. */
AX_MUST_CHECK ax_status ax_tab_answer(ax_tab *tab, const char *question, size_t size, axdsp_bytes *answer,
                                      ax_error *error);

/* Ends the subscriptions of a tab that has stopped asking, so that the session no longer copies chunks for
 * it. They begin again with its next question. */
void ax_tab_rest(ax_tab *tab);

void ax_tab_close(ax_tab *tab);

#endif
