/* Formats, rate-limits and writes log lines. */
#include "platform/event_log.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/metrics.h"

enum {
    MAX_MESSAGE = 640,
    MAX_ESCAPED = 6 * MAX_MESSAGE,
    MAX_LINE = 4096, /* PIPE_BUF: a line reaches a pipe whole */
    MAX_EVENTS = 64, /* any more share the last allowance */
};

/* What one kind of event has used of its lines. */
typedef struct {
    const char *event;
    uint64_t second;
    unsigned written;    /* in that second */
    unsigned suppressed; /* since the last line */
} allowance;

static ax_log_options options = {.level = AX_LOG_INFO};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static allowance allowances[MAX_EVENTS];

void ax_log_configure(const ax_log_options *chosen)
{
    options = *chosen;
}

bool ax_log_is_enabled(ax_log_level level)
{
    return level >= options.level;
}

static allowance *allowance_of(const char *event)
{
    allowance *found = allowances;
    while (found < allowances + MAX_EVENTS - 1 && found->event && strcmp(found->event, event) != 0)
        found++;
    if (!found->event)
        found->event = event;
    uint64_t second = ax_clock_now() / 1000000000;
    if (found->second != second) {
        found->second = second;
        found->written = 0;
    }
    return found;
}

/* The length of the control character or line separator that `text` starts with, or 0. */
static size_t read_control(const unsigned char *text, unsigned *code)
{
    if (text[0] < 0x20 || text[0] == 0x7f) {
        *code = text[0];
        return 1;
    }
    if (text[0] == 0xc2 && text[1] < 0xa0) {
        *code = text[1];
        return 2;
    }
    if (text[0] == 0xe2 && text[1] == 0x80 && (text[2] == 0xa8 || text[2] == 0xa9)) {
        *code = 0x2000U + text[2] - 0x80;
        return 3;
    }
    return 0;
}

/* Keeps a client's text, which is valid UTF-8, from ending the line or driving a terminal. */
static void escape(const char *message, char escaped[MAX_ESCAPED])
{
    const unsigned char *text = (const unsigned char *)message;
    while (*text) {
        unsigned code;
        size_t length = read_control(text, &code);
        if (length > 0) {
            escaped += sprintf(escaped, "\\u%04x", code);
            text += length;
            continue;
        }
        if (*text == '\\' || (*text == '"' && options.json))
            *escaped++ = '\\';
        *escaped++ = (char)*text++;
    }
    *escaped = '\0';
}

static void format_time(char *text, size_t size)
{
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &parts);
    strftime(text, size, "%Y-%m-%dT%H:%M:%S", &parts);
    ax_text_append(text, size, ".%03ldZ", now.tv_nsec / 1000000);
}

static bool write_line(ax_log_level level, const char *event, const char *message, unsigned suppressed)
{
    static const char *const levels[] = {"debug", "info", "warning", "error"};
    char time[32], escaped[MAX_ESCAPED], line[MAX_LINE];
    format_time(time, sizeof time);
    escape(message, escaped);
    if (options.json) {
        ax_text_format(line, sizeof line,
                       "{\"time\":\"%s\",\"level\":\"%s\",\"event\":\"%s\",\"message\":\"%s\"", time,
                       levels[level], event, escaped);
        if (suppressed)
            ax_text_append(line, sizeof line, ",\"suppressed\":%u", suppressed);
    } else {
        ax_text_format(line, sizeof line, "%s %s %s: %s", time, levels[level], event, escaped);
        if (suppressed)
            ax_text_append(line, sizeof line, " (%u more were suppressed)", suppressed);
    }
    ax_text_append(line, sizeof line, options.json ? "}\n" : "\n");

    /* A reader that has stopped costs lines, rather than the sessions' time. */
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&output, 1, 0) == 1 && output.revents == POLLOUT &&
           write(STDERR_FILENO, line, strlen(line)) > 0;
}

void ax_log(ax_log_level level, const char *event, const char *format, ...)
{
    if (!ax_log_is_enabled(level))
        return;
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&mutex);
    allowance *used = allowance_of(event);
    bool allowed = options.lines_per_second == 0 || used->written < options.lines_per_second;
    if (allowed && write_line(level, event, message, used->suppressed)) {
        used->written++;
        used->suppressed = 0;
    } else {
        used->suppressed++;
        ax_metrics_add(AX_METRIC_LOG_LINES_SUPPRESSED, 1);
    }
    pthread_mutex_unlock(&mutex);
}
