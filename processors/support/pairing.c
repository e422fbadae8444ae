/* Walks two backlogs in step. */
#include "support/pairing.h"

#define REFUSE_PAIR(...) ax_fail_as(stage, AX_INVALID_ARGUMENT, "bad_layout", __VA_ARGS__)

ax_status ax_require_same_dims(ax_stage *stage, const ax_layout *const in[])
{
    bool same = in[0]->rank == in[1]->rank;
    for (int i = 0; same && i < in[0]->rank; i++) {
        int twin = ax_layout_find(in[1], in[0]->dims[i].name);
        same = twin != AX_NO_DIM && (i == in[0]->chunk_dim) == (twin == in[1]->chunk_dim);
    }
    if (same)
        return ax_status_of(stage);
    return REFUSE_PAIR("its inputs have the dims %s and %s; they must have the same ones",
                       ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text);
}

ax_status ax_pairing_configure(ax_stage *stage, ax_pairing *pairing, ax_pairing_rules rules,
                               const ax_layout *const in[])
{
    pairing->rules = rules;
    for (unsigned port = 0; port < AX_MAX_PORTS; port++)
        AX_TRY(ax_backlog_open(stage, &pairing->backlogs[port], port, in[port], rules.buffer_dur, false));
    ax_scope_state(stage, AX_KEEP_WITH_LAYOUT);
    pairing->has_paired = ax_counter(stage, "has_paired", 1, 0, 1);
    if (!in[0] || !in[1])
        return ax_status_of(stage);
    if ((in[0]->chunk_dim == AX_NO_DIM) != (in[1]->chunk_dim == AX_NO_DIM))
        return REFUSE_PAIR("only one of its inputs, %s and %s, has a chunk dimension",
                           ax_layout_summarise(in[0]).text, ax_layout_summarise(in[1]).text);
    double a = pairing->backlogs[0].gain, b = pairing->backlogs[1].gain;
    if (a > 0 && b > 0 && fabs(a - b) > rules.gain_rtol * fmax(a, b))
        return REFUSE_PAIR("its inputs have the rates %.9g Hz and %.9g Hz; resample one to the other's",
                           1 / a, 1 / b);
    return ax_status_of(stage);
}

static double step_of(const ax_pairing *pairing)
{
    return fmax(pairing->backlogs[0].gain, pairing->backlogs[1].gain);
}

/* How far apart a pair's times may be. */
static double reach(const ax_pairing *pairing, double time)
{
    return fmax(fmax(pairing->rules.tolerance, step_of(pairing) / 2), ax_time_slack(time, 0));
}

/* Drops rows from whichever side is behind, until the oldest two agree or one side is empty. */
static void drop_unmatched(ax_stage *stage, const ax_pairing *pairing, ax_rows rows[])
{
    if (!(fabs(rows[0].stamps[0] - rows[1].stamps[0]) > reach(pairing, rows[0].stamps[0])))
        return;
    size_t before[] = {rows[0].count, rows[1].count};
    while (rows[0].count && rows[1].count) {
        double lead = rows[0].stamps[0] - rows[1].stamps[0];
        if (!(fabs(lead) > fmax(step_of(pairing) / 2, ax_time_slack(rows[0].stamps[0], 0))))
            break;
        ax_rows_skip(&rows[lead > 0], 1);
    }
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        if (rows[port].count == before[port])
            continue;
        ax_notify(stage, "rows_unpaired",
                  "%zu rows of its %s input were dropped, as the other has none at their times",
                  before[port] - rows[port].count, port ? "second" : "first");
        ax_notice_number(stage, "rows", (double)(before[port] - rows[port].count));
    }
}

static ax_status check_grids(ax_stage *stage, const ax_pairing *pairing, const ax_rows rows[])
{
    double a = rows[0].stamps[0], b = rows[1].stamps[0];
    if (!*pairing->has_paired && isnan(pairing->rules.tolerance) &&
        fabs(a - b) > fmax(step_of(pairing) / 10, ax_time_slack(a, 0)))
        return ax_fail_as(stage, AX_FAILED_PRECONDITION, "grids_differ",
                          "the samples of its inputs fall at different times, %.12g s and %.12g s; resample "
                          "one to the other, or set a tolerance",
                          a, b);
    *pairing->has_paired = 1;
    return AX_OK;
}

static size_t count_pairs(const ax_pairing *pairing, const ax_rows rows[])
{
    size_t most = ax_rows_contiguous(&rows[0], ax_size_min(rows[0].count, rows[1].count)), count = 1;
    double limit = reach(pairing, rows[0].stamps[0]);
    while (count < most && !(fabs(rows[0].stamps[count] - rows[1].stamps[count]) > limit))
        count++;
    return count;
}

ax_status ax_pairing_run(ax_stage *stage, const ax_pairing *pairing, unsigned port, const ax_chunk *in,
                         ax_pair_handler *handle, const void *instance)
{
    ax_rows rows[] = {ax_backlog_rows(&pairing->backlogs[0]), ax_backlog_rows(&pairing->backlogs[1])},
            *own = &rows[port];
    const double *stamps = ax_backlog_stamps(stage, own->backlog, in);
    if (!stamps)
        return ax_status_of(stage);
    /* Rows from before a jump back would otherwise bar the way until the clock had caught up. */
    if (own->count && own->stamps[0] - stamps[0] > reach(pairing, stamps[0])) {
        ax_notify(stage, "rows_unpaired", "%zu rows of its %s input were dropped, as its clock jumped back",
                  own->count, port ? "second" : "first");
        ax_notice_number(stage, "rows", (double)own->count);
        ax_rows_skip(own, own->count);
    }
    AX_TRY(ax_rows_append(stage, own, in, stamps, 0));
    while (rows[0].count && rows[1].count) {
        drop_unmatched(stage, pairing, rows);
        if (!rows[0].count || !rows[1].count)
            break;
        AX_TRY(check_grids(stage, pairing, rows));
        size_t count = count_pairs(pairing, rows);
        AX_TRY(handle(stage, instance, rows, count));
        ax_rows_skip(&rows[0], count);
        ax_rows_skip(&rows[1], count);
    }
    AX_TRY(ax_rows_keep(stage, &rows[0], (ax_overflow)pairing->rules.on_overflow));
    return ax_rows_keep(stage, &rows[1], (ax_overflow)pairing->rules.on_overflow);
}

ax_status ax_pairing_finish(ax_stage *stage, const ax_pairing *pairing)
{
    for (unsigned port = 0; port < AX_MAX_PORTS; port++)
        ax_backlog_finish(stage, &pairing->backlogs[port]);
    return ax_status_of(stage);
}
