/* Gives channels their positions on a probe, for a source whose channel map has none. */
#include <string.h>

#include "support/along.h"
#include "support/binding.h"
#include "support/labels.h"
#include "support/probe.h"

static const char *const column_names[] = {"x", "y", "shank"};

typedef struct {
    ax_numbers positions, pitch;
    int64_t columns;
    ax_names channels;
    int on_missing;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, positions), .preset = "none", .unit = "um", .live = true,
     .help = "A row for each channel: [x, y], or [x, y, shank]. y runs up the shank."},
    {AX_FIELD(settings, pitch), .preset = "none", .min = 1e-6, .max = AX_MOST_MICROMETRES, .unit = "um",
     .live = true, .help = "Instead of `positions`, the spacing of a regular grid: one number, or [x, y]."},
    {AX_FIELD(settings, columns), .preset = "1", .min = 1, .max = 1e6, .live = true,
     .help = "How many channels lie side by side in that grid, which is filled from the bottom."},
    AX_CHANNELS_SETTING(settings),
    AX_ON_MISSING_SETTING(settings),
    {0},
};

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_numbers *positions = &((const settings *)options)->positions,
                     *pitch = &((const settings *)options)->pitch;
    if (!positions->values == !pitch->values)
        return ax_fail(stage, "needs one of positions and pitch, but not both");
    if (pitch->values && pitch->count != 1 && pitch->count != 2)
        return ax_fail(stage, "pitch must be one number, or [x, y]");
    if (positions->values && (positions->rank != 2 || positions->shape[1] < 2 || positions->shape[1] > 3))
        return ax_fail(stage, "positions must have a row of [x, y] or [x, y, shank] for each channel");
    return AX_OK;
}

static double coordinate(const settings *given, size_t channel, size_t column)
{
    if (given->positions.values)
        return given->positions.values[channel * given->positions.shape[1] + column];
    size_t across = (size_t)given->columns, steps = column == 0 ? channel % across : channel / across;
    return (double)steps * given->pitch.values[ax_size_min(column, given->pitch.count - 1)];
}

/* Copies the columns of the old map that the first `added` of column_names do not replace. */
static size_t keep_columns(ax_column *columns, const ax_coords *old, size_t added)
{
    size_t count = 0;
    for (size_t i = 0; old && i < old->column_count; i++) {
        bool is_replaced = false;
        for (size_t name = 0; name < AX_COUNT(column_names); name++)
            is_replaced |= name < added && strcmp(old->columns[i].name, column_names[name]) == 0;
        columns[count] = old->columns[i];
        columns[count].name = ax_coords_is_table(old) ? old->columns[i].name : "label";
        count += !is_replaced;
    }
    return count;
}

static void key(const void *options, unsigned port, const ax_layout *in, ax_state_key *state_key)
{
    const settings *given = options;
    (void)port;
    (void)in;
    ax_bind_each_channel(state_key, given->channels, given->on_missing);
}

static ax_status configure(ax_stage *stage, const void *options, void *memory, const ax_layout *const in[])
{
    (void)memory;
    const settings *given = options;
    const ax_dim *dim = ax_require_channel_dim(stage, in[0]);
    ax_column *columns = ax_scratch(stage, AX_MAX_COLUMNS + AX_COUNT(column_names), sizeof *columns);
    AX_TRY(ax_status_of(stage));
    if (given->positions.values && given->positions.shape[0] != dim->length)
        return ax_fail_to_fit(stage, "positions has %zu rows, but must have one for each of the %zu channels",
                              given->positions.shape[0], dim->length);
    ax_notice_positions(stage, given->positions.values ? "positions" : "pitch", in[0], 1 - in[0]->chunk_dim);
    const ax_coords *old = ax_dim_coords(dim);
    size_t added = given->positions.values ? given->positions.shape[1] : 2,
           count = keep_columns(columns, old, added);
    if (count + added > AX_MAX_COLUMNS)
        return ax_fail(stage, "the channel map would have more than %d columns", AX_MAX_COLUMNS);
    for (size_t column = 0; column < added; column++) {
        double *values = ax_scratch(stage, dim->length, sizeof *values);
        for (size_t i = 0; values && i < dim->length; i++)
            values[i] = coordinate(given, i, column);
        columns[count++] = (ax_column){column_names[column], AX_F64, values};
    }
    const ax_coords map = {old ? old->unit : "", 1, {dim->name}, {dim->length}, count, columns};
    ax_layout out = *in[0];
    out.dims[1 - out.chunk_dim].axis = ax_coordinate_axis(&map);
    return ax_set_moved_output(stage, &out);
}

static ax_status run(ax_stage *stage, const void *memory, unsigned port, const ax_chunk *in)
{
    (void)memory;
    (void)port;
    return ax_emit_view(stage, 0, in) ? AX_OK : ax_status_of(stage);
}

AX_PROCESSOR(
    place_channels, .summary = "Adds positions to the channel map, for the stages that need them.",
    .details = "It sets the map's columns x and y, and shank if that is given, and keeps its other columns. "
               "The samples pass unchanged. Recordings from SpikeGLX and Open Ephys have positions already.",
    .keywords = AX_LIST("setprobe", "geometry", "positions"),
    .examples = AX_LIST("place_channels(pitch=[32, 20], columns=2)"), .settings = table,
    .settings_size = sizeof(settings), .takes = {AX_TAKES_ANY}, .state_version = 1, .check = check,
    .key = key, .configure = configure, .run = run);
