/* SpikeGLX: a .bin file of int16 rows, and a .meta header beside it. It holds one stream: a band of a
 * Neuropixels probe, or the inputs of an NI card or a OneBox. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "formats/common/system.h"
#include "formats/read/neuropixels.h"
#include "formats/read/packed_samples.h"

static const char *with_extension(ax_recording *reader, const char *extension)
{
    int stem = (int)(ax_path_extension(reader->path) - reader->path);
    return ax_recording_path(reader, "%.*s%s", stem, reader->path, extension);
}

static ax_status find_header(ax_recording *reader, const char **header)
{
    if (strcmp(ax_path_extension(reader->path), "bin") != 0)
        return AX_OK;
    const char *path = with_extension(reader, "meta");
    *header = path && access(path, F_OK) == 0 ? path : NULL;
    return path ? AX_OK : reader->error->code;
}

/* ~snsChanMap is (counts)(AP0;0:0)(AP1;1:1)..., with a group for each channel that was saved. The words of
 * digital lines, SY0 and XD0, are events and no signal. */
static ax_status name_channels(ax_recording *reader, const ax_ini *header)
{
    const char *group = strchr(ax_ini_text(header, "~snsChanMap", ""), ')');
    size_t count = 0;
    for (; group && (group = strchr(group, '(')); count++) {
        group++;
        if (count >= reader->signal_count)
            continue;
        ax_recorded_signal *signal = &reader->signals[count];
        if (!(signal->label = ax_recording_text(reader, group, strcspn(group, ";)"))))
            return reader->error->code;
        signal->auxiliary = strncmp(signal->label, "SY", 2) == 0 || strncmp(signal->label, "XD", 2) == 0;
        signal->marks = signal->auxiliary ? AX_MARKS_LINES : AX_MARKS_NOTHING;
    }
    if (count != reader->signal_count)
        return ax_recording_fail(reader, "names %zu channels in ~snsChanMap, but nSavedChans is %zu", count,
                                 reader->signal_count);
    return AX_OK;
}

/* The inputs MN0 and MA0 of an NI card pass an amplifier, and XA0 does not. */
static ax_status scale_analog_inputs(ax_recording *reader, const ax_ini *header, bool is_ni)
{
    double range = 0, largest_code = 32768, neural_gain = 1, auxiliary_gain = 1;
    AX_TRY(ax_ini_number(reader, header, is_ni ? "niAiRangeMax" : "obAiRangeMax", 1e-9, 1e9, &range));
    AX_TRY(ax_ini_number(reader, header, is_ni ? "niMaxInt" : "obMaxInt", 1, 1e9, &largest_code));
    AX_TRY(ax_ini_number(reader, header, "niMNGain", 1e-9, 1e9, &neural_gain));
    AX_TRY(ax_ini_number(reader, header, "niMAGain", 1e-9, 1e9, &auxiliary_gain));
    for (ax_recorded_signal *signal = reader->signals; signal < reader->signals + reader->signal_count;
         signal++) {
        if (signal->auxiliary)
            continue;
        double gain = strncmp(signal->label, "MN", 2) == 0   ? neural_gain
                      : strncmp(signal->label, "MA", 2) == 0 ? auxiliary_gain
                                                             : 1;
        signal->scale = range / largest_code / gain;
        signal->unit = "V";
    }
    return AX_OK;
}

static ax_status list_signals(ax_recording *reader, const ax_ini *header)
{
    const char *type = ax_ini_text(header, "typeThis", "");
    if (!ax_word_is_among(type, "imec nidq obx"))
        return ax_recording_fail(
            reader, "its .meta file is none of SpikeGLX's, since typeThis is not imec, nidq or obx");
    bool is_probe = strcasecmp(type, "imec") == 0, is_ni = strcasecmp(type, "nidq") == 0;
    double count = 0, rate = 0;
    AX_TRY(ax_ini_number(reader, header, "nSavedChans", 1, AX_MAX_WIDTH, &count));
    AX_TRY(ax_ini_number(reader, header,
                         is_probe ? "imSampRate"
                         : is_ni  ? "niSampRate"
                                  : "obSampRate",
                         1e-9, 1e12, &rate));
    AX_TRY(ax_recording_list_signals(reader, (size_t)count, rate));
    AX_TRY(name_channels(reader, header));
    return is_probe ? ax_neuropixels_describe(reader, header) : scale_analog_inputs(reader, header, is_ni);
}

/* People cut a piece from a long .bin and keep its .meta, so a wrong fileSizeBytes is only noted. */
static ax_status open_spikeglx(ax_recording *reader)
{
    ax_ini header = {0};
    ax_packed *packed = reader->state = ax_recording_alloc(reader, 1, sizeof *packed);
    const char *data = with_extension(reader, "bin");
    if (!packed || !data)
        return reader->error->code;
    AX_TRY(ax_ini_load(reader, &reader->source, &header));
    AX_TRY(list_signals(reader, &header));
    AX_TRY(ax_recording_choose(reader));
    AX_TRY(ax_recording_switch_source(reader, data));
    double stated_size = (double)reader->source.size;
    AX_TRY(ax_ini_number(reader, &header, "fileSizeBytes", 0, 1e18, &stated_size));
    if (reader->source.seekable && (uint64_t)stated_size != reader->source.size)
        ax_recording_note(reader, "%s %" PRIu64 " bytes, though its .meta file says %.0f; all are read",
                          (uint64_t)stated_size > reader->source.size ? "is truncated: it holds" : "holds",
                          reader->source.size, stated_size);
    *packed = (ax_packed){.encoding.dtype = AX_I16, .lanes = 1, .rows = AX_ROWS_UNKNOWN};
    return ax_packed_start(reader, packed);
}

static ax_status read_spikeglx(ax_recording *reader, size_t rows, ax_sample_block *block)
{
    return ax_packed_read(reader, reader->state, rows, block);
}

const ax_format ax_spikeglx_format = {
    .name = "spikeglx",
    .extensions = "meta",
    .find_header = find_header,
    .open = open_spikeglx,
    .read = read_spikeglx,
};
