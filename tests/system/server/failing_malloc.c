/* Preloaded into a program, fails one chosen allocation and counts the live ones. The test steers it
 * through the file that FAILING_MALLOC names, which both have mapped. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/* NULL until this library has started. */
static struct {
    _Atomic int64_t countdown; /* each allocation lowers it, and the one that takes it to 0 fails */
    _Atomic int64_t live;
} * control;

/* The C library's, or a sanitizer's. */
static void *(*next_malloc)(size_t), *(*next_calloc)(size_t, size_t), *(*next_realloc)(void *, size_t);
static void (*next_free)(void *);

static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

/* The loader and the sanitizers allocate before those can be looked up. */
static _Alignas(16) char early[1 << 20];
static _Atomic size_t early_used;

__attribute__((constructor)) static void start(void)
{
    next_malloc = dlsym(RTLD_NEXT, "malloc");
    next_calloc = dlsym(RTLD_NEXT, "calloc");
    next_realloc = dlsym(RTLD_NEXT, "realloc");
    next_free = dlsym(RTLD_NEXT, "free");
    const char *path = getenv("FAILING_MALLOC");
    int file = path ? open(path, O_RDWR) : -1;
    void *mapped = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED)
        abort();
    close(file);
    control = mapped;
}

static void *take_early(size_t size)
{
    char *memory = early + atomic_fetch_add(&early_used, (size | 15) + 1);
    if (early_used > sizeof early / 2)
        abort();
    return memory;
}

static bool is_early(const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)early < sizeof early;
}

static bool must_fail(void)
{
    if (is_spared || --control->countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    control->live += memory != NULL;
    return memory;
}

EXPORTED void *malloc(size_t size)
{
    return !control ? take_early(size) : must_fail() ? NULL : counted(next_malloc(size));
}

static bool is_in_loader(const void *code)
{
    Dl_info library;
    return dladdr(code, &library) && (uintptr_t)library.dli_fbase == getauxval(AT_BASE);
}

/* The loader's table for a thread is not counted. It stays with the thread's stack, which glibc keeps for
 * reuse, so the count would rise whenever more threads happen to overlap than before. */
EXPORTED void *calloc(size_t count, size_t size)
{
    if (control && must_fail())
        return NULL;
    if (!control || is_in_loader(__builtin_return_address(0)))
        return take_early(count * size);
    return counted(next_calloc(count, size));
}

EXPORTED void *realloc(void *memory, size_t size)
{
    if (!memory)
        return malloc(size);
    if (is_early(memory))
        return memmove(take_early(size), memory, size);
    return must_fail() ? NULL : next_realloc(memory, size);
}

EXPORTED void free(void *memory)
{
    if (!memory || !control || is_early(memory))
        return;
    control->live--;
    next_free(memory);
}

/* A sanitizer calls this as each thread starts, and aborts if it fails. */
EXPORTED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    is_spared = true;
    int (*next)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int failure = next(thread, attributes);
    is_spared = false;
    return failure;
}
