/* Output files that appear atomically. While one is written it has no name, so that even a killed program
 * leaves nothing; on a file system without O_TMPFILE it has a hidden one. */
#include "formats/write/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/budget.h"
#include "formats/common/errand.h"
#include "formats/common/system.h"

enum {
    BUFFER_BYTES = 64 << 10,
    LARGE_BUFFER_BYTES = 2 << 20, /* two of these take turns, once a file is larger than one */
    WRITE_BACK_BYTES = 8 << 20,   /* the disk is set to work this often, so that little is left for the end */
};

struct ax_sink {
    char *name;   /* for messages */
    char *target; /* with links followed; NULL for a stream */
    char *hidden; /* the file's name for now, if it has one */
    int descriptor;
    int stream; /* where a gathered stream goes at the end, or -1 */
    bool is_scratch;
    uint64_t written, written_back;
    ax_error failure; /* its code is AX_OK while there is none */
    size_t buffered, capacity;
    char *buffer;

    /* The other large buffer. While the errand runs, it owns these and `written_back`. */
    ax_errand errand;
    char *behind;
    ax_error behind_failure;
};

/* The absolute path with links followed, also of a file that does not exist yet; or NULL. */
static char *resolve(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole || errno != ENOENT)
        return whole;
    const char *name = ax_path_name(path);
    char *folder = name == path ? strdup(".") : strndup(path, (size_t)(name - path));
    char *real_folder = folder ? realpath(folder, NULL) : NULL;
    if (real_folder && asprintf(&whole, "%s/%s", real_folder, name) < 0)
        whole = NULL;
    free(folder);
    free(real_folder);
    return whole;
}

bool ax_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    char *real_a = resolve(a), *real_b = resolve(b);
    bool same = real_a && real_b && strcmp(real_a, real_b) == 0;
    free(real_a);
    free(real_b);
    return same;
}

static void note_failure(ax_sink *sink, const char *action)
{
    if (sink->failure.code == AX_OK)
        ax_system_error(&sink->failure, action);
}

/* Makes the hidden name: as a new file, or as a link to the nameless one. */
static bool take_hidden_name(ax_sink *sink)
{
    static unsigned serial;
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", sink->descriptor);
    int folder = (int)(ax_path_name(sink->target) - sink->target);
    for (int attempt = 0; attempt < 1000; attempt++) {
        char *hidden;
        if (asprintf(&hidden, "%.*s.axdsp-%ld-%u", folder, sink->target, (long)getpid(), serial++) < 0)
            return false;
        if (sink->descriptor >= 0
                ? linkat(AT_FDCWD, link, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0
                : (sink->descriptor = open(hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0) {
            sink->hidden = hidden;
            return true;
        }
        free(hidden);
        if (errno != EEXIST)
            break;
    }
    return false;
}

static void open_file(ax_sink *sink, const char *path, const struct stat *existing)
{
    char folder[PATH_MAX];
    if ((existing && access(path, W_OK) != 0) || !(sink->target = resolve(path))) {
        note_failure(sink, "cannot create");
        return;
    }
    snprintf(folder, sizeof folder, "%.*s", (int)(ax_path_name(sink->target) - sink->target), sink->target);
    if (access("/proc/self/fd", X_OK) == 0)
        sink->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (sink->descriptor < 0 && !take_hidden_name(sink))
        note_failure(sink, "cannot create");
    else if (existing)
        fchmod(sink->descriptor, existing->st_mode & 0777);
}

static void open_target(ax_sink *sink, const char *path, bool rewrites)
{
    struct stat status;
    bool is_output = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    bool exists = !is_output && stat(path, &status) == 0;
    if (!is_output && (!exists || S_ISREG(status.st_mode))) {
        open_file(sink, path, exists ? &status : NULL);
        return;
    }
    sink->descriptor =
        is_output ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_WRONLY | O_CLOEXEC);
    if (sink->descriptor < 0) {
        note_failure(sink, "cannot create");
    } else if (rewrites) {
        sink->stream = sink->descriptor;
        sink->failure.code = ax_scratch_file(&sink->descriptor, &sink->failure);
    }
}

/* A scratch sink has `beside`, and no path. */
static ax_status make_sink(const char *path, bool rewrites, const ax_sink *beside, ax_sink **opened,
                           ax_error *error)
{
    ax_sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return ax_error_no_memory(error);
    *sink = (ax_sink){.descriptor = -1, .stream = -1, .is_scratch = beside, .capacity = BUFFER_BYTES};
    sink->name = strdup(beside ? beside->name : strcmp(path, "-") == 0 ? "standard output" : path);
    sink->buffer = malloc(BUFFER_BYTES);
    if (!sink->name || !sink->buffer)
        ax_error_no_memory(&sink->failure);
    else if (!beside)
        open_target(sink, path, rewrites);
    else if (beside->target)
        open_file(sink, beside->target, NULL);
    else
        sink->failure.code = ax_scratch_file(&sink->descriptor, &sink->failure);
    ax_status status = ax_sink_check(sink, error);
    if (status == AX_OK)
        *opened = sink;
    else
        ax_sink_close(sink);
    return status;
}

ax_status ax_sink_open(const char *path, bool rewrites, ax_sink **sink, ax_error *error)
{
    return make_sink(path, rewrites, NULL, sink, error);
}

ax_status ax_sink_open_scratch(const ax_sink *beside, ax_sink **sink, ax_error *error)
{
    return make_sink(NULL, true, beside, sink, error);
}

static void write_behind(void *context)
{
    ax_sink *sink = context;
    sink->behind_failure.code =
        ax_write_all(sink->descriptor, sink->behind, LARGE_BUFFER_BYTES, &sink->behind_failure);
    if (!sink->is_scratch && sink->written - sink->written_back >= WRITE_BACK_BYTES) {
        sync_file_range(sink->descriptor, (off_t)sink->written_back, 0, SYNC_FILE_RANGE_WRITE);
        sink->written_back = sink->written;
    }
}

/* Waits for the errand. Returns whether all is well. */
static bool settle(ax_sink *sink)
{
    ax_errand_wait(&sink->errand);
    if (sink->failure.code == AX_OK && sink->behind_failure.code != AX_OK)
        sink->failure = sink->behind_failure;
    return sink->failure.code == AX_OK;
}

void ax_sink_flush(ax_sink *sink)
{
    if (settle(sink))
        sink->failure.code = ax_write_all(sink->descriptor, sink->buffer, sink->buffered, &sink->failure);
    sink->written += sink->buffered;
    sink->buffered = 0;
}

/* Without the memory, the sink goes on as it was. */
static void take_large_buffers(ax_sink *sink)
{
    char *first = malloc(LARGE_BUFFER_BYTES), *second = malloc(LARGE_BUFFER_BYTES);
    if (!first || !second) {
        free(first);
        free(second);
        return;
    }
    free(sink->buffer);
    sink->buffer = first;
    sink->behind = second;
    sink->capacity = LARGE_BUFFER_BYTES;
}

static void pass_on_full_buffer(ax_sink *sink)
{
    if (!sink->behind || !settle(sink)) {
        ax_sink_flush(sink);
        if (!sink->behind && sink->target && sink->written >= LARGE_BUFFER_BYTES)
            take_large_buffers(sink);
        return;
    }
    char *full = sink->buffer;
    sink->buffer = sink->behind;
    sink->behind = full;
    sink->written += sink->buffered;
    sink->buffered = 0;
    ax_errand_start(&sink->errand, write_behind, sink);
}

void ax_sink_write(ax_sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = ax_size_min(size - done, sink->capacity - sink->buffered);
        memcpy(sink->buffer + sink->buffered, (const char *)bytes + done, step);
        if ((sink->buffered += step) == sink->capacity)
            pass_on_full_buffer(sink);
    }
}

void ax_sink_print(ax_sink *sink, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        note_failure(sink, "cannot write");
        return;
    }
    ax_sink_write(sink, text, (size_t)length);
    free(text);
}

void ax_sink_patch(ax_sink *sink, uint64_t position, const void *bytes, size_t size)
{
    ax_sink_flush(sink);
    if (sink->failure.code == AX_OK &&
        pwrite(sink->descriptor, bytes, size, (off_t)position) != (ssize_t)size)
        note_failure(sink, "cannot write");
}

void ax_sink_read(ax_sink *sink, uint64_t position, void *bytes, size_t size)
{
    ax_sink_flush(sink);
    if (pread(sink->descriptor, bytes, size, (off_t)position) != (ssize_t)size) {
        note_failure(sink, "cannot read back");
        memset(bytes, 0, size);
    }
}

uint64_t ax_sink_size(const ax_sink *sink)
{
    return sink->written + sink->buffered;
}

bool ax_sink_is_stream(const ax_sink *sink)
{
    return !sink->target;
}

void ax_sink_make_private(ax_sink *sink)
{
    if (sink->target)
        fchmod(sink->descriptor, 0600);
}

ax_status ax_sink_check(const ax_sink *sink, ax_error *error)
{
    if (sink->failure.code == AX_OK)
        return AX_OK;
    *error = sink->failure;
    return ax_error_prefix(error, "%s: ", sink->name ? sink->name : "output");
}

static void send_gathered(ax_sink *sink)
{
    for (uint64_t done = 0; done < sink->written && sink->failure.code == AX_OK; done += BUFFER_BYTES) {
        size_t size = ax_size_min(BUFFER_BYTES, sink->written - done);
        ax_sink_read(sink, done, sink->buffer, size);
        if (sink->failure.code == AX_OK)
            sink->failure.code = ax_write_all(sink->stream, sink->buffer, size, &sink->failure);
    }
}

ax_status ax_sink_finish(ax_sink *sink, ax_error *error)
{
    ax_sink_flush(sink);
    ax_errand_close(&sink->errand);
    if (sink->stream >= 0)
        send_gathered(sink);
    if (sink->target && sink->failure.code == AX_OK &&
        ((fdatasync(sink->descriptor) != 0 && errno != EINVAL) || (!sink->hidden && !take_hidden_name(sink))))
        note_failure(sink, "cannot write");
    if (close(sink->descriptor) != 0)
        note_failure(sink, "cannot write");
    sink->descriptor = -1;
    free(sink->buffer);
    free(sink->behind);
    sink->buffer = sink->behind = NULL;
    return ax_sink_check(sink, error);
}

ax_status ax_sink_publish(ax_sink *sink, const char *path, ax_error *error)
{
    if (!sink->hidden)
        return AX_OK;
    if (rename(sink->hidden, path ? path : sink->target) != 0) {
        note_failure(sink, "cannot create");
    } else {
        free(sink->hidden);
        sink->hidden = NULL;
    }
    return ax_sink_check(sink, error);
}

void ax_sink_close(ax_sink *sink)
{
    if (!sink)
        return;
    ax_errand_close(&sink->errand);
    if (sink->descriptor >= 0)
        close(sink->descriptor);
    if (sink->stream >= 0)
        close(sink->stream);
    if (sink->hidden)
        unlink(sink->hidden);
    free(sink->hidden);
    free(sink->target);
    free(sink->name);
    free(sink->buffer);
    free(sink->behind);
    free(sink);
}
