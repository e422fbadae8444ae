/* A response, its public form, and the memory that both lie in. */
#ifndef AX_CLIENT_COMMON_RESULT_H
#define AX_CLIENT_COMMON_RESULT_H

#include "base/transaction.h"
#include "codec/messages.h"
#include "common/layout_handle.h"

/* Zeroed, it is empty. Its transaction stays open, and so holds its layouts, until it is cleared. */
typedef struct {
    ax_arena arena;
    ax_transaction transaction;
    ax_response response;
    const void *exported;
} ax_result;

/* Clearing keeps some memory for the next response. */
void ax_result_clear(ax_result *result);
void ax_result_free(ax_result *result);

/* Clears it for a response whose failures go to `error`. */
void ax_result_begin(ax_result *result, ax_error *error);

typedef enum {
    AX_RESPONSE_OWNED,    /* it lies wholly in the result, as one that was decoded does */
    AX_RESPONSE_BORROWED, /* parts of it lie in the engine or in the caller's arguments, and must be copied */
} ax_response_ownership;

/* Sets `exported` to the public form of the response:
 *
 *   open                         axdsp_session_info, without its address
 *   a numbered call              axdsp_reply
 *   read_state                   axdsp_labelled_state
 *   snapshot, read_calibration   axdsp_bytes, which are never copied
 *   ping                         bool: whether the server is draining
 *   check                        axdsp_check_report
 *   list_processors              axdsp_processor_list
 *   get_server_info              axdsp_server_info
 *
 * Samples that lie in the result's arena are not copied. `layouts` may be NULL. */
AX_MUST_CHECK ax_status ax_result_export(ax_result *result, ax_response_ownership ownership,
                                         ax_layout_cache *layouts, ax_error *error);

#endif
