/* What the parts of the run command share. */
#ifndef AX_CLI_RUN_RUN_STATE_H
#define AX_CLI_RUN_RUN_STATE_H

#include "cli/run/journal.h"
#include "cli/run/supply.h"
#include "formats/write/file_writer.h"
#include "usage/arguments.h"

enum {
    AX_RUN_WINDOW = 16 /* the most requests that are in flight */
};

/* New settings that take effect with the first chunk of a recording. */
typedef struct {
    const char *path;
    size_t count;
    axdsp_stage_update *stages;
} ax_file_updates;

typedef struct {
    const ax_arguments *arguments;
    ax_error *error;
    ax_journal journal;
    ax_file_set files;
    axdsp_client *client;
    axdsp_session *session;
    double began;

    /* What the pipeline is like. A saved state that comes without it tells only the ports. */
    axdsp_names inputs, outputs;
    const axdsp_layout **expected; /* of each output, or NULL where it is not known */
    axdsp_names learners;          /* the stages that are set to learn, each after those that feed it */
    bool keeps_units, has_sampler, has_learner;

    ax_feed *feeds; /* one for each input */
    ax_pacing pacing;
    size_t update_count;
    ax_file_updates *updates;

    ax_file_writer *writers; /* one for each output */
    ax_output_context context;
    bool wants_markers, told_of_dense_events;
    ax_sketch *sketches; /* one for each input and then each output, if there is a plot */
    ax_sink *plot, *state, *calibration;
    bool is_finished; /* no stage holds rows back any longer */
} ax_run;

static inline const char *ax_run_option(const ax_run *run, const char *name)
{
    return ax_option_text(run->arguments, name);
}

#endif
