/* Preloaded into a program, fails one chosen allocation and counts the live ones. The test steers it
 * through the file that FAILING_MALLOC names, which both have mapped. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *)find(&next_##name, #name))

typedef struct {
    _Atomic int64_t countdown; /* each allocation lowers it, and the one that takes it to 0 fails */
    _Atomic int64_t live;
} control;

static control early, *shared = &early;

/* The C library's, or a sanitizer's. All are found before the program starts a thread. */
static void *next_malloc, *next_calloc, *next_realloc, *next_free;

static void *find(void **function, const char *name)
{
    if (!*function)
        *function = dlsym(RTLD_NEXT, name);
    return *function;
}

__attribute__((constructor)) static void map_control(void)
{
    const char *path = getenv("FAILING_MALLOC");
    int file = path ? open(path, O_RDWR) : -1;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED || !NEXT(malloc) || !NEXT(calloc) || !NEXT(realloc) || !NEXT(free))
        abort();
    close(file);
}

static bool must_fail(void)
{
    if (--shared->countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    shared->live += memory != NULL;
    return memory;
}

EXPORTED void *malloc(size_t size)
{
    return must_fail() ? NULL : counted(NEXT(malloc)(size));
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : counted(NEXT(calloc)(count, size));
}

EXPORTED void *realloc(void *memory, size_t size)
{
    if (!memory)
        return malloc(size);
    return must_fail() ? NULL : NEXT(realloc)(memory, size);
}

EXPORTED void free(void *memory)
{
    shared->live -= memory != NULL;
    NEXT(free)(memory);
}
