/* Opens each file, and checks its version before any of its callbacks runs. */
#include "host/plugin/loader.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Always with a slash, so that dlopen searches no folders. */
static const char *path_of(const char *file, ax_arena *arena, ax_error *error)
{
    if (!ax_plugin_name_is_valid(file))
        return ax_arena_format(arena, error, "%s%s", strchr(file, '/') ? "" : "./", file);
    const char *folder = getenv("AXDSP_PLUGIN_DIR");
    return ax_arena_format(arena, error, "%s/%s.so", folder && *folder ? folder : AX_PLUGIN_DIR, file);
}

static ax_status open_library(ax_plugin *plugin, ax_error *error)
{
    /* Code is never unmapped, as a runtime within it may have left threads or handlers behind. */
    if (!(plugin->library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
        return AX_REFUSE_PLUGIN("cannot be loaded: %s", dlerror());
    const axdsp_plugin *entry = plugin->entry = dlsym(plugin->library, "axdsp_plugin_entry");
    if (!entry)
        return AX_REFUSE_PLUGIN("it lacks the symbol axdsp_plugin_entry, which axdsp_stage.h describes");
    if (entry->major != AXDSP_STAGE_MAJOR || entry->minor > AXDSP_STAGE_MINOR)
        return AX_REFUSE_PLUGIN(
            "it was built for version %u.%u of the plug-in interface, and this axdsp has %d.%d; "
            "build it with this axdsp's axdsp_stage.h",
            entry->major, entry->minor, AXDSP_STAGE_MAJOR, AXDSP_STAGE_MINOR);
    if (!ax_plugin_name_is_valid(entry->name) || !entry->version || !entry->stages || !entry->stage_count)
        return AX_REFUSE_PLUGIN("it needs a name of letters, digits and _, a version and at least one stage");
    ax_text_format(plugin->version, sizeof plugin->version, "%s", entry->version);
    return AX_OK;
}

static ax_status refuse_clash(const ax_plugins *plugins, ax_catalog catalog, const char *name,
                              ax_error *error)
{
    for (size_t i = 0; i < catalog.count; i++) {
        const ax_processor *other = catalog.entries[i].processor;
        if (strcmp(other->name, name) != 0)
            continue;
        return i < plugins->built_in_count ? AX_REFUSE_PLUGIN("a built-in processor has that name")
                                           : AX_REFUSE_PLUGIN("the plug-in %s already has one of that name",
                                                              ((const ax_plugin_stage *)other)->plugin->path);
    }
    return AX_OK;
}

static ax_status add_stages(ax_plugins *plugins, ax_plugin *plugin, ax_catalog *catalog, ax_error *error)
{
    ax_arena *arena = &plugins->arena;
    size_t count = plugin->entry->stage_count;
    ax_plugin_stage *stages = ax_arena_alloc(arena, count, sizeof *stages, error);
    ax_registration *entries =
        stages ? ax_arena_alloc(arena, catalog->count + count, sizeof *entries, error) : NULL;
    if (!entries)
        return error->code;
    catalog->entries = memcpy(entries, catalog->entries, catalog->count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const axdsp_stage_type *type = &plugin->entry->stages[i];
        if (!ax_plugin_name_is_valid(type->name))
            return AX_REFUSE_PLUGIN("its stage number %zu needs a name of letters, digits and _", i + 1);
        if (refuse_clash(plugins, *catalog, type->name, error) != AX_OK ||
            ax_plugin_describe_stage(plugin, type, arena, &stages[i], error) != AX_OK)
            return ax_error_prefix(error, "its stage %s: ", type->name);
        entries[catalog->count++] = (ax_registration){"plugin", &stages[i].processor};
    }
    return AX_OK;
}

static ax_status load_one(ax_plugins *plugins, const char *file, const ax_plugin_options *options,
                          ax_catalog *catalog, ax_error *error)
{
    ax_plugin *plugin = &plugins->items[plugins->count++];
    if (!(plugin->path = path_of(file, &plugins->arena, error)))
        return error->code;
    AX_TRY(open_library(plugin, error));
    for (const ax_plugin *other = plugins->items; other < plugin; other++) {
        if (strcmp(other->entry->name, plugin->entry->name) == 0)
            return AX_REFUSE_PLUGIN("it is called %s, and so is %s", plugin->entry->name, other->path);
    }
    AX_TRY(add_stages(plugins, plugin, catalog, error));
    plugin->has_started = true;
    error->code = AX_OK;
    if (plugin->entry->load)
        plugin->context =
            plugin->entry->load(&ax_plugin_api, &(axdsp_stage_call){AX_IN_LOAD, plugin, error, options});
    return error->code;
}

ax_status ax_plugins_load(ax_plugins *plugins, ax_plugin_request request, ax_catalog *catalog,
                          ax_error *error)
{
    plugins->built_in_count = catalog->count;
    if (request.files.count == 0 && request.options.count == 0)
        return AX_OK;
    ax_plugin_options options = {
        request.options, ax_arena_zeroed(&plugins->arena, request.options.count, sizeof(bool), error)};
    plugins->items = ax_arena_zeroed(&plugins->arena, request.files.count, sizeof *plugins->items, error);
    if (!options.were_read || !plugins->items)
        return error->code;
    for (size_t i = 0; i < request.files.count; i++) {
        if (load_one(plugins, request.files.items[i], &options, catalog, error) != AX_OK)
            return ax_error_prefix(error, "plug-in %s: ", request.files.items[i]);
    }
    for (size_t i = 0; i < request.options.count; i++) {
        const char *pair = request.options.items[i];
        if (!options.were_read[i])
            return AX_REFUSE_PLUGIN("no plug-in takes the option \"%.*s\"%s", (int)strcspn(pair, "="), pair,
                                    strchr(pair, '=') ? "" : "; an option is written NAME=VALUE");
    }
    return AX_OK;
}

void ax_plugins_unload(ax_plugins *plugins)
{
    while (plugins->count > 0) {
        const ax_plugin *plugin = &plugins->items[--plugins->count];
        if (plugin->has_started && plugin->entry->unload)
            plugin->entry->unload(plugin->context);
        if (plugin->library)
            dlclose(plugin->library);
    }
    ax_arena_free(&plugins->arena);
}
