/* Matches labels through a hash table, and copies matched channels in runs. */
#include "array/matching.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

size_t ax_names_find(ax_names names, const char *name)
{
    size_t position = 0;
    while (position < names.count && strcmp(names.items[position], name) != 0)
        position++;
    return position;
}

bool ax_names_equal(ax_names a, ax_names b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = strcmp(a.items[i], b.items[i]) == 0;
    return equal;
}

ax_status ax_names_copy(ax_arena *arena, ax_names names, ax_names *copy, ax_error *error)
{
    const char **items = ax_arena_alloc(arena, names.count, sizeof *items, error);
    if (!items)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < names.count; i++) {
        if (!(items[i] = ax_arena_text(arena, names.items[i], error)))
            return AX_RESOURCE_EXHAUSTED;
    }
    *copy = (ax_names){names.count, items};
    return AX_OK;
}

ax_names_summary ax_names_summarise(ax_names names)
{
    const size_t most = 3;
    ax_names_summary summary = {""};
    for (size_t i = 0; i < names.count && i < most; i++)
        ax_text_append(summary.text, sizeof summary.text, "%s\"%.36s\"", i ? ", " : "", names.items[i]);
    if (names.count > most)
        ax_text_append(summary.text, sizeof summary.text, " and %zu more", names.count - most);
    return summary;
}

const ax_coords *ax_dim_coords(const ax_dim *dim)
{
    const ax_coords *coords = dim->axis.kind == AX_AXIS_COORDINATE ? dim->axis.coords : NULL;
    return coords && coords->rank == 1 && ax_coords_find_dim(coords, dim->name) == 0 ? coords : NULL;
}

const ax_column *ax_label_column(const ax_coords *coords)
{
    return coords ? ax_coords_column(coords, ax_coords_is_table(coords) ? "label" : "") : NULL;
}

ax_status ax_dim_labels(const ax_dim *dim, ax_arena *arena, ax_names *labels, ax_error *error)
{
    const ax_column *column = ax_label_column(ax_dim_coords(dim));
    *labels = column ? (ax_names){dim->length, column->values} : (ax_names){0};
    if (!column || column->dtype == AX_TEXT)
        return AX_OK;
    const char **items = ax_arena_alloc(arena, dim->length, sizeof *items, error);
    labels->items = items;
    for (size_t i = 0; items && i < dim->length; i++) {
        ax_cell_buffer buffer;
        if (!(items[i] = ax_arena_text(arena, ax_column_text(column, i, buffer), error)))
            return AX_RESOURCE_EXHAUSTED;
    }
    return items ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

bool ax_dim_is_same(const ax_dim *a, const ax_dim *b)
{
    if (a->length != b->length || a->axis.kind != b->axis.kind)
        return false;
    if (a->axis.kind == AX_AXIS_COORDINATE)
        return a->axis.coords->fingerprint == b->axis.coords->fingerprint;
    return a->axis.kind == AX_AXIS_NONE || (a->axis.gain == b->axis.gain && a->axis.offset == b->axis.offset);
}

int ax_layout_channel_dim(const ax_layout *layout)
{
    int last = AX_NO_DIM, labelled = AX_NO_DIM;
    for (int dim = 0; dim < layout->rank; dim++) {
        if (dim == layout->chunk_dim)
            continue;
        if (strcmp(layout->dims[dim].name, "ch") == 0)
            return dim;
        last = dim;
        if (ax_label_column(ax_dim_coords(&layout->dims[dim])))
            labelled = dim;
    }
    return labelled == AX_NO_DIM ? last : labelled;
}

/* A slot of the hash table, with the label's position in each list plus one. */
typedef struct {
    const char *label;
    size_t from, to;
    bool is_repeated;
} label_slot;

static label_slot *slot_for(label_slot *table, size_t mask, const char *label)
{
    /* Seeded by the address, so that nobody can choose labels that collide. The result does not vary. */
    size_t at = XXH3_64bits_withSeed(label, strlen(label), (uintptr_t)table) & mask;
    while (table[at].label && strcmp(table[at].label, label) != 0)
        at = (at + 1) & mask;
    table[at].label = label;
    return &table[at];
}

ax_status ax_match_labels(ax_names from, ax_names to, ax_arena *arena, ax_matching *matching, ax_error *error)
{
    size_t slots = 2;
    while (slots < (from.count + to.count) * 3 / 2)
        slots *= 2;
    ax_arena workspace = {.budget = arena->budget};
    size_t *sources = ax_arena_alloc(arena, to.count, sizeof *sources, error);
    label_slot *table = sources ? ax_arena_zeroed(&workspace, slots, sizeof *table, error) : NULL;
    if (!table)
        return AX_RESOURCE_EXHAUSTED;
    const char *repeated = NULL;
    for (size_t i = 0; i < from.count; i++) {
        label_slot *slot = slot_for(table, slots - 1, from.items[i]);
        slot->is_repeated |= slot->from != 0;
        repeated = slot->is_repeated && !repeated ? slot->label : repeated;
        slot->from = i + 1;
    }
    for (size_t i = 0; i < to.count; i++) {
        label_slot *slot = slot_for(table, slots - 1, to.items[i]);
        if (slot->to)
            sources[slot->to - 1] = AX_UNMATCHED;
        slot->is_repeated |= slot->to != 0;
        repeated = slot->is_repeated && !repeated ? slot->label : repeated;
        slot->to = i + 1;
        sources[i] = slot->from && !slot->is_repeated ? slot->from - 1 : AX_UNMATCHED;
    }
    ax_arena_free(&workspace);
    AX_TRY(ax_match_sources(from, to, sources, arena, matching, error));
    matching->repeated = repeated;
    return AX_OK;
}

ax_status ax_match_sources(ax_names from, ax_names to, const size_t *sources, ax_arena *arena,
                           ax_matching *matching, ax_error *error)
{
    const char **labels = ax_arena_alloc(arena, 2 * to.count + from.count, sizeof *labels, error);
    ax_matched_run *runs = labels ? ax_arena_alloc(arena, to.count, sizeof *runs, error) : NULL;
    bool *is_kept = runs ? ax_arena_zeroed(arena, from.count, sizeof *is_kept, error) : NULL;
    if (!is_kept)
        return AX_RESOURCE_EXHAUSTED;
    const char **kept = labels, **added = kept + to.count, **removed = added + to.count;
    *matching = (ax_matching){from, to, NULL, sources, {0, kept}, {0, added}, {0, removed}, 0, runs};
    for (size_t i = 0; i < to.count; i++) {
        if (sources[i] == AX_UNMATCHED) {
            added[matching->added.count++] = to.items[i];
            continue;
        }
        kept[matching->kept.count++] = to.items[i];
        is_kept[sources[i]] = true;
        if (i > 0 && sources[i] > 0 && sources[i - 1] == sources[i] - 1)
            runs[matching->run_count - 1].count++;
        else
            runs[matching->run_count++] = (ax_matched_run){i, sources[i], 1};
    }
    for (size_t i = 0; i < from.count; i++) {
        if (!is_kept[i])
            removed[matching->removed.count++] = from.items[i];
    }
    return AX_OK;
}

bool ax_matching_is_identity(const ax_matching *matching)
{
    return !matching->repeated && matching->run_count <= 1 && !matching->added.count &&
           !matching->removed.count;
}

void ax_matching_copy(const ax_matching *matching, void *to, const void *from, size_t blocks,
                      size_t cell_bytes)
{
    const ax_matched_run *end = matching->runs + matching->run_count;
    for (size_t block = 0; cell_bytes && matching->run_count && block < blocks; block++) {
        char *target = (char *)to + block * matching->to.count * cell_bytes;
        const char *source = (const char *)from + block * matching->from.count * cell_bytes;
        for (const ax_matched_run *run = matching->runs; run < end; run++) {
            /* A shuffle has a run for nearly every channel, and this copy is then one load and one store. */
            if (run->count * cell_bytes == sizeof(float))
                memcpy(target + run->to * cell_bytes, source + run->from * cell_bytes, sizeof(float));
            else
                memcpy(target + run->to * cell_bytes, source + run->from * cell_bytes,
                       run->count * cell_bytes);
        }
    }
}
