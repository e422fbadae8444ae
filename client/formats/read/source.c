/* Buffered bytes from a file or a pipe. */
#include "formats/read/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/budget.h"
#include "formats/common/system.h"

enum {
    LEAST_READ = 64 << 10,
    LARGEST_BUFFER = 256 << 20, /* what a damaged header can make us allocate */
};

ax_status ax_source_open(ax_source *source, const char *path, ax_error *error)
{
    int descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return ax_system_error(error, "cannot open");
    *source = (ax_source){.open = true, .descriptor = descriptor};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return ax_system_error(error, "cannot open");
    if (S_ISDIR(status.st_mode))
        return ax_error_set(error, AX_INVALID_ARGUMENT, "file", "is a folder, not a file");
    source->seekable = S_ISREG(status.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0;
    if (source->seekable) {
        source->size = (uint64_t)status.st_size;
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    return AX_OK;
}

void ax_source_close(ax_source *source)
{
    if (source->open)
        close(source->descriptor);
    free(source->buffer);
    *source = (ax_source){0};
}

/* Moves what is available to the start of a buffer of at least `size` bytes. */
static ax_status make_room(ax_source *source, size_t size, ax_error *error)
{
    if (size > LARGEST_BUFFER)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "file", "would need over %d MiB at once",
                            LARGEST_BUFFER >> 20);
    if (source->available > 0)
        memmove(source->buffer, source->bytes, source->available);
    source->bytes = source->buffer;
    if (size <= source->capacity)
        return AX_OK;
    uint8_t *larger = realloc(source->buffer, size);
    if (!larger)
        return ax_error_no_memory(error);
    source->bytes = source->buffer = larger;
    source->capacity = size;
    return AX_OK;
}

static ax_status wait_for_bytes(ax_source *source, ax_error *error)
{
    struct pollfd readable = {.fd = source->descriptor, .events = POLLIN};
    for (int milliseconds = 1; !ax_interruption(); milliseconds = 1000) {
        int ready = poll(&readable, 1, milliseconds);
        if (ready > 0)
            return AX_OK;
        if (ready < 0 && errno != EINTR)
            return ax_system_error(error, "cannot read");
        if (source->while_idle)
            AX_TRY(source->while_idle(source->idle_context, error));
    }
    errno = EINTR;
    return ax_system_error(error, "cannot read");
}

static ax_status read_descriptor(ax_source *source, void *out, size_t room, size_t *count, ax_error *error)
{
    if (!source->seekable)
        AX_TRY(wait_for_bytes(source, error));
    ssize_t result = read(source->descriptor, out, room);
    *count = result < 0 ? 0 : (size_t)result;
    return result < 0 ? ax_system_error(error, "cannot read") : AX_OK;
}

ax_status ax_source_fill(ax_source *source, size_t least, size_t most, ax_error *error)
{
    if (source->available >= least || source->ended)
        return AX_OK;
    /* A large request is read exactly, so that nothing is left over to be moved next time. */
    size_t goal = ax_size_max(ax_size_max(least, most), LEAST_READ);
    AX_TRY(make_room(source, goal, error));
    while (source->available < least && !source->ended) {
        size_t count = 0, room = goal - source->available;
        uint8_t *out = source->buffer + source->available;
        AX_TRY(source->produce ? source->produce(source->producer, out, room, &count, error)
                               : read_descriptor(source, out, room, &count, error));
        source->ended = count == 0;
        source->available += count;
    }
    return AX_OK;
}

void ax_source_consume(ax_source *source, size_t count)
{
    if (count == 0)
        return;
    source->bytes += count;
    source->available -= count;
    source->position += count;
}

static ax_status ends_early(ax_error *error)
{
    return ax_error_set(error, AX_DATA_LOSS, "bad_file", "ends too early");
}

ax_status ax_source_skip(ax_source *source, uint64_t count, ax_error *error)
{
    while (count > 0) {
        AX_TRY(ax_source_fill(source, 1, 1, error));
        if (source->available == 0)
            return ends_early(error);
        size_t step = ax_size_min(source->available, count);
        ax_source_consume(source, step);
        count -= step;
    }
    return AX_OK;
}

ax_status ax_source_seek(ax_source *source, uint64_t position, ax_error *error)
{
    if (lseek(source->descriptor, (off_t)position, SEEK_SET) < 0)
        return ax_system_error(error, "cannot seek");
    source->position = position;
    source->available = 0;
    source->ended = false;
    return AX_OK;
}

bool ax_source_is_idle(const ax_source *source)
{
    struct pollfd readable = {.fd = source->descriptor, .events = POLLIN};
    return source->open && !source->seekable && !source->ended && poll(&readable, 1, 0) == 0;
}

static ax_status copy_rest(ax_source *source, int copy, uint64_t *size, ax_error *error)
{
    for (;;) {
        AX_TRY(ax_source_fill(source, 1, 1, error));
        if (source->available == 0)
            return lseek(copy, 0, SEEK_SET) == 0 ? AX_OK : ax_system_error(error, "cannot seek");
        AX_TRY(ax_write_all(copy, source->bytes, source->available, error));
        *size += source->available;
        ax_source_consume(source, source->available);
    }
}

ax_status ax_source_make_seekable(ax_source *source, ax_error *error)
{
    if (source->seekable)
        return AX_OK;
    ax_source copy = {.open = true, .seekable = true};
    AX_TRY(ax_scratch_file(&copy.descriptor, error));
    ax_status status = copy_rest(source, copy.descriptor, &copy.size, error);
    ax_source_close(source);
    *source = copy;
    return status;
}

ax_status ax_source_read_at(ax_source *source, uint64_t position, void *out, size_t count, ax_error *error)
{
    for (size_t done = 0; done < count;) {
        ssize_t step = pread(source->descriptor, (char *)out + done, count - done, (off_t)(position + done));
        if (step < 0)
            return ax_system_error(error, "cannot read");
        if (step == 0)
            return ends_early(error);
        done += (size_t)step;
    }
    return AX_OK;
}
