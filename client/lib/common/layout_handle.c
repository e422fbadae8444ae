/* Makes public layouts, and remembers which stands for which. */
#include "common/layout_handle.h"

#include <string.h>

axdsp_axis ax_axis_export(const char *name, ax_axis axis, axdsp_column *columns)
{
    if (axis.kind == AX_AXIS_LINEAR)
        return (axdsp_axis){name, axis.unit ? axis.unit : "", axis.gain, axis.offset};
    const ax_coords *coords = axis.coords;
    axdsp_axis exported = {name, coords->unit ? coords->unit : "", .column_count = coords->column_count,
                           .columns = columns, .rank = coords->rank};
    memcpy(exported.dims, coords->dims, coords->rank * sizeof *exported.dims);
    for (size_t i = 0; i < coords->column_count; i++) {
        const ax_column *column = &coords->columns[i];
        columns[i] = (axdsp_column){column->name, (axdsp_dtype)column->dtype, column->values};
    }
    return exported;
}

static void describe(axdsp_layout *handle)
{
    const ax_layout *layout = handle->inner;
    axdsp_layout_spec *spec = &handle->spec;
    *spec = (axdsp_layout_spec){
        .key = layout->key,
        /* No array has this dtype, so a report's reader can tell triggers by it. */
        .dtype = layout->form == AX_FORM_TRIGGER ? AXDSP_TEXT : (axdsp_dtype)layout->dtype,
        .sparse = layout->form == AX_FORM_SPARSE,
        .rank = (size_t)layout->rank,
        .chunk_dim = layout->chunk_dim == AX_NO_DIM ? "" : layout->dims[layout->chunk_dim].name,
        .chunk_dim_guessed = layout->chunk_dim_guessed,
    };
    for (int i = 0; i < layout->rank; i++) {
        spec->dims[i] = layout->dims[i].name;
        spec->shape[i] = layout->dims[i].length;
    }
    axdsp_column *columns = handle->columns;
    for (int i = 0; i < layout->rank + layout->extra_count; i++) {
        ax_named_axis named = i < layout->rank ? (ax_named_axis){layout->dims[i].name, layout->dims[i].axis}
                                               : layout->extras[i - layout->rank];
        if (named.axis.kind == AX_AXIS_NONE)
            continue;
        spec->axes[spec->axis_count] = ax_axis_export(named.name, named.axis, columns);
        columns += spec->axes[spec->axis_count++].column_count;
    }
}

/* Freezing would share coordinates that are frozen already, and those may be charged to a session. */
static ax_status freeze_apart(const ax_layout *layout, const ax_layout **frozen, size_t *column_count,
                              ax_error *error)
{
    ax_layout draft = *layout;
    ax_coords drafts[AX_MAX_RANK + AX_MAX_EXTRA_AXES];
    for (int i = 0; i < draft.rank + draft.extra_count; i++) {
        ax_axis *axis = i < draft.rank ? &draft.dims[i].axis : &draft.extras[i - draft.rank].axis;
        if (axis->kind != AX_AXIS_COORDINATE)
            continue;
        drafts[i] = *axis->coords;
        drafts[i].frozen = NULL;
        axis->coords = &drafts[i];
        *column_count += drafts[i].column_count;
    }
    return ax_layout_freeze(&draft, NULL, frozen, error);
}

const axdsp_layout *ax_layout_handle_new(const ax_layout *layout, ax_error *error)
{
    const ax_layout *inner = ax_layout_of_triggers();
    size_t column_count = 0;
    if (layout->form != AX_FORM_TRIGGER && freeze_apart(layout, &inner, &column_count, error) != AX_OK)
        return NULL;
    axdsp_layout *handle =
        ax_budget_alloc(NULL, 1, sizeof *handle + column_count * sizeof *handle->columns, error);
    if (!handle) {
        ax_layout_release(inner);
        return NULL;
    }
    atomic_init(&handle->references, 1);
    handle->inner = inner;
    describe(handle);
    return handle;
}

const axdsp_layout *ax_layout_handle_retain(const axdsp_layout *layout)
{
    if (layout)
        ((axdsp_layout *)layout)->references++;
    return layout;
}

void ax_layout_handle_release(const axdsp_layout *layout)
{
    axdsp_layout *handle = (axdsp_layout *)layout;
    if (!handle || --handle->references)
        return;
    ax_layout_release(handle->inner);
    ax_budget_free(handle);
}

/* The position of the layout's stream, or the count. */
static size_t find_stream(const ax_layout_cache *cache, uint64_t port, const ax_layout *layout)
{
    size_t at = 0;
    while (at < cache->count &&
           (cache->entries[at].port != port || strcmp(cache->entries[at].layout->key, layout->key) != 0))
        at++;
    return at;
}

const axdsp_layout *ax_layout_cache_find(const ax_layout_cache *cache, uint64_t port, const ax_layout *layout)
{
    for (size_t i = 0; i < cache->count; i++)
        if (cache->entries[i].layout == layout)
            return cache->entries[i].handle;
    size_t at = find_stream(cache, port, layout);
    return at < cache->count && ax_layout_equal(cache->entries[at].layout, layout) ? cache->entries[at].handle
                                                                                   : NULL;
}

static void release_entry(const struct ax_cached_layout *entry)
{
    ax_layout_release(entry->layout);
    ax_layout_handle_release(entry->handle);
}

void ax_layout_cache_put(ax_layout_cache *cache, uint64_t port, const ax_layout *layout,
                         const axdsp_layout *handle)
{
    size_t at = find_stream(cache, port, layout);
    if (at == AX_CACHED_LAYOUTS)
        at = cache->next_evicted++ % AX_CACHED_LAYOUTS;
    struct ax_cached_layout fresh = {port, ax_layout_retain(layout), handle};
    if (at == cache->count)
        cache->count++;
    else
        release_entry(&cache->entries[at]);
    cache->entries[at] = fresh;
}

void ax_layout_cache_clear(ax_layout_cache *cache)
{
    while (cache->count)
        release_entry(&cache->entries[--cache->count]);
}
