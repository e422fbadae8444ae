/* Each figure is an atomic of its own, so a reader never holds up the session. */
#include "service/profile.h"

#include <string.h>

#include "array/matching.h"
#include "base/text.h"

enum {
    MEAN_CHUNKS = 64 /* over about this many, a stage's time is averaged */
};

#define PUBLISH(figure, value) atomic_store_explicit(&(figure), value, memory_order_relaxed)

typedef struct ax_stage_figures {
    uint64_t nanos; /* of the request in hand */
    _Atomic double mean_nanos, gain;
    atomic_size_t width;
    atomic_bool bypass;
} ax_stage_figures;

static ax_status copy_graph(const ax_pipeline *from, ax_arena *arena, ax_pipeline *to, ax_error *error)
{
    ax_stage_spec *stages = ax_arena_zeroed(arena, from->stage_count, sizeof *stages, error);
    ax_output_spec *outputs = ax_arena_zeroed(arena, from->output_count, sizeof *outputs, error);
    if (!stages || !outputs)
        return error->code;
    *to = (ax_pipeline){.stage_count = from->stage_count,
                        .stages = stages,
                        .output_count = from->output_count,
                        .outputs = outputs};
    for (size_t i = 0; i < from->stage_count; i++) {
        if (!(stages[i].name = ax_arena_text(arena, from->stages[i].name, error)) ||
            !(stages[i].processor = ax_arena_text(arena, from->stages[i].processor, error)))
            return error->code;
        AX_TRY(ax_names_copy(arena, from->stages[i].inputs, &stages[i].inputs, error));
        AX_TRY(ax_names_copy(arena, from->stages[i].outputs, &stages[i].outputs, error));
    }
    for (size_t i = 0; i < from->output_count; i++) {
        if (!(outputs[i].name = ax_arena_text(arena, from->outputs[i].name, error)) ||
            !(outputs[i].signal = ax_arena_text(arena, from->outputs[i].signal, error)))
            return error->code;
    }
    return ax_names_copy(arena, from->inputs, &to->inputs, error);
}

ax_status ax_profile_init(ax_profile *profile, const ax_pipeline *pipeline, ax_budget *budget,
                          ax_error *error)
{
    *profile = (ax_profile){.arena.budget = budget};
    AX_TRY(copy_graph(pipeline, &profile->arena, &profile->graph, error));
    if (!(profile->figures =
              ax_arena_zeroed(&profile->arena, pipeline->stage_count, sizeof *profile->figures, error)))
        return error->code;
    ax_profile_note_request(profile, pipeline, false);
    return AX_OK;
}

void ax_profile_free(ax_profile *profile)
{
    ax_arena_free(&profile->arena);
}

void ax_profile_note_stage(ax_profile *profile, const ax_stage_run *run, uint64_t nanos)
{
    if (!profile->figures)
        return;
    ax_stage_figures *figures = &profile->figures[run->stage];
    figures->nanos += nanos;
    if (run->output) {
        PUBLISH(figures->gain, ax_layout_gain(run->output));
        PUBLISH(figures->width, run->output->width);
    }
}

void ax_profile_note_request(ax_profile *profile, const ax_pipeline *pipeline, bool is_chunk)
{
    profile->chunks += is_chunk;
    double weight = is_chunk ? 1 / (double)ax_size_min(profile->chunks, MEAN_CHUNKS) : 0;
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        ax_stage_figures *figures = &profile->figures[i];
        double mean = figures->mean_nanos;
        PUBLISH(figures->mean_nanos, mean + weight * ((double)figures->nanos - mean));
        PUBLISH(figures->bypass, pipeline->stages[i].bypass);
        figures->nanos = 0;
    }
}

static bool is_called(ax_suggestion *wanted, const char *name)
{
    if (strcmp(wanted->typed, name) == 0)
        return true;
    ax_suggestion_consider(wanted, name);
    return false;
}

static const char *find_among(ax_names names, ax_suggestion *wanted)
{
    for (size_t i = 0; i < names.count; i++)
        if (is_called(wanted, names.items[i]))
            return names.items[i];
    return NULL;
}

static const char *find_signal(const ax_pipeline *graph, ax_suggestion *wanted)
{
    for (size_t i = 0; i < graph->output_count; i++)
        if (!*wanted->typed || is_called(wanted, graph->outputs[i].name))
            return graph->outputs[i].signal;
    for (size_t i = 0; i < graph->stage_count; i++)
        if (is_called(wanted, graph->stages[i].name))
            return graph->stages[i].outputs.items[0];
    const char *found = find_among(graph->inputs, wanted);
    for (size_t i = 0; !found && i < graph->stage_count; i++)
        found = find_among(graph->stages[i].outputs, wanted);
    return found;
}

ax_status ax_profile_find_signal(const ax_profile *profile, const char *stage, const char **signal,
                                 ax_error *error)
{
    ax_suggestion wanted = {.typed = stage};
    if ((*signal = find_signal(&profile->graph, &wanted)))
        return AX_OK;
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_stage",
                        "the session has no stage, input or output called \"%.64s\"%s", stage, wanted.hint);
}

ax_status ax_profile_describe(const ax_profile *profile, ax_arena *arena, ax_listed_session *session,
                              ax_error *error)
{
    ax_pipeline graph = {0};
    AX_TRY(copy_graph(&profile->graph, arena, &graph, error));
    ax_listed_stage *stages = ax_arena_alloc(arena, graph.stage_count, sizeof *stages, error);
    if (!stages)
        return error->code;
    for (size_t i = 0; i < graph.stage_count; i++) {
        const ax_stage_figures *figures = &profile->figures[i];
        double gain = figures->gain;
        stages[i] = (ax_listed_stage){graph.stages[i], figures->mean_nanos * 1e-9, gain != 0 ? 1 / gain : 0,
                                      figures->width};
        stages[i].spec.bypass = figures->bypass;
    }
    session->inputs = graph.inputs;
    session->stage_count = graph.stage_count;
    session->stages = stages;
    session->output_count = graph.output_count;
    session->outputs = graph.outputs;
    return AX_OK;
}
