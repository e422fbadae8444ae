/* The layouts that one direction of a session has named by id. */
#ifndef AX_CODEC_LAYOUT_TABLE_H
#define AX_CODEC_LAYOUT_TABLE_H

#include "base/transaction.h"
#include "codec/messages.h"

enum {
    AX_MAX_LAYOUT_ID = 256,
    AX_RECENT_LAYOUTS = 8,
};

/* Start with {.budget = b}. It changes only through transactions, and must not move during one. */
typedef struct {
    ax_budget *budget;
    uint32_t newest_id, highest_id;
    ax_named_layout *bound[AX_MAX_LAYOUT_ID]; /* id 1 comes first */

    /* For the receiving end: layouts that came lately, with their bytes, so that a repeat is not decoded. */
    struct ax_recent_layout *recent[AX_RECENT_LAYOUTS];
    unsigned next_recent;
} ax_layout_table;

/* Forgets every layout. The table can be used again. No transaction may be open on it. */
void ax_layout_table_clear(ax_layout_table *table);

/* The layout with this id, or NULL. */
const ax_layout *ax_layout_table_find(const ax_layout_table *table, uint32_t id);

/* Gives `entry->layout_id` to the entry's frozen layout, which is retained, and its name, which is copied. */
AX_MUST_CHECK ax_status ax_layout_table_bind(ax_layout_table *table, ax_transaction *transaction,
                                             const ax_named_layout *entry);

/* For the sending end: stores in `entry->layout_id` the id that the layout has under the entry's name, and
 * in `is_new` whether it has only now been given one. A new layout takes the place of the one with the same
 * name and key, under another id. */
AX_MUST_CHECK ax_status ax_layout_table_assign(ax_layout_table *table, ax_transaction *transaction,
                                               ax_named_layout *entry, bool *is_new);

/* The entries, which borrow from the table. Binding them in this order to an empty table makes one that
 * goes on to assign the same ids. */
AX_MUST_CHECK ax_status ax_layout_table_list(const ax_layout_table *table, ax_arena *arena,
                                             const ax_named_layout **entries, size_t *count, ax_error *error);

/* The plain form of an Axis. */
typedef struct {
    const char *name;
    ax_axis axis;
    ax_bytes message;
} ax_wire_axis;

/* A layout that came lately. Its bytes, and those of its axes, are its own. */
typedef struct ax_recent_layout {
    ax_bytes message;
    const ax_layout *layout;
    size_t stated_rows;
    double stated_offset;
    bool had_row_axes; /* then the layout alone does not stand for the bytes */
    size_t axis_count;
    ax_wire_axis axes[]; /* those with coordinates, which are the layout's frozen ones */
} ax_recent_layout;

/* Copies `recent`, with those of `axes` that the layout keeps, in the place of the oldest. */
AX_MUST_CHECK ax_status ax_layout_table_remember(ax_layout_table *table, ax_transaction *transaction,
                                                 const ax_recent_layout *recent, const ax_wire_axis *axes,
                                                 size_t axis_count);

#endif
