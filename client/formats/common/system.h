/* The few services of the operating system that several parts of the program need. */
#ifndef AX_FORMATS_COMMON_SYSTEM_H
#define AX_FORMATS_COMMON_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* The error for `errno`, as "ACTION: cause". EINTR is CANCELLED, and EPIPE has the reason "closed_pipe". */
ax_status ax_system_error(ax_error *error, const char *action);

AX_MUST_CHECK ax_status ax_write_all(int descriptor, const void *bytes, size_t size, ax_error *error);

/* A file with no name in TMPDIR, which vanishes when it is closed. */
AX_MUST_CHECK ax_status ax_scratch_file(int *descriptor, ax_error *error);

/* What follows the last dot of a file's name, or "". */
const char *ax_path_extension(const char *path);

/* What follows the last slash. */
const char *ax_path_name(const char *path);

/* Whether two units are the same, however they spell "micro". */
bool ax_same_unit(const char *a, const char *b);

/* Whether `word` is among `words`, which are separated by spaces, ignoring case. */
bool ax_word_is_among(const char *word, const char *words);

/* Seconds on a clock that never jumps. */
double ax_now(void);

/* Returns early if a signal arrives. */
void ax_sleep_until(double time);

/* From now on SIGINT, SIGTERM and SIGHUP only interrupt system calls and set ax_interruption. A second
 * Ctrl-C ends the program at once, as does the same signal from a program over 2 s after the first. */
void ax_catch_interruptions(void);

/* The number of the signal that was caught, or 0. */
int ax_interruption(void);

#endif
