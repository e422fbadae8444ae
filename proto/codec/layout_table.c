/* Binds layouts to ids, and remembers recent ones, through transactions. */
#include "codec/layout_table.h"

#include <string.h>

enum {
    MAX_RECENT_BYTES = 1 << 20 /* a larger layout is decoded each time rather than kept twice */
};

static void free_entry(void *object)
{
    ax_named_layout *entry = object;
    if (entry)
        ax_layout_release(entry->layout);
    ax_budget_free(entry);
}

static void free_recent(void *object)
{
    ax_recent_layout *recent = object;
    if (recent)
        ax_layout_release(recent->layout);
    ax_budget_free(recent);
}

void ax_layout_table_clear(ax_layout_table *table)
{
    for (uint32_t i = 0; i < table->highest_id; i++)
        free_entry(table->bound[i]);
    for (size_t i = 0; i < AX_RECENT_LAYOUTS; i++)
        free_recent(table->recent[i]);
    *table = (ax_layout_table){.budget = table->budget};
}

const ax_layout *ax_layout_table_find(const ax_layout_table *table, uint32_t id)
{
    return id >= 1 && id <= table->highest_id && table->bound[id - 1] ? table->bound[id - 1]->layout : NULL;
}

static const char *name_of(const ax_named_layout *entry)
{
    return entry->name ? entry->name : "";
}

static ax_status store(ax_layout_table *table, ax_transaction *transaction, const ax_named_layout *entry)
{
    size_t name_size = strlen(name_of(entry)) + 1;
    ax_named_layout *copy = ax_budget_alloc(table->budget, 1, sizeof *copy + name_size, transaction->error);
    if (!copy)
        return transaction->error->code;
    *copy = (ax_named_layout){
        .name = memcpy(copy + 1, name_of(entry), name_size),
        .layout = ax_layout_retain(entry->layout),
        .layout_id = entry->layout_id,
    };
    return ax_transaction_replace(transaction, &table->bound[entry->layout_id - 1], copy, free_entry);
}

ax_status ax_layout_table_bind(ax_layout_table *table, ax_transaction *transaction,
                               const ax_named_layout *entry)
{
    uint32_t id = entry->layout_id;
    if (id < 1 || id > AX_MAX_LAYOUT_ID)
        return ax_error_set(transaction->error, AX_INVALID_ARGUMENT, "bad_layout_id",
                            "a layout_id runs from 1 to %d, not %u", AX_MAX_LAYOUT_ID, id);
    if (!entry->layout || entry->layout->form == AX_FORM_TRIGGER)
        return ax_error_set(transaction->error, AX_INVALID_ARGUMENT, "bad_layout_id",
                            "layout_id %u names no array", id);
    AX_TRY(ax_transaction_save(transaction, &table->newest_id, sizeof table->newest_id));
    AX_TRY(ax_transaction_save(transaction, &table->highest_id, sizeof table->highest_id));
    table->newest_id = id;
    if (id > table->highest_id)
        table->highest_id = id;
    return store(table, transaction, entry);
}

/* The entry for the same stream as `entry`, or NULL. */
static const ax_named_layout *find_stream(const ax_layout_table *table, const ax_named_layout *entry)
{
    for (uint32_t i = 0; i < table->highest_id; i++) {
        const ax_named_layout *bound = table->bound[i];
        if (bound &&
            (bound->layout == entry->layout || strcmp(bound->layout->key, entry->layout->key) == 0) &&
            strcmp(bound->name, name_of(entry)) == 0)
            return bound;
    }
    return NULL;
}

ax_status ax_layout_table_assign(ax_layout_table *table, ax_transaction *transaction, ax_named_layout *entry,
                                 bool *is_new)
{
    const ax_named_layout *known = find_stream(table, entry);
    *is_new = !known || (known->layout != entry->layout && !ax_layout_equal(known->layout, entry->layout));
    if (!*is_new) {
        entry->layout_id = known->layout_id;
        /* Keeping the caller's copy makes the next comparison one of pointers. */
        return known->layout == entry->layout ? AX_OK : store(table, transaction, entry);
    }
    if (known)
        AX_TRY(ax_transaction_replace(transaction, &table->bound[known->layout_id - 1], NULL, free_entry));
    entry->layout_id = table->newest_id % AX_MAX_LAYOUT_ID + 1;
    return ax_layout_table_bind(table, transaction, entry);
}

ax_status ax_layout_table_list(const ax_layout_table *table, ax_arena *arena, const ax_named_layout **entries,
                               size_t *count, ax_error *error)
{
    ax_named_layout *list = ax_arena_alloc(arena, table->highest_id, sizeof *list, error);
    if (!list)
        return error->code;
    *entries = list;
    *count = 0;
    for (uint32_t i = 0; i < AX_MAX_LAYOUT_ID; i++) {
        const ax_named_layout *bound = table->bound[(table->newest_id + i) % AX_MAX_LAYOUT_ID];
        if (bound)
            list[(*count)++] = *bound;
    }
    return AX_OK;
}

static ax_named_axis find_axis(const ax_layout *layout, const char *name)
{
    int dim = ax_layout_find(layout, name);
    if (dim != AX_NO_DIM)
        return (ax_named_axis){layout->dims[dim].name, layout->dims[dim].axis};
    for (int i = 0; i < layout->extra_count; i++)
        if (strcmp(layout->extras[i].name, name) == 0)
            return layout->extras[i];
    return (ax_named_axis){0};
}

ax_status ax_layout_table_remember(ax_layout_table *table, ax_transaction *transaction,
                                   const ax_recent_layout *recent, const ax_wire_axis *axes,
                                   size_t axis_count)
{
    ax_bytes message = recent->message;
    if (message.size > MAX_RECENT_BYTES)
        return AX_OK;
    AX_TRY(ax_transaction_save(transaction, &table->next_recent, sizeof table->next_recent));
    size_t size = sizeof *recent + axis_count * sizeof *axes + message.size;
    ax_recent_layout *copy = ax_budget_alloc(table->budget, 1, size, transaction->error);
    if (!copy)
        return transaction->error->code;

    *copy = *recent;
    ax_layout_retain(copy->layout);
    const char *bytes = memcpy(copy->axes + axis_count, message.data, message.size);
    copy->message.data = bytes;
    for (size_t i = 0; i < axis_count; i++) {
        ax_named_axis kept = find_axis(copy->layout, axes[i].name);
        ptrdiff_t start = (const char *)axes[i].message.data - (const char *)message.data;
        if (kept.axis.kind == AX_AXIS_COORDINATE)
            copy->axes[copy->axis_count++] =
                (ax_wire_axis){kept.name, kept.axis, {bytes + start, axes[i].message.size}};
    }
    unsigned oldest = table->next_recent;
    table->next_recent = (oldest + 1) % AX_RECENT_LAYOUTS;
    return ax_transaction_replace(transaction, &table->recent[oldest], copy, free_recent);
}
