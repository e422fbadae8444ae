/* Counts calls of malloc, and makes a chosen one fail. Needs the linker's --wrap=malloc. */
#ifndef TEST_ALLOCATIONS_H
#define TEST_ALLOCATIONS_H

#include <stdbool.h>
#include <stddef.h>

size_t allocation_count(void);

/* The `nth` allocation from now, counting from 1, will fail. */
void fail_allocation(size_t nth);

/* Returns whether it did. */
bool stop_failing_allocations(void);

#endif
