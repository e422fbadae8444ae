/* Reads the items of a recorded session, in the order of the file. Errors do not name the file. */
#ifndef AX_FORMATS_READ_MCAP_ITEMS_H
#define AX_FORMATS_READ_MCAP_ITEMS_H

#include "codec/item_codec.h"
#include "formats/read/source.h"

/* Start with {s}, on an open source. */
typedef struct {
    ax_source *source;
    bool has_begun, is_ours, has_ended;
    ax_arena arena;
    ax_transaction transaction; /* lasts as long as the item, and may be used to decode its request */
} ax_mcap_items;

/* The item lasts until the next call. At the end, it is zeroed and `has_ended` is set. */
AX_MUST_CHECK ax_status ax_mcap_next_item(ax_mcap_items *items, ax_item *item, ax_error *error);

/* Leaves the source open. */
void ax_mcap_items_free(ax_mcap_items *items);

#endif
