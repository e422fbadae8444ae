/* EDF, EDF+ and BioSemi's 24-bit BDF. EDFlib would refuse discontinuous recordings, pipes, and the many
 * files whose headers hold a "µ", so the format is read here. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/read/annotations.h"
#include "formats/read/cells.h"
#include "formats/read/events.h"
#include "formats/read/packed_samples.h"

enum {
    HEADER_BYTES = 256, /* for the file, and again for each signal */
    START_AT = 168,     /* dd.mm.yyhh.mm.ss, which tells a header with no patient's name from a table */
    BDF_TRIGGER_BITS = 0xFFFF,
};

/* Where a field starts, in bytes for each signal, and how long it is. */
typedef struct {
    const char *name;
    size_t at, size;
} header_field;

static const header_field HEADER_SIZE = {"size", 184, 8}, RESERVED = {"type", 192, 44},
                          RECORDS = {"number of records", 236, 8}, DURATION = {"record duration", 244, 8},
                          SIGNALS = {"number of signals", 252, 4}, LABEL = {"label", 0, 16},
                          UNIT = {"unit", 96, 8}, PHYSICAL_MIN = {"physical minimum", 104, 8},
                          PHYSICAL_MAX = {"physical maximum", 112, 8},
                          DIGITAL_MIN = {"digital minimum", 120, 8},
                          DIGITAL_MAX = {"digital maximum", 128, 8}, SAMPLES = {"number of samples", 216, 8};

typedef struct {
    size_t sample_bytes, record_bytes;
    uint64_t stated_header_bytes;
    size_t *starts;               /* of each signal in a record, and then of the next record */
    bool *is_trigger, *annotates; /* for each signal */
    bool discontinuous;
    size_t annotations; /* the signal whose first entry times each record, or signal_count */
    double duration, first_onset, expected_onset;
    uint64_t stated_records, records;    /* either may be AX_ROWS_UNKNOWN */
    uint64_t next_record, timed_records; /* the second counts those so far that gave their start */
    size_t rows_per_record, row;         /* `row` is the next one of the record at the source's position */
    bool has_break;                      /* before that record */
} edf;

static bool recognise(const uint8_t *start)
{
    return memcmp(start, "\377BIOSEMI", 8) == 0 ||
           (memcmp(start, "0       ", 8) == 0 && !memchr(start, '\n', START_AT) &&
            (!strchr("0123456789-. ", start[8]) ||
             (start[START_AT + 2] == '.' && start[START_AT + 5] == '.' && start[START_AT + 10] == '.')));
}

static const char *field_bytes(const ax_recording *reader, header_field field, size_t count, size_t index)
{
    return (const char *)reader->source.bytes + field.at * count + field.size * index;
}

static ax_status read_number(ax_recording *reader, header_field field, size_t count, size_t index,
                             double *number)
{
    const char *text = ax_recording_text(reader, field_bytes(reader, field, count, index), field.size);
    if (!text)
        return reader->error->code;
    if (!ax_parse_either_mark(text, number))
        return ax_recording_fail(reader, "is no sound EDF or BDF file: a %s in its header is \"%s\"",
                                 field.name, text);
    return AX_OK;
}

static ax_status read_signal(ax_recording *reader, edf *file, size_t index)
{
    size_t count = reader->signal_count;
    ax_recorded_signal *signal = &reader->signals[index];
    signal->label = ax_recording_text(reader, field_bytes(reader, LABEL, count, index), LABEL.size);
    signal->unit = ax_recording_text(reader, field_bytes(reader, UNIT, count, index), UNIT.size);
    if (!signal->label || !signal->unit)
        return reader->error->code;
    double samples, low, high, digital_low, digital_high;
    AX_TRY(read_number(reader, SAMPLES, count, index, &samples));
    if (samples < 0 || samples > 1e8 || samples != floor(samples))
        return ax_recording_fail(reader, "signal \"%s\" has %g samples in a record", signal->label, samples);
    file->starts[index + 1] = file->starts[index] + (size_t)samples * file->sample_bytes;
    signal->rate = samples / file->duration;
    bool annotates = file->annotates[index] =
        *signal->label && strcmp(signal->label + 1, "DF Annotations") == 0;
    if (annotates && file->annotations == count)
        file->annotations = index;
    signal->unreadable = annotates || samples == 0;
    ax_signal_detect_status(signal, AX_MARKS_RISES);
    file->is_trigger[index] = file->sample_bytes == 3 && strcasecmp(signal->label, "Status") == 0;
    if (signal->unreadable || file->is_trigger[index])
        return AX_OK;
    AX_TRY(read_number(reader, PHYSICAL_MIN, count, index, &low));
    AX_TRY(read_number(reader, PHYSICAL_MAX, count, index, &high));
    AX_TRY(read_number(reader, DIGITAL_MIN, count, index, &digital_low));
    AX_TRY(read_number(reader, DIGITAL_MAX, count, index, &digital_high));
    if (digital_low == digital_high || low == high) {
        ax_recording_note(reader, "signal \"%s\" has an empty range, so it is read unscaled", signal->label);
        signal->unit = NULL;
        return AX_OK;
    }
    signal->scale = (high - low) / (digital_high - digital_low);
    signal->shift = low - digital_low * signal->scale;
    return AX_OK;
}

static ax_status fill_header(ax_recording *reader, size_t size)
{
    AX_TRY(ax_source_fill(&reader->source, size, 0, reader->error));
    return reader->source.available < size ? ax_recording_fail(reader, "its header is cut short") : AX_OK;
}

static ax_status read_header(ax_recording *reader, edf *file)
{
    double records, count;
    AX_TRY(fill_header(reader, HEADER_BYTES));
    file->sample_bytes = reader->source.bytes[0] == 0xFF ? 3 : 2;
    file->discontinuous = memcmp(field_bytes(reader, RESERVED, 1, 0) + 1, "DF+D", 4) == 0;
    char size[16] = "";
    memcpy(size, field_bytes(reader, HEADER_SIZE, 1, 0), HEADER_SIZE.size);
    file->stated_header_bytes = strtoul(size, NULL, 10);
    AX_TRY(read_number(reader, RECORDS, 1, 0, &records));
    AX_TRY(read_number(reader, DURATION, 1, 0, &file->duration));
    AX_TRY(read_number(reader, SIGNALS, 1, 0, &count));
    if (!(file->duration > 0) || count < 1 || count > 9999 || records > 1e8)
        return ax_recording_fail(reader,
                                 "holds no samples: its header gives %g signals in %g records of %g s", count,
                                 records, file->duration);
    /* A recorder writes -1, or leaves 0, until it closes the file. */
    file->stated_records = records < 1 ? AX_ROWS_UNKNOWN : (uint64_t)records;
    ax_source_consume(&reader->source, HEADER_BYTES);

    AX_TRY(ax_recording_list_signals(reader, (size_t)count, 0));
    file->annotations = reader->signal_count;
    file->starts = ax_recording_alloc(reader, reader->signal_count + 1, sizeof *file->starts);
    file->is_trigger = ax_recording_alloc(reader, reader->signal_count, sizeof *file->is_trigger);
    file->annotates = ax_recording_alloc(reader, reader->signal_count, sizeof *file->annotates);
    if (!file->starts || !file->is_trigger || !file->annotates)
        return reader->error->code;
    AX_TRY(fill_header(reader, HEADER_BYTES * reader->signal_count));
    for (size_t i = 0; i < reader->signal_count; i++)
        AX_TRY(read_signal(reader, file, i));
    ax_source_consume(&reader->source, HEADER_BYTES * reader->signal_count);
    file->record_bytes = file->starts[reader->signal_count];
    if (file->discontinuous && file->annotations == reader->signal_count)
        return ax_recording_fail(reader, "is discontinuous, but has no annotations to time its records");
    return AX_OK;
}

/* Holds the records that there are, and the `surplus` bytes after them, against the header's count. */
static ax_status check_length(ax_recording *reader, const edf *file, uint64_t present, uint64_t surplus)
{
    bool is_stated = file->stated_records != AX_ROWS_UNKNOWN;
    if (is_stated && present < file->stated_records)
        return ax_recording_truncated(reader, "it holds %" PRIu64 " of %" PRIu64 " records", present,
                                      file->stated_records);
    if (surplus > 0 && !is_stated)
        return ax_recording_truncated(reader, "its last record, number %" PRIu64 ", is incomplete",
                                      present + 1);
    if (surplus > 0 && !reader->options.allow_truncated)
        return ax_recording_fail(
            reader,
            "does not fit its header: %" PRIu64 " bytes follow record %" PRIu64
            ". If it was copied as text, its samples are damaged; if it only breaks off, "
            "--allow-truncated reads the whole records",
            surplus, present);
    if (surplus > 0)
        ax_recording_note(reader, "%" PRIu64 " bytes after record %" PRIu64 " are not read", surplus,
                          present);
    if (is_stated && present > file->stated_records)
        ax_recording_note(reader,
                          "holds %" PRIu64 " records, though its header says %" PRIu64 "; all are read",
                          present, file->stated_records);
    return AX_OK;
}

/* Takes the annotations of record `number`, from 1, whose signal `index` lies at `bytes`. */
static ax_status take_annotations(ax_recording *reader, edf *file, size_t index, const uint8_t *bytes,
                                  uint64_t number)
{
    size_t size = file->starts[index + 1] - file->starts[index];
    if (number == 1 && index == file->annotations)
        (void)ax_annotation_record_start(bytes, size, &file->first_onset);
    double stretch = reader->signals[reader->chosen[0]].rate / reader->rate; /* under --rate */
    if (ax_annotations_to_events(reader, bytes, size, file->first_onset, file->discontinuous ? 1 : stretch) !=
        AX_OK)
        return ax_error_prefix(reader->error, "record %" PRIu64 ": ", number);
    return AX_OK;
}

/* An annotation may be stored in any record, long after its time, so a file's are all read first. */
static ax_status list_annotations(ax_recording *reader, edf *file, uint64_t records)
{
    for (uint64_t record = 0; record < records; record++) {
        for (size_t i = file->annotations; i < reader->signal_count; i++) {
            if (!file->annotates[i])
                continue;
            size_t size = file->starts[i + 1] - file->starts[i];
            uint8_t *bytes = ax_recording_room(reader, AX_ROOM_STORED, size, 1);
            if (!bytes)
                return reader->error->code;
            uint64_t at = reader->source.position + record * file->record_bytes + file->starts[i];
            AX_TRY(ax_source_read_at(&reader->source, at, bytes, size, reader->error));
            AX_TRY(take_annotations(reader, file, i, bytes, record + 1));
        }
    }
    return AX_OK;
}

/* Some programs pad the header, and others state its size wrongly. The file's size tells which. */
static ax_status pass_header_padding(ax_recording *reader, const edf *file)
{
    ax_source *source = &reader->source;
    uint64_t stated = file->stated_header_bytes;
    bool is_padded = stated > source->position && stated <= source->size &&
                     (source->size - stated) % file->record_bytes == 0 &&
                     (source->size - source->position) % file->record_bytes != 0;
    return is_padded ? ax_source_seek(source, stated, reader->error) : AX_OK;
}

static ax_status open_edf(ax_recording *reader)
{
    edf *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    AX_TRY(read_header(reader, file));
    AX_TRY(ax_recording_choose(reader));
    size_t first = reader->chosen[0];
    file->rows_per_record = (file->starts[first + 1] - file->starts[first]) / file->sample_bytes;
    reader->stored_dtype = ax_scaled_dtype(reader, 8 * file->sample_bytes);
    file->records = AX_ROWS_UNKNOWN;
    if (!reader->source.seekable)
        return AX_OK;
    AX_TRY(pass_header_padding(reader, file));
    uint64_t bytes = reader->source.size - reader->source.position;
    file->records = bytes / file->record_bytes;
    reader->total_rows = file->records * file->rows_per_record;
    AX_TRY(check_length(reader, file, file->records, bytes % file->record_bytes));
    return reader->options.events ? list_annotations(reader, file, file->records) : AX_OK;
}

static ax_status time_record(ax_recording *reader, edf *file)
{
    double onset;
    size_t start = file->starts[file->annotations], size = file->starts[file->annotations + 1] - start;
    if (!ax_annotation_record_start(reader->source.bytes + start, size, &onset))
        return ax_recording_fail(reader, "record %" PRIu64 " does not give its start", file->next_record);
    if (file->next_record == 1)
        file->first_onset = file->expected_onset = onset;
    file->has_break =
        fabs(onset - file->expected_onset) > 0.5 * file->duration / (double)file->rows_per_record;
    if (file->has_break)
        file->expected_onset = onset;
    file->expected_onset += file->duration;
    return AX_OK;
}

static int32_t decode_sample(const uint8_t *in, size_t sample_bytes)
{
    return sample_bytes == 2 ? in[0] + (int8_t)in[1] * 256 : in[0] + in[1] * 256 + (int8_t)in[2] * 65536;
}

/* A status channel may have a rate of its own, and then its events fall between rows. */
static ax_status follow_status(ax_recording *reader, const edf *file, size_t index)
{
    const ax_recorded_signal *signal = &reader->signals[index];
    const uint8_t *in = reader->source.bytes + file->starts[index];
    size_t samples = (file->starts[index + 1] - file->starts[index]) / file->sample_bytes;
    double first_row = (double)((file->next_record - 1) * file->rows_per_record);
    for (size_t i = 0; i < samples; i++, in += file->sample_bytes) {
        int32_t stored = decode_sample(in, file->sample_bytes);
        double code = file->is_trigger[index] ? stored & BDF_TRIGGER_BITS
                                              : round(stored * signal->scale + signal->shift);
        double row = first_row + (double)(i * file->rows_per_record) / (double)samples;
        AX_TRY(ax_event_from_value(reader, index, row, code));
    }
    return AX_OK;
}

static ax_status find_events(ax_recording *reader, edf *file)
{
    for (size_t i = 0; i < reader->marker_count; i++)
        AX_TRY(follow_status(reader, file, reader->markers[i]));
    for (size_t i = file->annotations; !reader->source.seekable && i < reader->signal_count; i++)
        if (file->annotates[i])
            AX_TRY(
                take_annotations(reader, file, i, reader->source.bytes + file->starts[i], file->next_record));
    return AX_OK;
}

/* Bytes that were added or lost shift all later samples. In EDF+ that shows, since each record has its time.
 */
static ax_status check_in_step(ax_recording *reader, edf *file, bool *found)
{
    if (file->annotations == reader->signal_count)
        return AX_OK;
    size_t start = file->starts[file->annotations], size = file->starts[file->annotations + 1] - start;
    bool is_timed = ax_annotation_record_start(reader->source.bytes + start, size, &(double){0});
    bool is_suspect = reader->options.allow_truncated || file->next_record > file->stated_records;
    file->timed_records += is_timed;
    if (is_timed || !is_suspect || size == 0 || (file->timed_records < 2 && reader->source.bytes[start] == 0))
        return AX_OK;
    if (file->next_record > file->stated_records) {
        ax_recording_note(reader, "what follows record %" PRIu64 " has no times, and is not read after all",
                          file->next_record - 1);
        file->records = --file->next_record;
        file->row = file->rows_per_record;
        *found = false;
        return AX_OK;
    }
    return ax_recording_fail(reader,
                             "is damaged by record %" PRIu64
                             ", which lacks its time; bytes were added or lost, as by a copy in text mode",
                             file->next_record);
}

/* Moves on to the next record if this one is used up. At the end it leaves `*found` false. */
static ax_status find_record(ax_recording *reader, edf *file, bool *found)
{
    ax_source *source = &reader->source;
    *found = file->next_record > 0 && file->row < file->rows_per_record;
    if (*found || file->next_record == file->records)
        return AX_OK;
    if (file->next_record > 0)
        ax_source_consume(source, file->record_bytes);
    AX_TRY(ax_source_fill(source, file->record_bytes, 0, reader->error));
    if (source->available < file->record_bytes) {
        file->records = file->next_record;
        return check_length(reader, file, file->records, source->available);
    }
    file->next_record++;
    file->row = 0;
    *found = true;
    AX_TRY(check_in_step(reader, file, found));
    if (!*found)
        return AX_OK;
    if (file->discontinuous)
        AX_TRY(time_record(reader, file));
    return reader->options.events ? find_events(reader, file) : AX_OK;
}

static void decode_rows(const ax_recording *reader, const edf *file, void *out, size_t first, size_t count)
{
    for (size_t column = 0; column < reader->width; column++) {
        size_t index = reader->chosen[column], at = first * reader->width + column;
        double scale = reader->signals[index].scale, shift = reader->signals[index].shift;
        int32_t mask = file->is_trigger[index] ? BDF_TRIGGER_BITS : -1;
        const uint8_t *in = reader->source.bytes + file->starts[index] + file->row * file->sample_bytes;
        for (size_t i = 0; i < count; i++, in += file->sample_bytes, at += reader->width) {
            double value = (decode_sample(in, file->sample_bytes) & mask) * scale + shift;
            if (reader->stored_dtype == AX_F32)
                ((float *)out)[at] = (float)value;
            else
                ((double *)out)[at] = value;
        }
    }
}

static ax_status read_edf(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    edf *file = reader->state;
    void *out =
        ax_recording_room(reader, AX_ROOM_BLOCK, rows, reader->width * ax_dtype_size(reader->stored_dtype));
    if (!out)
        return reader->error->code;
    block->data = out;
    while (block->rows < rows) {
        bool found;
        AX_TRY(find_record(reader, file, &found));
        if (!found || (file->has_break && block->rows > 0))
            break;
        if (file->has_break)
            ax_recording_anchor(reader, file->expected_onset - file->duration - file->first_onset);
        file->has_break = false;
        size_t count = ax_size_min(rows - block->rows, file->rows_per_record - file->row);
        decode_rows(reader, file, out, block->rows, count);
        block->rows += count;
        file->row += count;
        if (reader->take_what_is_ready)
            break;
    }
    return AX_OK;
}

const ax_format ax_edf_format = {
    .name = "edf",
    .extensions = "edf bdf rec",
    .recognise = recognise,
    .open = open_edf,
    .read = read_edf,
};
