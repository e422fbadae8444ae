/* Describes processors from their descriptors. */
#include "engine/engine.h"
#include "engine/plan/settings.h"

static ax_names names_of(const char *const *list)
{
    ax_names names = {0, list};
    while (list && list[names.count])
        names.count++;
    return names;
}

static ax_setting_info describe_setting(const ax_setting *setting)
{
    static const char *const types[] = {"boolean", "integer", "number", "choice",
                                        "text",    "numbers", "value",  "labels"};
    return (ax_setting_info){
        .name = setting->name,
        .type = types[setting->type],
        .default_value = setting->preset,
        .has_range = ax_setting_has_range(setting),
        .min = setting->min,
        .max = setting->max,
        .choices = names_of(setting->choices),
        .unit = setting->unit,
        .help = setting->help,
        .live = setting->live,
        .nullable = ax_setting_accepts_none(setting),
    };
}

static ax_status describe(const ax_registration *entry, ax_arena *arena, ax_processor_info *info,
                          ax_error *error)
{
    const ax_processor *processor = entry->processor;
    size_t count = ax_setting_count(processor);
    ax_setting_info *settings = ax_arena_alloc(arena, count, sizeof *settings, error);
    if (!settings)
        return error->code;
    for (size_t i = 0; i < count; i++)
        settings[i] = describe_setting(&processor->settings[i]);
    *info = (ax_processor_info){
        .name = processor->name,
        .family = entry->family,
        .summary = processor->summary,
        .details = processor->details,
        .setting_count = count,
        .settings = settings,
        .min_inputs = ax_processor_inputs(processor) - processor->optional_inputs,
        .max_inputs = ax_processor_inputs(processor),
        .max_outputs = ax_processor_outputs(processor),
        .chunking = processor->chunking,
        .examples = names_of(processor->examples),
        .stateless = processor->stateless,
        .state_version = processor->state_version,
    };
    return AX_OK;
}

ax_status ax_catalog_describe(ax_catalog catalog, const char *name, ax_arena *arena,
                              const ax_processor_info **processors, size_t *count, ax_error *error)
{
    int first = 0;
    *count = catalog.count;
    if (name && name[0]) {
        AX_TRY(ax_catalog_find(catalog, name, &first, error));
        *count = 1;
    }
    ax_processor_info *infos = ax_arena_alloc(arena, *count, sizeof *infos, error);
    if (!infos)
        return error->code;
    for (size_t i = 0; i < *count; i++)
        AX_TRY(describe(&catalog.entries[(size_t)first + i], arena, &infos[i], error));
    *processors = infos;
    return AX_OK;
}
