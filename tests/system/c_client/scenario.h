/* A repeatable stream with relabels, updates and resets. */
#ifndef AX_TESTS_SCENARIO_H
#define AX_TESTS_SCENARIO_H

#include "axdsp.h"

extern const axdsp_pipeline scenario_pipeline;

typedef struct {
    size_t channels, rows;
    size_t period; /* requests from one relabel to the next; an update and a reset come between them */
} scenario;

/* Sends request number `step`, counted from 0. A step that fails may be tried again. */
axdsp_status scenario_send(const scenario *self, axdsp_session *session, size_t step, axdsp_error *error);

#endif
