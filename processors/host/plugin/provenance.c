/* Asks plug-ins what their stages depend on, when a snapshot is taken and when it is restored. */
#include "host/plugin/provenance.h"

#include <string.h>

#include "base/text.h"
#include "engine/plan/settings.h"

/* The position in the catalog of a plug-in's stage, or -1 for any other name. */
static int find_stage(const ax_plugins *plugins, ax_catalog catalog, const char *processor)
{
    for (size_t i = plugins->built_in_count; processor && i < catalog.count; i++) {
        if (strcmp(catalog.entries[i].processor->name, processor) == 0)
            return (int)i;
    }
    return -1;
}

static ax_status take_fingerprint(const ax_plugin_stage *stage, const ax_settings *settings, ax_arena *arena,
                                  const char **fingerprint, ax_error *error)
{
    error->code = AX_OK;
    axdsp_stage_call call = {AX_IN_CHECK, stage->plugin, error, .settings = settings->fields};
    const char *given = stage->type->fingerprint(&ax_plugin_api, &call);
    if (error->code == AX_OK && given && !ax_text_is_valid(given, strlen(given)))
        return AX_REFUSE_PLUGIN("its fingerprint is not UTF-8");
    if (error->code == AX_OK && given)
        *fingerprint = ax_arena_text(arena, given, error);
    return error->code;
}

static ax_status describe_use(ax_catalog catalog, int position, const ax_pipeline *pipeline,
                              const ax_stage_spec *spec, ax_arena *arena, ax_plugin_use *use, ax_error *error)
{
    const ax_plugin_stage *stage = (const ax_plugin_stage *)catalog.entries[position].processor;
    *use = (ax_plugin_use){spec->name, stage->plugin->entry->name, stage->plugin->version, ""};
    if (!stage->type->fingerprint)
        return AX_OK;
    ax_settings *settings;
    ax_settings_request request = {catalog, position, spec->settings, pipeline->arrays};
    AX_TRY(ax_settings_new(&request, arena->budget, &settings, error));
    ax_status status = take_fingerprint(stage, settings, arena, &use->fingerprint, error);
    ax_settings_release(settings);
    return status;
}

ax_status ax_plugins_list_uses(const ax_plugins *plugins, ax_catalog catalog, const ax_pipeline *pipeline,
                               ax_arena *arena, ax_plugin_uses *uses, ax_error *error)
{
    *uses = (ax_plugin_uses){0};
    for (const ax_stage_spec *spec = pipeline->stages; spec < pipeline->stages + pipeline->stage_count;
         spec++) {
        int position = find_stage(plugins, catalog, spec->processor);
        if (position < 0)
            continue;
        ax_plugin_use *items = ax_arena_grow(arena, uses->items, uses->count, sizeof *items, error);
        if (!items)
            return error->code;
        uses->items = items;
        AX_TRY(describe_use(catalog, position, pipeline, spec, arena, &items[uses->count++], error));
    }
    return AX_OK;
}

static ax_status check_use(const ax_plugins *plugins, ax_catalog catalog, const ax_pipeline *pipeline,
                           const ax_stage_spec *spec, const ax_plugin_use *saved, ax_arena *arena,
                           ax_plugin_use *ours, ax_error *error)
{
    int position = find_stage(plugins, catalog, spec->processor);
    if (position < 0 ||
        strcmp(((const ax_plugin_stage *)catalog.entries[position].processor)->plugin->entry->name,
               saved->plugin) != 0)
        return ax_error_set(
            error, AX_FAILED_PRECONDITION, "snapshot_needs_plugin",
            "the snapshot needs %.64s from the plug-in %.64s, version %.128s, which is not loaded here",
            spec->processor, saved->plugin, saved->version);
    ax_status status = describe_use(catalog, position, pipeline, spec, arena, ours, error);
    if (status == AX_RESOURCE_EXHAUSTED ||
        (status == AX_OK && strcmp(ours->fingerprint, saved->fingerprint) == 0))
        return status;
    const ax_error cause = status == AX_OK ? (ax_error){0} : *error;
    return ax_error_set(error, AX_FAILED_PRECONDITION, "snapshot_plugin_differs",
                        "the snapshot's stage %.64s ran with %.160s, but %s%s", saved->stage,
                        saved->fingerprint, status == AX_OK ? "here it has " : "",
                        status == AX_OK ? ours->fingerprint : cause.message);
}

ax_status ax_plugins_check_uses(const ax_plugins *plugins, ax_catalog catalog, const ax_pipeline *pipeline,
                                ax_plugin_uses saved, ax_arena *arena, const char **changed, ax_error *error)
{
    /* The uses are in the order of their stages. */
    size_t next = 0;
    *changed = NULL;
    for (size_t i = 0; i < pipeline->stage_count && next < saved.count; i++) {
        const ax_stage_spec *spec = &pipeline->stages[i];
        if (strcmp(spec->name, saved.items[next].stage) != 0)
            continue;
        const ax_plugin_use *theirs = &saved.items[next++];
        ax_plugin_use ours = *theirs;
        AX_TRY(check_use(plugins, catalog, pipeline, spec, theirs, arena, &ours, error));
        if (*changed || strcmp(ours.version, theirs->version) == 0)
            continue;
        *changed = ax_arena_format(
            arena, error,
            "the snapshot was taken with version %.128s of the plug-in %s and this one is %s, "
            "so outputs may differ from an unbroken run's",
            theirs->version, ours.plugin, ours.version);
        if (!*changed)
            return error->code;
    }
    return AX_OK;
}
