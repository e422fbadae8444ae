/* Turns what a plug-in declares of a stage into a processor, and refuses what the engine could not trust. */
#include <string.h>

#include "base/text.h"
#include "engine/text/scanner.h"
#include "host/plugin/bridge.h"
#include "support/binding.h"

static const ax_setting_type setting_types[] = {
    [AXDSP_STAGE_NUMBER] = AX_SETTING_NUMBER,   [AXDSP_STAGE_INTEGER] = AX_SETTING_INTEGER,
    [AXDSP_STAGE_BOOLEAN] = AX_SETTING_BOOLEAN, [AXDSP_STAGE_CHOICE] = AX_SETTING_CHOICE,
    [AXDSP_STAGE_TEXT] = AX_SETTING_TEXT,       [AXDSP_STAGE_NUMBERS] = AX_SETTING_NUMBERS,
    [AXDSP_STAGE_NAMES] = AX_SETTING_NAMES,     [AXDSP_STAGE_VALUE] = AX_SETTING_VALUE,
};

static const ax_input_kind input_kinds[] = {
    [AXDSP_STAGE_TAKES_FLOAT64] = AX_TAKES_REAL, [AXDSP_STAGE_TAKES_FLOAT32] = AX_TAKES_REAL,
    [AXDSP_STAGE_TAKES_REAL] = AX_TAKES_REAL,    [AXDSP_STAGE_TAKES_COMPLEX] = AX_TAKES_COMPLEX,
    [AXDSP_STAGE_TAKES_ANY] = AX_TAKES_ANY,
};

static const ax_setting binding_rows[] = {
    AX_CHANNELS_SETTING(ax_plugin_settings),
    AX_ON_MISSING_SETTING(ax_plugin_settings),
};

bool ax_plugin_name_is_valid(const char *name)
{
    size_t length =
        name ? strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") : 0;
    return length >= 1 && length <= 64 && name[length] == '\0' && !strchr("0123456789", name[0]);
}

/* These go to clients, whose protobuf libraries refuse anything but UTF-8. */
static bool is_text_or_null(const char *text)
{
    return !text || ax_text_is_valid(text, strlen(text));
}

static ax_status describe_setting(const axdsp_stage_setting *given, size_t position, ax_arena *arena,
                                  ax_setting *row, ax_error *error)
{
    if (!ax_plugin_name_is_valid(given->name))
        return AX_REFUSE_PLUGIN("its name must be made of letters, digits and _");
    if ((size_t)given->type >= AX_COUNT(setting_types))
        return AX_REFUSE_PLUGIN("its type is unknown");
    if (!(given->min <= given->max))
        return AX_REFUSE_PLUGIN("its min is above its max");
    if ((given->type == AXDSP_STAGE_CHOICE) != (given->choices && given->choices[0]))
        return AX_REFUSE_PLUGIN("a choice must have choices, and no other type may");
    bool is_text =
        is_text_or_null(given->help) && is_text_or_null(given->unit) && is_text_or_null(given->preset);
    for (const char *const *choice = given->choices; choice && *choice; choice++)
        is_text &= is_text_or_null(*choice);
    if (!is_text)
        return AX_REFUSE_PLUGIN("its text is not UTF-8");
    ax_scanner scanner = {given->preset, given->preset, NULL, arena, error};
    if (given->preset && (ax_scan_value(&scanner, &(ax_value){0}) != AX_OK || *scanner.at != '\0'))
        return AX_REFUSE_PLUGIN("its default, %.64s, is no value of pipeline text", given->preset);
    *row = (ax_setting){
        .name = given->name,
        .offset = offsetof(ax_plugin_settings, fields) + position * sizeof(ax_plugin_field),
        .type = setting_types[given->type],
        .preset = given->preset,
        .min = given->min,
        .max = given->max,
        .choices = given->choices,
        .unit = given->unit,
        .live = given->live,
        .help = given->help ? given->help : "",
    };
    return AX_OK;
}

static ax_status describe_settings(ax_plugin_stage *stage, ax_arena *arena, ax_error *error)
{
    const axdsp_stage_setting *given = stage->type->settings;
    size_t count = 0;
    while (given && given[count].name)
        count++;
    size_t size = sizeof(ax_plugin_settings) + count * sizeof(ax_plugin_field);
    ax_setting *rows = ax_arena_zeroed(arena, count + AX_COUNT(binding_rows) + 1, sizeof *rows, error);
    ax_plugin_settings *start = rows ? ax_arena_zeroed(arena, 1, size, error) : NULL;
    if (!start)
        return error->code;
    start->stage = stage;
    for (size_t i = 0; i < count; i++) {
        if (describe_setting(&given[i], i, arena, &rows[i], error) != AX_OK)
            return ax_error_prefix(error, "the setting %.64s: ", given[i].name);
    }
    if (stage->type->flags & AXDSP_STAGE_BINDS_CHANNELS)
        memcpy(rows + count, binding_rows, sizeof binding_rows);
    for (const ax_setting *row = rows; row->name; row++) {
        for (const ax_setting *earlier = rows; earlier < row; earlier++) {
            if (strcmp(earlier->name, row->name) == 0)
                return AX_REFUSE_PLUGIN("it has two settings called %s", row->name);
        }
    }
    stage->processor.settings = rows;
    stage->processor.settings_size = size;
    stage->processor.settings_start = start;
    return AX_OK;
}

ax_status ax_plugin_describe_stage(ax_plugin *plugin, const axdsp_stage_type *type, ax_arena *arena,
                                   ax_plugin_stage *stage, ax_error *error)
{
    const uint32_t known_flags = AXDSP_STAGE_CHUNK_SENSITIVE | AXDSP_STAGE_BINDS_CHANNELS |
                                 AXDSP_STAGE_HAS_MODEL | AXDSP_STAGE_PASSES_CHANNELS;
    if (!type->summary || !type->configure || !type->run)
        return AX_REFUSE_PLUGIN("it needs a summary, configure and run");
    if ((size_t)type->takes >= AX_COUNT(input_kinds) || (type->flags & ~known_flags))
        return AX_REFUSE_PLUGIN("its `takes` or one of its flags is unknown");
    if (!is_text_or_null(type->summary) || !is_text_or_null(type->details) || !is_text_or_null(type->example))
        return AX_REFUSE_PLUGIN("its text is not UTF-8");
    const char *examples[] = {type->example ? type->example : type->name, NULL};
    *stage = (ax_plugin_stage){
        .processor = {.name = type->name,
                      .summary = type->summary,
                      .details = type->details,
                      .chunking = type->flags & AXDSP_STAGE_CHUNK_SENSITIVE ? "With any settings." : NULL,
                      .examples = ax_arena_copy(arena, examples, AX_COUNT(examples), sizeof *examples, error),
                      .takes = {input_kinds[type->takes]},
                      .stateless = type->state_version == 0,
                      .state_version = type->state_version},
        .plugin = plugin,
        .type = type,
    };
    ax_plugin_connect_callbacks(stage);
    return stage->processor.examples ? describe_settings(stage, arena, error) : error->code;
}
