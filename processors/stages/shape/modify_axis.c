/* Renames dimensions and axes, and drops dimensions of length 1. */
#include "support/along.h"

typedef struct {
    ax_value name_map;
} settings;

typedef struct {
    ax_map names;
    bool drops_chunk_dim;
} instance;

static const ax_setting table[] = {
    {AX_FIELD(settings, name_map), .preset = "none",
     .help =
         "A new name for each old one, such as {win=time}. none drops an axis, or a dimension of length 1. "
         "Names that are absent are ignored."},
    {0},
};

static ax_status check(ax_stage *stage, const void *values)
{
    const ax_value *names = &((const settings *)values)->name_map;
    bool valid = names->kind == AX_VALUE_NONE || names->kind == AX_VALUE_MAP;
    for (size_t i = 0; names->kind == AX_VALUE_MAP && i < names->map.count; i++) {
        const ax_value *name = &names->map.entries[i].value;
        valid = valid && (name->kind == AX_VALUE_NONE || (ax_value_text(name) && ax_value_text(name)[0]));
    }
    if (!valid)
        return ax_fail(stage, "name_map is %s, but must give a name or none for each name, as in {win=time}",
                       ax_value_summarise(names).text);
    return AX_OK;
}

/* NULL if it is dropped. */
static const char *new_name(ax_map names, const char *name)
{
    const ax_value *value = ax_map_find(names, name);
    return value ? ax_value_text(value) : name;
}

/* NULL if no dimension of theirs remains, and on failure. */
static const ax_coords *rename_coords(ax_stage *stage, ax_map names, const ax_coords *coords)
{
    bool changes = false;
    for (size_t i = 0; i < coords->rank; i++)
        changes = changes || ax_map_find(names, coords->dims[i]);
    if (!changes)
        return coords;
    ax_coords *renamed = ax_coords_draft(ax_arena_of(stage), coords, ax_error_of(stage));
    if (!renamed)
        return NULL;
    renamed->rank = 0;
    for (size_t i = 0; i < coords->rank; i++) {
        renamed->dims[renamed->rank] = new_name(names, coords->dims[i]);
        renamed->shape[renamed->rank] = coords->shape[i];
        renamed->rank += renamed->dims[renamed->rank] != NULL;
    }
    return renamed->rank ? renamed : NULL;
}

static ax_axis rename_axis(ax_stage *stage, ax_map names, ax_axis axis)
{
    if (axis.kind != AX_AXIS_COORDINATE)
        return axis;
    const ax_coords *coords = rename_coords(stage, names, axis.coords);
    return coords ? ax_coordinate_axis(coords) : (ax_axis){0};
}

static ax_status rename_dims(ax_stage *stage, instance *self, const ax_layout *in, ax_layout *out)
{
    out->rank = 0;
    out->chunk_dim = AX_NO_DIM;
    for (int i = 0; i < in->rank; i++) {
        ax_dim dim = in->dims[i];
        dim.name = new_name(self->names, dim.name);
        if (!dim.name && i != in->chunk_dim && dim.length != 1)
            return ax_fail(stage, "name_map drops \"%s\", whose length is %zu, not 1", in->dims[i].name,
                           dim.length);
        self->drops_chunk_dim |= !dim.name && i == in->chunk_dim;
        if (!dim.name)
            continue;
        if (ax_layout_find(out, dim.name) != AX_NO_DIM)
            return ax_fail(stage, "name_map would give %s two dimensions called \"%s\"",
                           ax_layout_summarise(in).text, dim.name);
        dim.axis = rename_axis(stage, self->names, dim.axis);
        if (i == in->chunk_dim)
            out->chunk_dim = out->rank;
        out->dims[out->rank++] = dim;
    }
    return ax_status_of(stage);
}

static ax_status configure(ax_stage *stage, const void *values, void *memory, const ax_layout *const in[])
{
    const settings *options = values;
    instance *self = memory;
    if (options->name_map.kind == AX_VALUE_NONE)
        return ax_pass_through(stage);
    self->names = options->name_map.map;
    ax_layout out = *in[0];
    AX_TRY(rename_dims(stage, self, in[0], &out));
    out.extra_count = 0;
    for (int i = 0; i < in[0]->extra_count; i++) {
        const ax_named_axis *old = &in[0]->extras[i];
        ax_named_axis extra = {new_name(self->names, old->name), rename_axis(stage, self->names, old->axis)};
        if (extra.name && extra.axis.kind != AX_AXIS_NONE && ax_layout_find(&out, extra.name) == AX_NO_DIM)
            out.extras[out.extra_count++] = extra;
    }
    if (self->drops_chunk_dim) {
        ax_layout_set_chunk_dim(&out, AX_NO_DIM);
        ax_mark_chunk_sensitive(stage);
    }
    return ax_set_moved_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)port;
    const instance *self = memory;
    if (self->drops_chunk_dim && in->rows != 1)
        return ax_fail(stage, "name_map drops the chunk dimension, but this chunk has %zu rows, not 1",
                       in->rows);
    ax_emission *out = ax_emit_view(stage, 0, in);
    if (!out)
        return ax_status_of(stage);
    out->chunk.row_axis_count = 0;
    if (self->drops_chunk_dim)
        out->chunk.offset = 0;
    if (self->drops_chunk_dim || in->row_axis_count == 0)
        return AX_OK;
    ax_row_axis *axes = ax_scratch(stage, in->row_axis_count, sizeof *axes);
    out->chunk.row_axes = axes;
    for (size_t i = 0; axes && i < in->row_axis_count; i++) {
        ax_row_axis axis = {new_name(self->names, in->row_axes[i].name),
                            rename_coords(stage, self->names, in->row_axes[i].coords)};
        if (!axis.name || !axis.coords)
            continue;
        int dim = ax_layout_find(out->chunk.layout, axis.name);
        if (ax_chunk_row_axis(&out->chunk, axis.name) ||
            (dim != AX_NO_DIM && out->chunk.layout->dims[dim].axis.kind != AX_AXIS_NONE))
            return ax_fail(stage, "name_map would give two axes the name \"%s\"", axis.name);
        axes[out->chunk.row_axis_count++] = axis;
    }
    return ax_status_of(stage);
}

AX_PROCESSOR(
    modify_axis, .summary = "Renames dimensions, or drops those of length 1.",
    .details = "All names change at once, so two may be exchanged. Axes and the chunk dimension follow.",
    .chunking = "if it drops the chunk dimension",
    .examples = AX_LIST("modify_axis(name_map={ch=electrode})",
                        "slicer(selection=c1) | modify_axis(name_map={ch=none, time=t})"),
    .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(instance),
    .takes = {AX_TAKES_ANY}, .stateless = true, .state_version = 1, .check = check, .configure = configure,
    .run = run);
