/* The options that say how to read recordings, and the layout of what is read. */
#include "cli/common/input_options.h"

#include <math.h>
#include <string.h>

#include "formats/common/table_view.h"

const ax_option ax_input_options[] = {
    {"rate", AX_OPTION_NUMBER, "HZ",
     "The sampling rate. It overrides a file's own, or chooses among signals of several rates.", 1e-9, 1e12},
    {"chunk", AX_OPTION_COUNT, "ROWS", "Rows in each request. By default, as many as is fastest.", 1, 1e8},
    {"select", AX_OPTION_TEXT, "LIST",
     "The channels to read, in order: labels, patterns such as 'EEG*', positions from 0, or ranges such as "
     "0:8."},
    {"stream", AX_OPTION_TEXT, "NAME", "The stream of an Open Ephys recording, or the array of a .npz file."},
    {"labels", AX_OPTION_TEXT, "LIST", "Labels for the channels, between commas."},
    {"format", AX_OPTION_CHOICE, "npy|npz|edf|bdf|brainvision|wav|wfdb|spikeglx|openephys|raw|text|csv|tsv",
     "The input's format, if its first bytes and its name do not tell."},
    {"dtype", AX_OPTION_TEXT, "TYPE",
     "The samples of a raw file: int16, int24, float32 and so on; '>i2' is big-endian."},
    {"channels", AX_OPTION_COUNT, "N", "The number of channels in a raw file.", 1, 1 << 20},
    {"skip-bytes", AX_OPTION_COUNT, "N", "The size of a raw file's header.", 0, 1e15},
    {"dims", AX_OPTION_TEXT, "LIST", "The dimensions of a .npy or raw file, if they are not time,ch."},
    {"precision", AX_OPTION_CHOICE, "float32|float64", "Convert the samples to this before they are sent."},
    {"allow-truncated", AX_OPTION_SWITCH, NULL, "Read what there is of a file that breaks off."},
    {0},
};

const ax_option ax_text_options[] = {
    {"separator", AX_OPTION_TEXT, "CHARACTER", "What parts the cells: a character, tab, space or none."},
    {"decimal", AX_OPTION_CHOICE, ".|,", "The decimal mark."},
    {"header", AX_OPTION_CHOICE, "yes|no", "Whether a line names the columns."},
    {"skip-lines", AX_OPTION_COUNT, "N", "Lines to pass over at the start.", 0, 1e15},
    {"time-column", AX_OPTION_TEXT, "NAME", "The column of times: its name, its position from 0, or none."},
    {"time-unit", AX_OPTION_CHOICE, "s|ms|us|ns|min|h|day", "The unit of those times."},
    {"empty-rows", AX_OPTION_CHOICE, "skip|nan", "Whether an empty row is nothing, or a lost sample."},
    {0},
};

ax_read_options ax_read_options_of(const ax_arguments *arguments)
{
    return (ax_read_options){
        .format = ax_option_text(arguments, "format"),
        .rate = ax_option_number(arguments, "rate", 0),
        .select = ax_option_text(arguments, "select"),
        .stream = ax_option_text(arguments, "stream"),
        .labels = ax_option_text(arguments, "labels"),
        .dims = ax_option_text(arguments, "dims"),
        .precision = ax_option_text(arguments, "precision"),
        .allow_truncated = ax_option_text(arguments, "allow-truncated"),
        .dtype = ax_option_text(arguments, "dtype"),
        .channels = (size_t)ax_option_number(arguments, "channels", 0),
        .skip_bytes = (size_t)ax_option_number(arguments, "skip-bytes", 0),
        .separator = ax_option_text(arguments, "separator"),
        .decimal = ax_option_text(arguments, "decimal"),
        .header = ax_option_text(arguments, "header"),
        .time_column = ax_option_text(arguments, "time-column"),
        .time_unit = ax_option_text(arguments, "time-unit"),
        .empty_rows = ax_option_text(arguments, "empty-rows"),
        .skip_lines = (size_t)ax_option_number(arguments, "skip-lines", 0),
    };
}

/* Numbers that advance evenly make a linear axis, as they were before they were written to a file. */
static axdsp_axis axis_of_numbers(axdsp_axis axis, const double *numbers, size_t count, axdsp_column *column)
{
    double gain = count > 1 ? (numbers[count - 1] - numbers[0]) / (double)(count - 1) : 0;
    bool is_even = gain != 0;
    for (size_t i = 0; i < count; i++)
        is_even &= fabs(numbers[0] + (double)i * gain - numbers[i]) <= 1e-9 * fabs(gain);
    *column = (axdsp_column){.dtype = AXDSP_FLOAT64, .values = numbers};
    return is_even ? (axdsp_axis){axis.name, axis.unit, .gain = gain, .offset = numbers[0]}
                   : (axdsp_axis){axis.name, axis.unit, .column_count = 1, .columns = column};
}

/* The labels alone, or a table of them and the reader's properties. `columns` has room for all. */
static ax_status list_channel_map(const ax_recording *reader, ax_arena *arena, axdsp_column *columns,
                                  size_t *count, ax_error *error)
{
    if (reader->labels)
        columns[(*count)++] =
            (axdsp_column){reader->property_count ? "label" : NULL, AXDSP_TEXT, reader->labels};
    for (size_t i = 0; i < reader->property_count; i++) {
        double *values = ax_arena_alloc(arena, reader->width, sizeof *values, error);
        if (!values)
            return error->code;
        for (size_t channel = 0; channel < reader->width; channel++)
            values[channel] = reader->properties[i].values[reader->chosen[channel]];
        columns[(*count)++] = (axdsp_column){reader->properties[i].name, AXDSP_FLOAT64, values};
    }
    return AX_OK;
}

static ax_status make_layout(const ax_recording *reader, const char *key, ax_arena *arena,
                             const axdsp_layout **layout, ax_error *error)
{
    axdsp_column map[1 + AX_MAX_PROPERTIES], lone_columns[AX_MAX_RANK];
    size_t map_size = 0;
    axdsp_layout_spec spec = {
        .key = key, .dtype = (axdsp_dtype)reader->dtype, .rank = reader->rank, .chunk_dim = "time"};
    memcpy(spec.dims, reader->dims, sizeof spec.dims);
    memcpy(spec.shape, reader->shape, sizeof spec.shape);
    spec.axes[spec.axis_count++] = (axdsp_axis){.name = "time", .unit = "s", .gain = 1 / reader->rate};
    AX_TRY(list_channel_map(reader, arena, map, &map_size, error));
    for (size_t dim = 0; dim < reader->rank; dim++) {
        const ax_recorded_axis *recorded = &reader->axes[dim];
        axdsp_axis axis = {reader->dims[dim], recorded->unit, .column_count = map_size, .columns = map};
        lone_columns[dim] = (axdsp_column){.dtype = AXDSP_TEXT, .values = recorded->labels};
        if (recorded->labels)
            axis = (axdsp_axis){axis.name, axis.unit, .column_count = 1, .columns = &lone_columns[dim]};
        else if (recorded->numbers && map_size == 0)
            axis = axis_of_numbers(axis, recorded->numbers, reader->shape[dim], &lone_columns[dim]);
        if (dim != reader->time_dim && (axis.column_count > 0 || axis.gain != 0))
            spec.axes[spec.axis_count++] = axis;
    }
    axdsp_error failure;
    return ax_adopt(axdsp_layout_new(&spec, layout, &failure), &failure, error);
}

ax_status ax_layout_of_reader(const ax_recording *reader, const char *key, const axdsp_layout **layout,
                              ax_error *error)
{
    ax_arena arena = {0};
    ax_status status = make_layout(reader, key, &arena, layout, error);
    ax_arena_free(&arena);
    return status == AX_OK ? AX_OK : ax_error_prefix(error, "%s: ", reader->name);
}
