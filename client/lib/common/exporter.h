/* Gives values, layouts and chunks their public forms. */
#ifndef AX_CLIENT_COMMON_EXPORTER_H
#define AX_CLIENT_COMMON_EXPORTER_H

#include "array/pipeline.h"
#include "base/transaction.h"
#include "common/layout_handle.h"

/* It keeps its first failure. After that, every call does nothing and returns an empty value. */
typedef struct {
    ax_transaction
        *transaction;         /* whose arena holds the public forms, and whose end releases their layouts */
    ax_layout_cache *layouts; /* may be NULL */
    bool copies;              /* what does not lie in the arena is about to go */
    ax_status status;
} ax_exporter;

/* NULL after a failure, and for a count of 0. */
void *ax_export_list(ax_exporter *exporter, size_t count, size_t size);

/* A copy of a public struct in the arena. */
const void *ax_export_struct(ax_exporter *exporter, const void *object, size_t size);

const char *ax_export_text(ax_exporter *exporter, const char *text);
axdsp_names ax_export_names(ax_exporter *exporter, ax_names names);
const void *ax_export_elements(ax_exporter *exporter, const void *elements, ax_dtype dtype, size_t count);
axdsp_tensor ax_export_tensor(ax_exporter *exporter, const ax_tensor *tensor);
axdsp_map ax_export_map(ax_exporter *exporter, ax_map map);

/* `port` numbers the output, for the cache. A NULL layout stays NULL. */
const axdsp_layout *ax_export_layout(ax_exporter *exporter, size_t port, const ax_layout *layout);
axdsp_chunk ax_export_chunk(ax_exporter *exporter, size_t port, const ax_chunk *chunk);

#endif
