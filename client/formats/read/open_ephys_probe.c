/* Reads a probe from Open Ephys's settings.xml. There the PROCESSOR that acquires lists its STREAMs, and then
 * in the same order an NP_PROBE for each probe, whose tables have an attribute for each channel: CH0, CH1...
 */
#include "formats/read/open_ephys_probe.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/system.h"

enum {
    MOST_ELECTRODES = 4096,
    LARGEST_SETTINGS = 16 << 20,
};

typedef struct {
    double x, y, shank;
} probe_electrode;

typedef struct {
    long node;
    const char *stream;
    bool in_processor, in_probe;
    size_t streams, probes; /* so far; both bands of a probe count as one stream */
    size_t wanted;          /* which of those, from 1 */
    double turns, cycle;    /* of a converter: the channels that it samples, and the steps that this takes */
    size_t positions;       /* how many values of x and y were given */
    probe_electrode electrodes[MOST_ELECTRODES];
} probe_search;

static const char *attribute_of(const char **attributes, const char *name)
{
    while (*attributes && strcmp(*attributes, name) != 0)
        attributes += 2;
    return *attributes ? attributes[1] : "";
}

/* CHANNELS gives "bank:shank", or only the bank if there is one shank. */
static void take_table(probe_search *search, const char *table, const char **attributes)
{
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0], *value = attributes[1];
        size_t channel = strncmp(name, "CH", 2) == 0 ? strtoul(name + 2, NULL, 10) : MOST_ELECTRODES;
        if (channel >= MOST_ELECTRODES)
            continue;
        probe_electrode *electrode = &search->electrodes[channel];
        if (strcmp(table, "CHANNELS") == 0 && strchr(value, ':')) {
            electrode->shank = strtod(strchr(value, ':') + 1, NULL);
        } else if (ax_word_is_among(table, "ELECTRODE_XPOS ELECTRODE_YPOS")) {
            *(strchr(table, 'X') ? &electrode->x : &electrode->y) = strtod(value, NULL);
            search->positions++;
        }
    }
}

static void take_element(void *context, const char *element, const char **attributes)
{
    probe_search *search = context;
    if (strcmp(element, "PROCESSOR") == 0) {
        search->in_processor = strtol(attribute_of(attributes, "nodeId"), NULL, 10) == search->node;
        search->in_probe = false;
    } else if (search->in_processor && search->probes == 0 && strcmp(element, "STREAM") == 0) {
        const char *name = attribute_of(attributes, "name");
        if (strstr(name, "ADC"))
            return;
        search->streams += !strstr(name, "-LFP");
        search->wanted = strcmp(name, search->stream) == 0 ? search->streams : search->wanted;
    } else if (search->in_processor && strcmp(element, "NP_PROBE") == 0) {
        const char *kind = attribute_of(attributes, "probe_name");
        search->in_probe =
            strcmp(attribute_of(attributes, "isEnabled"), "0") != 0 && ++search->probes == search->wanted;
        if (search->in_probe) {
            search->turns = strstr(kind, "2.0") ? 16 : strstr(kind, "1.0") ? 12 : 0;
            search->cycle = search->turns == 12 ? 13 : search->turns;
        }
    } else if (search->in_probe) {
        take_table(search, element, attributes);
    }
}

/* The settings lie two folders up. Those of experiment1 are settings.xml, and of experiment2 settings_2.xml.
 */
static const char *find_settings(ax_recording *reader, const char *folder)
{
    const char *parent = ax_arena_format(&reader->arena, reader->error, "%s..", folder);
    char *experiment = parent ? realpath(parent, NULL) : NULL;
    const char *name = experiment ? ax_path_name(experiment) : "";
    long number = strncmp(name, "experiment", 10) == 0 ? strtol(name + 10, NULL, 10) : 1;
    free(experiment);
    return number > 1 ? ax_recording_path(reader, "%s../../settings_%ld.xml", folder, number)
                      : ax_recording_path(reader, "%s../../settings.xml", folder);
}

/* Recent releases of Expat deprecate XML_GetCurrentLineNumber for a call that older ones lack. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Gives what is wrong with the file, or NULL. */
static const char *search_settings(const char *path, probe_search *search, ax_error *problem)
{
    ax_source source = {0};
    XML_Parser parser = XML_ParserCreate(NULL);
    ax_status status = parser ? ax_source_open(&source, path, problem) : ax_error_no_memory(problem);
    if (status == AX_OK)
        status = ax_source_fill(&source, LARGEST_SETTINGS, 0, problem);
    if (status == AX_OK) {
        XML_SetUserData(parser, search);
        XML_SetStartElementHandler(parser, take_element);
        if (XML_Parse(parser, (const char *)source.bytes, (int)source.available, true) != XML_STATUS_OK)
            status =
                ax_error_set(problem, AX_INVALID_ARGUMENT, "bad_file", "line %lu: %s",
                             XML_GetCurrentLineNumber(parser), XML_ErrorString(XML_GetErrorCode(parser)));
    }
    ax_source_close(&source);
    XML_ParserFree(parser);
    return status == AX_OK ? NULL : problem->message;
}

static size_t number_in_label(const ax_recorded_signal *signal)
{
    return strtoul(signal->label + strcspn(signal->label, "0123456789"), NULL, 10);
}

/* Releases differ in whether labels count from 0 or 1, which shows only if every channel was recorded. */
static bool has_every_channel(const ax_recording *reader, const probe_search *search, size_t *first)
{
    size_t count = 0, last = 0;
    *first = SIZE_MAX;
    for (size_t i = 0; i < reader->signal_count; i++) {
        if (reader->signals[i].auxiliary)
            continue;
        *first = ax_size_min(*first, number_in_label(&reader->signals[i]));
        last = ax_size_max(last, number_in_label(&reader->signals[i]));
        count++;
    }
    return *first <= 1 && last - *first + 1 == count && 2 * count == search->positions &&
           count <= MOST_ELECTRODES;
}

ax_status ax_open_ephys_describe_probe(ax_recording *reader, const char *folder, long node,
                                       const char *stream)
{
    probe_search *search = ax_recording_alloc(reader, 1, sizeof *search);
    const char *path = find_settings(reader, folder);
    if (!search || !path)
        return reader->error->code;
    search->node = node;
    search->stream = stream;
    size_t first = 0;
    ax_error problem;
    const char *fault = search_settings(path, search, &problem);
    if (!fault && (search->positions == 0 || search->probes != search->streams))
        fault = "it has no positions for this stream";
    if (!fault && !has_every_channel(reader, search, &first))
        fault = "its channels are not those that were recorded";
    if (fault) {
        ax_recording_note(reader, "has no positions, which would come from %s: %s", ax_path_name(path),
                          fault);
        return AX_OK;
    }
    double *x = ax_recording_add_property(reader, "x"), *y = ax_recording_add_property(reader, "y");
    double *shank = ax_recording_add_property(reader, "shank");
    double *shift = search->turns > 0 ? ax_recording_add_property(reader, "sample_shift") : NULL;
    if (!x || !y || !shank || (search->turns > 0 && !shift))
        return reader->error->code;
    for (size_t i = 0; i < reader->signal_count; i++) {
        if (reader->signals[i].auxiliary)
            continue;
        size_t channel = number_in_label(&reader->signals[i]) - first;
        x[i] = search->electrodes[channel].x;
        y[i] = search->electrodes[channel].y;
        shank[i] = search->electrodes[channel].shank;
        if (shift)
            shift[i] = fmod(floor((double)channel / 2), search->turns) / search->cycle;
    }
    return AX_OK;
}
