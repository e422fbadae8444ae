/* A session's graph and each stage's time and rate. Its queue writes it, and any thread may read it. */
#ifndef AX_SERVICE_PROFILE_H
#define AX_SERVICE_PROFILE_H

#include "host/host.h"

typedef struct {
    ax_arena arena;
    ax_pipeline graph; /* names alone, which no update changes */
    struct ax_stage_figures *figures;
    uint64_t chunks;
} ax_profile;

/* Free it whatever the result. A zeroed profile may be freed, and ignores what it is told. */
AX_MUST_CHECK ax_status ax_profile_init(ax_profile *profile, const ax_pipeline *pipeline, ax_budget *budget,
                                        ax_error *error);
void ax_profile_free(ax_profile *profile);

void ax_profile_note_stage(ax_profile *profile, const ax_stage_run *run, uint64_t nanos);

/* After a request has taken effect. Only a chunk's times count. */
void ax_profile_note_request(ax_profile *profile, const ax_pipeline *pipeline, bool is_chunk);

/* The signal that a subscriber means by `stage`. Its name lasts as long as the profile. */
AX_MUST_CHECK ax_status ax_profile_find_signal(const ax_profile *profile, const char *stage,
                                               const char **signal, ax_error *error);

/* Fills in the inputs, stages and outputs, with copies in the arena. */
AX_MUST_CHECK ax_status ax_profile_describe(const ax_profile *profile, ax_arena *arena,
                                            ax_listed_session *session, ax_error *error);

#endif
