/* Checks a request as a server would have by decoding it, so that both refuse the same things in the same
 * words. */
#ifndef AX_CLIENT_EMBEDDED_ADMISSION_H
#define AX_CLIENT_EMBEDDED_ADMISSION_H

#include "base/transaction.h"
#include "codec/messages.h"
#include "common/layout_handle.h"

/* What a session remembers for this. Clear `layouts` at its end. */
typedef struct {
    ax_names streaming_dims;
    size_t max_message_bytes;
    ax_layout_cache layouts; /* the callers' layouts, each with the form that the session gives it */
} ax_admission;

/* May replace parts of the request, which then lasts until the transaction ends. A chunk's text must not be
 * NULL. A sound chunk with a known layout is only looked at, and its samples stay where they are. */
AX_MUST_CHECK ax_status ax_admit(ax_admission *admission, ax_request *request, ax_transaction *transaction);

#endif
