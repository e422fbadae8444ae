/* Drives sessions through the library's public calls alone, as a user's program would. */
#include "cli/trial/trial.h"

#include <math.h>
#include <string.h>

#include "array/dtype.h"
#include "formats/common/measure.h"
#include "formats/common/table_view.h"

enum {
    USUAL_ROWS = 50,
    MOST_ROWS = 200,
};

/* A last stage that waits in vain for a second input, and can so be made to refuse any chunk. */
#define WITH_REFUSER "inputs input, idle\n%s\nrefuser = (input, idle) | add(buffer_dur=0, on_overflow=drop)"

/* A failure of the library's becomes the trial's. */
#define CALL(function, ...)                                                                                  \
    ax_adopt(function(__VA_ARGS__, &self->failure), &self->failure, self->trial->error)

typedef struct {
    const ax_trial *trial;
    ax_play play;
    const axdsp_layout *layouts[2]; /* the second has the channels moved */
    axdsp_session *session, *companion;
    void *samples;
    axdsp_error failure;
} player;

static ax_status make_layout(const ax_trial *trial, size_t shift, const axdsp_layout **layout)
{
    const char **labels = ax_arena_alloc(trial->arena, trial->channels, sizeof *labels, trial->error);
    for (size_t i = 0; labels && i < trial->channels; i++) {
        if (!(labels[(i + shift) % trial->channels] = ax_arena_format(trial->arena, trial->error, "c%zu", i)))
            return trial->error->code;
    }
    axdsp_layout_spec spec = {
        .dtype = trial->dtype, .rank = 2, .dims = {"time", "ch"}, .shape = {0, trial->channels}};
    return labels ? ax_make_layout(spec, AX_TRIAL_RATE, 1, labels, layout, trial->error) : trial->error->code;
}

/* Each sample follows from its row and its channel, so that every way of cutting gives the same signal. */
static axdsp_chunk make_chunk(const player *self, size_t first, size_t rows, bool is_loud)
{
    size_t channels = self->trial->channels;
    size_t shift = self->play.manner == AX_PLAY_REORDERED && first >= AX_TRIAL_ROWS / 2;
    ax_dtype dtype = (ax_dtype)self->trial->dtype;
    for (size_t row = first; row < first + rows; row++) {
        uint64_t noise = 2 * row + is_loud;
        for (size_t i = 0; i < channels; i++) {
            double sample = is_loud ? 20 + 10 * ax_next_noise(&noise) : ax_next_noise(&noise);
            if (self->play.has_holes && row <= AX_TRIAL_LAST_HOLE && row % 100 == 0 &&
                row / 100 % channels == i)
                sample = row == 200 ? INFINITY : NAN;
            size_t place = (row - first) * channels + (i + shift) % channels;
            ax_dtype_convert(dtype, (char *)self->samples + place * ax_dtype_size(dtype), AX_F64, &sample, 1);
        }
    }
    return (axdsp_chunk){self->layouts[shift], rows, (double)first / AX_TRIAL_RATE, self->samples};
}

static ax_status record_chunk(const ax_trial *trial, const axdsp_chunk *chunk, ax_trial_output *output)
{
    axdsp_layout_spec spec;
    axdsp_layout_describe(chunk->layout, &spec);
    ax_dtype dtype = (ax_dtype)spec.dtype;
    output->width = axdsp_layout_width(chunk->layout) * (ax_dtype_is_complex(dtype) ? 2 : 1);
    output->last_time = chunk->offset;
    for (size_t i = 0; i < spec.axis_count; i++) {
        if (strcmp(spec.axes[i].name, spec.chunk_dim) == 0)
            output->last_time += (double)(chunk->rows - 1) * spec.axes[i].gain;
    }
    for (size_t i = 0; i < chunk->rows * output->width; i++) {
        output->values =
            ax_arena_grow(trial->arena, output->values, output->count, sizeof(double), trial->error);
        if (!output->values)
            return trial->error->code;
        output->values[output->count++] = ax_dtype_read(ax_dtype_of_part(dtype), chunk->data, i);
    }
    return AX_OK;
}

static ax_status record(const ax_trial *trial, const axdsp_reply *reply, ax_trial_output *output)
{
    for (size_t i = 0; i < reply->reset_count; i++)
        output->was_reset |= reply->resets[i].reason == AXDSP_RESET_LABELS;
    for (size_t i = 0; reply->output_count && i < reply->outputs[0].chunk_count; i++)
        AX_TRY(record_chunk(trial, &reply->outputs[0].chunks[i], output));
    return AX_OK;
}

/* The text labels of a (time, ch) layout, or NULL. */
static const char *const *labels_of(const axdsp_layout *layout)
{
    axdsp_layout_spec spec;
    axdsp_layout_describe(layout, &spec);
    for (const axdsp_axis *axis = spec.axes; spec.rank == 2 && axis < spec.axes + spec.axis_count; axis++) {
        if (strcmp(axis->name, "ch") == 0 && axis->column_count == 1 && axis->columns[0].dtype == AXDSP_TEXT)
            return axis->columns[0].values;
    }
    return NULL;
}

static bool has_same_labels(const axdsp_layout *a, const axdsp_layout *b)
{
    const char *const *ours = labels_of(a), *const *theirs = labels_of(b);
    bool is_same = ours && theirs && axdsp_layout_width(a) == axdsp_layout_width(b);
    for (size_t i = 0; is_same && i < axdsp_layout_width(a); i++)
        is_same = strcmp(ours[i], theirs[i]) == 0;
    return is_same;
}

static ax_status set_refuser(player *self, const char *on_overflow)
{
    axdsp_named_value setting = {"on_overflow", {AXDSP_VALUE_WORD, .text = on_overflow}};
    axdsp_stage_update update = {"refuser", {1, &setting}};
    return CALL(axdsp_update, self->session, &update, 1, NULL);
}

static ax_status be_refused(player *self, const axdsp_chunk *chunk)
{
    AX_TRY(set_refuser(self, "error"));
    if (CALL(axdsp_process, self->session, "input", chunk, NULL) == AX_OK)
        return ax_error_set(self->trial->error, AX_INTERNAL, "trial",
                            "a chunk that was to be refused was not");
    return strcmp(self->trial->error->reason, "buffer_full") == 0 ? set_refuser(self, "drop")
                                                                  : self->trial->error->code;
}

static ax_status replace_with_snapshot(player *self)
{
    axdsp_bytes snapshot;
    axdsp_session *restored;
    AX_TRY(CALL(axdsp_snapshot, self->session, &snapshot));
    AX_TRY(CALL(axdsp_restore, self->trial->client, snapshot, &restored));
    axdsp_close(self->session, NULL);
    self->session = restored;
    return AX_OK;
}

static ax_status play_chunk(player *self, size_t first, size_t rows, ax_trial_output *output)
{
    axdsp_chunk chunk = make_chunk(self, first, USUAL_ROWS, true);
    if (self->play.manner == AX_PLAY_IN_COMPANY)
        AX_TRY(CALL(axdsp_process, self->companion, "input", &chunk, NULL));
    if (self->play.manner == AX_PLAY_WITH_UNDO)
        AX_TRY(be_refused(self, &chunk));
    if (first < AX_TRIAL_ROWS / 2 + USUAL_ROWS)
        output->first_moved = output->count;
    const axdsp_reply *reply;
    chunk = make_chunk(self, first, rows, false);
    AX_TRY(CALL(axdsp_process, self->session, "input", &chunk, &reply));
    AX_TRY(record(self->trial, reply, output));
    if (reply->outputs[0].chunk_count)
        output->has_moved_labels = has_same_labels(reply->outputs[0].chunks[0].layout, self->layouts[1]);
    return self->play.manner == AX_PLAY_RESTORED ? replace_with_snapshot(self) : AX_OK;
}

static ax_status open_sessions(player *self)
{
    const ax_trial *trial = self->trial;
    const char *text = self->play.manner == AX_PLAY_WITH_UNDO
                           ? ax_arena_format(trial->arena, trial->error, WITH_REFUSER, trial->pipeline)
                           : trial->pipeline;
    self->samples = ax_arena_alloc(trial->arena, trial->channels, MOST_ROWS * sizeof(double), trial->error);
    if (!text || !self->samples)
        return trial->error->code;
    AX_TRY(make_layout(trial, 0, &self->layouts[0]));
    AX_TRY(make_layout(trial, 1, &self->layouts[1]));
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = text};
    axdsp_session_options options = {AXDSP_INIT(axdsp_session_options), .remap_layout_change = true};
    AX_TRY(CALL(axdsp_open, trial->client, &pipeline, &options, &self->session));
    return CALL(axdsp_open, trial->client, &pipeline, &options, &self->companion);
}

static ax_status play_all(player *self, ax_trial_output *output)
{
    AX_TRY(open_sessions(self));
    if (self->play.manner == AX_PLAY_AFTER_RESET) {
        axdsp_chunk chunk = make_chunk(self, 0, MOST_ROWS - 1, true);
        AX_TRY(CALL(axdsp_process, self->session, "input", &chunk, NULL));
        AX_TRY(CALL(axdsp_reset, self->session, "", NULL, NULL));
    }
    uint64_t cuts = self->play.cut_seed;
    for (size_t first = 0, rows; first < AX_TRIAL_ROWS; first += rows) {
        /* A cube gives many chunks of no rows or one, and some long ones. */
        rows = self->play.cut_seed ? (size_t)fmin(20 * pow(fabs(ax_next_noise(&cuts)), 3), MOST_ROWS)
                                   : USUAL_ROWS;
        rows = ax_size_min(rows, AX_TRIAL_ROWS - first);
        AX_TRY(play_chunk(self, first, rows, output));
    }
    const axdsp_reply *reply;
    AX_TRY(CALL(axdsp_finish, self->session, NULL, &reply));
    return record(self->trial, reply, output);
}

ax_status ax_trial_play(const ax_trial *trial, ax_play play, ax_trial_output *output)
{
    player self = {trial, play};
    *output = (ax_trial_output){0};
    ax_status status = play_all(&self, output);
    axdsp_close(self.session, NULL);
    axdsp_close(self.companion, NULL);
    axdsp_layout_release(self.layouts[0]);
    axdsp_layout_release(self.layouts[1]);
    return status;
}

ax_status ax_trial_is_chunk_sensitive(const ax_trial *trial, bool *is_sensitive)
{
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = trial->pipeline};
    axdsp_named_layout input = {.rows = USUAL_ROWS};
    const axdsp_check_report *report;
    axdsp_error failure;
    AX_TRY(make_layout(trial, 0, &input.layout));
    ax_status status = ax_adopt(axdsp_check(trial->client, &pipeline, NULL, &input, 1, &report, &failure),
                                &failure, trial->error);
    axdsp_layout_release(input.layout);
    *is_sensitive = false;
    for (size_t i = 0; status == AX_OK && i < report->stage_count; i++)
        *is_sensitive |= report->stages[i].chunk_sensitive;
    return status;
}
