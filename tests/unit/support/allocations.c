/* Stands in for malloc. */
#include "support/allocations.h"

static size_t count, failing;

/* The linker fixes these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    return ++count == failing ? NULL : __real_malloc(size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

size_t allocation_count(void)
{
    return count;
}

void fail_allocation(size_t nth)
{
    failing = count + nth;
}

bool stop_failing_allocations(void)
{
    bool has_failed = failing != 0 && count >= failing;
    failing = 0;
    return has_failed;
}
