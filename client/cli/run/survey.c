/* Learns what a run's pipeline is like: its outputs' layouts, its learners, and what it does to units. */
#include "cli/run/survey.h"

#include <math.h>
#include <string.h>

#include "formats/common/system.h"

/* The processors whose values are in the unit of their input. With any other, the unit is not known. */
static const char KEEP_THE_UNIT[] = "abs adaptive_lnc add align_along_axis anti_alias_filter average "
                                    "butterworth_filter butterworth_zero_phase "
                                    "chebyshev_filter clip comb_filter common_rereference concat decimate "
                                    "detrend difference downsample epochs ewma "
                                    "filtfilt find_triggers fir_filter fir_hilbert_envelope flatten "
                                    "gaussian_smoothing_filter invert kaiser_filter lrr "
                                    "modify_axis parks_mcclellan_fir phase_shift repair_channels rereference "
                                    "resample resample_concat sampler slicer "
                                    "spatial_highpass transpose window";

static double bytes_a_second(const axdsp_layout *layout)
{
    ax_table_view view = {0};
    ax_view_set_layout(&view, layout);
    double bytes = view.gain > 0 ? (double)(view.width * view.element_bytes) / view.gain : 0;
    ax_view_free(&view);
    return bytes;
}

static void find_units(ax_run *run, const axdsp_check_report *report)
{
    size_t densities = 0, others = 0;
    for (size_t i = 0; i < report->stage_count; i++) {
        const char *processor = report->stages[i].processor;
        if (strcmp(processor, "welch") == 0)
            densities++;
        else
            others += !ax_word_is_among(processor, KEEP_THE_UNIT);
    }
    /* The report does not tell which of several outputs lie behind a welch. */
    run->keeps_units = others == 0 && (densities == 0 || (densities == 1 && run->outputs.count == 1));
    run->context.units.of_density = densities > 0;
}

static bool is_told_the_answer(const axdsp_stage_report *stage)
{
    const axdsp_value *list = axdsp_map_find(stage->settings, "bad_channels");
    return strcmp(stage->processor, "repair_channels") == 0 && list && list->kind != AXDSP_VALUE_NONE;
}

static ax_status find_learners(ax_run *run, const axdsp_check_report *report)
{
    const char **names = ax_arena_alloc(run->files.arena, report->stage_count, sizeof *names, run->error);
    if (!names)
        return run->error->code;
    run->learners.items = names;
    for (size_t i = 0; i < report->stage_count; i++) {
        const axdsp_value *learn = axdsp_map_find(report->stages[i].settings, "learn");
        run->has_learner |= learn != NULL;
        if (learn && learn->kind == AXDSP_VALUE_BOOL && learn->boolean &&
            !is_told_the_answer(&report->stages[i]) &&
            !(names[run->learners.count++] =
                  ax_arena_text(run->files.arena, report->stages[i].name, run->error)))
            return run->error->code;
    }
    return AX_OK;
}

static void find_pacing(ax_run *run, const axdsp_check_report *report, double bytes_in)
{
    double bytes_out = 0;
    run->has_sampler = false;
    for (size_t i = 0; i < report->stage_count; i++) {
        const axdsp_stage_report *stage = &report->stages[i];
        run->has_sampler |= strcmp(stage->processor, "sampler") == 0;
        for (size_t j = 0; j < stage->output_count; j++)
            bytes_out = fmax(bytes_out, stage->outputs[j] ? bytes_a_second(stage->outputs[j]) : 0);
        if (stage->chunk_sensitive && run->pacing.chunk_rows == 0)
            ax_journal_note(&run->journal, "chunking",
                            "what %s gives depends on the size of a chunk; give --chunk to choose it",
                            stage->name);
    }
    run->pacing.growth = bytes_in > 0 ? bytes_out / bytes_in : 1;
    /* A sampler may take a trigger's time from the signal that came before it. */
    run->pacing.triggers_lead = !run->has_sampler;
}

ax_status ax_run_survey(ax_run *run, const axdsp_pipeline *pipeline)
{
    axdsp_named_layout *inputs =
        ax_arena_zeroed(run->files.arena, run->inputs.count, sizeof *inputs, run->error);
    if (!inputs)
        return run->error->code;
    size_t count = 0;
    double bytes_in = 0;
    for (size_t i = 0; i < run->inputs.count; i++) {
        const ax_feed *feed = &run->feeds[i];
        if (feed->file_count > 0) {
            inputs[count++] =
                (axdsp_named_layout){feed->name, feed->files[0].layout,
                                     ax_paced_rows(&run->pacing, run->feeds, run->inputs.count, i)};
            bytes_in += bytes_a_second(feed->files[0].layout);
        }
    }
    const axdsp_check_report *report;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_check(run->client, pipeline, NULL, inputs, count, &report, &failure), &failure,
                    run->error));
    for (size_t i = 0; i < report->output_count && i < run->outputs.count; i++)
        run->expected[i] = axdsp_layout_retain(report->outputs[i].layout);
    find_pacing(run, report, bytes_in);
    find_units(run, report);
    return find_learners(run, report);
}
