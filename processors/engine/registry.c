/* Lists, finds and describes the processors. */
#include "engine/registry.h"

#include <string.h>

#include "base/text.h"
#include "engine/engine.h"
#include "engine/settings.h"
#include "processor_list.h"

#define DECLARE(family, name) extern const ax_processor ax_processor_##name;
#define REGISTER(family, name) {#family, &ax_processor_##name},

AX_EACH_PROCESSOR(DECLARE)

const ax_registration ax_registry[] = {AX_EACH_PROCESSOR(REGISTER){0}};

ax_status ax_registry_find(const char *name, int *position, ax_error *error)
{
    ax_suggestion suggestion = {.typed = name};
    for (*position = 0; ax_registry[*position].processor; ++*position) {
        if (strcmp(ax_registry[*position].processor->name, name) == 0)
            return AX_OK;
    }
    for (const ax_registration *each = ax_registry; each->processor; each++)
        ax_suggestion_consider(&suggestion, each->processor->name);
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_processor",
                        "there is no processor called \"%.64s\"%s", name, suggestion.hint);
}

static ax_names names_of(const char *const *list)
{
    ax_names names = {0, list};
    while (list && list[names.count])
        names.count++;
    return names;
}

static ax_setting_info describe_setting(const ax_setting *setting)
{
    static const char *const types[] = {"boolean", "integer", "number", "choice", "text", "numbers", "value"};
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

ax_status ax_processors_describe(const char *name, ax_arena *arena, const ax_processor_info **processors,
                                 size_t *count, ax_error *error)
{
    int first = 0;
    *count = AX_COUNT(ax_registry) - 1;
    if (name && name[0]) {
        AX_TRY(ax_registry_find(name, &first, error));
        *count = 1;
    }
    ax_processor_info *infos = ax_arena_alloc(arena, *count, sizeof *infos, error);
    if (!infos)
        return error->code;
    for (size_t i = 0; i < *count; i++)
        AX_TRY(describe(&ax_registry[(size_t)first + i], arena, &infos[i], error));
    *processors = infos;
    return AX_OK;
}
