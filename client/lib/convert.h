/* Between the public structs and the internal ones. Most pairs are laid out alike, which convert.c asserts,
 * so that a cast converts them. An axdsp_layout is a frozen ax_layout. */
#ifndef AX_CLIENT_CONVERT_H
#define AX_CLIENT_CONVERT_H

#include "array/report.h"
#include "axdsp.h"

/* What a public function returns. `error` is read only on failure. */
axdsp_status ax_publish_status(ax_status status, const ax_error *error, axdsp_error *public_error);

/* Fails unless `pointer` is set. */
AX_MUST_CHECK ax_status ax_require(const void *pointer, const char *name, ax_error *error);

/* Copies a struct that begins with its size, from a caller of any release. `from` may be NULL. */
AX_MUST_CHECK ax_status ax_import_sized(const void *from, void *to, size_t size, const char *name,
                                        ax_error *error);

static inline ax_names ax_import_names(axdsp_names names)
{
    return (ax_names){names.count, names.items};
}

static inline axdsp_names ax_export_names(ax_names names)
{
    return (axdsp_names){names.count, names.items};
}

static inline ax_map ax_import_map(axdsp_map map)
{
    return (ax_map){map.count, (const ax_named_value *)map.entries};
}

static inline axdsp_map ax_export_map(ax_map map)
{
    return (axdsp_map){map.count, (const axdsp_named_value *)map.entries};
}

/* The results borrow from the arguments. */
AX_MUST_CHECK ax_status ax_import_pipeline(const axdsp_pipeline *from, ax_pipeline *to, ax_error *error);
AX_MUST_CHECK ax_status ax_import_options(const axdsp_session_options *from, ax_session_options *to,
                                          ax_error *error);
axdsp_session_options ax_export_options(const ax_session_options *options);

/* NULL on failure. */
const axdsp_notice *ax_export_notices(const ax_notice *notices, size_t count, ax_arena *arena,
                                      ax_error *error);

/* These two are in array.c. The results borrow from the arguments and the arena. */
AX_MUST_CHECK ax_status ax_import_chunk(const axdsp_chunk *from, ax_chunk *to, ax_arena *arena,
                                        ax_error *error);
AX_MUST_CHECK ax_status ax_export_chunk(const ax_chunk *from, axdsp_chunk *to, ax_arena *arena,
                                        ax_error *error);

#endif
