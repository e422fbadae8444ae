/* Open Ephys's binary format. A recording is a folder with a header, structure.oebin, that lists streams and
 * their events. Each stream has a continuous.dat of int16 rows, and a .npy array that numbers those rows. */
#include <glob.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/common/system.h"
#include "formats/read/events.h"
#include "formats/read/npy_array.h"
#include "formats/read/open_ephys_probe.h"

enum {
    MOST_EVENT_FOLDERS = 16
};

typedef struct {
    ax_source source;
    ax_npy_array array;
} array_on_disk;

typedef struct {
    array_on_disk numbers; /* of the samples at which the events happened */
    array_on_disk values;  /* texts, or the numbers of TTL lines, which are negative where a line falls */
} event_folder;

typedef struct {
    json_t *header;
    const char *folder; /* of the header: "" or with a last slash */
    ax_packed packed;
    array_on_disk numbers; /* may be absent */
    double first_number;
    event_folder events[MOST_EVENT_FOLDERS];
    size_t event_folder_count;
} open_ephys;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Looks in a session, a record node, an experiment or a recording. */
static ax_status search_folder(ax_recording *reader, const char **header)
{
    char *literal = ax_recording_alloc(reader, strlen(reader->path) + 1, 2), *out = literal;
    for (const char *in = reader->path; literal && *in; *out++ = *in++)
        if (strchr("*?[\\", *in))
            *out++ = '\\';
    for (int depth = 0; literal && depth <= 3 && !*header; depth++) {
        glob_t found;
        const char *pattern = ax_arena_format(&reader->arena, reader->error, "%s/%.*sstructure.oebin",
                                              literal, 2 * depth, "*/*/*/");
        if (!pattern)
            return reader->error->code;
        if (glob(pattern, 0, NULL, &found) != 0)
            continue;
        if (found.gl_pathc > 1)
            ax_recording_fail(reader, "holds %zu Open Ephys recordings; name one, such as %s", found.gl_pathc,
                              found.gl_pathv[0]);
        else
            *header = ax_recording_path(reader, "%s", found.gl_pathv[0]);
        globfree(&found);
        if (!*header)
            return reader->error->code;
    }
    return literal ? AX_OK : reader->error->code;
}

static ax_status find_header(ax_recording *reader, const char **header)
{
    struct stat status;
    if (stat(reader->path, &status) == 0 && S_ISDIR(status.st_mode))
        return search_folder(reader, header);
    const char *name = ax_path_name(reader->path);
    if (strcmp(name, "continuous.dat") != 0)
        return AX_OK;
    const char *path =
        ax_recording_path(reader, "%.*s../../structure.oebin", (int)(name - reader->path), reader->path);
    *header = path && access(path, F_OK) == 0 ? path : NULL;
    return path ? AX_OK : reader->error->code;
}

static const char *data_path(ax_recording *reader, const open_ephys *file, const json_t *stream)
{
    return ax_recording_path(reader, "%scontinuous/%s/continuous.dat", file->folder,
                             text_at(stream, "folder_name"));
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The stream that the user names, by its name, its folder or its continuous.dat; or else the only one. */
static ax_status choose_stream(ax_recording *reader, const open_ephys *file, const json_t **chosen)
{
    const json_t *streams = json_object_get(file->header, "continuous");
    const char *wanted = reader->options.stream;
    char names[400] = "";
    size_t matches = 0;
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        const char *folder = text_at(stream, "folder_name"), *data = data_path(reader, file, stream);
        size_t length = strcspn(folder, "/");
        if (!data)
            return reader->error->code;
        ax_text_append(names, sizeof names, "%s%.*s", i ? ", " : "", (int)ax_size_min(length, sizeof names),
                       folder);
        if (wanted ? strcmp(wanted, text_at(stream, "stream_name")) == 0 ||
                         (strlen(wanted) == length && strncmp(wanted, folder, length) == 0)
                   : json_array_size(streams) == 1 || is_same_file(data, reader->path)) {
            *chosen = stream;
            matches++;
        }
    }
    if (matches == 1)
        return AX_OK;
    return *names ? ax_recording_fail(reader, "has the streams %s; choose one with --stream", names)
                  : ax_recording_fail(reader, "lists no continuous stream");
}

/* The GUI leaves most units empty. Electrodes are then in microvolts, and analog inputs in volts. */
static ax_status list_signals(ax_recording *reader, const json_t *stream)
{
    const json_t *channels = json_object_get(stream, "channels");
    double count = json_number_value(json_object_get(stream, "num_channels"));
    if (count != (double)json_array_size(channels))
        return ax_recording_fail(reader, "lists %zu channels, but num_channels is %g",
                                 json_array_size(channels), count);
    AX_TRY(ax_recording_list_signals(reader, json_array_size(channels),
                                     json_number_value(json_object_get(stream, "sample_rate"))));
    for (size_t i = 0; i < reader->signal_count; i++) {
        const json_t *channel = json_array_get(channels, i);
        ax_recorded_signal *signal = &reader->signals[i];
        const char *label = signal->label = text_at(channel, "channel_name"),
                   *unit = text_at(channel, "units");
        if ((signal->scale = json_number_value(json_object_get(channel, "bit_volts"))) == 0)
            return ax_recording_fail(reader, "gives no bit_volts for channel %zu, %s", i + 1, label);
        bool is_analog_input = strstr(label, "ADC") || strstr(label, "AUX") || strncmp(label, "AI", 2) == 0;
        signal->unit = ax_same_unit(unit, "µV") ? "µV" : *unit ? unit : is_analog_input ? "V" : "µV";
        signal->auxiliary = strstr(label, "_SYNC") != NULL; /* its edges are among the TTL events */
    }
    return AX_OK;
}

/* Opens the first of two names that exists, since release 0.6 renamed the arrays. Neither need exist. */
static ax_status open_array(ax_recording *reader, const char *folder, const char *name,
                            const char *older_name, array_on_disk *it)
{
    const char *path = ax_recording_path(reader, "%s/%s.npy", folder, name);
    if (path && access(path, F_OK) != 0)
        path = ax_recording_path(reader, "%s/%s.npy", folder, older_name);
    if (!path || access(path, F_OK) != 0)
        return path ? AX_OK : reader->error->code;
    if (ax_source_open(&it->source, path, reader->error) != AX_OK ||
        ax_npy_open(reader, &it->source, &it->array) != AX_OK)
        return ax_error_prefix(reader->error, "%s: ", path);
    return AX_OK;
}

static ax_status open_numbers(ax_recording *reader, const char *folder, array_on_disk *it)
{
    AX_TRY(open_array(reader, folder, "sample_numbers", "timestamps", it));
    if (it->array.source && it->array.encoding.dtype != AX_I64)
        it->array = (ax_npy_array){0}; /* from release 0.6, "timestamps" are seconds */
    return AX_OK;
}

/* Each stream counts its own samples, so only its own events, and messages that it timed, can be placed. */
static ax_status open_events(ax_recording *reader, open_ephys *file, const json_t *stream)
{
    const json_t *listed = json_object_get(file->header, "events");
    const char *own = text_at(stream, "folder_name");
    char others[200] = "";
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *entry = json_array_get(listed, i);
        const char *name = text_at(entry, "folder_name"), *timed_by = text_at(entry, "stream_name");
        bool is_text = strcmp(text_at(entry, "type"), "string") == 0;
        bool is_own = *timed_by ? strcmp(timed_by, text_at(stream, "stream_name")) == 0
                                : is_text || strncmp(name, own, strcspn(own, "/") + 1) == 0;
        if (!is_own || !file->numbers.array.source || file->event_folder_count == MOST_EVENT_FOLDERS) {
            ax_text_append(others, sizeof others, "%s%s", *others ? ", " : "", name);
            continue;
        }
        event_folder *events = &file->events[file->event_folder_count++];
        const char *folder =
            ax_arena_format(&reader->arena, reader->error, "%sevents/%s", file->folder, name);
        if (!folder)
            return reader->error->code;
        AX_TRY(open_numbers(reader, folder, &events->numbers));
        AX_TRY(open_array(reader, folder, is_text ? "text" : "states", "channel_states", &events->values));
        if (!events->numbers.array.source || !events->values.array.source) {
            ax_recording_note(reader, "lacks the arrays of the events in %s", folder);
            events->numbers.array = (ax_npy_array){0};
        }
    }
    if (*others)
        ax_recording_note(reader, "events that are not timed by this stream are left out: %s", others);
    return AX_OK;
}

static ax_status load_header(ax_recording *reader, open_ephys *file)
{
    json_error_t problem;
    const char *path = reader->header_path;
    AX_TRY(ax_source_make_seekable(&reader->source, reader->error));
    AX_TRY(ax_source_fill(&reader->source, reader->source.size + 1, 0, reader->error));
    size_t mark =
        reader->source.available >= 3 && memcmp(reader->source.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    ax_source_consume(&reader->source, mark);
    if (!(file->header =
              json_loadb((const char *)reader->source.bytes, reader->source.available, 0, &problem)))
        return ax_recording_fail(reader, "%s, line %d: %s", ax_path_name(path), problem.line, problem.text);
    file->folder =
        ax_arena_substring(&reader->arena, path, (size_t)(ax_path_name(path) - path), reader->error);
    return file->folder ? AX_OK : reader->error->code;
}

static ax_status open_open_ephys(ax_recording *reader)
{
    const json_t *stream = NULL;
    open_ephys *file = reader->state = ax_recording_alloc(reader, 1, sizeof *file);
    if (!file)
        return reader->error->code;
    AX_TRY(load_header(reader, file));
    AX_TRY(choose_stream(reader, file, &stream));
    AX_TRY(list_signals(reader, stream));
    if (ax_word_is_among(text_at(stream, "source_processor_name"), "Neuropix-PXI OneBox") &&
        !strstr(text_at(stream, "stream_name"), "ADC"))
        AX_TRY(ax_open_ephys_describe_probe(
            reader, file->folder, json_integer_value(json_object_get(stream, "source_processor_id")),
            text_at(stream, "stream_name")));
    AX_TRY(ax_recording_choose(reader));
    const char *data = data_path(reader, file, stream);
    const char *folder = ax_arena_format(&reader->arena, reader->error, "%scontinuous/%s", file->folder,
                                         text_at(stream, "folder_name"));
    if (!data || !folder)
        return reader->error->code;
    AX_TRY(ax_recording_switch_source(reader, data));
    if (!reader->source.seekable)
        return ax_recording_fail(reader, "its data file %s is no ordinary file", data);
    AX_TRY(open_numbers(reader, folder, &file->numbers));
    AX_TRY(ax_npy_next_number(reader, &file->numbers.array, false, &file->first_number));
    if (reader->options.events)
        AX_TRY(open_events(reader, file, stream));
    file->packed = (ax_packed){.encoding.dtype = AX_I16, .lanes = 1, .rows = AX_ROWS_UNKNOWN};
    uint64_t numbered = (file->numbers.source.size - file->numbers.source.position) / sizeof(int64_t);
    if (file->numbers.array.source && numbered >= ax_packed_rows_present(reader, &file->packed))
        file->packed.rows = numbered;
    return ax_packed_start(reader, &file->packed);
}

/* Takes the events before the time `end`. The GUI writes them in order, so few ever wait. */
static ax_status take_events(ax_recording *reader, const open_ephys *file, event_folder *events, double end)
{
    for (;;) {
        double number, line = 0;
        AX_TRY(ax_npy_next_number(reader, &events->numbers.array, false, &number));
        double time = (number - file->first_number) / reader->rate;
        if (!(time < end))
            return AX_OK;
        AX_TRY(ax_npy_next_number(reader, &events->numbers.array, true, &number));
        char digits[32];
        const char *label = digits;
        if (events->values.array.holds_numbers)
            AX_TRY(ax_npy_next_number(reader, &events->values.array, true, &line));
        else
            AX_TRY(ax_npy_next_text(reader, &events->values.array, &reader->event_arena, &label));
        ax_text_format(digits, sizeof digits, "%.0f", line);
        if (line > 0 || label != digits)
            AX_TRY(ax_event_at_time(reader, time, 0, label));
    }
}

static ax_status read_open_ephys(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    open_ephys *file = reader->state;
    double next_number;
    rows = ax_size_min(rows, file->packed.rows - reader->rows_read);
    AX_TRY(ax_npy_next_number(reader, &file->numbers.array, false, &next_number));
    if (rows > 0 && isnan(next_number) && file->numbers.array.source) {
        ax_recording_note(reader,
                          "its sample numbers end before its samples, so later pauses would not show");
        file->numbers.array = (ax_npy_array){0};
    }
    if (file->numbers.array.source) {
        rows =
            ax_size_min(rows, (file->numbers.source.size - file->numbers.source.position) / sizeof(int64_t));
        AX_TRY(
            ax_npy_follow_times(reader, &file->numbers.array, file->first_number, 1 / reader->rate, &rows));
    }
    double end = rows > 0 ? ax_recording_time_of_row(reader, (double)(reader->rows_read + rows)) : INFINITY;
    for (size_t i = 0; i < file->event_folder_count; i++)
        AX_TRY(take_events(reader, file, &file->events[i], end));
    return ax_packed_read(reader, &file->packed, rows, block);
}

static void close_open_ephys(ax_recording *reader)
{
    open_ephys *file = reader->state;
    for (size_t i = 0; i < file->event_folder_count; i++) {
        ax_source_close(&file->events[i].numbers.source);
        ax_source_close(&file->events[i].values.source);
    }
    ax_source_close(&file->numbers.source);
    json_decref(file->header);
}

const ax_format ax_open_ephys_format = {
    .name = "openephys",
    .extensions = "oebin",
    .has_streams = true,
    .find_header = find_header,
    .open = open_open_ephys,
    .read = read_open_ephys,
    .close = close_open_ephys,
};
