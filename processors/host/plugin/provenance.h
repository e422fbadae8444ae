/* What a snapshot records of the stages that plug-ins give, and whether another host can go on from it. */
#ifndef AX_HOST_PLUGIN_PROVENANCE_H
#define AX_HOST_PLUGIN_PROVENANCE_H

#include "host/plugin/loader.h"

typedef struct {
    const char *stage, *plugin, *version;
    const char *fingerprint; /* "" for none */
} ax_plugin_use;

typedef struct {
    size_t count;
    const ax_plugin_use *items;
} ax_plugin_uses;

/* For a pipeline as an engine lists it. The result lies in the arena. */
AX_MUST_CHECK ax_status ax_plugins_list_uses(const ax_plugins *plugins, ax_catalog catalog,
                                             const ax_pipeline *pipeline, ax_arena *arena,
                                             ax_plugin_uses *uses, ax_error *error);

/* Refuses a saved pipeline, as FAILED_PRECONDITION, if a plug-in is missing or a fingerprint differs.
 * `changed` is a sentence on the first plug-in whose version differs, or NULL. */
AX_MUST_CHECK ax_status ax_plugins_check_uses(const ax_plugins *plugins, ax_catalog catalog,
                                              const ax_pipeline *pipeline, ax_plugin_uses saved,
                                              ax_arena *arena, const char **changed, ax_error *error);

#endif
