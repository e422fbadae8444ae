/* Gives stages, signals and outputs their default names. */
#include "engine/plan/wiring.h"

#include <string.h>

#include "base/text.h"
#include "engine/text/scanner.h"

#define REFUSE_WIRING(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_pipeline", __VA_ARGS__)

static bool is_given(const char *name)
{
    return name && name[0];
}

/* Names end up in file names, metrics and logs, so they are kept plain. */
static ax_status own_name(ax_arena *arena, const char *name, const char **copy, ax_error *error)
{
    *copy = "";
    if (!is_given(name) || name[ax_name_length(name)] != '\0' || strlen(name) > AX_MAX_NAME)
        return REFUSE_WIRING(
            "\"%.80s\" is no name: use up to %d letters, digits and _, and start with no digit",
            name ? name : "", AX_MAX_NAME);
    const char *text = ax_arena_text(arena, name, error);
    if (text)
        *copy = text;
    return text ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

static ax_status own_names(ax_arena *arena, ax_names names, const char *fallback, ax_names *copy,
                           ax_error *error)
{
    if (names.count == 0)
        names = (ax_names){1, &fallback};
    const char **items = ax_arena_alloc(arena, names.count, sizeof *items, error);
    if (!items)
        return AX_RESOURCE_EXHAUSTED;
    *copy = (ax_names){names.count, items};
    for (size_t i = 0; i < names.count; i++)
        AX_TRY(own_name(arena, names.items[i], &items[i], error));
    return AX_OK;
}

/* Whether a stage or a signal has this name, among those given and those that were made so far. */
static bool is_taken(const ax_pipeline *given, const ax_pipeline *wired, const char *name)
{
    for (size_t i = 0; i < given->stage_count; i++) {
        const ax_stage_spec *stage = i < wired->stage_count ? &wired->stages[i] : &given->stages[i];
        if ((stage->name && strcmp(stage->name, name) == 0) ||
            ax_names_find(stage->outputs, name) < stage->outputs.count)
            return true;
    }
    return ax_names_find(wired->inputs, name) < wired->inputs.count;
}

static ax_status name_stage(const ax_pipeline *given, const ax_pipeline *wired, ax_arena *arena,
                            ax_stage_spec *stage, ax_error *error)
{
    if (is_given(stage->name)) {
        for (size_t i = 0; i < wired->stage_count; i++) {
            if (strcmp(wired->stages[i].name, stage->name) == 0)
                return REFUSE_WIRING("two stages are called \"%s\"", stage->name);
        }
        return own_name(arena, stage->name, &stage->name, error);
    }
    char name[2 * AX_MAX_NAME];
    size_t repeat = 1;
    for (size_t i = 0; i < wired->stage_count; i++)
        repeat +=
            !is_given(given->stages[i].name) && strcmp(wired->stages[i].processor, stage->processor) == 0;
    do {
        size_t length = ax_text_format(name, sizeof name, "%s", stage->processor);
        if (repeat > 1)
            ax_text_format(name + length, sizeof name - length, "_%zu", repeat);
        repeat++;
    } while (is_taken(given, wired, name));
    return own_name(arena, name, &stage->name, error);
}

static ax_status wire_outputs(const ax_pipeline *given, const char *last_signal, ax_pipeline *wired,
                              ax_arena *arena, ax_error *error)
{
    const ax_output_spec only = {"output", last_signal};
    const ax_output_spec *specs = given->output_count ? given->outputs : &only;
    size_t count = given->output_count ? given->output_count : 1;
    ax_output_spec *outputs = ax_arena_alloc(arena, count, sizeof *outputs, error);
    if (!outputs)
        return AX_RESOURCE_EXHAUSTED;
    wired->outputs = outputs;
    wired->output_count = count;
    for (size_t i = 0; i < count; i++) {
        AX_TRY(own_name(arena, specs[i].name, &outputs[i].name, error));
        AX_TRY(own_name(arena, is_given(specs[i].signal) ? specs[i].signal : specs[i].name,
                        &outputs[i].signal, error));
        for (size_t j = 0; j < i; j++) {
            if (strcmp(outputs[j].name, outputs[i].name) == 0)
                return REFUSE_WIRING("two outputs are called \"%s\"", outputs[i].name);
        }
    }
    return AX_OK;
}

static ax_status check_counts(const ax_pipeline *given, ax_error *error)
{
    if (given->inputs.count > AX_MAX_INPUTS || given->output_count > AX_MAX_OUTPUTS)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "pipeline_limit",
                            "the pipeline has %zu inputs and %zu outputs; the limits are %d and %d",
                            given->inputs.count, given->output_count, AX_MAX_INPUTS, AX_MAX_OUTPUTS);
    for (size_t i = 0; i < given->stage_count; i++) {
        const ax_stage_spec *stage = &given->stages[i];
        if (stage->inputs.count > AX_MAX_PORTS || stage->outputs.count > AX_MAX_PORTS)
            return REFUSE_WIRING(
                "stage %zu, %.64s, has %zu inputs and %zu outputs; no processor has more than %d", i + 1,
                stage->processor ? stage->processor : "", stage->inputs.count, stage->outputs.count,
                AX_MAX_PORTS);
    }
    return AX_OK;
}

ax_status ax_wire_pipeline(const ax_pipeline *given, ax_pipeline *wired, ax_arena *arena, ax_error *error)
{
    AX_TRY(check_counts(given, error));
    ax_stage_spec *stages = ax_arena_alloc(arena, given->stage_count, sizeof *stages, error);
    if (!stages)
        return AX_RESOURCE_EXHAUSTED;
    *wired = (ax_pipeline){.stages = stages};
    AX_TRY(own_names(arena, given->inputs, "input", &wired->inputs, error));
    const char *last_signal = wired->inputs.items[0];
    for (; wired->stage_count < given->stage_count; wired->stage_count++) {
        ax_stage_spec stage = given->stages[wired->stage_count];
        AX_TRY(own_name(arena, stage.processor, &stage.processor, error));
        AX_TRY(name_stage(given, wired, arena, &stage, error));
        AX_TRY(own_names(arena, stage.inputs, last_signal, &stage.inputs, error));
        AX_TRY(own_names(arena, stage.outputs, stage.name, &stage.outputs, error));
        last_signal = stage.outputs.items[0];
        stages[wired->stage_count] = stage;
    }
    return wire_outputs(given, last_signal, wired, arena, error);
}
