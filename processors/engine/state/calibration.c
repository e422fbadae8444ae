/* Moves calibration between an instance and labelled state, and finds the channels that lack it. */
#include "engine/state/calibration.h"

#include <string.h>

enum {
    MOST_ABSENT_CHANNELS = 16384
};

static bool can_be_set_aside(const ax_block *block)
{
    return ax_block_is_calibration(block) && block->is_per_channel && !block->history;
}

bool ax_has_channel_calibration(const ax_instance *instance)
{
    return instance->first_calibration && can_be_set_aside(instance->first_calibration) &&
           instance->ports[0].channel_dim != AX_NO_DIM;
}

static ax_split split_of(const ax_instance *instance, const ax_block *block)
{
    return ax_block_split(block, instance->ports[0].seen, instance->ports[0].channel_dim);
}

/* A block's values in a state, if they are there and have the size for the state's channels; or NULL. */
static const ax_tensor *values_in(const ax_stage_state *state, const ax_block *block, ax_split split)
{
    for (const ax_state_block *each = state->blocks; each < state->blocks + state->block_count; each++) {
        if (strcmp(each->name, block->name) == 0 && ax_dtype_is_valid(each->value.dtype) &&
            ax_tensor_count(&each->value) ==
                ax_size_multiply(split.outer * split.inner, state->channels.count))
            return &each->value;
    }
    return NULL;
}

ax_status ax_calibrate_added(ax_context *context, ax_instance *instance, const ax_stage_state *state,
                             const ax_matching *remap)
{
    ax_matching found;
    AX_TRY(ax_match_labels(state->channels, remap->to, context->arena, &found, context->error));
    size_t *sources = (size_t *)found.sources;
    for (size_t i = 0; i < remap->to.count; i++)
        sources[i] = remap->sources[i] == AX_UNMATCHED ? sources[i] : AX_UNMATCHED;
    AX_TRY(ax_match_sources(found.from, found.to, sources, context->arena, &found, context->error));
    for (ax_block *block = instance->blocks; block < instance->blocks + instance->block_count; block++) {
        const ax_tensor *values =
            can_be_set_aside(block) ? values_in(state, block, split_of(instance, block)) : NULL;
        if (values)
            AX_TRY(ax_block_fill_channels(context, block, values, &found, split_of(instance, block)));
    }
    return AX_OK;
}

/* Adds to `absent` the state's labels that are neither among those nor present. */
static ax_status add_absent_labels(ax_context *context, ax_names present, const ax_stage_state *state,
                                   ax_names *absent)
{
    ax_matching unique, unplugged, unknown;
    AX_TRY(ax_match_labels(state->channels, state->channels, context->arena, &unique, context->error));
    AX_TRY(ax_match_labels(unique.kept, present, context->arena, &unplugged, context->error));
    AX_TRY(ax_match_labels(unplugged.removed, *absent, context->arena, &unknown, context->error));
    size_t count = ax_size_min(absent->count + unknown.removed.count, MOST_ABSENT_CHANNELS);
    const char **labels = ax_arena_alloc(context->arena, count, sizeof *labels, context->error);
    if (!labels)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < count; i++)
        labels[i] = i < absent->count ? absent->items[i] : unknown.removed.items[i - absent->count];
    *absent = (ax_names){count, labels};
    return AX_OK;
}

static ax_status gather_absent(ax_context *context, const ax_instance *instance, const ax_block *block,
                               const ax_stage_state *const states[2], ax_names labels, ax_tensor *gathered)
{
    ax_split split = split_of(instance, block);
    ax_block shelf = {block->name, block->dtype, ax_size_multiply(split.outer * split.inner, labels.count)};
    if (!(shelf.data =
              ax_arena_zeroed(context->arena, shelf.count, ax_dtype_size(shelf.dtype), context->error)))
        return AX_RESOURCE_EXHAUSTED;
    for (int i = 1; i >= 0; i--) {
        const ax_tensor *values = states[i] ? values_in(states[i], block, split) : NULL;
        ax_matching matching;
        if (!values)
            continue;
        AX_TRY(ax_match_labels(states[i]->channels, labels, context->arena, &matching, context->error));
        AX_TRY(ax_block_fill_channels(context, &shelf, values, &matching, split));
    }
    *gathered = ax_block_contents(&shelf);
    return AX_OK;
}

ax_status ax_absent_calibration(ax_context *context, const ax_instance *instance,
                                const ax_stage_state *const states[2], ax_stage_state *absent)
{
    ax_names present;
    ax_state_block *blocks =
        ax_arena_alloc(context->arena, instance->block_count, sizeof *blocks, context->error);
    if (!blocks)
        return AX_RESOURCE_EXHAUSTED;
    *absent =
        (ax_stage_state){.state_version = instance->settings->processor->state_version, .blocks = blocks};
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &present, context->error));
    for (int i = 0; present.items && i < 2; i++) {
        if (states[i])
            AX_TRY(add_absent_labels(context, present, states[i], &absent->channels));
    }
    for (size_t i = 0; absent->channels.count && i < instance->block_count; i++) {
        if (!can_be_set_aside(&instance->blocks[i]))
            continue;
        ax_state_block *block = &blocks[absent->block_count++];
        block->name = instance->blocks[i].name;
        AX_TRY(
            gather_absent(context, instance, &instance->blocks[i], states, absent->channels, &block->value));
    }
    return AX_OK;
}

/* Puts the absent channels' values, or zeros if `absent` is NULL, after those of the present ones. */
static ax_status append_channels(ax_context *context, ax_split split, const ax_tensor *absent, size_t count,
                                 ax_tensor *values)
{
    size_t cell = split.inner * ax_dtype_size(values->dtype), own = split.length * cell, added = count * cell,
           runs = split.outer * (values->rank == 2 ? values->shape[0] : 1);
    char *data = ax_arena_zeroed(context->arena, runs, own + added, context->error);
    if (!data)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t run = 0; run < runs; run++) {
        char *rest = mempcpy(data + run * (own + added), (const char *)values->data + run * own, own);
        if (absent)
            memcpy(rest, (const char *)absent->data + run * added, added);
    }
    values->shape[values->rank - 1] += split.outer * split.inner * count;
    values->data = data;
    return AX_OK;
}

static ax_status append_labels(ax_context *context, ax_names *labels, ax_names more)
{
    const char **items =
        ax_arena_alloc(context->arena, labels->count + more.count, sizeof *items, context->error);
    for (size_t i = 0; items && i < labels->count + more.count; i++)
        items[i] = i < labels->count ? labels->items[i] : more.items[i - labels->count];
    *labels = (ax_names){labels->count + more.count, items};
    return items ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

ax_status ax_read_calibration(ax_context *context, const ax_instance *instance, const ax_stage_state *absent,
                              ax_stage_state *state)
{
    AX_TRY(ax_instance_read(instance, context->arena, state, context->error));
    ax_state_block *blocks = (ax_state_block *)state->blocks;
    size_t count = absent->channels.count;
    state->block_count = 0;
    for (size_t i = 0; i < instance->block_count; i++) {
        const ax_block *block = &instance->blocks[i];
        if (!ax_block_is_calibration(block))
            continue;
        if (count && block->is_per_channel) {
            ax_split split = split_of(instance, block);
            AX_TRY(append_channels(context, split, values_in(absent, block, split), count, &blocks[i].value));
        }
        blocks[state->block_count++] = blocks[i];
    }
    return count ? append_labels(context, &state->channels, absent->channels) : AX_OK;
}

static bool is_blank_element(const ax_block *block, size_t width, size_t element)
{
    for (size_t layer = 0; layer < block->shape.layers; layer++) {
        size_t first = (layer * width + element) * block->shape.parts;
        for (size_t i = first; i < first + block->shape.parts; i++) {
            if (ax_dtype_read(block->dtype, block->data, i) != 0)
                return false;
        }
    }
    return true;
}

/* A channel lacks calibration if any of its elements does, such as one band of several. */
static bool is_blank_channel(const ax_block *block, ax_split row, size_t channel)
{
    for (size_t outer = 0; outer < row.outer; outer++) {
        for (size_t i = 0; i < row.inner; i++) {
            if (is_blank_element(block, row.outer * row.length * row.inner,
                                 (outer * row.length + channel) * row.inner + i))
                return true;
        }
    }
    return false;
}

static ax_status find_blank_channels(ax_context *context, const ax_instance *instance, ax_names *blank)
{
    const ax_block *block = instance->first_calibration;
    ax_split split = ax_layout_split(instance->ports[0].seen, instance->ports[0].channel_dim);
    const char **names = NULL;
    ax_names labels;
    AX_TRY(ax_instance_labels(instance, 0, context->arena, &labels, context->error));
    for (size_t channel = 0; channel < split.length; channel++) {
        if (!is_blank_channel(block, split, channel))
            continue;
        if (!(names = ax_arena_grow(context->arena, names, blank->count, sizeof *names, context->error)) ||
            !(names[blank->count++] = labels.items
                                          ? labels.items[channel]
                                          : ax_arena_format(context->arena, context->error, "%zu", channel)))
            return AX_RESOURCE_EXHAUSTED;
    }
    blank->items = names;
    return AX_OK;
}

ax_status ax_report_uncalibrated(ax_context *context, const ax_node *node, ax_instance *instance)
{
    ax_report *report = context->report;
    ax_names channels = {0};
    const ax_block *first = instance->first_calibration;
    ax_calibration_finding *finding = &instance->progress.calibration;
    if (*finding == AX_CALIBRATION_COMPLETE || instance->passes_through ||
        !(first || instance->ports[0].binds_to_model))
        return AX_OK;
    if (ax_has_channel_calibration(instance))
        AX_TRY(find_blank_channels(context, instance, &channels));
    if (*finding == AX_CALIBRATION_UNKNOWN && channels.count == 0) {
        AX_TRY(ax_transaction_save(context->transaction, finding, sizeof *finding));
        *finding = !first || ax_block_is_blank(first) ? AX_CALIBRATION_NO_MODEL : AX_CALIBRATION_COMPLETE;
    }
    if (*finding == AX_CALIBRATION_COMPLETE)
        return AX_OK;
    ax_uncalibrated *entries = ax_arena_grow(context->arena, report->uncalibrated, report->uncalibrated_count,
                                             sizeof *entries, context->error);
    if (!entries)
        return AX_RESOURCE_EXHAUSTED;
    entries[report->uncalibrated_count++] = (ax_uncalibrated){node->owner, context->key, channels};
    report->uncalibrated = entries;
    return AX_OK;
}
