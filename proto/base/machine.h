/* How much of the machine this process may really use. `root` is where /proc and /sys lie, usually "". */
#ifndef AX_BASE_MACHINE_H
#define AX_BASE_MACHINE_H

#include <stddef.h>

/* The CPUs of its affinity mask or, if that is less, its cgroup's quota rounded up. At least 1. */
size_t ax_machine_cpus(const char *root);

/* Bytes: the least of the physical memory and the limits of its cgroups. */
size_t ax_machine_memory(const char *root);

#endif
