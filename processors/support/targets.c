/* Two queues. A waiting row is its time, its number and its values. Targets lie end to end, each after its
 * time, in a queue of single values, whose shape is thus the same before their input is known. */
#include "support/targets.h"

#include <string.h>

#include "support/backlog.h"

enum {
    ROW_HEADER = 2,
    USUAL_VALUES = 1 << 21,
};

/* A queue's own capacity would cut a long chunk short before its partner has come. */
#define UNBOUNDED SIZE_MAX

ax_status ax_targets_open(ax_stage *stage, ax_targets *self, const ax_layout *const in[], double seconds)
{
    for (unsigned port = 0; port < AX_MAX_PORTS; port++) {
        double gain = self->gains[port] = in[port] ? fmax(ax_layout_gain(in[port]), 0) : 0;
        self->capacities[port] = gain > 0 && !isnan(seconds)
                                     ? (size_t)fmin(ceil(ax_snap_count(seconds / gain)), 0x1p40)
                                     : USUAL_VALUES / (self->widths[port] + ROW_HEADER);
    }
    /* Each clock lasts as long as the other input's queue, which it is there to judge. */
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_1);
    ax_mark_bookkeeping(stage, self->targets = ax_queue_new(stage, "waiting_targets", AX_F64, 1, UNBOUNDED));
    self->clocks[0] = ax_state(stage, "row_clock", AX_F64, 2);
    ax_scope_state(stage, AX_KEEP_WITH_INPUT_0);
    self->rows = ax_queue_new(stage, "waiting_rows", AX_F64, ROW_HEADER + self->widths[0], UNBOUNDED);
    ax_mark_bookkeeping(stage, self->rows);
    self->clocks[1] = ax_state(stage, "target_clock", AX_F64, 2);
    self->has_warned = ax_counter(stage, "warned", 1, 0, 1);
    return ax_status_of(stage);
}

static size_t count_targets(const ax_targets *self)
{
    return self->widths[1] ? ax_history_rows(self->targets) / (1 + self->widths[1]) : 0;
}

static void drop_targets(const ax_targets *self, size_t count)
{
    ax_history_drop(self->targets, ax_size_multiply(count, 1 + self->widths[1]));
}

/* Where either input has no times, leaving out a row or a target would shift every later pair. */
static bool pairs_in_order(const ax_targets *self)
{
    return isnan(self->clocks[0][1]) || isnan(self->clocks[1][1]);
}

/* Makes room before a chunk is added, so that the newest is always held whole. */
static void trim(ax_stage *stage, const ax_targets *self, unsigned port)
{
    size_t count = port ? count_targets(self) : ax_history_rows(self->rows);
    if (count <= self->capacities[port] || ax_other_input_follows(stage))
        return;
    if (port == 1) {
        if (!pairs_in_order(self))
            drop_targets(self, count - self->capacities[1]);
        return;
    }
    ax_history_drop(self->rows, count - self->capacities[0]);
    if (!*self->has_warned)
        ax_notify(stage, "rows_unpaired",
                  "more than %zu rows wait for targets, and the oldest are left out of training; send the "
                  "targets, lengthen buffer_dur, or set learn=false",
                  self->capacities[0]);
    *self->has_warned = 1;
}

void ax_targets_begin(ax_stage *stage, const ax_targets *self, unsigned port, const double *times,
                      size_t count)
{
    double *clock = self->clocks[port], slack = ax_time_slack(times[0], self->gains[port]);
    /* A clock that goes back starts another recording, which nothing that waits belongs to. The other input
     * is about to do the same. */
    if (clock[0] != 0 && times[0] < clock[1] + (self->gains[port] > 0 ? slack : 0)) {
        ax_history_drop(self->rows, SIZE_MAX);
        drop_targets(self, SIZE_MAX);
        self->clocks[!port][0] = 0;
    }
    clock[0] = 1;
    clock[1] = times[count - 1];
    trim(stage, self, port);
}

ax_status ax_targets_add_rows(ax_stage *stage, const ax_targets *self, const double *values, size_t step,
                              const double *times, double first_number, size_t count)
{
    size_t width = self->widths[0];
    double *row = ax_history_extend(stage, self->rows, count);
    AX_TRY(ax_spend(stage, 2 * (double)count * (double)width));
    for (size_t i = 0; i < count; i++, row += ROW_HEADER + width) {
        row[0] = times[i];
        row[1] = first_number + (double)i;
        memcpy(row + ROW_HEADER, values + i * step, width * sizeof *row);
    }
    return AX_OK;
}

ax_status ax_targets_add(ax_stage *stage, const ax_targets *self, const double *values, const double *times,
                         size_t count)
{
    size_t width = self->widths[1];
    bool is_full = count_targets(self) > self->capacities[1] && !ax_other_input_follows(stage);
    if (pairs_in_order(self) && (is_full || *self->has_warned))
        return ax_fail_as(stage, AX_RESOURCE_EXHAUSTED, "buffer_full",
                          "its inputs pair in order, as one has no times, and the %s are too far ahead; "
                          "reset it, and send the two in turn",
                          is_full ? "targets" : "rows");
    double *target = ax_history_extend(stage, self->targets, count * (1 + width));
    for (size_t i = 0; target && i < count; i++, target += 1 + width) {
        target[0] = times[i];
        memcpy(target + 1, values + i * width, width * sizeof *target);
    }
    return ax_status_of(stage);
}

/* Below 0 if a target lies before the time, 0 if it covers it, and above 0 if it lies after. A target covers
 * half of its period on either side, or if it has none, half of the rows'. A tie goes to the later target. */
static int place_target(const ax_targets *self, double target, double time)
{
    double period = self->gains[1] > 0 ? self->gains[1] : self->gains[0];
    double slack = fmax(ax_time_slack(time, period), period > 0 ? 0 : 1e-9);
    double reach = fmax(period / 2, 2 * slack), ahead = target - time - slack;
    return ahead <= -reach ? -1 : ahead > reach;
}

const double *ax_targets_next(const ax_targets *self, ax_training_row *row)
{
    while (count_targets(self) > 0) {
        const double *target = ax_history_data(self->targets), *oldest = ax_history_data(self->rows);
        if (ax_history_rows(self->rows) == 0) {
            if (self->clocks[0][0] == 0 || place_target(self, target[0], self->clocks[0][1]) >= 0)
                return NULL;
            drop_targets(self, 1);
            continue;
        }
        int place = place_target(self, target[0], oldest[0]);
        if (place < 0 || isnan(target[0] - oldest[0]))
            drop_targets(self, 1);
        if (place < 0)
            continue;
        ax_history_drop(self->rows, 1);
        *row = (ax_training_row){oldest[0], oldest[1], oldest + ROW_HEADER};
        if (place == 0) {
            *self->has_warned = 0;
            return target + 1;
        }
    }
    return NULL;
}

void ax_targets_drop_unwanted(const ax_targets *self)
{
    if (ax_history_rows(self->rows) == 0)
        drop_targets(self, SIZE_MAX);
}
