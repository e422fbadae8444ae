/* The options that say how to read recordings, and the layout of what is read. */
#include "cli/common/input_options.h"

#include <string.h>

#include "formats/common/table_view.h"

const ax_option ax_input_options[] = {
    {"rate", AX_OPTION_NUMBER, "HZ",
     "The sampling rate. It overrides a file's own, or chooses among signals of several rates.", 1e-9, 1e12},
    {"chunk", AX_OPTION_COUNT, "ROWS", "Rows in each request. By default, as many as is fastest.", 1, 1e8},
    {"select", AX_OPTION_TEXT, "LIST",
     "The channels to read, in order: labels, patterns such as 'EEG*', positions from 0, or ranges such as "
     "0:8."},
    {"labels", AX_OPTION_TEXT, "LIST", "Labels for the channels, between commas."},
    {"format", AX_OPTION_CHOICE, "npy|edf|bdf|brainvision|wav|wfdb|raw|text|csv|tsv",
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

ax_status ax_layout_of_reader(const ax_recording *reader, const char *key, const axdsp_layout **layout,
                              ax_error *error)
{
    axdsp_layout_spec spec = {.key = key, .dtype = (axdsp_dtype)reader->dtype, .rank = reader->rank};
    memcpy(spec.dims, reader->dims, sizeof spec.dims);
    memcpy(spec.shape, reader->shape, sizeof spec.shape);
    if (ax_make_layout(spec, reader->rate, reader->time_dim == 0, reader->labels, layout, error) != AX_OK)
        return ax_error_prefix(error, "%s: ", reader->name);
    return AX_OK;
}
