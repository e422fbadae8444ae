/* Reads the tables of a probe from SpikeGLX's header. Each is a row of groups, such as "(0,384)(0 0 0 500 250
 * 1) (1 0 0 500 250 1)", of which the first describes the rest. */
#include "formats/read/neuropixels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/common/system.h"

enum {
    MOST_FIELDS = 128,
    MOST_PROBE_CHANNELS = 1 << 14,
    ULTRA_SWITCHABLE = 1110, /* the one type whose gains stand in the first group of its table */
};

/* Headers from before 2023 leave much unsaid, which follows from the type of probe. Lengths are in
 * micrometres. */
typedef struct {
    const char *types; /* the values of imDatPrb_type */
    double gain;       /* 0 if each channel has its own */
    double largest_code;
    size_t channels_per_converter;
    double left_of_even_rows, left_of_odd_rows, column_pitch, row_pitch,
        shank_pitch; /* no pitch: not known */
} probe_kind;

static const probe_kind probe_kinds[] = {
    {"0", 0, 512, 12, 27, 11, 32, 20, 0},
    {"1100", 0, 512, 12, 14, 14, 6, 6, 0},
    {"1020 1030 1110 1120 1121 1122 1123 1300", 0, 512, 12},
    {"1200", 0, 512},
    {"21 24", 80, 8192, 16, 27, 27, 32, 15, 250},
    {"2003 2013 2020", 100, 2048, 16, 27, 27, 32, 15, 250},
    {""}, /* any other must be described by its header */
};

typedef struct {
    double fields[MOST_FIELDS]; /* NaN for one that is no number */
    size_t count;
} table_group;

/* Returns false at the end of the table. */
static bool next_group(const char **cursor, table_group *group)
{
    const char *at = strchr(*cursor, '('), *end = at ? strchr(at, ')') : NULL;
    if (!end)
        return false;
    for (group->count = 0; ++at < end && group->count < MOST_FIELDS; at += strcspn(at, " ,:)")) {
        char *rest;
        double number = strtod(at, &rest);
        group->fields[group->count++] = rest > at ? number : NAN;
    }
    *cursor = end + 1;
    return true;
}

/* The probe's own number for a signal, which a file that saves only some channels keeps in its name. */
static bool find_channel(const ax_recorded_signal *signal, size_t *channel)
{
    bool is_neural = strncmp(signal->label, "AP", 2) == 0 || strncmp(signal->label, "LF", 2) == 0;
    *channel = is_neural ? strtoul(signal->label + 2, NULL, 10) : SIZE_MAX;
    return *channel < MOST_PROBE_CHANNELS;
}

/* A channel's group in ~imroTbl is (channel bank reference AP-gain LF-gain ...). */
static ax_status list_gains(ax_recording *reader, const ax_ini *header, const probe_kind *kind,
                            double (*gains)[2])
{
    double common[2] = {kind->gain, kind->gain};
    AX_TRY(ax_ini_number(reader, header, "imChan0apGain", 0, 1e6, &common[0]));
    const char *cursor = ax_ini_text(header, "~imroTbl", "");
    table_group group = {.count = 0};
    bool has_table = next_group(&cursor, &group), has_own_gains = kind->gain == 0 && kind->largest_code > 0;
    if (has_table && group.count >= 5 &&
        strtod(ax_ini_text(header, "imDatPrb_type", "0"), NULL) == ULTRA_SWITCHABLE) {
        memcpy(common, &group.fields[3], sizeof common);
        has_own_gains = false;
    }
    for (size_t channel = 0; channel < MOST_PROBE_CHANNELS; channel++) {
        bool is_listed = has_own_gains && next_group(&cursor, &group) && group.count >= 5;
        gains[channel][0] = is_listed ? group.fields[3] : has_own_gains ? 0 : common[0];
        gains[channel][1] = is_listed       ? group.fields[4]
                            : has_own_gains ? 0
                            : common[1]     ? common[1]
                                            : common[0];
    }
    return AX_OK;
}

static ax_status set_scales(ax_recording *reader, const ax_ini *header, const probe_kind *kind)
{
    double range = 0, largest_code = kind->largest_code;
    double(*gains)[2] = ax_recording_alloc(reader, MOST_PROBE_CHANNELS, sizeof *gains);
    if (!gains)
        return reader->error->code;
    AX_TRY(ax_ini_number(reader, header, "imAiRangeMax", 1e-9, 1e9, &range));
    AX_TRY(ax_ini_number(reader, header, "imMaxInt", 1, 1e9, &largest_code));
    AX_TRY(list_gains(reader, header, kind, gains));
    for (size_t i = 0, channel; i < reader->signal_count; i++) {
        ax_recorded_signal *signal = &reader->signals[i];
        if (signal->marks != AX_MARKS_NOTHING)
            continue;
        double gain = find_channel(signal, &channel) ? gains[channel][*signal->label == 'L'] : 0;
        if (!(gain > 0 && isfinite(gain)))
            return ax_recording_fail(reader, "gives no gain for the channel %s in ~imroTbl", signal->label);
        signal->scale = 1e6 * range / largest_code / gain;
        signal->unit = "µV";
    }
    return AX_OK;
}

/* ~snsGeomMap is (part,shanks,pitch,width)(shank:x:y:used)..., and the older ~snsShankMap is
 * (shanks,columns,rows)(shank:column:row:used)... Both have a group for each neural channel that was saved.
 */
static ax_status add_positions(ax_recording *reader, const ax_ini *header, const probe_kind *kind)
{
    const char *geometry = ax_ini_text(header, "~snsGeomMap", NULL);
    const char *cursor = geometry ? geometry : ax_ini_text(header, "~snsShankMap", "");
    table_group group = {.count = 0};
    if (!next_group(&cursor, &group) || group.count < 3 || (!geometry && kind->row_pitch == 0)) {
        ax_recording_note(reader, "does not give the positions of its channels");
        return AX_OK;
    }
    double shank_pitch = geometry ? group.fields[2] : kind->shank_pitch;
    double *x = ax_recording_add_property(reader, "x"), *y = ax_recording_add_property(reader, "y");
    double *shank = ax_recording_add_property(reader, "shank");
    if (!x || !y || !shank)
        return reader->error->code;
    for (size_t i = 0, channel; i < reader->signal_count && find_channel(&reader->signals[i], &channel);
         i++) {
        if (!next_group(&cursor, &group) || group.count < 3 ||
            !isfinite(group.fields[0] + group.fields[1] + group.fields[2]))
            return ax_recording_fail(reader, "gives no position for the channel %s in %s",
                                     reader->signals[i].label, geometry ? "~snsGeomMap" : "~snsShankMap");
        double across = group.fields[1], up = group.fields[2];
        double left = fmod(up, 2) == 0 ? kind->left_of_even_rows : kind->left_of_odd_rows;
        shank[i] = group.fields[0];
        x[i] = shank[i] * shank_pitch + (geometry ? across : left + across * kind->column_pitch);
        y[i] = geometry ? up : up * kind->row_pitch;
    }
    return AX_OK;
}

/* Each converter samples its channels in turn. ~muxTbl has a group for each turn, which lists the channels
 * that are sampled in it. A probe with an LF band spends one more turn of each cycle on that. */
static ax_status add_sample_shifts(ax_recording *reader, const ax_ini *header, const probe_kind *kind)
{
    double *turn_of = ax_recording_alloc(reader, MOST_PROBE_CHANNELS, sizeof *turn_of);
    if (!turn_of)
        return reader->error->code;
    const char *cursor = ax_ini_text(header, "~muxTbl", "");
    table_group group = {.count = 0};
    bool has_table = next_group(&cursor, &group);
    size_t turns = has_table ? 0 : kind->channels_per_converter;
    for (size_t channel = 0; turns > 0 && channel < MOST_PROBE_CHANNELS; channel++)
        turn_of[channel] = (double)(channel / 2 % turns);
    for (; has_table && next_group(&cursor, &group); turns++)
        for (size_t i = 0; i < group.count; i++)
            if (group.fields[i] >= 0 && group.fields[i] < MOST_PROBE_CHANNELS)
                turn_of[(size_t)group.fields[i]] = (double)turns;
    if (turns == 0) {
        ax_recording_note(reader, "does not give the sample shifts of its channels");
        return AX_OK;
    }
    const char *lf_count = strchr(ax_ini_text(header, "acqApLfSy", ""), ',');
    size_t cycle = turns + (lf_count ? strtod(lf_count + 1, NULL) > 0 : turns == 12);
    double *shifts = ax_recording_add_property(reader, "sample_shift");
    for (size_t i = 0, channel; shifts && i < reader->signal_count; i++)
        if (find_channel(&reader->signals[i], &channel))
            shifts[i] = turn_of[channel] / (double)cycle;
    return shifts ? AX_OK : reader->error->code;
}

ax_status ax_neuropixels_describe(ax_recording *reader, const ax_ini *header)
{
    const probe_kind *kind = probe_kinds;
    while (*kind->types && !ax_word_is_among(ax_ini_text(header, "imDatPrb_type", "0"), kind->types))
        kind++;
    AX_TRY(set_scales(reader, header, kind));
    AX_TRY(add_positions(reader, header, kind));
    return add_sample_shifts(reader, header, kind);
}
