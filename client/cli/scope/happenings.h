/* Tells the page what subscriptions have brought, in the form that page/link.js describes. */
#ifndef AX_CLI_SCOPE_HAPPENINGS_H
#define AX_CLI_SCOPE_HAPPENINGS_H

#include "base/byte_queue.h"
#include "formats/common/json_values.h"
#include "formats/common/table_view.h"

/* One answer in the making. Start with a zeroed one. */
typedef struct {
    json_t *list; /* NULL after memory has run out, which ax_happenings_pack reports */
    ax_byte_queue numbers;
} ax_happenings;

typedef enum {
    AX_GIVES_SIGNAL,
    AX_GIVES_LAYOUT,
    AX_GIVES_TRIGGERS,
} ax_tap_purpose;

/* What has been told of one subscription so far. Free its view. */
typedef struct {
    json_int_t id;
    ax_tap_purpose gives;
    ax_table_view view;
    bool has_time;
    double time; /* the offset of the session's latest chunk */
    size_t uncalibrated_count;
    double uncalibrated_due;
} ax_teller;

void ax_happenings_begin(ax_happenings *happenings);
void ax_happenings_free(ax_happenings *happenings);

AX_MUST_CHECK ax_status ax_tell_item(ax_teller *teller, const axdsp_item *item, ax_happenings *happenings,
                                     ax_error *error);
void ax_tell_stall(const ax_teller *teller, ax_happenings *happenings);
void ax_tell_refusal(const ax_teller *teller, const char *message, ax_happenings *happenings);

/* Makes the message, which lasts until the next begins. It takes over `report`, an object with the rest. */
AX_MUST_CHECK ax_status ax_happenings_pack(ax_happenings *happenings, json_t *report, axdsp_bytes *message,
                                           ax_error *error);

#endif
