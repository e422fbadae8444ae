/* Takes a request's bytes from a front, and gives back the reply's.
 *
 * A front dispatches the requests of one nng connection or gRPC call in the order of arrival, and sends the
 * replies in that order too, though requests may finish in another. */
#ifndef AX_SERVICE_DISPATCH_H
#define AX_SERVICE_DISPATCH_H

#include "service/server_request.h"

/* Every request gets a reply. Returns true if it has one already; `done` is then not called. Otherwise `done`
 * is called once, perhaps before this returns, but never on this thread, so the front may hold a lock that
 * `done` takes. The message is not needed once the request has finished. */
AX_MUST_CHECK bool ax_dispatch(ax_server_request *request);

/* The same, for a request that the front refuses with `error`, such as an oversize one. The message may be
 * empty or only the start of the body: a header that is found there gives the error its numbers. */
AX_MUST_CHECK bool ax_dispatch_refusal(ax_server_request *request, const ax_error *error);

/* Who pays for `bytes` of room for the caller's next message, of which `start` has arrived. The budget lasts
 * while anything is charged to it, and until the caller's next token. */
ax_budget *ax_dispatch_payer(ax_caller *caller, ax_call unary, ax_bytes start, size_t bytes);

/* Lets go of a finished request's reply. Call it once for each dispatch, from any thread. */
void ax_dispatch_release(ax_server_request *request);

#endif
