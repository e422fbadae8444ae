/* PhysioNet's WFDB records. A record is one segment or a row of them, and each segment has a header and any
 * number of signal files. Only one segment is open at a time. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/common/system.h"
#include "formats/read/packed_samples.h"
#include "formats/read/wfdb_frames.h"

/* Where the open segment keeps one of the signals that are read. */
typedef struct {
    const ax_wfdb_signal *signal; /* NULL if it lacks the signal, which is then NaN */
    ax_wfdb_frames *file;
    size_t place; /* of its first code in a frame */
} wfdb_column;

/* A file that is read `skew` frames ahead. Signals of one file with different skews each have their own. */
typedef struct {
    ax_wfdb_frames file;
    uint64_t skew;
} wfdb_track;

typedef struct {
    ax_wfdb_header record;
    ax_wfdb_header layout; /* lists the signals: the record itself, or its first segment */
    bool matches_by_label; /* its segments may each hold other signals */
    size_t next_segment, rows_per_frame;

    ax_arena segment_arena;
    wfdb_column *columns;
    wfdb_track *tracks;
    size_t track_count;
    uint64_t frames_left; /* in the open segment */
    size_t row_in_frame;
} wfdb;

static ax_status load_segment(ax_recording *reader, const char *name, ax_arena *arena, ax_wfdb_header *header)
{
    const char *file_name = ax_arena_format(arena, reader->error, "%s.hea", name);
    const char *path = file_name ? ax_recording_companion(reader, file_name) : NULL;
    if (!path)
        return reader->error->code;
    ax_source source = {0};
    ax_status status = ax_source_open(&source, path, reader->error);
    if (status == AX_OK)
        status = ax_wfdb_parse_header(reader, &source, arena, header);
    ax_source_close(&source);
    if (status == AX_OK && header->segment_count > 0)
        status = ax_recording_fail(reader, "is itself made of segments");
    return status == AX_OK ? AX_OK : ax_error_prefix(reader->error, "its segment %s: ", path);
}

/* Finds or opens the track that holds signal `index` of a segment. */
static ax_status find_track(ax_recording *reader, wfdb *record, const ax_wfdb_header *segment, size_t index,
                            wfdb_column *column)
{
    const ax_wfdb_signal *signal = &segment->signals[index], *first = signal, *end = signal;
    for (; first > segment->signals && strcmp(first[-1].file, signal->file) == 0; first--)
        column->place += first[-1].per_frame;
    column->signal = signal;
    for (wfdb_track *track = record->tracks; track < record->tracks + record->track_count; track++)
        if (track->file.signals == first && track->skew == signal->skew)
            column->file = &track->file;
    if (column->file)
        return AX_OK;
    while (end < segment->signals + segment->signal_count && strcmp(end->file, signal->file) == 0)
        end++;
    wfdb_track *track = &record->tracks[record->track_count++];
    const char *path = ax_recording_companion(reader, signal->file);
    column->file = &track->file;
    track->skew = signal->skew;
    ax_status status = path ? ax_wfdb_frames_open(reader, path, first, (size_t)(end - first),
                                                  &record->segment_arena, &track->file)
                            : reader->error->code;
    while (status == AX_OK && track->file.frames_read < ax_size_min(track->skew, track->file.frames))
        status = ax_wfdb_frames_next(reader, &track->file);
    return status == AX_OK ? AX_OK : ax_error_prefix(reader->error, "its data file %s: ", signal->file);
}

static ax_status open_columns(ax_recording *reader, wfdb *record, const ax_wfdb_header *segment,
                              const char *name)
{
    for (size_t i = 0; i < reader->width; i++) {
        const ax_wfdb_signal *wanted = &record->layout.signals[reader->chosen[i]];
        size_t index = record->matches_by_label ? 0 : reader->chosen[i];
        while (record->matches_by_label && index < segment->signal_count &&
               strcmp(segment->signals[index].label, wanted->label) != 0)
            index++;
        if (index >= segment->signal_count || segment->signals[index].format == 0)
            continue;
        const ax_wfdb_signal *found = &segment->signals[index];
        if (found->per_frame != wanted->per_frame || !ax_same_unit(found->unit, wanted->unit) ||
            segment->frame_rate != record->layout.frame_rate)
            return ax_recording_fail(
                reader, "its segment %s has the signal \"%s\" at another rate or in another unit", name,
                found->label);
        AX_TRY(find_track(reader, record, segment, index, &record->columns[i]));
    }
    return AX_OK;
}

/* Sets `frames_left` to the stated length or, if that is 0, to the length of the files. */
static ax_status settle_length(ax_recording *reader, wfdb *record, uint64_t stated)
{
    const ax_wfdb_frames *shortest = NULL, *longest = NULL;
    for (const wfdb_track *track = record->tracks; track < record->tracks + record->track_count; track++) {
        shortest = !shortest || track->file.frames < shortest->frames ? &track->file : shortest;
        longest = !longest || track->file.frames > longest->frames ? &track->file : longest;
    }
    record->frames_left = stated > 0 || !longest ? stated : longest->frames;
    if (!shortest || shortest->frames >= record->frames_left)
        return AX_OK;
    AX_TRY(ax_recording_truncated(reader, "%s holds %" PRIu64 " of %" PRIu64 " frames",
                                  shortest->signals->file, shortest->frames, record->frames_left));
    record->frames_left = shortest->frames;
    record->next_segment = record->record.segment_count; /* later segments would get the wrong times */
    return AX_OK;
}

static void close_segment(wfdb *record)
{
    for (size_t i = 0; i < record->track_count; i++)
        ax_wfdb_frames_close(&record->tracks[i].file);
    record->track_count = 0;
    ax_arena_free(&record->segment_arena);
}

static ax_status open_next_segment(ax_recording *reader, wfdb *record)
{
    ax_wfdb_segment listed = record->record.segments[record->next_segment++];
    ax_wfdb_header segment = {0};
    close_segment(record);
    memset(record->columns, 0, reader->width * sizeof *record->columns);
    if (listed.frames == 0)
        return AX_OK;
    if (strcmp(listed.name, "~") != 0)
        AX_TRY(load_segment(reader, listed.name, &record->segment_arena, &segment));
    AX_TRY(open_columns(reader, record, &segment, listed.name));
    return settle_length(reader, record, listed.frames);
}

/* A first segment of no length is there only to list the signals that the others may hold. */
static ax_status list_signals(ax_recording *reader, wfdb *record)
{
    const ax_wfdb_segment *first = NULL;
    for (size_t i = record->record.segment_count; i-- > 0;)
        first =
            !first || strcmp(record->record.segments[i].name, "~") != 0 ? &record->record.segments[i] : first;
    record->layout = record->record;
    if (first)
        AX_TRY(load_segment(reader, first->name, &reader->arena, &record->layout));
    record->matches_by_label = first && first->frames == 0;
    reader->frame_rate = record->layout.frame_rate;
    AX_TRY(ax_recording_list_signals(reader, record->layout.signal_count, 0));
    for (size_t i = 0; i < reader->signal_count; i++) {
        const ax_wfdb_signal *listed = &record->layout.signals[i];
        reader->signals[i].label = listed->label;
        reader->signals[i].unit = listed->unit;
        reader->signals[i].rate = reader->frame_rate * (double)listed->per_frame;
    }
    return AX_OK;
}

static ax_status open_wfdb(ax_recording *reader)
{
    wfdb *record = reader->state = ax_recording_alloc(reader, 1, sizeof *record);
    if (!record)
        return reader->error->code;
    record->segment_arena.budget = &reader->budget;
    AX_TRY(ax_wfdb_parse_header(reader, &reader->source, &reader->arena, &record->record));
    AX_TRY(list_signals(reader, record));
    AX_TRY(ax_recording_choose(reader));
    record->columns = ax_recording_alloc(reader, reader->width, sizeof *record->columns);
    record->tracks = ax_recording_alloc(reader, reader->width, sizeof *record->tracks);
    if (!record->columns || !record->tracks)
        return reader->error->code;
    bool is_wide = false;
    record->rows_per_frame = record->layout.signals[reader->chosen[0]].per_frame;
    for (size_t i = 0; i < reader->width; i++) {
        const ax_wfdb_signal *signal = &record->layout.signals[reader->chosen[i]];
        record->rows_per_frame = signal->per_frame == record->rows_per_frame ? signal->per_frame : 1;
        is_wide |= signal->format == 24 || signal->format == 32 || signal->format == 524;
    }
    reader->stored_dtype = ax_scaled_dtype(reader, is_wide ? 32 : 16);
    for (size_t i = 0; i < record->record.segment_count; i++)
        reader->total_rows += record->record.segments[i].frames * record->rows_per_frame;
    if (record->record.segment_count > 0)
        return AX_OK;
    AX_TRY(open_columns(reader, record, &record->layout, ""));
    AX_TRY(settle_length(reader, record, record->record.frames));
    reader->total_rows = record->frames_left * record->rows_per_frame;
    return AX_OK;
}

/* The checksum of a skewed signal covers other samples than those that are read. */
static void check_sums(ax_recording *reader, const wfdb *record)
{
    for (const wfdb_column *column = record->columns; column < record->columns + reader->width; column++) {
        const ax_wfdb_signal *signal = column->signal;
        if (signal && signal->checksum != 0 && signal->skew == 0 && !reader->options.allow_truncated &&
            (uint16_t)column->file->sums[signal - column->file->signals] != signal->checksum) {
            ax_recording_note(
                reader,
                "the signal \"%s\" in %s does not have the checksum of its header, and may be damaged",
                signal->label, signal->file);
            return;
        }
    }
}

/* Leaves `*found` false at the end of the record. */
static ax_status next_frame(ax_recording *reader, wfdb *record, bool *found)
{
    while (record->frames_left == 0 && record->next_segment < record->record.segment_count)
        AX_TRY(open_next_segment(reader, record));
    if (!(*found = record->frames_left > 0))
        return AX_OK;
    for (wfdb_track *track = record->tracks; track < record->tracks + record->track_count; track++)
        if (ax_wfdb_frames_next(reader, &track->file) != AX_OK)
            return ax_error_prefix(reader->error, "its data file %s: ", track->file.signals->file);
    if (--record->frames_left == 0)
        check_sums(reader, record);
    return AX_OK;
}

/* Where a row stands for several samples, their mean is cut to a whole code, as the wfdb package does. */
static double value_of(const wfdb *record, const wfdb_column *column)
{
    const ax_wfdb_signal *signal = column->signal;
    if (!signal || column->file->frames_read > column->file->frames)
        return NAN;
    const int32_t *codes = column->file->codes + column->place + record->row_in_frame;
    size_t count = record->rows_per_frame == 1 ? signal->per_frame : 1;
    double sum = 0, scale = 1 / signal->gain;
    for (size_t i = 0; i < count; i++)
        sum += codes[i] == column->file->invalid_code ? NAN : (double)codes[i];
    return (count == 1 ? sum : trunc(sum / (double)count)) * scale - signal->baseline * scale;
}

static ax_status read_wfdb(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    wfdb *record = reader->state;
    size_t row_bytes = reader->width * ax_dtype_size(reader->stored_dtype);
    rows = ax_size_min(rows, reader->total_rows - reader->rows_read);
    double *values = ax_recording_room(reader, AX_ROOM_STORED, reader->width, sizeof *values);
    char *out = ax_recording_room(reader, AX_ROOM_BLOCK, rows, row_bytes);
    if (!values || !out)
        return reader->error->code;
    for (block->data = out; block->rows < rows; block->rows++) {
        bool found = true;
        if (record->row_in_frame == 0)
            AX_TRY(next_frame(reader, record, &found));
        if (!found)
            break;
        for (size_t i = 0; i < reader->width; i++)
            values[i] = value_of(record, &record->columns[i]);
        ax_dtype_convert(reader->stored_dtype, out + block->rows * row_bytes, AX_F64, values, reader->width);
        record->row_in_frame = (record->row_in_frame + 1) % record->rows_per_frame;
    }
    return AX_OK;
}

static void close_wfdb(ax_recording *reader)
{
    close_segment(reader->state);
}

const ax_format ax_wfdb_format = {
    .name = "wfdb",
    .extensions = "hea",
    .open = open_wfdb,
    .read = read_wfdb,
    .close = close_wfdb,
};
