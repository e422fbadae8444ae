/* Writes BrainVision: float32 samples in NAME.eeg, the events in NAME.vmrk, and the header NAME.vhdr. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/system.h"
#include "formats/write/encoder.h"

/* Rows that follow each other with no jump in time. */
typedef struct {
    uint64_t first_row, rows;
    double time;
} unbroken_rows;

typedef struct {
    ax_sink *samples, *markers;
    unbroken_rows *segments;
    size_t segment_count;
} brainvision_files;

static ax_status create_companion(ax_encoding_file *file, const char *extension, ax_sink **sink,
                                  ax_error *error)
{
    const char *header = ax_files_path(file->files, file->sink);
    const char *path =
        ax_arena_format(file->files->arena, error, "%.*s.%s", ax_stem_length(header), header, extension);
    return path ? ax_files_create(file->files, path, false, sink, error) : error->code;
}

static ax_status check(const axdsp_layout *layout, ax_error *error)
{
    ax_table_view view = {0};
    ax_view_set_layout(&view, layout);
    bool fits = view.spec.rank <= 2 && view.width > 0 && view.gain > 0 &&
                !ax_dtype_is_complex((ax_dtype)view.spec.dtype);
    ax_view_free(&view);
    return fits ? AX_OK
                : ax_error_set(error, AX_INVALID_ARGUMENT, "bad_output",
                               "BrainVision holds real channels at a steady rate, not %s; write .npz or .csv",
                               ax_describe_layout(layout).text);
}

static ax_status begin(ax_encoding_file *file, ax_error *error)
{
    if (ax_sink_is_stream(file->sink))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "usage",
                            "BrainVision is three files, so it cannot go to a pipe or a device");
    brainvision_files *it = file->state = ax_arena_zeroed(&file->arena, 1, sizeof *it, error);
    if (!it)
        return error->code;
    AX_TRY(create_companion(file, "eeg", &it->samples, error));
    return create_companion(file, "vmrk", &it->markers, error);
}

static ax_status append(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    brainvision_files *it = file->state;
    ax_table_view *view = &file->view;
    const char *data = ax_view_data(view, chunk, error);
    if (!data)
        return error->code;
    const unbroken_rows *last = it->segment_count > 0 ? &it->segments[it->segment_count - 1] : NULL;
    if (!last || fabs(chunk->offset - last->time - (double)last->rows * view->gain) > view->gain / 2) {
        if (!(it->segments =
                  ax_arena_grow(&file->arena, it->segments, it->segment_count, sizeof *last, error)))
            return error->code;
        it->segments[it->segment_count++] = (unbroken_rows){view->rows_seen, 0, chunk->offset};
    }
    it->segments[it->segment_count - 1].rows += chunk->rows;
    float piece[4096];
    for (size_t done = 0, total = chunk->rows * view->width; done < total; done += AX_COUNT(piece)) {
        size_t count = ax_size_min(AX_COUNT(piece), total - done);
        ax_dtype_convert(AX_F32, piece, (ax_dtype)view->spec.dtype, data + done * view->element_bytes, count);
        ax_sink_write(it->samples, piece, count * sizeof *piece);
    }
    return ax_sink_check(it->samples, error);
}

/* The format writes a comma within a field as \1, and has no way to write a line break. */
static void print_field(FILE *out, const char *text)
{
    for (; *text; text++)
        if (*text == ',')
            fputs("\\1", out);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
}

static void print_header(const ax_encoding_file *file, FILE *out)
{
    const ax_table_view *view = &file->view;
    fprintf(out,
            "Brain Vision Data Exchange Header File Version 1.0\r\n\r\n[Common Infos]\r\nCodepage=UTF-8\r\n"
            "DataFile=" AX_OWN_STEM ".eeg\r\nMarkerFile=" AX_OWN_STEM ".vmrk\r\nDataFormat=BINARY\r\n"
            "DataOrientation=MULTIPLEXED\r\nNumberOfChannels=%zu\r\nSamplingInterval=%.15g\r\n\r\n"
            "[Binary Infos]\r\nBinaryFormat=IEEE_FLOAT_32\r\n\r\n[Channel Infos]\r\n",
            view->width, 1e6 * view->gain);
    for (size_t i = 0; i < view->width; i++) {
        ax_label unit = ax_channel_unit(&file->context->units, view, i);
        fprintf(out, "Ch%zu=", i + 1);
        print_field(out, ax_view_column_label(view, i).text);
        fputs(",,1,", out);
        /* An empty unit would mean microvolts. */
        print_field(out, !*unit.text ? "n/a" : ax_same_unit(unit.text, "µV") ? "µV" : unit.text);
        fputs("\r\n", out);
    }
}

/* Readers join a marker's type and description with a slash, as in "Stimulus/S  1". A label that has no type
 * becomes a comment. */
static void print_marker(FILE *out, size_t number, const char *label, uint64_t row)
{
    size_t type = strspn(label, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz ");
    bool has_type = type > 0 && label[type] == '/' && strncmp(label, "New Segment/", type + 1) != 0;
    fprintf(out, "Mk%zu=%.*s,", number, has_type ? (int)type : (int)strlen("Comment"),
            has_type ? label : "Comment");
    print_field(out, has_type ? label + type + 1 : label);
    fprintf(out, ",%" PRIu64 ",1,0\r\n", row + 1);
}

static int compare_markers(const void *a, const void *b)
{
    const ax_marker *first = a, *second = b;
    return first->time != second->time ? (first->time > second->time) - (first->time < second->time)
                                       : strcmp(first->label, second->label);
}

/* Each marker goes to the nearest row of every segment that covers it, since epochs may overlap. */
static void print_markers(const ax_encoding_file *file, FILE *out)
{
    const brainvision_files *it = file->state;
    const ax_marker *markers = file->context->markers;
    size_t count = file->context->marker_count, number = 0, first = 0;
    double gain = file->view.gain;
    fputs("Brain Vision Data Exchange Marker File, Version 1.0\r\n\r\n[Common Infos]\r\nCodepage=UTF-8\r\n"
          "DataFile=" AX_OWN_STEM ".eeg\r\n\r\n[Marker Infos]\r\n",
          out);
    if (count > 0)
        qsort(file->context->markers, count, sizeof *markers, compare_markers);
    for (size_t i = 0; i < it->segment_count; i++) {
        const unbroken_rows *part = &it->segments[i];
        double start = part->time - gain / 2;
        fprintf(out, "Mk%zu=New Segment,,%" PRIu64 ",1,0\r\n", ++number, part->first_row + 1);
        while (first > 0 && markers[first - 1].time >= start)
            first--;
        while (first < count && markers[first].time < start)
            first++;
        for (size_t j = first; j < count && (markers[j].time - start) / gain < (double)part->rows; j++)
            print_marker(out, ++number, markers[j].label,
                         part->first_row + (uint64_t)((markers[j].time - start) / gain));
    }
}

static ax_status defer_text(ax_encoding_file *file, ax_sink *sink,
                            void (*print)(const ax_encoding_file *, FILE *), ax_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return ax_error_no_memory(error);
    print(file, out);
    bool is_whole = !ferror(out);
    ax_status status = fclose(out) == 0 && is_whole ? ax_files_defer(file->files, sink, text, error)
                                                    : ax_error_no_memory(error);
    free(text);
    return status;
}

static ax_status end(ax_encoding_file *file, ax_error *error)
{
    brainvision_files *it = file->state;
    AX_TRY(ax_sink_finish(it->samples, error));
    AX_TRY(defer_text(file, it->markers, print_markers, error));
    return defer_text(file, file->sink, print_header, error);
}

const ax_file_encoder ax_brainvision_encoder = {"brainvision", "vhdr", .begin = begin, append, end, check};
