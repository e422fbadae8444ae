/* The run command: opens the session and the files, streams, and puts the results in place. */
#include "cli/run/run.h"

#include <math.h>
#include <string.h>

#include "base/machine.h"
#include "cli/common/connection_options.h"
#include "cli/common/pipeline_options.h"
#include "cli/run/file_updates.h"
#include "cli/run/input_wiring.h"
#include "cli/run/outputs.h"
#include "cli/run/saved_state.h"
#include "cli/run/streaming.h"
#include "cli/run/summary.h"
#include "cli/run/survey.h"
#include "cli/run/training.h"
#include "formats/common/system.h"

static ax_status set_threads(ax_run *run)
{
    const double most = 1024;
    bool is_embedded = strcmp(axdsp_session_describe(run->session)->address, ax_embedded.items[0]) == 0;
    double threads = ax_option_number(run->arguments, "threads",
                                      is_embedded ? fmin((double)ax_machine_cpus(""), most) : 1);
    axdsp_error failure;
    if (ax_adopt(axdsp_set_threads(run->session, (uint64_t)threads, &failure), &failure, run->error) != AX_OK)
        return ax_usage_error(run->error, "%s", failure.message);
    return AX_OK;
}

static ax_status open_session(ax_run *run, const axdsp_pipeline *pipeline, axdsp_bytes *state)
{
    axdsp_client_options defaults = {
        .addresses = ax_embedded, .on_event = ax_journal_recovery, .event_context = &run->journal};
    axdsp_session_options options = ax_session_options_of(run->arguments);
    axdsp_error failure;
    options.window = AX_RUN_WINDOW;
    AX_TRY(ax_connect(run->arguments, defaults, &run->client, run->error));
    if (ax_run_option(run, "load-state"))
        AX_TRY(ax_run_restore(run, state));
    else
        AX_TRY(ax_adopt(axdsp_open(run->client, pipeline, &options, &run->session, &failure), &failure,
                        run->error));
    AX_TRY(set_threads(run));
    const axdsp_session_info *info = axdsp_session_describe(run->session);
    ax_journal_notices(&run->journal, NAN, info->notice_count, info->notices, info->notice_values);
    AX_TRY(ax_copy_names(run->files.arena, info->inputs, &run->inputs, run->error));
    return ax_copy_names(run->files.arena, info->outputs, &run->outputs, run->error);
}

/* Opens the feeds, or for another pass opens them again. */
static ax_status open_feeds(ax_run *run, axdsp_bytes state)
{
    ax_feeds_close(run->feeds, run->inputs.count);
    AX_TRY(
        ax_feeds_open(run->arguments, run->inputs, run->wants_markers, &run->files, &run->feeds, run->error));
    const ax_feed *signal = NULL;
    for (ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++) {
        feed->origin = ax_option_number(run->arguments, "start", 0);
        if (feed->file_count > 0 && state.bytes && !ax_run_option(run, "start"))
            AX_TRY(ax_run_continue_time(run, state, feed));
        signal = !signal && feed->file_count > 0 ? feed : signal;
    }
    for (size_t i = 0; signal && i < run->inputs.count; i++)
        ax_feed_place_triggers(&run->feeds[i], signal);
    return AX_OK;
}

/* What is saved may replace the file that it continues, but nothing else may. */
static ax_status create_saved_file(ax_run *run, const char *saving, const char *loading, ax_sink **sink)
{
    if (ax_run_option(run, saving))
        AX_TRY(ax_files_create(&run->files, ax_run_option(run, saving), false, sink, run->error));
    return ax_files_protect(&run->files, ax_run_option(run, loading), run->error);
}

static ax_status create_files(ax_run *run)
{
    AX_TRY(ax_protect_option_files(run->arguments, &run->files, run->error));
    AX_TRY(create_saved_file(run, "save-state", "load-state", &run->state));
    AX_TRY(create_saved_file(run, "save-calibration", "load-calibration", &run->calibration));
    if (run->state)
        ax_sink_make_private(run->state);
    return ax_outputs_open(run);
}

/* After the passes that train, one more shows what the fitted pipeline makes of the recordings. */
static bool has_final_pass(const ax_run *run)
{
    return !ax_run_option(run, "fit") || ax_run_option(run, "output") || ax_run_option(run, "plot");
}

/* Every input needs a file, but for the targets of learners that only predict. */
static ax_status allow_unfed_targets(ax_run *run)
{
    const ax_feed *unfed = ax_first_unfed(run->feeds, run->inputs.count);
    if (!unfed)
        return AX_OK;
    if (run->has_learner && ax_run_option(run, "load-calibration") && !ax_run_option(run, "fit"))
        return run->learners.count > 0 ? ax_run_choose_learner(run, run->learners.count) : AX_OK;
    return ax_usage_error(
        run->error,
        "nothing feeds the input %s; give --input %s=FILE, --events, --triggers %s=FILE or --targets LIST",
        unfed->name, unfed->name, unfed->name);
}

static ax_status check_fit(const ax_run *run)
{
    if (!ax_run_option(run, "fit"))
        return AX_OK;
    if (ax_run_option(run, "load-state") || ax_run_option(run, "update"))
        return ax_usage_error(
            run->error, "--fit starts every pass afresh, so it cannot go with --load-state or --update");
    if (run->learners.count == 0 && run->has_learner)
        return ax_usage_error(run->error, "--fit has nothing to train, since a stage does not learn with "
                                          "learn=false, nor repair_channels with a list of bad_channels");
    if (run->learners.count == 0)
        return ax_usage_error(run->error, "--fit needs a stage that learns, such as ridge or lda");
    for (size_t i = 0; run->learners.count + has_final_pass(run) > 1 && i < run->inputs.count; i++)
        for (size_t j = 0; j < run->feeds[i].file_count; j++)
            if (!run->feeds[i].files[j].is_regular)
                return ax_usage_error(run->error,
                                      "--fit reads the recordings once for each learner, and once more for "
                                      "any output, but %s can be read only once",
                                      run->feeds[i].files[j].name);
    return AX_OK;
}

static ax_status prepare(ax_run *run)
{
    axdsp_pipeline pipeline;
    axdsp_bytes state = {0};
    if (run->arguments->operand_count == 0 && !ax_run_option(run, "input"))
        return ax_usage_error(run->error, "run needs a recording, or - for standard input");
    AX_TRY(ax_load_pipeline(run->arguments, &pipeline, run->error));
    if (!pipeline.text && !ax_run_option(run, "load-state"))
        return ax_usage_error(run->error, "run needs a pipeline: -p TEXT or -f FILE (-p '' only converts)");
    AX_TRY(open_session(run, &pipeline, &state));
    if (pipeline.text && state.bytes)
        AX_TRY(ax_run_compare_pipeline(run, state, &pipeline));
    if (!(run->expected =
              ax_arena_zeroed(run->files.arena, run->outputs.count, sizeof *run->expected, run->error)))
        return run->error->code;
    AX_TRY(open_feeds(run, state));
    for (const ax_feed *feed = run->feeds; feed < run->feeds + run->inputs.count; feed++)
        if (feed->table.note)
            ax_journal_note(&run->journal, "input", "%s", feed->table.note);
    if (pipeline.text)
        AX_TRY(ax_run_survey(run, &pipeline));
    AX_TRY(allow_unfed_targets(run));
    AX_TRY(check_fit(run));
    AX_TRY(ax_run_load_updates(run));
    AX_TRY(ax_run_load_calibration(run));
    return create_files(run);
}

/* A learner emits nothing until it is fitted, so each needs a pass after those that feed it. */
static ax_status train(ax_run *run)
{
    run->journal.is_training = true;
    for (size_t i = 0; i < run->learners.count; i++) {
        bool is_last_pass = i + 1 == run->learners.count && !has_final_pass(run);
        AX_TRY(ax_run_choose_learner(run, i));
        AX_TRY(ax_run_stream(run, !is_last_pass));
        if (ax_interruption())
            return ax_error_set(run->error, AX_CANCELLED, "interrupted", "interrupted before %s was fitted",
                                run->learners.items[i]);
        AX_TRY(ax_run_fit_learner(run, i));
        if (!is_last_pass)
            AX_TRY(open_feeds(run, (axdsp_bytes){0}));
    }
    run->journal.is_training = !has_final_pass(run);
    return ax_run_choose_learner(run, run->learners.count);
}

static ax_status save_state(ax_run *run)
{
    axdsp_bytes state;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_snapshot(run->session, &state, &failure), &failure, run->error));
    ax_sink_write(run->state, state.bytes, state.size);
    return ax_sink_finish(run->state, run->error);
}

static ax_status perform(ax_run *run)
{
    AX_TRY(prepare(run));
    ax_catch_interruptions();
    if (ax_run_option(run, "fit"))
        AX_TRY(train(run));
    if (has_final_pass(run))
        AX_TRY(ax_run_stream(run, false));
    bool interrupted = ax_interruption();
    if (run->calibration)
        AX_TRY(ax_run_save_calibration(run));
    if (run->state)
        AX_TRY(save_state(run));
    AX_TRY(ax_outputs_finish(run));
    AX_TRY(ax_files_publish(&run->files, interrupted, run->error));
    AX_TRY(ax_run_summarise(run, interrupted));
    if (interrupted)
        return ax_error_set(run->error, AX_CANCELLED, "interrupted",
                            "interrupted before the end of the input");
    return AX_OK;
}

ax_status ax_run_recordings(const ax_arguments *arguments, ax_error *error)
{
    ax_run run = {
        .arguments = arguments,
        .error = error,
        .files = {.arena = arguments->arena},
        .began = ax_now(),
        .pacing = {.chunk_rows = (size_t)ax_option_number(arguments, "chunk", 0),
                   .realtime = ax_option_text(arguments, "realtime")},
        .has_sampler = ax_option_text(arguments, "triggers"), /* until the survey tells */
        .wants_markers = ax_outputs_want_markers(arguments),
    };
    ax_journal_open(&run.journal, ax_run_option(&run, "quiet"));
    ax_status status = perform(&run);
    ax_outputs_close(&run);
    for (size_t i = 0; run.expected && i < run.outputs.count; i++)
        axdsp_layout_release(run.expected[i]);
    ax_files_close(&run.files);
    ax_feeds_close(run.feeds, run.inputs.count);
    axdsp_close(run.session, NULL);
    axdsp_disconnect(run.client);
    ax_journal_close(&run.journal);
    return status;
}
