/* Decides what state survives from one instance to the next, and says why the rest does not. */
#include "engine/state/rebuild.h"

#include <string.h>

#include "base/text.h"
#include "engine/state/lineage.h"

enum {
    ALL_PORTS = (1U << AX_MAX_PORTS) - 1
};

typedef struct {
    ax_context *context;
    const ax_node *node;
    const ax_causes *causes;
    const ax_instance *donor;
    ax_instance *heir;
    ax_outcome *outcome;

    unsigned key_changed;          /* bit i: the stage's own hash of port i is broken */
    unsigned layout_changed;       /* bit i: that, or the default hash */
    ax_remap remaps[AX_MAX_PORTS]; /* where state follows the labels instead */
    ax_layout_change change;       /* what to report; AX_RESET_NONE for nothing */
} succession;

/* The first reason found is the one reported. */
AX_PRINTF(4, 5)
static void lose(succession *self, unsigned ports, ax_reset_reason reason, const char *format, ...)
{
    self->key_changed |= ports;
    self->layout_changed |= ports;
    if (self->change.reason != AX_RESET_NONE)
        return;
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(self->change.detail, sizeof self->change.detail, format, arguments);
    va_end(arguments);
    self->change.reason = reason;
}

static void lose_to_setting(succession *self, const ax_setting *setting)
{
    const ax_value *before = ax_map_find(self->donor->settings->values, setting->name);
    const ax_value *after = ax_map_find(self->heir->settings->values, setting->name);
    lose(self, ALL_PORTS, AX_RESET_SETTINGS, "%s %s became %s", setting->name,
         ax_value_summarise(before).text, ax_value_summarise(after).text);
}

/* Lets the state of a port follow its labels, or gives the obstacle. That is "" if the change is not one of
 * channels, and so needs no explaining. */
static ax_status try_remap(succession *self, unsigned port, const char **obstacle)
{
    const ax_port *before = &self->donor->ports[port], *after = &self->heir->ports[port];
    ax_remap remap;
    *obstacle = "";
    if (!self->context->remaps || strcmp(before->seen->key, after->seen->key) != 0 ||
        ax_layout_gain(before->seen) != ax_layout_gain(after->seen) ||
        before->rule.extra != after->rule.extra)
        return AX_OK;
    AX_TRY(ax_remap_find(self->context, before->seen, after->seen, &remap));
    bool can_move = ax_instance_follows_labels(self->heir) || self->heir->has_shared_state ||
                    self->heir->block_count == 0;
    *obstacle = remap.obstacle || can_move ? remap.obstacle : "it mixes channels";
    if (*obstacle)
        return AX_OK;
    self->remaps[port] = remap;
    /* With no channel left, a fresh start is the truest one. */
    if (remap.matching && remap.matching->kept.count == 0 && before->hash != after->hash)
        self->key_changed |= 1U << port;
    return AX_OK;
}

static ax_status compare_port(succession *self, unsigned port)
{
    const ax_port *before = &self->donor->ports[port], *after = &self->heir->ports[port];
    const char *where = self->node->input_count == 1 ? ""
                        : port                       ? " on the second input"
                                                     : " on the first input";
    const char *obstacle = "";
    if (!before->seen) {
        lose(self, 1U << port, AX_RESET_FIRST, "first chunk%s", where);
        return AX_OK;
    }
    ax_layout_change change = ax_presence_change(self->context, before, after);
    if (change.reason != AX_RESET_NONE)
        lose(self, 1U << port, change.reason, "%s%s", change.detail, where);
    if (before->seen->hash != after->seen->hash) {
        AX_TRY(try_remap(self, port, &obstacle));
        self->layout_changed |= obstacle ? 1U << port : 0;
    }
    if (!obstacle || before->hash == after->hash)
        return AX_OK;
    change = ax_layout_explain(before->seen, after->seen, after->rule);
    if (change.reason != AX_RESET_NONE)
        lose(self, 1U << port, change.reason, "%s%s%s%s", change.detail, where,
             obstacle[0] ? "; its state cannot be remapped, as " : "", obstacle);
    else if (self->donor->settings != self->heir->settings)
        lose(self, 1U << port, AX_RESET_SETTINGS, "its settings changed what its state depends on");
    else
        lose(self, 1U << port, AX_RESET_DIMS, "its input%s changed which dimensions stream", where);
    return AX_OK;
}

/* A stage that is keyed on the chunk dimension alone keeps its phase. */
static void follow_lineage(succession *self, unsigned port)
{
    const ax_cause *cause = &self->causes->lineage[port];
    if (cause->reason == AX_RESET_NONE || self->heir->block_count == 0)
        return;
    if (self->heir->ports[port].rule.chunk_dim_only)
        self->layout_changed |= 1U << port;
    else
        lose(self, 1U << port, cause->reason, "%s", cause->detail);
}

static bool survives(const succession *self, const ax_block *block)
{
    switch (block->scope) {
    case AX_KEEP_WITH_KEY:
        return self->key_changed == 0;
    case AX_KEEP_WITH_LAYOUT:
        return self->layout_changed == 0;
    case AX_KEEP_AS_CALIBRATION:
        return self->outcome->keeps_calibration;
    default:
        return (self->layout_changed >> ax_block_port(block) & 1) == 0;
    }
}

static const ax_remap *remap_for(const succession *self, const ax_block *block)
{
    return ax_block_is_calibration(block) ? &self->outcome->remap : &self->remaps[ax_block_port(block)];
}

static bool fits(const succession *self, const ax_block *from, const ax_block *to)
{
    if (!from || !from->history != !to->history)
        return false;
    if (to->is_per_channel && remap_for(self, to)->matching
            ? from->shape.layers != to->shape.layers || from->shape.parts != to->shape.parts
            : from->count != to->count)
        return false;
    bool is_rounded =
        (ax_dtype_is_real(to->dtype) && !ax_dtype_is_complex(from->dtype)) || ax_dtype_is_complex(to->dtype);
    if (from->history) {
        size_t rows = ax_history_rows(from->history), capacity = to->history->capacity;
        bool has_room = to->history->is_queue ? rows <= capacity : from->history->capacity == capacity;
        return has_room && (rows == 0 || is_rounded || ax_dtype_common(from->dtype, to->dtype) == to->dtype);
    }
    const int64_t *counts = from->data;
    bool fit = from->dtype == to->dtype;
    for (size_t i = 0; fit && to->is_counter && i < from->count; i++)
        fit = counts[i] >= to->min && counts[i] <= to->max;
    return fit;
}

/* Whether each block of one kind that should survive has a twin that it fits, both ways. */
static bool blocks_fit(const succession *self, bool calibration)
{
    for (size_t i = 0; i < self->heir->block_count; i++) {
        const ax_block *block = &self->heir->blocks[i];
        if (ax_block_is_calibration(block) == calibration && survives(self, block) &&
            !fits(self, ax_instance_block(self->donor, block->name), block))
            return false;
    }
    for (size_t i = 0; i < self->donor->block_count; i++) {
        const ax_block *block = &self->donor->blocks[i];
        if (ax_block_is_calibration(block) == calibration && survives(self, block) &&
            !ax_instance_block(self->heir, block->name))
            return false;
    }
    return true;
}

/* A stage's blocks only make sense together, so if one no longer fits, all are lost. The reason given is
 * whatever has changed. */
static void lose_to_misfit(succession *self)
{
    const ax_setting *setting = ax_settings_difference(self->donor->settings, self->heir->settings, false);
    if (setting)
        lose_to_setting(self, setting);
    for (unsigned port = 0; port < self->node->input_count; port++) {
        const ax_layout *before = self->donor->ports[port].seen, *after = self->heir->ports[port].seen;
        ax_layout_change change =
            before && after ? ax_layout_explain(before, after, AX_DEFAULT_HASH_RULE) : (ax_layout_change){0};
        if (change.reason != AX_RESET_NONE)
            lose(self, ALL_PORTS, change.reason, "%s", change.detail);
    }
    lose(self, ALL_PORTS, AX_RESET_SHAPE, "its state no longer fits the shape of its input");
}

static bool has_learned(const ax_instance *instance)
{
    for (size_t i = 0; i < instance->block_count; i++) {
        if (ax_block_is_calibration(&instance->blocks[i]) && !ax_block_is_blank(&instance->blocks[i]))
            return true;
    }
    return false;
}

/* All that can be told before the heir is configured. */
static bool may_keep_calibration(const succession *self, const ax_layout *input)
{
    const ax_causes *causes = self->causes;
    const ax_settings *before = self->donor->settings, *after = self->node->settings;
    const ax_layout *earlier = self->donor->ports[0].given;
    return !(causes->ports && causes->cause.clears_calibration) && !causes->lineage[0].clears_calibration &&
           before->processor == after->processor && !ax_settings_difference(before, after, true) && earlier &&
           input && strcmp(earlier->key, input->key) == 0;
}

static ax_status judge_calibration(succession *self, bool may_keep)
{
    const ax_layout *before = self->donor->ports[0].seen, *after = self->heir->ports[0].seen;
    ax_outcome *outcome = self->outcome;
    if (!self->heir->first_calibration || !may_keep)
        return AX_OK;
    AX_TRY(ax_remap_find(self->context, before, after, &outcome->remap));
    outcome->keeps_calibration = (!outcome->remap.obstacle || outcome->remap.spares_calibration) &&
                                 (!outcome->remap.matching || ax_instance_has_channel_state(self->heir));
    outcome->keeps_calibration = outcome->keeps_calibration && blocks_fit(self, true);
    if (!outcome->keeps_calibration && has_learned(self->donor))
        lose_to_misfit(self);
    if (!outcome->keeps_calibration || !has_learned(self->donor))
        return AX_OK;
    const ax_cause *lineage = &self->causes->lineage[0];
    ax_layout_change rate = ax_layout_explain(before, after, (ax_hash_rule){.chunk_dim_only = true});
    if (rate.reason != AX_RESET_RATE && lineage->reason == AX_RESET_NONE)
        return AX_OK;
    return ax_report_notice(self->context, "calibration_kept", self->node->owner,
                            "it keeps its calibration, which may no longer hold: %s",
                            rate.reason == AX_RESET_RATE ? rate.detail : lineage->detail);
}

static ax_status judge(succession *self, bool may_keep_calibration)
{
    const ax_instance *donor = self->donor, *heir = self->heir;
    const ax_causes *causes = self->causes;
    if (donor->settings->processor != heir->settings->processor) {
        lose(self, ALL_PORTS, AX_RESET_SETTINGS, "its settings call for another processor");
        return AX_OK;
    }
    const ax_setting *setting = ax_settings_difference(donor->settings, heir->settings, true);
    if (setting)
        lose_to_setting(self, setting);
    for (unsigned port = 0; port < self->node->input_count; port++) {
        if (heir->ports[port].seen)
            AX_TRY(compare_port(self, port));
        else if (donor->ports[port].seen)
            self->key_changed |= 1U << port;
        follow_lineage(self, port);
    }
    self->layout_changed |= self->key_changed;
    if (causes->ports)
        lose(self, causes->ports, causes->cause.reason, "%s", causes->cause.detail);
    if (donor->chunk_rows != heir->chunk_rows)
        lose(self, ALL_PORTS, AX_RESET_SHAPE, "the length of a chunk, %zu, became %zu", donor->chunk_rows,
             heir->chunk_rows);
    if (!blocks_fit(self, false))
        lose_to_misfit(self);
    return judge_calibration(self, may_keep_calibration);
}

static size_t sample_rows(const ax_block *block)
{
    return block->history && !block->history->is_bookkeeping ? ax_history_rows(block->history) : 0;
}

static ax_status notice_dropped_rows(const succession *self, const ax_block *block)
{
    size_t rows = sample_rows(block);
    if (rows == 0 || self->change.reason != AX_RESET_NONE)
        return AX_OK;
    AX_TRY(ax_report_notice(self->context, "rows_dropped", self->node->owner,
                            "%zu buffered rows of \"%s\" were dropped, as the layout that they had is gone",
                            rows, block->name));
    return ax_report_value(self->context, "rows", (ax_value){AX_VALUE_INTEGER, .integer = (int64_t)rows});
}

static ax_status inherit(succession *self)
{
    ax_context *context = self->context;
    bool keeps_all = self->heir->block_count > 0, loses_rows = false;
    for (size_t i = 0; i < self->donor->block_count; i++) {
        const ax_block *from = &self->donor->blocks[i];
        ax_block *to = ax_instance_block(self->heir, from->name);
        if (to && survives(self, to)) {
            AX_TRY(ax_remap_block(context, remap_for(self, to), from, self->heir, to));
            continue;
        }
        keeps_all = false;
        loses_rows |= sample_rows(from) > 0;
        AX_TRY(notice_dropped_rows(self, from));
    }
    if (loses_rows && self->donor->holds_back && self->change.reason != AX_RESET_NONE &&
        self->change.reason != AX_RESET_REQUESTED)
        AX_TRY(
            ax_report_notice(context, "rows_dropped", self->node->owner,
                             "the reset drops the output that it held back, up to %.6g s; finish the stream "
                             "before a change or a gap to get that",
                             self->donor->delay));
    /* A stage that has only calibration has then lost nothing. */
    if (keeps_all && self->outcome->keeps_calibration)
        self->change.reason = AX_RESET_NONE;
    self->heir->progress.end_of_input = self->donor->progress.end_of_input;
    if (self->heir->ports[0].seen && self->heir->block_count && !(self->layout_changed & 1))
        AX_TRY(ax_remap_newcomers(context, &self->remaps[0], self->donor, self->heir));
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        if (self->remaps[port].matching && self->change.reason == AX_RESET_NONE &&
            ax_instance_has_channel_state(self->heir))
            AX_TRY(ax_report_remap(context, self->node->owner, self->remaps[port].matching));
    }
    return ax_instance_resume(context, self->node, self->donor, self->heir);
}

static ax_status pass_on_lineage(const succession *self, unsigned output)
{
    ax_cause *cause = &self->outcome->lineage[output];
    for (unsigned port = 0; port < self->node->input_count; port++) {
        const ax_cause *arrived = &self->causes->lineage[port];
        if (arrived->reason != AX_RESET_NONE && !(self->heir->excluded_ports[output] >> port & 1) &&
            (cause->reason == AX_RESET_NONE || arrived->clears_calibration))
            *cause = *arrived;
    }
    if (cause->reason != AX_RESET_NONE || !self->donor)
        return AX_OK;
    ax_layout_change change;
    AX_TRY(ax_lineage_change(self->context, self->donor, self->heir, output, &change));
    if (change.reason == AX_RESET_NONE)
        return AX_OK;
    *cause = (ax_cause){change.reason,
                        ax_arena_format(self->context->arena, self->context->error, "%s, at the input of %s",
                                        change.detail, self->node->owner)};
    return cause->detail ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

ax_status ax_rebuild(ax_context *context, const ax_node *node, ax_inputs inputs, const ax_causes *causes,
                     ax_instance **slot, ax_outcome *outcome)
{
    const ax_processor *processor = node->settings->processor;
    succession self = {context, node, causes, *slot, .outcome = outcome};
    bool has_donor = self.donor && self.donor->is_configured;
    bool may_keep = has_donor && !inputs.model && may_keep_calibration(&self, inputs.layouts[0]);
    ax_stage_state model;
    *outcome = (ax_outcome){0};
    if (may_keep && self.donor->ports[0].binds_to_model && has_learned(self.donor)) {
        AX_TRY(ax_instance_read(self.donor, context->arena, &model, context->error));
        inputs.model = &model;
    }
    AX_TRY(ax_instance_replace(context, node, &inputs, slot));
    self.heir = *slot;
    for (unsigned output = 0; output < ax_processor_outputs(processor); output++)
        AX_TRY(pass_on_lineage(&self, output));
    if (!self.heir->is_configured || processor->stateless)
        return AX_OK;
    if (has_donor) {
        AX_TRY(judge(&self, may_keep));
        AX_TRY(inherit(&self));
    } else if (!inputs.layouts[0] && inputs.layouts[1]->form == AX_FORM_TRIGGER) {
        return AX_OK;
    } else if (causes->cause.reason == AX_RESET_SETTINGS) {
        lose(&self, ALL_PORTS, causes->cause.reason, "%s", causes->cause.detail);
    } else {
        lose(&self, ALL_PORTS, AX_RESET_FIRST, "first chunk");
    }
    return self.change.reason == AX_RESET_NONE
               ? AX_OK
               : ax_report_reset(context, node->owner, self.change.reason, self.change.detail);
}
