/* Matches a client's regular expression against labels, in bounded time and memory. */
#ifndef AX_SUPPORT_PATTERN_H
#define AX_SUPPORT_PATTERN_H

#include "api/processor.h"

enum {
    AX_MAX_PATTERN_BYTES = 1024
};

/* Sets `matches[i]` to whether the whole of `labels[i]` matches. The work is charged to the request, and
 * also taken from `*allowance`, which several calls may share. Errors name `setting`. */
AX_MUST_CHECK ax_status ax_match_pattern(ax_stage *stage, const char *setting, const char *pattern,
                                         const char *const *labels, size_t count, bool *matches,
                                         double *allowance);

#endif
