/* The status that every fallible function returns, and the error that explains it. */
#ifndef AX_BASE_STATUS_H
#define AX_BASE_STATUS_H

#include <stdarg.h>

#include "base/attributes.h"

#define AX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* gRPC's status codes, with its numbers. */
typedef enum {
    AX_OK = 0,
    AX_CANCELLED = 1,
    AX_UNKNOWN = 2,
    AX_INVALID_ARGUMENT = 3,
    AX_DEADLINE_EXCEEDED = 4,
    AX_NOT_FOUND = 5,
    AX_ALREADY_EXISTS = 6,
    AX_PERMISSION_DENIED = 7,
    AX_RESOURCE_EXHAUSTED = 8,
    AX_FAILED_PRECONDITION = 9,
    AX_ABORTED = 10,
    AX_OUT_OF_RANGE = 11,
    AX_UNIMPLEMENTED = 12,
    AX_INTERNAL = 13,
    AX_UNAVAILABLE = 14,
    AX_DATA_LOSS = 15,
    AX_UNAUTHENTICATED = 16,
} ax_status;

/* Filled on failure and untouched on success, so it needs no initialising. */
typedef struct {
    ax_status code;
    char reason[32];   /* a stable word for programs, such as "bad_setting" */
    char message[476]; /* for people; cut at a character if it is too long */
} ax_error;

/* Both fill `error` and return `code`. */
ax_status ax_error_set(ax_error *error, ax_status code, const char *reason, const char *format, ...)
    AX_PRINTF(4, 5);
ax_status ax_error_vset(ax_error *error, ax_status code, const char *reason, const char *format,
                        va_list arguments) AX_PRINTF(4, 0);

/* Puts context, such as "line 3: ", before the message. Returns the error's code. */
ax_status ax_error_prefix(ax_error *error, const char *format, ...) AX_PRINTF(2, 3);

/* The error for an allocation that the system refused. */
ax_status ax_error_no_memory(ax_error *error);

/* gRPC's name for a code, such as "INVALID_ARGUMENT". */
const char *ax_status_name(ax_status code);

/* Returns a failure to the caller. For functions that have nothing to clean up. */
#define AX_TRY(call)                                                                                         \
    do {                                                                                                     \
        ax_status ax_try_status = (call);                                                                    \
        if (ax_try_status != AX_OK)                                                                          \
            return ax_try_status;                                                                            \
    } while (0)

#endif
