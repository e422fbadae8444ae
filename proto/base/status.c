/* Builds errors. */
#include "base/status.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

ax_status ax_error_vset(ax_error *error, ax_status code, const char *reason, const char *format,
                        va_list arguments)
{
    /* An argument may point into the error that is being replaced. */
    ax_error fresh = {.code = code};
    ax_text_vformat(fresh.message, sizeof fresh.message, format, arguments);
    ax_text_format(fresh.reason, sizeof fresh.reason, "%s", reason);
    *error = fresh;
    return code;
}

ax_status ax_error_set(ax_error *error, ax_status code, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(error, code, reason, format, arguments);
    va_end(arguments);
    return code;
}

ax_status ax_error_prefix(ax_error *error, const char *format, ...)
{
    char prefix[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    return ax_error_set(error, error->code, error->reason, "%s%s", prefix, error->message);
}

ax_status ax_error_no_memory(ax_error *error)
{
    return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "out_of_memory", "out of memory");
}

const char *ax_status_name(ax_status code)
{
    static const char *const names[] = {
        "OK",        "CANCELLED",       "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS",  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",    "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED",
    };
    return (unsigned)code < AX_COUNT(names) ? names[code] : names[AX_UNKNOWN];
}
