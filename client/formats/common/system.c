/* The few services of the operating system that several parts of the program need. */
#include "formats/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Atomic int interruption;

ax_status ax_system_error(ax_error *error, const char *action)
{
    int number = errno;
    if (number == EINTR)
        return ax_error_set(error, AX_CANCELLED, "interrupted", "interrupted");
    return ax_error_set(error, number == ENOENT ? AX_NOT_FOUND : AX_UNKNOWN,
                        number == EPIPE ? "closed_pipe" : "file", "%s: %s", action, strerror(number));
}

ax_status ax_write_all(int descriptor, const void *bytes, size_t size, ax_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return ax_system_error(error, "cannot write");
        if (count > 0)
            done += (size_t)count;
    }
    return AX_OK;
}

ax_status ax_scratch_file(int *descriptor, ax_error *error)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/axdsp-XXXXXX", folder && *folder ? folder : "/tmp");
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return ax_system_error(error, "cannot make a temporary file in TMPDIR");
    unlink(path);
    return AX_OK;
}

const char *ax_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *ax_path_extension(const char *path)
{
    const char *name = ax_path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot + 1 : name + strlen(name);
}

bool ax_word_is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    while (*words) {
        size_t span = strcspn(words, " ");
        if (span == length && strncasecmp(word, words, length) == 0)
            return true;
        words += span + (words[span] == ' ');
    }
    return false;
}

/* The rest of a unit after any spelling of "micro", or NULL. */
static const char *after_micro(const char *unit)
{
    if (strncmp(unit, "µ", 2) == 0 || strncmp(unit, "μ", 2) == 0)
        return unit + 2;
    return *unit == 'u' ? unit + 1 : NULL;
}

bool ax_same_unit(const char *a, const char *b)
{
    const char *rest_of_a = after_micro(a), *rest_of_b = after_micro(b);
    return rest_of_a && rest_of_b ? strcasecmp(rest_of_a, rest_of_b) == 0 : strcmp(a, b) == 0;
}

double ax_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void ax_sleep_until(double time)
{
    if (!(time > 0))
        return;
    if (time > INT_MAX)
        time = INT_MAX;
    struct timespec until = {.tv_sec = (time_t)time};
    until.tv_nsec = (long)((time - (double)until.tv_sec) * 1e9);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* `timeout` and service managers signal a program and then its group, so one request may arrive twice. A key
 * at the terminal, which the kernel reports, never does. */
static void note_interruption(int number, siginfo_t *info, void *context)
{
    static const double ECHO_SECONDS = 2;
    static _Atomic double first_at;
    (void)context;
    if (!interruption) {
        first_at = ax_now();
        interruption = number;
    } else if (number == interruption && (info->si_code == SI_KERNEL || ax_now() > first_at + ECHO_SECONDS)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void ax_catch_interruptions(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_sigaction = note_interruption, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < AX_COUNT(numbers); i++) {
        struct sigaction before;
        bool under_nohup =
            numbers[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(numbers[i], &action, NULL);
    }
}

int ax_interruption(void)
{
    return interruption;
}
