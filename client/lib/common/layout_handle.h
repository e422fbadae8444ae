/* The public layout, and a cache that gives a steady stream the same one for every chunk. */
#ifndef AX_CLIENT_COMMON_LAYOUT_HANDLE_H
#define AX_CLIENT_COMMON_LAYOUT_HANDLE_H

#include "array/layout.h"
#include "axdsp.h"

struct axdsp_layout {
    atomic_size_t references;
    const ax_layout *inner; /* frozen, and charged to no budget, so it may outlive any session */
    axdsp_layout_spec spec;
    axdsp_column columns[]; /* of all the axes in `spec` */
};

/* Checks a draft or a frozen layout, and makes a copy that shares nothing with it. NULL on failure. */
AX_MUST_CHECK const axdsp_layout *ax_layout_handle_new(const ax_layout *layout, ax_error *error);

/* Both accept NULL. */
const axdsp_layout *ax_layout_handle_retain(const axdsp_layout *layout);
void ax_layout_handle_release(const axdsp_layout *layout);

/* The public form of an axis, which points into it. `columns` has room for all of its columns. */
axdsp_axis ax_axis_export(const char *name, ax_axis axis, axdsp_column *columns);

enum {
    AX_CACHED_LAYOUTS = 256
};

/* For each stream, its newest layout and the handle that stands for that. A stream is a `port`, which is any
 * number for an input or output, together with the layout's key. Zeroed, it is empty. */
typedef struct {
    size_t count, next_evicted;
    struct ax_cached_layout {
        uint64_t port;
        const ax_layout *layout;
        const axdsp_layout *handle;
    } entries[AX_CACHED_LAYOUTS];
} ax_layout_cache;

/* The handle for this frozen layout, or NULL. It lasts until the cache next changes. */
const axdsp_layout *ax_layout_cache_find(const ax_layout_cache *cache, uint64_t port,
                                         const ax_layout *layout);

/* Retains the layout, and takes over the handle. */
void ax_layout_cache_put(ax_layout_cache *cache, uint64_t port, const ax_layout *layout,
                         const axdsp_layout *handle);

void ax_layout_cache_clear(ax_layout_cache *cache);

#endif
