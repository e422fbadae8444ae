/* The server's log: one line an event on standard error, as text or JSON. Any thread may write to it. */
#ifndef AX_PLATFORM_EVENT_LOG_H
#define AX_PLATFORM_EVENT_LOG_H

#include <stdbool.h>

#include "base/status.h"

typedef enum {
    AX_LOG_DEBUG,
    AX_LOG_INFO,
    AX_LOG_WARNING,
    AX_LOG_ERROR,
} ax_log_level;

typedef struct {
    ax_log_level level; /* lower ones are left out */
    bool json;
    unsigned lines_per_second; /* for each kind of event; 0 means no limit */
} ax_log_options;

/* Call it before other threads log. Until then, the log is text from AX_LOG_INFO up, with no limit. */
void ax_log_configure(const ax_log_options *options);

bool ax_log_is_enabled(ax_log_level level);

/* `event` is a string literal that names the kind of event for programs, such as "session_opened". The
 * message may hold a client's text, which is escaped, but never samples, tokens or session ids. */
void ax_log(ax_log_level level, const char *event, const char *format, ...) AX_PRINTF(3, 4);

#endif
