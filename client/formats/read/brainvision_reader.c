/* BrainVision: a .vhdr header, a file of samples, and markers, which also tell where recording paused. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/brainvision_text.h"
#include "formats/read/cells.h"
#include "formats/read/events.h"
#include "formats/read/packed_samples.h"

typedef struct {
    uint64_t row;
    double time;
} segment;

typedef struct {
    ax_packed packed;
    segment *segments;
    size_t segment_count, next_segment, undated;
    time_t first_seconds; /* the date of the first row, or 0 */
    double first_fraction;
} brainvision;

static bool recognise(const uint8_t *start)
{
    const uint8_t *text = memcmp(start, "\xEF\xBB\xBF", 3) == 0 ? start + 3 : start;
    return memcmp(text, "Brain Vision ", 13) == 0 || memcmp(text, "BrainVision ", 12) == 0;
}

/* Cuts the next field off a list between commas, in which "\1" stands for a comma. */
static const char *next_field(char **list)
{
    char *field = *list ? strsep(list, ",") : NULL;
    for (char *code = field; code && (code = strstr(code, "\\1"));) {
        *code++ = ',';
        memmove(code, code + 1, strlen(code));
    }
    return field ? field : "";
}

static ax_status read_channels(ax_recording *reader, const ax_ini *all)
{
    double count = 0, interval = 0;
    AX_TRY(ax_ini_number(reader, all, "NumberOfChannels", 1, AX_MAX_WIDTH, &count));
    AX_TRY(ax_ini_number(reader, all, "SamplingInterval", 1e-300, 1e300, &interval));
    AX_TRY(ax_recording_list_signals(reader, (size_t)count, 1e6 / interval));
    for (size_t i = 0; i < all->count; i++) {
        ax_ini_entry *channel = &all->entries[i];
        if (strcasecmp(channel->section, "[Channel Infos]") != 0 || strncasecmp(channel->key, "Ch", 2) != 0)
            continue;
        size_t number = strtoul(channel->key + 2, NULL, 10);
        if (number < 1 || number > reader->signal_count)
            return ax_recording_fail(reader, "lists %s, but NumberOfChannels is %g", channel->key, count);
        ax_recorded_signal *signal = &reader->signals[number - 1];
        char *fields = channel->value;
        signal->label = next_field(&fields);
        next_field(&fields); /* the reference electrode */
        const char *resolution = next_field(&fields), *unit = next_field(&fields);
        if (*resolution && !ax_parse_either_mark(resolution, &signal->scale))
            return ax_recording_fail(reader, "%s has the resolution \"%s\"", channel->key, resolution);
        if (signal->scale == 0)
            return ax_recording_fail(reader, "%s has a resolution of 0", channel->key);
        signal->unit = *unit ? unit : "µV";
        ax_signal_detect_status(signal, AX_MARKS_RISES);
    }
    for (size_t i = 0; i < reader->signal_count; i++)
        if (!reader->signals[i].label)
            return ax_recording_fail(reader, "has no entry Ch%zu under [Channel Infos]", i + 1);
    return AX_OK;
}

static ax_status read_binary_format(ax_recording *reader, const ax_ini *header, ax_packed *packed)
{
    static const char *const types[][2] = {{"INT_16", "i2"},
                                           {"UINT_16", "u2"},
                                           {"INT_32", "i4"},
                                           {"IEEE_FLOAT_32", "f4"},
                                           {"IEEE_FLOAT_64", "f8"}};
    const char *type = ax_ini_text(header, "BinaryFormat", "INT_16");
    bool known = false;
    for (size_t i = 0; i < AX_COUNT(types) && !known; i++)
        known =
            strcasecmp(type, types[i][0]) == 0 && ax_encoding_of_descriptor(types[i][1], &packed->encoding);
    if (!known)
        return ax_recording_fail(reader, "has the unknown BinaryFormat %s", type);
    packed->encoding.big_endian = strcasecmp(ax_ini_text(header, "UseBigEndianOrder", "NO"), "YES") == 0;
    return AX_OK;
}

/* Passes the bytes that are no samples: before all, before each channel of a vectorized file, and after all.
 */
static ax_status pass_offsets(ax_recording *reader, const ax_ini *header, bool vectorized, ax_packed *packed)
{
    double offset = 0, channel_offset = 0, trailer = 0, segment_header = 0;
    AX_TRY(ax_ini_number(reader, header, "DataOffset", 0, 1e12, &offset));
    AX_TRY(ax_ini_number(reader, header, "ChannelOffset", 0, 1e12, &channel_offset));
    AX_TRY(ax_ini_number(reader, header, "TrailerSize", 0, 1e12, &trailer));
    AX_TRY(ax_ini_number(reader, header, "SegmentHeaderSize", 0, 1e12, &segment_header));
    if (segment_header > 0)
        return ax_recording_fail(reader, "has segment headers among its samples; export it without");
    if (channel_offset > 0 && !vectorized)
        ax_recording_note(reader, "its ChannelOffset is ignored, since that is for vectorized data only");
    packed->trailer = (uint64_t)trailer;
    packed->lane_header = packed->lanes > 1 ? (uint64_t)channel_offset : 0;
    offset += vectorized && packed->lanes == 1 ? channel_offset : 0;
    return ax_source_skip(&reader->source, (uint64_t)offset, reader->error);
}

/* DataPoints goes stale when a program appends, and some give the length of one segment there. */
static ax_status settle_length(ax_recording *reader, const ax_ini *header, ax_packed *packed)
{
    double stated = 0;
    AX_TRY(ax_ini_number(reader, header, "DataPoints", 0, 1e18, &stated));
    uint64_t present = ax_packed_rows_present(reader, packed);
    packed->rows = stated >= 1 && (uint64_t)stated >= present ? (uint64_t)stated : AX_ROWS_UNKNOWN;
    if (stated >= 1 && (uint64_t)stated < present)
        ax_recording_note(reader, "holds %" PRIu64 " rows, though DataPoints says %.0f; all are read",
                          present, stated);
    return AX_OK;
}

static ax_status open_samples(ax_recording *reader, const ax_ini *header, const char *path, ax_packed *packed)
{
    const char *form = ax_ini_text(header, "DataFormat", "BINARY");
    const char *orientation = ax_ini_text(header, "DataOrientation", "MULTIPLEXED");
    if (strcasecmp(ax_ini_text(header, "DataType", "TIMEDOMAIN"), "TIMEDOMAIN") != 0)
        return ax_recording_fail(reader, "is not time-domain data; export it as such");
    if (!ax_word_is_among(form, "BINARY ASCII"))
        return ax_recording_fail(reader, "has the unknown DataFormat %s", form);
    if (!ax_word_is_among(orientation, "MULTIPLEXED VECTORIZED"))
        return ax_recording_fail(reader, "has the unknown DataOrientation %s", orientation);
    bool vectorized = strcasecmp(orientation, "VECTORIZED") == 0;
    *packed = (ax_packed){.encoding.dtype = AX_F64, .lanes = vectorized ? reader->signal_count : 1};
    AX_TRY(ax_recording_switch_source(reader, path));
    if (strcasecmp(form, "BINARY") == 0) {
        AX_TRY(read_binary_format(reader, header, packed));
        AX_TRY(pass_offsets(reader, header, vectorized, packed));
    } else if (ax_brainvision_pack_text(reader, header, vectorized) != AX_OK) {
        return ax_error_prefix(reader->error, "its data file %s: ", path);
    }
    AX_TRY(settle_length(reader, header, packed));
    return ax_packed_start(reader, packed);
}

/* People rename the three files and forget the names inside, so the header's own name is tried too. */
static const char *find_companion(ax_recording *reader, const char *named, const char *extension)
{
    const char *path = ax_recording_companion(reader, named);
    if (!path || (*named && access(path, F_OK) == 0))
        return path;
    int stem = (int)(ax_path_extension(reader->path) - reader->path);
    const char *renamed = ax_arena_format(&reader->arena, reader->error, "%.*s%s", stem, reader->path,
                                          *ax_path_extension(named) ? ax_path_extension(named) : extension);
    if (!renamed || access(renamed, F_OK) != 0)
        return renamed ? path : NULL;
    if (*named && strncmp(named, "$b", 2) != 0)
        ax_recording_note(reader, "names %s, which is missing, so %s is read", named, renamed);
    return ax_recording_path(reader, "%s", renamed);
}

/* A marker's date is YYYYMMDDhhmmss and six digits of microseconds. */
static bool parse_date(const char *text, time_t *seconds, double *fraction)
{
    struct tm parts = {0};
    const char *rest = strlen(text) == 20 ? strptime(text, "%4Y%2m%2d%2H%2M%2S", &parts) : NULL;
    *seconds = timegm(&parts);
    *fraction = rest ? (double)strtol(rest, NULL, 10) * 1e-6 : 0;
    return rest != NULL;
}

static ax_status add_segment(ax_recording *reader, brainvision *file, uint64_t row, const char *date)
{
    time_t seconds;
    double fraction;
    bool dated = parse_date(date, &seconds, &fraction);
    uint64_t last_row = file->segment_count ? file->segments[file->segment_count - 1].row : 0;
    if (row == 0 && dated) {
        file->first_seconds = seconds;
        file->first_fraction = fraction;
    } else if (row > last_row && dated && file->first_seconds) {
        file->segments = ax_arena_grow(&reader->arena, file->segments, file->segment_count, sizeof(segment),
                                       reader->error);
        if (!file->segments)
            return reader->error->code;
        file->segments[file->segment_count++] =
            (segment){row, (double)(seconds - file->first_seconds) + fraction - file->first_fraction};
    } else {
        file->undated += row > 0;
    }
    return AX_OK;
}

/* Mk2=TYPE,DESCRIPTION,POSITION,LENGTH,CHANNEL,DATE, where positions count from 1. Its event is called
 * TYPE/DESCRIPTION, as in MNE. The segment that opens the recording is no event. */
static ax_status take_marker(ax_recording *reader, ax_ini_entry entry, void *context)
{
    if (strncasecmp(entry.key, "Mk", 2) != 0)
        return AX_OK;
    const char *fields[6];
    for (size_t i = 0; i < AX_COUNT(fields); i++)
        fields[i] = next_field(&entry.value);
    double position, length;
    bool is_segment = strcasecmp(fields[0], "New Segment") == 0;
    if (!is_segment && !reader->options.events)
        return AX_OK;
    if (!ax_parse_either_mark(fields[2], &position) || position < 0 || position > 1e18)
        return ax_recording_fail(reader, "line %zu: %s has the position \"%.40s\"", entry.line, entry.key,
                                 fields[2]);
    uint64_t row = (uint64_t)fmax(position - 1, 0);
    if (is_segment)
        AX_TRY(add_segment(reader, context, row, fields[5]));
    if (is_segment && row == 0)
        return AX_OK;
    char label[1024];
    ax_text_format(label, sizeof label, "%s/%s", fields[0], fields[1]);
    return ax_event_at_row(reader, (double)row,
                           ax_parse_either_mark(fields[3], &length) ? length / reader->rate : 0, label);
}

/* The samples can be read without the markers, so a missing marker file matters only for events. */
static ax_status read_markers(ax_recording *reader, const char *path, bool is_named, brainvision *file)
{
    ax_source source = {0};
    ax_error problem;
    ax_status status = AX_OK;
    if (ax_source_open(&source, path, &problem) == AX_OK)
        status = ax_ini_scan(reader, &source, take_marker, file);
    else if (is_named && reader->options.events)
        ax_recording_note(reader, "its marker file %s: %s", path, problem.message);
    ax_source_close(&source);
    if (file->undated > 0)
        ax_recording_note(reader, "has %zu later segments with no date, which are read as if unbroken",
                          file->undated);
    return status == AX_OK ? AX_OK : ax_error_prefix(reader->error, "its marker file %s: ", path);
}

static ax_status open_brainvision(ax_recording *reader)
{
    ax_ini header = {0};
    brainvision *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    if (strcasecmp(ax_path_extension(reader->path), "vmrk") == 0)
        return ax_recording_fail(reader, "holds only markers; name the .vhdr file instead");
    AX_TRY(ax_ini_load(reader, &reader->source, &header));
    AX_TRY(read_channels(reader, &header));
    AX_TRY(ax_recording_choose(reader));
    const char *marker_name = ax_ini_text(&header, "MarkerFile", "");
    const char *data = find_companion(reader, ax_ini_text(&header, "DataFile", ""), "eeg");
    const char *markers = find_companion(reader, marker_name, "vmrk");
    if (!data || !markers)
        return reader->error->code;
    AX_TRY(read_markers(reader, markers, *marker_name, file));
    return open_samples(reader, &header, data, &file->packed);
}

static double place_time(const ax_recording *reader, double time, bool counts_samples)
{
    const brainvision *file = reader->state;
    for (size_t i = file->segment_count; counts_samples && i-- > 0;)
        if (time * reader->rate + 0.5 >= (double)file->segments[i].row)
            return file->segments[i].time + (time - (double)file->segments[i].row / reader->rate);
    return time;
}

static ax_status read_brainvision(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    brainvision *file = reader->state;
    if (file->next_segment < file->segment_count &&
        file->segments[file->next_segment].row == reader->rows_read)
        ax_recording_anchor(reader, file->segments[file->next_segment++].time);
    if (file->next_segment < file->segment_count)
        rows = ax_size_min(rows, file->segments[file->next_segment].row - reader->rows_read);
    return ax_packed_read(reader, &file->packed, rows, block);
}

const ax_format ax_brainvision_format = {
    .name = "brainvision",
    .extensions = "vhdr",
    .recognise = recognise,
    .open = open_brainvision,
    .read = read_brainvision,
    .place_time = place_time,
};
