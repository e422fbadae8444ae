/* Decides what state survives from one instance to the next, and says why the rest does not. */
#include "engine/rebuild.h"

#include <string.h>

#include "base/text.h"

enum {
    ALL_PORTS = (1U << AX_MAX_PORTS) - 1
};

typedef struct {
    const ax_instance *donor;
    ax_instance *heir;
    unsigned key_changed;    /* bit i: the stage's own hash of port i is broken */
    unsigned layout_changed; /* bit i: that, or the default hash */
    ax_layout_change change; /* what to report; AX_RESET_NONE for nothing */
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

static void compare_port(succession *self, unsigned port, unsigned port_count)
{
    const ax_port *before = &self->donor->ports[port], *after = &self->heir->ports[port];
    const char *where = port_count == 1 ? "" : port == 0 ? " on the first input" : " on the second input";
    if (!before->seen || !after->seen) {
        if (before->seen != after->seen)
            lose(self, 1U << port, AX_RESET_FIRST, "first chunk%s", where);
        return;
    }
    if (before->seen->hash != after->seen->hash)
        self->layout_changed |= 1U << port;
    if (before->hash == after->hash)
        return;
    ax_layout_change change = ax_layout_explain(before->seen, after->seen, after->rule);
    if (change.reason != AX_RESET_NONE)
        lose(self, 1U << port, change.reason, "%s%s", change.detail, where);
    else if (self->donor->settings != self->heir->settings)
        lose(self, 1U << port, AX_RESET_SETTINGS, "its settings changed what its state depends on");
    else
        lose(self, 1U << port, AX_RESET_DIMS, "its input%s changed which dimensions stream", where);
}

static bool survives(const succession *self, const ax_block *block)
{
    switch (block->scope) {
    case AX_KEEP_WITH_KEY:
        return self->key_changed == 0;
    case AX_KEEP_WITH_LAYOUT:
        return self->layout_changed == 0;
    default:
        return (self->layout_changed >> (block->scope - AX_KEEP_WITH_INPUT_0) & 1) == 0;
    }
}

static bool fits(const ax_block *from, const ax_block *to)
{
    if (!from || !to || from->count != to->count || !from->history != !to->history)
        return false;
    bool is_rounded =
        (ax_dtype_is_real(to->dtype) && !ax_dtype_is_complex(from->dtype)) || ax_dtype_is_complex(to->dtype);
    if (from->history) {
        size_t rows = ax_history_rows(from->history), capacity = to->history->capacity;
        bool has_room = to->history->grows ? rows <= capacity : from->history->capacity == capacity;
        return has_room && (rows == 0 || is_rounded || ax_dtype_common(from->dtype, to->dtype) == to->dtype);
    }
    const int64_t *counts = from->data;
    bool fit = from->dtype == to->dtype;
    for (size_t i = 0; fit && to->is_counter && i < to->count; i++)
        fit = counts[i] >= to->min && counts[i] <= to->max;
    return fit;
}

/* Whether each block that should survive has a twin that it fits, both ways. */
static bool blocks_fit(const succession *self)
{
    for (size_t i = 0; i < self->heir->block_count; i++) {
        const ax_block *block = &self->heir->blocks[i];
        if (survives(self, block) && !fits(ax_instance_block(self->donor, block->name), block))
            return false;
    }
    for (size_t i = 0; i < self->donor->block_count; i++) {
        const ax_block *block = &self->donor->blocks[i];
        if (survives(self, block) && !ax_instance_block(self->heir, block->name))
            return false;
    }
    return true;
}

/* Blocks agree with each other, so one that does not fit takes them all along. */
static void lose_to_misfit(succession *self, unsigned port_count)
{
    const ax_setting *setting = ax_settings_difference(self->donor->settings, self->heir->settings, false);
    if (setting)
        lose_to_setting(self, setting);
    for (unsigned port = 0; port < port_count; port++) {
        const ax_layout *before = self->donor->ports[port].seen, *after = self->heir->ports[port].seen;
        ax_layout_change change =
            before && after ? ax_layout_explain(before, after, AX_DEFAULT_HASH_RULE) : (ax_layout_change){0};
        if (change.reason != AX_RESET_NONE)
            lose(self, ALL_PORTS, change.reason, "%s", change.detail);
    }
    lose(self, ALL_PORTS, AX_RESET_SHAPE, "its state no longer fits the shape of its input");
}

static void judge(succession *self, const ax_node *node, ax_cause cause)
{
    const ax_instance *donor = self->donor, *heir = self->heir;
    if (donor->settings->processor != heir->settings->processor) {
        lose(self, ALL_PORTS, AX_RESET_SETTINGS, "its settings call for another processor");
        return;
    }
    const ax_setting *setting = ax_settings_difference(donor->settings, heir->settings, true);
    if (setting)
        lose_to_setting(self, setting);
    for (unsigned port = 0; port < node->input_count; port++) {
        if (heir->ports[port].seen)
            compare_port(self, port, node->input_count);
        else if (donor->ports[port].seen)
            self->key_changed |= 1U << port;
    }
    self->layout_changed |= self->key_changed;
    if (cause.ports)
        lose(self, cause.ports, cause.reason, "%s", cause.detail);
    if (donor->chunk_rows != heir->chunk_rows)
        lose(self, ALL_PORTS, AX_RESET_SHAPE, "the length of a chunk, %zu, became %zu", donor->chunk_rows,
             heir->chunk_rows);
    if (!blocks_fit(self))
        lose_to_misfit(self, node->input_count);
}

static ax_status inherit(ax_job *job, const ax_node *node, const succession *self)
{
    AX_TRY(ax_instance_protect(job, self->heir));
    for (size_t i = 0; i < self->donor->block_count; i++) {
        const ax_block *from = &self->donor->blocks[i];
        ax_block *to = ax_instance_block(self->heir, from->name);
        ax_tensor contents = ax_block_contents(from);
        if (ax_tensor_count(&contents) == 0 && from->count != 0)
            continue;
        if (to && survives(self, to))
            AX_TRY(ax_block_fill(job, to, &contents));
        else if (from->history && !from->history->is_bookkeeping && self->change.reason == AX_RESET_NONE)
            AX_TRY(
                ax_job_notice(job, "rows_dropped", node->owner,
                              "%zu buffered rows of \"%s\" were dropped, as the layout that they had is gone",
                              contents.shape[0], from->name));
    }
    return ax_instance_resume(job, node, self->donor, self->heir);
}

ax_status ax_rebuild(ax_job *job, const ax_node *node, const ax_inputs *inputs, ax_cause cause,
                     ax_instance **slot)
{
    succession self = {.donor = *slot};
    AX_TRY(ax_instance_new(job, node, inputs, self.donor, &self.heir));
    AX_TRY(ax_transaction_replace(job->transaction, slot, self.heir, ax_instance_free));
    if (!self.heir->is_configured || node->settings->processor->stateless)
        return AX_OK;
    if (self.donor && self.donor->is_configured) {
        judge(&self, node, cause);
        AX_TRY(inherit(job, node, &self));
    } else if (!inputs->layouts[0] && inputs->layouts[1]->form == AX_FORM_TRIGGER) {
        return AX_OK;
    } else if (cause.reason == AX_RESET_SETTINGS) {
        lose(&self, ALL_PORTS, cause.reason, "%s", cause.detail);
    } else {
        lose(&self, ALL_PORTS, AX_RESET_FIRST, "first chunk");
    }
    return self.change.reason == AX_RESET_NONE
               ? AX_OK
               : ax_job_reset(job, node->owner, self.change.reason, self.change.detail);
}
