/* Compiles a pipeline: binds settings, expands composites, and resolves signals. */
#include "engine/plan/plan.h"

#include <string.h>

#include "base/text.h"
#include "engine/plan/handle.h"
#include "engine/text/parse.h"
#include "engine/text/scanner.h"

typedef struct {
    size_t number;
    unsigned fed_by;
} source;

/* The signals that a pipeline, or the inside of a composite, can name. */
typedef struct {
    size_t count;
    const char **names;
    source *signals;
} scope;

typedef struct {
    ax_context *context;
    ax_plan *plan;
    const ax_plan *reused; /* while adding a stage that an update left alone: the plan that has its nodes */
    const char *owner;
    size_t stage; /* the owner's position */
} compiler;

#define REFUSE_PLAN(...) ax_error_set(self->context->error, AX_INVALID_ARGUMENT, "bad_pipeline", __VA_ARGS__)

static ax_status define_signal(compiler *self, scope *names, const char *name, source defined)
{
    if (ax_names_find((ax_names){names->count, names->names}, name) < names->count)
        return REFUSE_PLAN("two signals are called \"%s\"", name);
    names->names[names->count] = name;
    names->signals[names->count++] = defined;
    return AX_OK;
}

static ax_status open_scope(compiler *self, const ax_pipeline *wired, const source *inputs, scope *names)
{
    size_t most = wired->inputs.count + AX_MAX_PORTS * wired->stage_count;
    *names = (scope){0};
    if (!(names->names =
              ax_arena_alloc(self->context->arena, most, sizeof *names->names, self->context->error)) ||
        !(names->signals =
              ax_arena_alloc(self->context->arena, most, sizeof *names->signals, self->context->error)))
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < wired->inputs.count; i++)
        AX_TRY(define_signal(self, names, wired->inputs.items[i], inputs[i]));
    return AX_OK;
}

/* Fails with the nearest of `names`. */
static ax_status find_name(ax_names names, const char *what, const char *reason, const char *name,
                           size_t *index, ax_error *error)
{
    if ((*index = ax_names_find(names, name)) < names.count)
        return AX_OK;
    ax_suggestion suggestion = {.typed = name};
    char known[240] = "";
    for (size_t i = 0; i < names.count; i++) {
        ax_suggestion_consider(&suggestion, names.items[i]);
        ax_text_append(known, sizeof known, "%s%s", i ? ", " : "; there are: ", names.items[i]);
    }
    ax_error_set(error, AX_INVALID_ARGUMENT, reason, "there is no %s called \"%.64s\"%s", what, name,
                 suggestion.best ? suggestion.hint : known);
    return AX_INVALID_ARGUMENT;
}

static ax_status find_signal(compiler *self, const scope *names, const char *name, source *found)
{
    size_t index;
    AX_TRY(find_name((ax_names){names->count, names->names}, "earlier signal", "bad_pipeline", name, &index,
                     self->context->error));
    *found = names->signals[index];
    return AX_OK;
}

static ax_status add_node(compiler *self, const char *name, ax_settings *settings, unsigned input_count,
                          const source *inputs, source *outputs)
{
    ax_plan *plan = self->plan;
    ax_node *nodes =
        ax_arena_grow(&plan->arena, plan->nodes, plan->node_count, sizeof *nodes, self->context->error);
    if (!nodes)
        return AX_RESOURCE_EXHAUSTED;
    plan->nodes = nodes;
    size_t twin = self->reused ? ax_plan_find_node(self->reused, name) : 0;
    if (self->reused && twin < self->reused->node_count)
        settings = self->reused->nodes[twin].settings;
    ax_node *node = &nodes[plan->node_count++];
    *node = (ax_node){name,
                      self->owner,
                      ax_settings_retain(settings),
                      input_count,
                      .first_output = plan->signal_count,
                      .stage = self->stage};
    for (unsigned port = 0; port < input_count; port++) {
        node->inputs[port] = inputs[port].number;
        node->fed_by[port] = inputs[port].fed_by;
        if (inputs[port].number < plan->pipeline.inputs.count)
            plan->read_inputs |= 1U << inputs[port].number;
    }
    for (unsigned port = 0; port < ax_processor_outputs(settings->processor); port++)
        outputs[port] = (source){plan->signal_count++, node->fed_by[0] | node->fed_by[1]};
    return AX_OK;
}

static ax_status add_stage(compiler *self, scope *names, const ax_stage_spec *stage, const char *path,
                           ax_settings *settings);

static ax_status add_inner_stage(compiler *self, scope *names, const ax_stage_spec *stage, const char *outer)
{
    ax_error *error = self->context->error;
    ax_settings_request request = {self->context->host->catalog, .given = stage->settings};
    ax_settings *settings;
    const char *path = ax_arena_format(&self->plan->arena, error, "%s/%s", outer, stage->name);
    if (!path)
        return AX_RESOURCE_EXHAUSTED;
    AX_TRY(ax_catalog_find(request.catalog, stage->processor, &request.position, error));
    AX_TRY(ax_settings_new(&request, self->context->host->budget, &settings, error));
    ax_status status = add_stage(self, names, stage, path, settings);
    ax_settings_release(settings);
    return status;
}

static ax_status add_composite(compiler *self, const char *path, const char *text, const ax_stage_spec *stage,
                               const ax_settings *settings, const source *inputs, source *outputs)
{
    ax_context *context = self->context;
    ax_pipeline parsed = {.text = text}, wired;
    const ax_places *places;
    scope names;
    AX_TRY(ax_parse(&parsed, context->host->catalog, &settings->values, &places, context->arena,
                    context->error));
    AX_TRY(ax_wire_pipeline(&parsed, &wired, context->arena, context->error));
    if (wired.inputs.count != stage->inputs.count || wired.output_count < stage->outputs.count)
        return REFUSE_PLAN("with these settings it has %zu inputs and %zu outputs", wired.inputs.count,
                           wired.output_count);
    AX_TRY(open_scope(self, &wired, inputs, &names));
    for (size_t i = 0; i < wired.stage_count; i++) {
        if (add_inner_stage(self, &names, &wired.stages[i], path) != AX_OK)
            return ax_error_prefix(context->error, "in its %s: ", wired.stages[i].processor);
    }
    for (size_t i = 0; i < stage->outputs.count; i++)
        AX_TRY(find_signal(self, &names, wired.outputs[i].signal, &outputs[i]));
    return AX_OK;
}

static ax_status check_ports(compiler *self, const ax_stage_spec *stage, const ax_processor *processor)
{
    unsigned most = ax_processor_inputs(processor), least = most - processor->optional_inputs;
    if (stage->inputs.count < least)
        return REFUSE_PLAN("%s takes %u inputs, as in: (a, b) | %s", processor->name, least, processor->name);
    if (stage->inputs.count > most)
        return REFUSE_PLAN("%s takes one input, not %zu", processor->name, stage->inputs.count);
    if (stage->outputs.count > ax_processor_outputs(processor))
        return REFUSE_PLAN("%s has one output, not %zu", processor->name, stage->outputs.count);
    if (stage->bypass && stage->outputs.count > stage->inputs.count)
        return REFUSE_PLAN("it has more outputs than inputs, so it cannot be bypassed");
    return AX_OK;
}

static ax_status add_stage(compiler *self, scope *names, const ax_stage_spec *stage, const char *path,
                           ax_settings *settings)
{
    const ax_processor *processor = settings->processor;
    unsigned input_count = (unsigned)stage->inputs.count;
    source inputs[AX_MAX_PORTS] = {0}, outputs[AX_MAX_PORTS] = {0};
    AX_TRY(check_ports(self, stage, processor));
    for (unsigned port = 0; port < input_count; port++)
        AX_TRY(find_signal(self, names, stage->inputs.items[port], &inputs[port]));

    ax_stage handle = ax_stage_begin(self->context, self->owner, input_count);
    if (processor->check)
        AX_TRY(ax_stage_end(&handle, processor->check(&handle, settings->fields)));
    if (stage->bypass) {
        memcpy(outputs, inputs, sizeof outputs);
    } else if (processor->expand) {
        AX_TRY(ax_stage_end(&handle, processor->expand(&handle, settings->fields)));
        AX_TRY(add_composite(self, path, handle.expansion ? handle.expansion : "", stage, settings, inputs,
                             outputs));
    } else {
        AX_TRY(add_node(self, path, settings, input_count, inputs, outputs));
    }
    for (size_t port = 0; port < stage->outputs.count; port++)
        AX_TRY(define_signal(self, names, stage->outputs.items[port], outputs[port]));
    return AX_OK;
}

static ax_status find_last_readers(ax_context *context, ax_plan *plan)
{
    if (!(plan->last_readers =
              ax_arena_zeroed(&plan->arena, plan->signal_count, sizeof(size_t), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < plan->node_count; i++) {
        for (unsigned port = 0; port < plan->nodes[i].input_count; port++)
            plan->last_readers[plan->nodes[i].inputs[port]] = i;
    }
    for (size_t i = 0; i < plan->pipeline.output_count; i++)
        plan->last_readers[plan->output_signals[i]] = AX_ALL_STEPS;
    return AX_OK;
}

static ax_status keep_signal_names(ax_plan *plan, const scope *names, ax_error *error)
{
    plan->signal_names = (ax_names){
        names->count, ax_arena_copy(&plan->arena, names->names, names->count, sizeof *names->names, error)};
    plan->named_signals = ax_arena_alloc(&plan->arena, names->count, sizeof(size_t), error);
    if (!plan->signal_names.items || !plan->named_signals)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < names->count; i++)
        plan->named_signals[i] = names->signals[i].number;
    return AX_OK;
}

/* Adds the nodes of a plan whose stages all have their settings. On failure, `*failed` is the stage at
 * fault, if one is. */
static ax_status add_nodes(ax_context *context, ax_plan *plan, const ax_plan *earlier, size_t *failed)
{
    const ax_pipeline *wired = &plan->pipeline;
    compiler self = {context, plan};
    source inputs[AX_MAX_INPUTS], output = {0};
    scope names;
    for (; plan->signal_count < wired->inputs.count; plan->signal_count++)
        inputs[plan->signal_count] = (source){plan->signal_count, 1U << plan->signal_count};
    AX_TRY(open_scope(&self, wired, inputs, &names));
    for (size_t i = 0; i < wired->stage_count; i++) {
        self.owner = wired->stages[i].name;
        self.stage = i;
        self.reused = earlier && earlier->stage_settings[i] == plan->stage_settings[i] ? earlier : NULL;
        if (add_stage(&self, &names, &wired->stages[i], self.owner, plan->stage_settings[i]) != AX_OK) {
            *failed = i;
            return ax_blame_stage(context->error, self.owner);
        }
    }
    if (!(plan->output_signals =
              ax_arena_alloc(&plan->arena, wired->output_count, sizeof(size_t), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < wired->output_count; i++) {
        AX_TRY(find_signal(&self, &names, wired->outputs[i].signal, &output));
        plan->output_signals[i] = output.number;
    }
    AX_TRY(keep_signal_names(plan, &names, context->error));
    return find_last_readers(context, plan);
}

/* A plan with its names, but no settings or nodes yet. On failure too, the caller frees `*plan`. */
static ax_status start_plan(ax_context *context, const ax_pipeline *given, ax_plan **plan)
{
    ax_arena arena = {.budget = context->host->budget};
    ax_plan *fresh = *plan = ax_arena_zeroed(&arena, 1, sizeof *fresh, context->error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    fresh->arena = arena;
    AX_TRY(ax_wire_pipeline(given, &fresh->pipeline, &fresh->arena, context->error));
    fresh->stage_settings =
        ax_arena_zeroed(&fresh->arena, given->stage_count, sizeof(ax_settings *), context->error);
    return fresh->stage_settings ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

/* Takes over `settings`. */
static void set_settings(ax_plan *plan, size_t stage, ax_settings *settings)
{
    ax_settings_release(plan->stage_settings[stage]);
    plan->stage_settings[stage] = settings;
    ((ax_stage_spec *)plan->pipeline.stages)[stage].settings = settings->values;
}

static ax_status bind_stage(ax_context *context, ax_plan *plan, size_t stage, ax_settings_request *request)
{
    ax_settings *settings;
    if (ax_settings_new(request, context->host->budget, &settings, context->error) != AX_OK)
        return ax_blame_stage(context->error, plan->pipeline.stages[stage].name);
    set_settings(plan, stage, settings);
    return AX_OK;
}

/* `places` is NULL unless the stages came from text. */
static ax_status compile(ax_context *context, const ax_pipeline *given, const ax_places *places,
                         ax_plan **plan)
{
    size_t limit = context->host->max_stages, failed = given->stage_count;
    if (limit && given->stage_count > limit)
        return ax_error_set(context->error, AX_RESOURCE_EXHAUSTED, "pipeline_limit",
                            "the pipeline has %zu stages; the limit is %zu", given->stage_count, limit);
    AX_TRY(start_plan(context, given, plan));
    for (size_t i = 0; i < given->stage_count; i++) {
        ax_settings_request request = {context->host->catalog, .given = given->stages[i].settings,
                                       .arrays = given->arrays};
        request.culprit = request.given.count;
        if (ax_catalog_find(request.catalog, given->stages[i].processor, &request.position, context->error) ==
                AX_OK &&
            bind_stage(context, *plan, i, &request) == AX_OK)
            continue;
        if (places)
            ax_error_locate(context->error, given->text,
                            request.culprit < request.given.count ? places[i].settings[request.culprit]
                                                                  : places[i].stage);
        return context->error->code;
    }
    ax_status status = add_nodes(context, *plan, NULL, &failed);
    return places && failed < given->stage_count
               ? ax_error_locate(context->error, given->text, places[failed].stage)
               : status;
}

static ax_status free_on_failure(ax_status status, ax_plan **plan)
{
    if (status != AX_OK) {
        ax_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

ax_status ax_plan_new(ax_context *context, const ax_pipeline *pipeline, ax_plan **plan)
{
    ax_pipeline given = *pipeline;
    const ax_places *places = NULL;
    size_t length = given.text ? strlen(given.text) : 0, limit = context->host->max_text_bytes;
    *plan = NULL;
    if (limit && length > limit)
        return ax_error_set(
            context->error, AX_RESOURCE_EXHAUSTED, "pipeline_limit",
            "the pipeline's text has %zu bytes; the limit is %zu. Send long lists as named arrays", length,
            limit);
    if (length && (given.stage_count || given.inputs.count || given.output_count))
        return ax_error_set(context->error, AX_INVALID_ARGUMENT, "bad_pipeline",
                            "give a pipeline as text or as stages, inputs and outputs, not as both");
    if (length)
        AX_TRY(ax_parse(&given, context->host->catalog, NULL, &places, context->arena, context->error));
    return free_on_failure(compile(context, &given, places, plan), plan);
}

static ax_status recompile(ax_context *context, const ax_plan *earlier, const ax_stage_update *updates,
                           size_t count, ax_plan **plan)
{
    size_t stage;
    if (count > 2 * earlier->pipeline.stage_count + 2)
        return ax_error_set(context->error, AX_RESOURCE_EXHAUSTED, "pipeline_limit",
                            "%zu updates are too many for a pipeline of %zu stages", count,
                            earlier->pipeline.stage_count);
    AX_TRY(start_plan(context, &earlier->pipeline, plan));
    for (stage = 0; stage < earlier->pipeline.stage_count; stage++)
        set_settings(*plan, stage, ax_settings_retain(earlier->stage_settings[stage]));
    for (size_t i = 0; i < count; i++) {
        AX_TRY(ax_plan_find_stage(earlier, updates[i].stage, &stage, context->error));
        const ax_settings *present = (*plan)->stage_settings[stage];
        ax_settings_request request = {context->host->catalog, present->position, updates[i].settings,
                                       .earlier = present};
        if (request.given.count)
            AX_TRY(bind_stage(context, *plan, stage, &request));
        if (updates[i].has_bypass)
            ((ax_stage_spec *)(*plan)->pipeline.stages)[stage].bypass = updates[i].bypass;
    }
    return add_nodes(context, *plan, earlier, &stage);
}

ax_status ax_plan_update(ax_context *context, const ax_plan *earlier, const ax_stage_update *updates,
                         size_t count, ax_plan **plan)
{
    *plan = NULL;
    return free_on_failure(recompile(context, earlier, updates, count, plan), plan);
}

void ax_plan_free(void *plan)
{
    ax_plan *self = plan;
    if (!self)
        return;
    for (size_t i = 0; self->stage_settings && i < self->pipeline.stage_count; i++)
        ax_settings_release(self->stage_settings[i]);
    for (size_t i = 0; i < self->node_count; i++)
        ax_settings_release(self->nodes[i].settings);
    ax_arena arena = self->arena;
    ax_arena_free(&arena);
}

size_t ax_plan_find_node(const ax_plan *plan, const char *name)
{
    size_t index = 0;
    while (index < plan->node_count && strcmp(plan->nodes[index].name, name) != 0)
        index++;
    return index;
}

ax_status ax_plan_find_stage(const ax_plan *plan, const char *name, size_t *index, ax_error *error)
{
    ax_suggestion suggestion = {.typed = name ? name : ""};
    for (*index = 0; *index < plan->pipeline.stage_count; ++*index) {
        const char *candidate = plan->pipeline.stages[*index].name;
        if (strcmp(candidate, suggestion.typed) == 0)
            return AX_OK;
        ax_suggestion_consider(&suggestion, candidate);
    }
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_stage", "there is no stage called \"%.64s\"%s",
                        suggestion.typed, suggestion.hint);
}

ax_status ax_plan_find_input(const ax_plan *plan, const char *name, size_t *index, ax_error *error)
{
    *index = 0;
    if ((!name || !name[0]) && plan->pipeline.inputs.count == 1)
        return AX_OK;
    if (!name || !name[0])
        return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_input",
                            "the pipeline has several inputs, so name the one that the chunk is for: %s",
                            ax_names_summarise(plan->pipeline.inputs).text);
    return find_name(plan->pipeline.inputs, "input", "unknown_input", name, index, error);
}
