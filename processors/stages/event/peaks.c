/* Judges threshold crossings by their width, and finds their peaks. */
#include "stages/event/peaks.h"

#include <string.h>

static ax_dtype output_dtype(const ax_peaks *peaks)
{
    return peaks->give_value ? peaks->sample_dtype : AX_BOOL;
}

static size_t row_bytes(const ax_peaks *peaks)
{
    return peaks->levels->width * ax_dtype_size(output_dtype(peaks));
}

static double sample_at(const ax_peaks *peaks, const void *samples, size_t index)
{
    return peaks->sample_dtype == AX_F32 ? ((const float *)samples)[index] : ((const double *)samples)[index];
}

void ax_peaks_declare(ax_stage *stage, ax_peaks *peaks)
{
    ax_mark_holding_back(stage);
    peaks->onsets = ax_channel_counter(stage, "onsets", 0, AX_LAST_SAMPLE_NUMBER);
    peaks->peak_samples = ax_channel_counter(stage, "peak_samples", 0, AX_LAST_SAMPLE_NUMBER);
    peaks->heights = ax_channel_state(stage, "peak_heights", AX_F64, (ax_per_channel){0});
    peaks->values = ax_channel_state(stage, "peak_values", AX_F64, (ax_per_channel){0});
    peaks->held =
        ax_channel_queue(stage, "held", output_dtype(peaks), (ax_per_channel){0}, (size_t)peaks->max_samples);
}

ax_status ax_peaks_begin(ax_stage *stage, const ax_peaks *peaks, const ax_chunk *in, ax_peak_chunk *chunk)
{
    chunk->held_rows = ax_history_rows(peaks->held);
    chunk->emission = ax_emit(stage, 0, in, chunk->held_rows + in->rows);
    if (!chunk->emission)
        return ax_status_of(stage);
    char *out = chunk->emission->data;
    size_t held_bytes = chunk->held_rows * row_bytes(peaks);
    if (held_bytes > 0)
        memcpy(out, ax_history_data(peaks->held), held_bytes);
    memset(out + held_bytes, 0, in->rows * row_bytes(peaks));
    chunk->emission->chunk.offset -= (double)chunk->held_rows * ax_layout_gain(in->layout);
    return AX_OK;
}

/* Looks for a higher peak in the chunk's part of an open crossing, up to the sample `end`. */
static void climb(const ax_peaks *peaks, const ax_peak_chunk *chunk, size_t channel, int64_t end)
{
    int64_t onset = peaks->onsets[channel];
    double sign = sample_at(peaks, peaks->levels->signs, channel);
    for (int64_t sample = onset > chunk->first ? onset : chunk->first; sample < end; sample++) {
        size_t index = (size_t)(sample - chunk->first) * peaks->levels->width + channel;
        double height = sign * sample_at(peaks, chunk->judged, index);
        if (sample == onset || height > peaks->heights[channel]) {
            peaks->heights[channel] = height;
            peaks->values[channel] = sample_at(peaks, chunk->raw, index);
            peaks->peak_samples[channel] = sample;
        }
    }
}

static void write_event(const ax_peaks *peaks, const ax_peak_chunk *chunk, size_t channel, int64_t sample)
{
    int64_t row = sample - chunk->first + (int64_t)chunk->held_rows;
    if (row < 0 || row >= (int64_t)(chunk->held_rows + chunk->rows))
        return;
    size_t index = (size_t)row * peaks->levels->width + channel;
    void *out = chunk->emission->data;
    if (!peaks->give_value)
        ((uint8_t *)out)[index] = 1;
    else if (peaks->sample_dtype == AX_F32)
        ((float *)out)[index] = (float)peaks->values[channel];
    else
        ((double *)out)[index] = peaks->values[channel];
}

static void forget(const ax_peaks *peaks, size_t channel)
{
    peaks->onsets[channel] = peaks->peak_samples[channel] = 0;
    peaks->heights[channel] = peaks->values[channel] = 0;
}

void ax_peaks_close(const ax_peaks *peaks, const ax_peak_chunk *chunk, size_t channel, int64_t sample)
{
    int64_t onset = peaks->onsets[channel];
    if (onset != 0 && sample - onset >= peaks->min_samples && sample - onset < peaks->max_samples) {
        climb(peaks, chunk, channel, sample);
        write_event(peaks, chunk, channel, peaks->align ? peaks->peak_samples[channel] : onset);
    }
    forget(peaks, channel);
}

ax_status ax_peaks_end(ax_stage *stage, const ax_peaks *peaks, const ax_peak_chunk *chunk)
{
    int64_t end = chunk->first + (int64_t)chunk->rows;
    int64_t earliest = end;
    for (size_t channel = 0; channel < peaks->levels->width; channel++) {
        int64_t onset = peaks->onsets[channel];
        if (onset == 0)
            continue;
        if (end - onset >= peaks->max_samples) {
            forget(peaks, channel);
            continue;
        }
        climb(peaks, chunk, channel, end);
        earliest = onset < earliest ? onset : earliest;
    }
    size_t rows = chunk->held_rows + chunk->rows;
    size_t undecided = ax_size_min((size_t)(end - earliest), rows);
    chunk->emission->chunk.rows = rows - undecided;
    ax_history_drop(peaks->held, SIZE_MAX);
    return ax_history_push(stage, peaks->held,
                           (char *)chunk->emission->data + (rows - undecided) * row_bytes(peaks), undecided);
}

ax_status ax_peaks_finish(ax_stage *stage, const ax_peaks *peaks)
{
    ax_chunk end = ax_end_of_input(stage);
    size_t undecided = 0;
    for (size_t channel = 0; channel < peaks->levels->width; channel++)
        undecided += peaks->onsets[channel] != 0;
    if (undecided) {
        ax_notify(stage, "crossings_dropped", "%zu crossings give no event, as the stream ends within them",
                  undecided);
        ax_notice_number(stage, "crossings", (double)undecided);
    }
    return ax_peaks_begin(stage, peaks, &end, &(ax_peak_chunk){0});
}
