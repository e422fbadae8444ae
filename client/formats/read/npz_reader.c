/* NumPy's .npz archives. axdsp's own describe their `data` by the arrays `dims`, `rate`, `unit`, `units` and
 * one for each axis. Of any other archive, one array is read as if it were a .npy file. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/npy_reader.h"

typedef struct {
    zip_file_t *file;
    const char *name;
    ax_source source;
    ax_npy_array array;
} member;

typedef struct {
    zip_t *zip;
    member data, times, other; /* `other` is whichever small array is being read */
    ax_array_file samples;
} npz_file;

static bool recognise(const uint8_t *start)
{
    return memcmp(start, "PK\3\4", 4) == 0;
}

/* libzip checks a member's CRC when it is read to its end. */
static ax_status produce(void *context, void *out, size_t room, size_t *count, ax_error *error)
{
    const member *it = context;
    zip_int64_t result = zip_fread(it->file, out, room);
    *count = result < 0 ? 0 : (size_t)result;
    return result >= 0 ? AX_OK
                       : ax_error_set(error, AX_DATA_LOSS, "bad_file", "its array \"%s\" is damaged: %s",
                                      it->name, zip_file_strerror(it->file));
}

static void close_member(member *it)
{
    if (it->file)
        zip_fclose(it->file);
    ax_source_close(&it->source);
    *it = (member){0};
}

/* Leaves `it->file` NULL if the archive has no such array. Its bytes come through `source`. */
static ax_status open_member(ax_recording *reader, npz_file *file, const char *name, member *it,
                             ax_source *source)
{
    close_member(it);
    const char *full_name = ax_arena_format(&reader->arena, reader->error, "%s.npy", name);
    if (!full_name)
        return reader->error->code;
    zip_int64_t index = zip_name_locate(file->zip, full_name, 0);
    if (index < 0)
        return AX_OK;
    if (!(it->file = zip_fopen_index(file->zip, (zip_uint64_t)index, 0)))
        return ax_recording_fail(reader, "its array \"%s\" cannot be read: %s", name,
                                 zip_strerror(file->zip));
    it->name = name;
    ax_source_close(source);
    *source = (ax_source){.produce = produce, .producer = it};
    if (ax_npy_open(reader, source, &it->array) != AX_OK)
        return ax_error_prefix(reader->error, "array \"%s\": ", name);
    return AX_OK;
}

/* Reads a small array of `count` elements, or of one that stands for all, into `axis`. An array of any other
 * shape is none that axdsp wrote for this purpose, and like an absent one leaves the axis as it is. */
static ax_status read_list(ax_recording *reader, npz_file *file, const char *name, size_t count,
                           ax_recorded_axis *axis)
{
    ax_npy_array *array = &file->other.array;
    AX_TRY(open_member(reader, file, name, &file->other, &file->other.source));
    if (!file->other.file || array->rank != 1 || (array->shape[0] != count && array->shape[0] != 1))
        return AX_OK;
    if (array->holds_numbers ? !(axis->numbers = ax_recording_alloc(reader, count, sizeof *axis->numbers))
                             : !(axis->labels = ax_recording_alloc(reader, count, sizeof *axis->labels)))
        return reader->error->code;
    double number = 0;
    const char *text = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i < array->shape[0])
            AX_TRY(array->holds_numbers ? ax_npy_next_number(reader, array, true, &number)
                                        : ax_npy_next_text(reader, array, &reader->arena, &text));
        if (array->holds_numbers)
            axis->numbers[i] = number;
        else
            axis->labels[i] = text;
    }
    return ax_source_fill(array->source, 1, 0, reader->error);
}

/* The array called `data`, or the one that the user names, or the only one. */
static ax_status open_data(ax_recording *reader, npz_file *file)
{
    const char *wanted = reader->options.stream, *last = NULL;
    AX_TRY(open_member(reader, file, wanted ? wanted : "data", &file->data, &reader->source));
    if (file->data.file)
        return AX_OK;
    char names[300] = "";
    size_t count = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(file->zip, 0); i++) {
        const char *name = zip_get_name(file->zip, (zip_uint64_t)i, 0);
        if (!name || strcmp(ax_path_extension(name), "npy") != 0)
            continue;
        if (!(last = ax_arena_substring(&reader->arena, name, strlen(name) - 4, reader->error)))
            return reader->error->code;
        ax_text_append(names, sizeof names, "%s%s", count++ ? ", " : "", last);
    }
    if (count == 0)
        return ax_recording_fail(
            reader, "is a zip archive with no NumPy array; if it is a spreadsheet, save it as CSV");
    if (count == 1 && !wanted)
        AX_TRY(open_member(reader, file, last, &file->data, &reader->source));
    return file->data.file ? AX_OK
                           : ax_recording_fail(reader, "has the arrays %s; choose one with --stream", names);
}

/* Takes the columns of the channel map, which are arrays such as "ch.x". */
static ax_status read_channel_map(ax_recording *reader, npz_file *file)
{
    size_t prefix = strlen(reader->dims[1]);
    for (zip_int64_t i = 0; i < zip_get_num_entries(file->zip, 0); i++) {
        const char *name = zip_get_name(file->zip, (zip_uint64_t)i, 0);
        if (!name || strlen(name) <= prefix + 5 || strncmp(name, reader->dims[1], prefix) != 0 ||
            name[prefix] != '.')
            continue;
        ax_recorded_axis column = {0};
        if (!(name = ax_arena_substring(&reader->arena, name, strlen(name) - 4, reader->error)))
            return reader->error->code;
        AX_TRY(read_list(reader, file, name, reader->signal_count, &column));
        double *values = column.numbers ? ax_recording_add_property(reader, name + prefix + 1) : NULL;
        if (column.numbers && !values)
            return reader->error->code;
        if (values)
            memcpy(values, column.numbers, reader->signal_count * sizeof *values);
        else if (strcmp(name + prefix, ".label") != 0)
            ax_recording_note(reader, "its array %s is left out of the channel map", name);
    }
    return AX_OK;
}

static ax_status read_axes(ax_recording *reader, npz_file *file)
{
    ax_recorded_axis units = {0};
    AX_TRY(read_list(reader, file, "units", reader->rank, &units));
    for (size_t dim = 1; dim < reader->rank; dim++) {
        const char *labels = ax_arena_format(&reader->arena, reader->error, "%s.label", reader->dims[dim]);
        if (!labels)
            return reader->error->code;
        reader->axes[dim].unit = units.labels ? units.labels[dim] : NULL;
        AX_TRY(read_list(reader, file, reader->dims[dim], reader->shape[dim], &reader->axes[dim]));
        AX_TRY(read_list(reader, file, labels, reader->shape[dim], &reader->axes[dim]));
    }
    return reader->rank == 2 ? read_channel_map(reader, file) : AX_OK;
}

static ax_status read_rate(ax_recording *reader, npz_file *file)
{
    static const char *const names[] = {"rate", "fs", "sfreq"};
    ax_recorded_axis rate = {0};
    for (size_t i = 0; i < AX_COUNT(names) && !rate.numbers; i++)
        AX_TRY(read_list(reader, file, names[i], 1, &rate));
    for (size_t i = 0;
         rate.numbers && *rate.numbers > 0 && isfinite(*rate.numbers) && i < reader->signal_count; i++)
        reader->signals[i].rate = *rate.numbers;
    return AX_OK;
}

static ax_status describe_signals(ax_recording *reader, npz_file *file)
{
    size_t columns = reader->rank > 1 ? reader->shape[reader->rank - 1] : 1;
    ax_recorded_axis unit = {0};
    AX_TRY(read_list(reader, file, "unit", columns, &unit));
    AX_TRY(read_axes(reader, file));
    const char **labels = reader->rank == 2 ? reader->axes[1].labels : NULL;
    for (size_t i = 0; i < reader->signal_count; i++) {
        reader->signals[i].unit = unit.labels ? unit.labels[i % columns] : NULL;
        reader->signals[i].label = labels ? labels[i] : NULL;
    }
    if (labels)
        reader->axes[1].labels = NULL;
    return AX_OK;
}

/* --select applies to the numbers of a second dimension such as `freq` too. */
static ax_status select_numbers(ax_recording *reader)
{
    const double *all = reader->rank == 2 ? reader->axes[1].numbers : NULL;
    if (all && !(reader->axes[1].numbers = ax_recording_alloc(reader, reader->width, sizeof *all)))
        return reader->error->code;
    for (size_t i = 0; all && i < reader->width; i++)
        reader->axes[1].numbers[i] = all[reader->chosen[i]];
    return AX_OK;
}

/* Leaves the rank 0 if the archive does not name the dimensions of its data. */
static ax_status read_dims(ax_recording *reader, npz_file *file)
{
    ax_recorded_axis dims = {0};
    size_t rank = file->data.array.rank;
    if (!reader->options.stream && !reader->options.dims && !reader->options.plain_array)
        AX_TRY(read_list(reader, file, "dims", rank, &dims));
    if (!dims.labels)
        return AX_OK;
    if (strcmp(dims.labels[0], "time") != 0)
        return ax_recording_fail(reader, "is no recording: its rows are steps of \"%s\", not of time",
                                 dims.labels[0]);
    reader->rank = rank;
    memcpy(reader->dims, dims.labels, rank * sizeof *dims.labels);
    return AX_OK;
}

static ax_status open_archive(ax_recording *reader, npz_file *file)
{
    AX_TRY(ax_source_make_seekable(&reader->source, reader->error));
    int descriptor = dup(reader->source.descriptor), code = 0;
    if (descriptor < 0)
        return ax_system_error(reader->error, "cannot read");
    if ((file->zip = zip_fdopen(descriptor, 0, &code)))
        return AX_OK;
    close(descriptor);
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    ax_recording_fail(reader, "is a zip archive that is damaged or cut short: %s",
                      zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return reader->error->code;
}

static ax_status open_npz(ax_recording *reader)
{
    npz_file *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    AX_TRY(open_archive(reader, file));
    AX_TRY(open_data(reader, file));
    AX_TRY(read_dims(reader, file));
    bool is_described = reader->rank > 0;
    AX_TRY(ax_array_list_signals(reader, &file->data.array, &file->samples));
    if (!reader->options.plain_array && (is_described || reader->options.rate == 0))
        AX_TRY(read_rate(reader, file));
    if (is_described)
        AX_TRY(describe_signals(reader, file));
    AX_TRY(ax_array_start(reader, &file->data.array, &file->samples));
    /* The times hold only at the rate that they were written for. */
    if (is_described && reader->rate == reader->signals[0].rate)
        AX_TRY(open_member(reader, file, "time", &file->times, &file->times.source));
    reader->has_clock = file->times.file != NULL;
    if (reader->has_clock && file->times.array.shape[0] != file->data.array.shape[0])
        return ax_recording_fail(
            reader, "has %" PRIu64 " times for %" PRIu64 " rows; --stream data reads the rows without them",
            (uint64_t)file->times.array.shape[0], (uint64_t)file->data.array.shape[0]);
    return select_numbers(reader);
}

static ax_status read_npz(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    npz_file *file = reader->state;
    reader->take_what_is_ready = false; /* a member is no pipe, although it cannot seek */
    rows = ax_size_min(rows, file->samples.packed.rows - reader->rows_read);
    if (reader->has_clock && rows > 0)
        AX_TRY(ax_npy_follow_times(reader, &file->times.array, 0, 1, &rows));
    else if (reader->has_clock)
        AX_TRY(ax_source_fill(&file->times.source, 1, 0, reader->error));
    return ax_array_read(reader, &file->samples, rows, block);
}

static void close_npz(ax_recording *reader)
{
    npz_file *file = reader->state;
    close_member(&file->data);
    close_member(&file->times);
    close_member(&file->other);
    if (file->zip)
        zip_discard(file->zip);
}

const ax_format ax_npz_format = {
    .name = "npz",
    .extensions = "npz",
    .has_streams = true,
    .recognise = recognise,
    .open = open_npz,
    .read = read_npz,
    .close = close_npz,
};
