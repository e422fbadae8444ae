/* Checks the caller's arguments as far as memory safety goes, and gives them their internal forms. */
#ifndef AX_CLIENT_API_IMPORTER_H
#define AX_CLIENT_API_IMPORTER_H

#include "array/pipeline.h"
#include "axdsp.h"

/* What a public function returns. `error` is read only on failure. */
axdsp_status ax_publish_status(ax_status status, const ax_error *error, axdsp_error *public_error);

/* The same, for a call that has failed if it gave no answer. */
static inline axdsp_status ax_publish_answer(const void *answer, const ax_error *error,
                                             axdsp_error *public_error)
{
    return answer ? AXDSP_OK : ax_publish_status(error->code, error, public_error);
}

/* Fails unless `pointer` is set. */
AX_MUST_CHECK ax_status ax_require(const void *pointer, const char *name, ax_error *error);

/* Start with {a, e}. It keeps its first failure, after which its results must not be used. They borrow from
 * the arguments and the arena, and their text is never NULL. */
typedef struct {
    ax_arena *arena;
    ax_error *error;
    ax_status status;
    size_t value_count;
} ax_importer;

/* Keeps the status of a call that reports to the importer's error. Returns whether all is still well. */
bool ax_import_check(ax_importer *importer, ax_status status);

/* Room for the internal forms of the `count` things at `from`. NULL after a failure, and for a count of 0. */
void *ax_import_list(ax_importer *importer, const void *from, size_t count, size_t size);

/* Copies a struct that begins with its size, from a caller of any release. `from` may be NULL. */
void ax_import_sized(ax_importer *importer, const void *from, void *to, size_t size, const char *name);
#define AX_IMPORT_SIZED(importer, type, from, to) ax_import_sized(importer, from, to, sizeof(type), #type)

static inline const char *ax_import_text(const char *text)
{
    return text ? text : "";
}

ax_names ax_import_names(ax_importer *importer, axdsp_names names);
ax_value ax_import_value(ax_importer *importer, const axdsp_value *value);
ax_map ax_import_map(ax_importer *importer, axdsp_map map);
ax_pipeline ax_import_pipeline(ax_importer *importer, const axdsp_pipeline *pipeline);
ax_session_options ax_import_options(ax_importer *importer, const axdsp_session_options *options);
const ax_stage_update *ax_import_updates(ax_importer *importer, const axdsp_stage_update *updates,
                                         size_t count);
ax_stage_state ax_import_state(ax_importer *importer, const axdsp_labelled_state *state);

#endif
