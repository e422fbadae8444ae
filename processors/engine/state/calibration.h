/* Calibration for each channel, which is held by label even while a channel is absent. */
#ifndef AX_ENGINE_STATE_CALIBRATION_H
#define AX_ENGINE_STATE_CALIBRATION_H

#include "engine/state/instance.h"

/* Whether it holds calibration for each channel, which can be set aside while a channel is absent. */
bool ax_has_channel_calibration(const ax_instance *instance);

/* Gives the channels that `remap` adds whatever calibration the state has under their labels. */
AX_MUST_CHECK ax_status ax_calibrate_added(ax_context *context, ax_instance *instance,
                                           const ax_stage_state *state, const ax_matching *remap);

/* The calibration that two states hold for channels which the instance lacks, as one. Either may be NULL,
 * and the second yields to the first. */
AX_MUST_CHECK ax_status ax_absent_calibration(ax_context *context, const ax_instance *instance,
                                              const ax_stage_state *const states[2], ax_stage_state *absent);

/* The blocks of an instance that are calibration, joined with what ax_absent_calibration gave. */
AX_MUST_CHECK ax_status ax_read_calibration(ax_context *context, const ax_instance *instance,
                                            const ax_stage_state *absent, ax_stage_state *state);

/* Lists what the instance lacks calibration for, in the report. */
AX_MUST_CHECK ax_status ax_report_uncalibrated(ax_context *context, const ax_node *node,
                                               ax_instance *instance);

#endif
