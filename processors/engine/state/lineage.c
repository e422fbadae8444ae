/* Compares the dimensions that a stage consumes, before and after a rebuild. */
#include "engine/state/lineage.h"

#include <string.h>

#include "base/text.h"
#include "engine/state/remap.h"

static bool have_same_labels(const ax_dim *a, const ax_dim *b)
{
    const ax_column *ours = ax_label_column(ax_dim_coords(a)), *theirs = ax_label_column(ax_dim_coords(b));
    bool is_same = ours && theirs && a->length == b->length;
    for (size_t i = 0; is_same && i < a->length; i++) {
        ax_cell_buffer one, other;
        is_same = strcmp(ax_column_text(ours, i, one), ax_column_text(theirs, i, other)) == 0;
    }
    return is_same;
}

/* Whether a dimension of the input counts channels, and the output does not have it under any name. An
 * output that is not known yet hides nothing. */
static bool is_hidden(const ax_layout *in, int dim, const ax_layout *out)
{
    if (!out || dim == AX_NO_DIM || ax_hash_streams_dim(in, AX_DEFAULT_HASH_RULE, dim))
        return false;
    const ax_dim *consumed = &in->dims[dim];
    /* A linear axis measures time or frequency, unless it numbers the channels. */
    if (consumed->axis.kind == AX_AXIS_LINEAR && strcmp(consumed->name, "ch") != 0)
        return false;
    for (const ax_dim *each = out->dims; each < out->dims + out->rank; each++) {
        if ((strcmp(each->name, consumed->name) == 0 && ax_dim_is_same(each, consumed)) ||
            have_same_labels(each, consumed))
            return false;
    }
    return true;
}

static bool hides_key(const ax_layout *in, const ax_layout *out)
{
    return out && in->form != AX_FORM_TRIGGER && strcmp(in->key, out->key) != 0;
}

static bool hides_any(const ax_layout *in, const ax_layout *out)
{
    bool hides = hides_key(in, out);
    for (int dim = 0; dim < in->rank; dim++)
        hides |= is_hidden(in, dim, out);
    return hides;
}

/* One input and one output of an instance. */
typedef struct {
    const ax_layout *in, *out;
} passage;

static ax_layout_change explain_dim(const ax_dim *before, const ax_dim *after)
{
    const ax_layout earlier = {.rank = 1, .dims = {*before}, .chunk_dim = AX_NO_DIM},
                    later = {.rank = 1, .dims = {*after}, .chunk_dim = AX_NO_DIM};
    return ax_layout_explain(&earlier, &later, (ax_hash_rule){0});
}

static ax_layout_change compare_passages(passage before, passage after)
{
    if (strcmp(before.in->key, after.in->key) != 0 &&
        (hides_key(before.in, before.out) || hides_key(after.in, after.out)))
        return ax_layout_explain(before.in, after.in, AX_DEFAULT_HASH_RULE);
    for (int dim = 0; dim < after.in->rank; dim++) {
        const ax_dim *now = &after.in->dims[dim];
        int twin = ax_layout_find(before.in, now->name);
        if ((twin != AX_NO_DIM && ax_dim_is_same(&before.in->dims[twin], now)) ||
            !(is_hidden(after.in, dim, after.out) || is_hidden(before.in, twin, before.out)))
            continue;
        return twin == AX_NO_DIM ? ax_layout_explain(before.in, after.in, (ax_hash_rule){0})
                                 : explain_dim(&before.in->dims[twin], now);
    }
    for (int dim = 0; dim < before.in->rank; dim++) {
        if (ax_layout_find(after.in, before.in->dims[dim].name) == AX_NO_DIM &&
            is_hidden(before.in, dim, before.out))
            return ax_layout_explain(before.in, after.in, (ax_hash_rule){0});
    }
    return (ax_layout_change){0};
}

ax_layout_change ax_presence_change(const ax_context *context, const ax_port *before, const ax_port *after)
{
    ax_layout_change change = {0};
    const ax_matching *binding = after->binding ? after->binding : before->binding;
    if (context->remaps || !binding || before->channel_dim == AX_NO_DIM || after->channel_dim == AX_NO_DIM ||
        before->seen->dims[before->channel_dim].length != after->seen->dims[after->channel_dim].length)
        return change;
    for (size_t i = 0; change.reason == AX_RESET_NONE && i < binding->to.count; i++) {
        if (ax_port_lacks(before, i) == ax_port_lacks(after, i))
            continue;
        change.reason = AX_RESET_LABELS;
        ax_text_format(change.detail, sizeof change.detail, "the channel \"%.64s\" %s", binding->to.items[i],
                       ax_port_lacks(after, i) ? "went missing" : "came back");
    }
    return change;
}

/* A mere reorder leaves what each mixed channel is made of as it was. */
static ax_status compare_mixtures(ax_context *context, const ax_layout *before, const ax_layout *after,
                                  ax_layout_change *change)
{
    ax_remap remap;
    AX_TRY(ax_remap_find(context, before, after, &remap));
    if (remap.obstacle || (remap.matching && (remap.matching->added.count || remap.matching->removed.count)))
        *change = ax_layout_explain(before, after, (ax_hash_rule){0});
    return AX_OK;
}

ax_status ax_lineage_change(ax_context *context, const ax_instance *before, const ax_instance *after,
                            unsigned output, ax_layout_change *change)
{
    change->reason = AX_RESET_NONE;
    for (unsigned port = 0; port < AX_MAX_PORTS && change->reason == AX_RESET_NONE; port++) {
        passage earlier = {before->ports[port].made_of, before->outputs[output]},
                later = {after->ports[port].made_of, after->outputs[output]};
        if (!later.in || (after->excluded_ports[output] >> port & 1))
            continue;
        if (!earlier.in) {
            if ((before->forgotten >> port & 1) && hides_any(later.in, later.out))
                *change =
                    (ax_layout_change){AX_RESET_LABELS, .detail = "an input that was forgotten came back"};
            continue;
        }
        *change = ax_presence_change(context, &before->ports[port], &after->ports[port]);
        if (change->reason == AX_RESET_NONE)
            *change = compare_passages(earlier, later);
        if (change->reason == AX_RESET_NONE && after->mixes_channels && !context->remaps)
            AX_TRY(compare_mixtures(context, earlier.in, later.in, change));
    }
    return AX_OK;
}
