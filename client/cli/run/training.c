/* The calibration of a run. */
#include "cli/run/training.h"

#include <math.h>

enum {
    LARGEST_CALIBRATION = 1 << 30
};

ax_status ax_run_load_calibration(ax_run *run)
{
    const char *path = ax_run_option(run, "load-calibration");
    const axdsp_reply *reply;
    axdsp_error failure;
    char *bytes;
    size_t size;
    if (!path)
        return AX_OK;
    AX_TRY(ax_read_bytes(path, LARGEST_CALIBRATION, run->files.arena, &bytes, &size, run->error));
    if (ax_adopt(axdsp_load_calibration(run->session, NULL, (axdsp_bytes){size, bytes}, &reply, &failure),
                 &failure, run->error) != AX_OK)
        return ax_error_prefix(run->error, "%s: ", path);
    ax_journal_notices(&run->journal, NAN, reply->notice_count, reply->notices, reply->notice_values);
    return AX_OK;
}

ax_status ax_run_choose_learner(ax_run *run, size_t index)
{
    static const axdsp_named_value settings[] = {{"learn", {AXDSP_VALUE_BOOL, .boolean = false}},
                                                 {"learn", {AXDSP_VALUE_BOOL, .boolean = true}}};
    axdsp_stage_update *updates =
        ax_arena_zeroed(run->files.arena, run->learners.count, sizeof *updates, run->error);
    axdsp_error failure;
    if (!updates)
        return run->error->code;
    for (size_t i = 0; i < run->learners.count; i++)
        updates[i] = (axdsp_stage_update){run->learners.items[i], {1, &settings[i == index]}};
    return ax_adopt(axdsp_update(run->session, updates, run->learners.count, NULL, &failure), &failure,
                    run->error);
}

ax_status ax_run_fit_learner(ax_run *run, size_t index)
{
    const char *stage = run->learners.items[index];
    const axdsp_reply *reply;
    axdsp_error failure;
    if (ax_adopt(axdsp_fit(run->session, stage, NULL, &reply, &failure), &failure, run->error) != AX_OK)
        return ax_error_prefix(run->error, "--fit: ");
    ax_journal_notices(&run->journal, NAN, reply->notice_count, reply->notices, reply->notice_values);
    if (reply->fit)
        ax_journal_fit(&run->journal, stage, reply->fit);
    return AX_OK;
}

ax_status ax_run_save_calibration(ax_run *run)
{
    axdsp_bytes calibration;
    axdsp_error failure;
    if (ax_adopt(axdsp_read_calibration(run->session, NULL, &calibration, &failure), &failure, run->error) !=
        AX_OK)
        return ax_error_prefix(run->error, "--save-calibration: ");
    ax_sink_write(run->calibration, calibration.bytes, calibration.size);
    return ax_sink_finish(run->calibration, run->error);
}
