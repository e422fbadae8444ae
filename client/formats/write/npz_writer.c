/* Writes .npz files: an uncompressed ZIP64 archive of the data, each axis, and what ties them together.
 * The data streams straight into the archive, while the rows' times wait in a temporary file. */
#include <string.h>
#include <zlib.h>

#include "formats/common/epoch.h"
#include "formats/common/system.h"
#include "formats/write/encoder.h"

typedef struct {
    const char *name;
    uint64_t start, size; /* of its local header, and of its contents */
    uint32_t crc;
} member;

typedef struct {
    member *members;
    size_t count;

    /* For each epoch: its trigger, and where it starts in the data. */
    double *trigger_times;
    const char **trigger_values;
    int64_t *trigger_rows;
    size_t epoch_count;
} archive;

typedef struct {
    uint8_t bytes[128];
    size_t size;
} record;

static void put(record *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        out->bytes[out->size++] = (uint8_t)value;
}

/* The fields that a member's local header and its directory entry share. Sizes are in the ZIP64 extra. */
static void put_common(record *out, const member *entry, size_t extra_size)
{
    put(out, 45, 2);     /* the version that has ZIP64 */
    put(out, 0x0800, 2); /* names are UTF-8 */
    put(out, 0, 4);      /* stored, at midnight */
    put(out, 0x21, 2);   /* on 1 January 1980, so that equal data gives equal files */
    put(out, entry->crc, 4);
    put(out, UINT64_MAX, 8);
    put(out, strlen(entry->name), 2);
    put(out, extra_size, 2);
}

static record make_extra(const member *entry, bool with_start)
{
    record extra = {{0}, 0};
    put(&extra, 1, 2);
    put(&extra, with_start ? 24 : 16, 2);
    put(&extra, entry->size, 8);
    put(&extra, entry->size, 8);
    put(&extra, entry->start, with_start ? 8 : 0);
    return extra;
}

static record make_local_header(const member *entry)
{
    record header = {{0}, 0};
    put(&header, 0x04034B50, 4);
    put_common(&header, entry, make_extra(entry, false).size);
    return header;
}

/* Leaves room for the headers, which end_member fills in. */
static ax_status begin_member(ax_encoding_file *file, const char *name, ax_error *error)
{
    archive *zip = file->state;
    member entry = {ax_arena_format(&file->arena, error, "%.200s.npy", name), ax_sink_size(file->sink)};
    zip->members = ax_arena_grow(&file->arena, zip->members, zip->count, sizeof entry, error);
    if (!entry.name || !zip->members)
        return error->code;
    zip->members[zip->count++] = entry;
    record header = make_local_header(&entry), extra = make_extra(&entry, false);
    ax_sink_write(file->sink, header.bytes, header.size);
    ax_sink_write(file->sink, entry.name, strlen(entry.name));
    ax_sink_write(file->sink, extra.bytes, extra.size);
    ax_sink_write(file->sink, &(ax_npy_header){{0}}, sizeof(ax_npy_header));
    return AX_OK;
}

static void add_bytes(ax_encoding_file *file, const void *bytes, size_t size)
{
    archive *zip = file->state;
    member *entry = &zip->members[zip->count - 1];
    entry->crc = size ? (uint32_t)crc32_z(entry->crc, bytes, size) : entry->crc;
    entry->size += size;
    ax_sink_write(file->sink, bytes, size);
}

static void end_member(ax_encoding_file *file, ax_npy_header array)
{
    archive *zip = file->state;
    member *entry = &zip->members[zip->count - 1];
    entry->crc = (uint32_t)crc32_combine(crc32_z(0, (const Bytef *)&array, sizeof array), entry->crc,
                                         (z_off_t)entry->size);
    entry->size += sizeof array;
    record header = make_local_header(entry), extra = make_extra(entry, false);
    uint64_t extra_start = entry->start + header.size + strlen(entry->name);
    ax_sink_patch(file->sink, entry->start, header.bytes, header.size);
    ax_sink_patch(file->sink, extra_start, extra.bytes, extra.size);
    ax_sink_patch(file->sink, extra_start + extra.size, &array, sizeof array);
}

static void write_directory(ax_encoding_file *file)
{
    const archive *zip = file->state;
    uint64_t start = ax_sink_size(file->sink);
    for (const member *entry = zip->members; entry < zip->members + zip->count; entry++) {
        record header = {{0}, 0}, extra = make_extra(entry, true);
        put(&header, 0x02014B50, 4);
        put(&header, 45, 2);
        put_common(&header, entry, extra.size);
        put(&header, 0, 10); /* no comment, disk 0, no attributes */
        put(&header, UINT32_MAX, 4);
        ax_sink_write(file->sink, header.bytes, header.size);
        ax_sink_write(file->sink, entry->name, strlen(entry->name));
        ax_sink_write(file->sink, extra.bytes, extra.size);
    }
    uint64_t end = ax_sink_size(file->sink);
    const uint64_t fields[][2] = {
        /* The ZIP64 end record, its locator, and the classic end record that points to them. */
        {0x06064B50, 4}, {44, 8},          {45, 2},    {45, 2},         {0, 8},          {zip->count, 8},
        {zip->count, 8}, {end - start, 8}, {start, 8}, {0x07064B50, 4}, {0, 4},          {end, 8},
        {1, 4},          {0x06054B50, 4},  {0, 4},     {UINT32_MAX, 4}, {UINT64_MAX, 8}, {0, 2}};
    record tail = {{0}, 0};
    for (size_t i = 0; i < AX_COUNT(fields); i++)
        put(&tail, fields[i][0], fields[i][1]);
    ax_sink_write(file->sink, tail.bytes, tail.size);
}

/* The next character of valid UTF-8, or 0 at its end. */
static uint32_t next_character(const char **text)
{
    uint32_t code = (uint8_t) * *text;
    int more = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
    *text += code != 0;
    for (code &= more ? 0x3Fu >> more : 0x7Fu; more > 0 && **text; more--)
        code = code << 6 | ((uint8_t) * (*text)++ & 0x3F);
    return code;
}

/* NumPy keeps text as UTF-32, padded to the longest. */
static size_t add_texts(ax_encoding_file *file, const char *const *texts, size_t count)
{
    size_t longest = 1;
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        for (const char *text = texts[i]; next_character(&text);)
            longest = ax_size_max(longest, ++length);
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = texts[i];
        for (size_t j = 0; j < longest; j++)
            add_bytes(file, &(uint32_t){next_character(&text)}, sizeof(uint32_t));
    }
    return longest;
}

static ax_status add_array(ax_encoding_file *file, const char *name, axdsp_dtype dtype, size_t rank,
                           const size_t *shape, const void *values, ax_error *error)
{
    size_t count = 1;
    for (size_t dim = 0; dim < rank; dim++)
        count *= shape[dim];
    AX_TRY(begin_member(file, name, error));
    const char *descriptor = ax_npy_descriptor(dtype);
    if (dtype != AXDSP_TEXT)
        add_bytes(file, values, count * axdsp_dtype_size(dtype));
    else if (!(descriptor = ax_arena_format(&file->arena, error, "<U%zu", add_texts(file, values, count))))
        return error->code;
    end_member(file, ax_make_npy_header(descriptor, rank, shape, false));
    return AX_OK;
}

static size_t length_of(const axdsp_layout_spec *spec, const char *name)
{
    for (size_t dim = 0; dim < spec->rank; dim++)
        if (strcmp(spec->dims[dim], name) == 0)
            return spec->shape[dim];
    return 1;
}

/* A name that is no path, and none of the archive's own; or NULL. */
static const char *member_name(ax_encoding_file *file, const char *axis, const char *column, ax_error *error)
{
    char *name = ax_arena_format(
        &file->arena, error, "%s%s%s%s",
        ax_word_is_among(axis, "data dims units rate trigger_time trigger_value trigger_row") ? "axis_" : "",
        axis, *column ? "." : "", column);
    for (char *slash = name; slash && (slash = strpbrk(slash, "/\\"));)
        *slash = '_';
    return name;
}

static ax_status add_axis(ax_encoding_file *file, const axdsp_axis *axis, ax_error *error)
{
    size_t shape[AXDSP_MAX_RANK] = {length_of(&file->view.spec, axis->name)};
    for (size_t dim = 0; dim < axis->rank; dim++)
        shape[dim] = length_of(&file->view.spec, axis->dims[dim]);
    for (const axdsp_column *column = axis->columns; column != axis->columns + axis->column_count; column++) {
        const char *name = member_name(file, axis->name, column->name, error);
        if (!name)
            return error->code;
        AX_TRY(add_array(file, name, column->dtype, axis->rank, shape, column->values, error));
    }
    return AX_OK;
}

static ax_status add_linear_axis(ax_encoding_file *file, const axdsp_axis *axis, ax_error *error)
{
    size_t length = length_of(&file->view.spec, axis->name);
    const char *name = member_name(file, axis->name, "", error);
    double *values = ax_arena_alloc(&file->arena, length, sizeof *values, error);
    if (!name || !values)
        return error->code;
    for (size_t i = 0; i < length; i++)
        ax_axis_number(axis, i, &values[i]);
    return add_array(file, name, AXDSP_FLOAT64, 1, &length, values, error);
}

static ax_status add_times(ax_encoding_file *file, ax_error *error)
{
    const char *name = member_name(file, ax_view_time_name(&file->view), "", error);
    if (!name)
        return error->code;
    AX_TRY(begin_member(file, name, error));
    char piece[16 << 10];
    for (uint64_t done = 0, size = ax_sink_size(file->scratch); done < size; done += sizeof piece) {
        ax_sink_read(file->scratch, done, piece, ax_size_min(sizeof piece, size - done));
        add_bytes(file, piece, ax_size_min(sizeof piece, size - done));
    }
    end_member(file, ax_make_npy_header("<f8", 1, &(size_t){file->view.rows_seen}, false));
    return ax_sink_check(file->scratch, error);
}

static ax_status keep_epoch(ax_encoding_file *file, const ax_epoch *epoch, ax_error *error)
{
    archive *zip = file->state;
    ax_arena *arena = &file->arena;
    size_t count = zip->epoch_count;
    const char *value = ax_epoch_value_text(epoch, arena, error);
    zip->trigger_times = ax_arena_grow(arena, zip->trigger_times, count, sizeof(double), error);
    zip->trigger_values = ax_arena_grow(arena, zip->trigger_values, count, sizeof value, error);
    zip->trigger_rows = ax_arena_grow(arena, zip->trigger_rows, count, sizeof(int64_t), error);
    if (!value || !zip->trigger_times || !zip->trigger_values || !zip->trigger_rows)
        return error->code;
    zip->trigger_times[count] = epoch->time;
    zip->trigger_values[count] = value;
    zip->trigger_rows[count] = (int64_t)file->view.rows_seen;
    zip->epoch_count++;
    return AX_OK;
}

static ax_status add_epochs(ax_encoding_file *file, ax_error *error)
{
    const archive *zip = file->state;
    const size_t *shape = &zip->epoch_count;
    if (zip->epoch_count == 0)
        return AX_OK;
    AX_TRY(add_array(file, "trigger_time", AXDSP_FLOAT64, 1, shape, zip->trigger_times, error));
    AX_TRY(add_array(file, "trigger_value", AXDSP_TEXT, 1, shape, zip->trigger_values, error));
    return add_array(file, "trigger_row", AXDSP_INT64, 1, shape, zip->trigger_rows, error);
}

static ax_status begin(ax_encoding_file *file, ax_error *error)
{
    if (!(file->state = ax_arena_zeroed(&file->arena, 1, sizeof(archive), error)))
        return error->code;
    AX_TRY(ax_sink_open_scratch(&file->scratch, error));
    return begin_member(file, "data", error);
}

static ax_status append(ax_encoding_file *file, const axdsp_chunk *chunk, ax_error *error)
{
    const void *data = ax_view_data(&file->view, chunk, error);
    if (!data)
        return error->code;
    size_t rows = ax_view_rows(&file->view, chunk);
    ax_epoch epoch;
    if (rows > 0 && ax_epoch_of_chunk(chunk, &epoch))
        AX_TRY(keep_epoch(file, &epoch, error));
    add_bytes(file, data, rows * file->view.width * file->view.element_bytes);
    for (size_t row = 0; row < rows; row++)
        ax_sink_write(file->scratch, &(double){ax_view_time(&file->view, chunk, row)}, sizeof(double));
    return ax_sink_check(file->scratch, error);
}

static ax_status end(ax_encoding_file *file, ax_error *error)
{
    const ax_table_view *view = &file->view;
    const char *dims[AXDSP_MAX_RANK + 1] = {ax_view_time_name(view)},
                                      *units[AXDSP_MAX_RANK + 1] = {view->time_unit};
    size_t shape[AXDSP_MAX_RANK + 1] = {view->rows_seen}, rank = 1;
    for (size_t dim = 0; dim < view->spec.rank; dim++) {
        const axdsp_axis *axis = ax_find_axis(&view->spec, view->spec.dims[dim]);
        if (dim == view->chunk_dim)
            continue;
        dims[rank] = view->spec.dims[dim];
        units[rank] = axis ? axis->unit : "";
        shape[rank++] = view->spec.shape[dim];
    }
    end_member(file, ax_make_npy_header(ax_npy_descriptor(view->spec.dtype), rank, shape, false));
    AX_TRY(add_times(file, error));
    for (const axdsp_axis *axis = view->spec.axes; axis < view->spec.axes + view->spec.axis_count; axis++)
        if (strcmp(axis->name, view->spec.chunk_dim) != 0)
            AX_TRY((axis->column_count ? add_axis : add_linear_axis)(file, axis, error));
    AX_TRY(add_array(file, "dims", AXDSP_TEXT, 1, &rank, dims, error));
    AX_TRY(add_array(file, "units", AXDSP_TEXT, 1, &rank, units, error));
    if (view->gain != 0)
        AX_TRY(add_array(file, "rate", AXDSP_FLOAT64, 0, NULL, &(double){1 / view->gain}, error));
    AX_TRY(add_epochs(file, error));
    write_directory(file);
    return AX_OK;
}

const ax_file_encoder ax_npz_encoder = {"npz", "npz", true, begin, append, end};
