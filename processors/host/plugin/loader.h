/* Loads the plug-ins that the operator names, and adds their stages to a catalog. */
#ifndef AX_HOST_PLUGIN_LOADER_H
#define AX_HOST_PLUGIN_LOADER_H

#include "engine/text/catalog.h"
#include "host/plugin/bridge.h"

/* What the operator asks for. It need last only while they are loaded. */
typedef struct {
    ax_names files;   /* each a path, or the bare name of a plug-in that is installed with axdsp */
    ax_names options; /* NAME=VALUE */
} ax_plugin_request;

/* Constant once loaded. Start with zeros. */
typedef struct {
    ax_arena arena;
    size_t count;
    ax_plugin *items;
    size_t built_in_count; /* the entries of the catalog from here on are each an ax_plugin_stage */
} ax_plugins;

/* Extends `catalog`, which then lasts as long as the plug-ins. Unload them whatever the result. */
AX_MUST_CHECK ax_status ax_plugins_load(ax_plugins *plugins, ax_plugin_request request, ax_catalog *catalog,
                                        ax_error *error);

/* No session that has used them may be left. */
void ax_plugins_unload(ax_plugins *plugins);

#endif
