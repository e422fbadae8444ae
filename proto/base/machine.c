/* Reads the limits of cgroups v1 and v2. Each of a group's ancestors limits it too. */
#include "base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Number `position` of a file of numbers. INFINITY if that is absent, "max" or not positive. */
static double read_limit(const char *directory, const char *name, int position)
{
    char path[PATH_MAX], line[64] = "";
    ax_text_format(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    double number = 0;
    for (int index = 0; rest && index <= position; index++)
        number = strtod(rest, &rest);
    return number > 0 ? number : INFINITY;
}

static double cpus_of_group(const char *directory)
{
    double quota = fmin(read_limit(directory, "cpu.max", 0), read_limit(directory, "cpu.cfs_quota_us", 0));
    double period = fmin(read_limit(directory, "cpu.max", 1), read_limit(directory, "cpu.cfs_period_us", 0));
    return isfinite(period) ? quota / period : INFINITY;
}

static double memory_of_group(const char *directory)
{
    return fmin(read_limit(directory, "memory.max", 0), read_limit(directory, "memory.limit_in_bytes", 0));
}

static bool lists(char *controllers, const char *controller)
{
    for (const char *each; (each = strsep(&controllers, ","));)
        if (strcmp(each, controller) == 0)
            return true;
    return false;
}

static double least_limit(const char *root, const char *controller, double (*limit_of)(const char *directory))
{
    double least = INFINITY;
    char line[PATH_MAX], directory[PATH_MAX];
    ax_text_format(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups)) {
        /* A line is id:controllers:path, with no controllers under v2. */
        line[strcspn(line, "\n")] = '\0';
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        bool is_unified = path && !*controllers;
        if (!path || !(is_unified || lists(controllers, controller)))
            continue;
        size_t top = ax_text_format(directory, sizeof directory, "%s/sys/fs/cgroup/%s", root,
                                    is_unified ? "." : controller);
        ax_text_append(directory, sizeof directory, "%s/", path);
        for (char *slash; (slash = strrchr(directory + top, '/'));) {
            *slash = '\0';
            least = fmin(least, limit_of(directory));
        }
    }
    if (groups)
        fclose(groups);
    return least;
}

size_t ax_machine_cpus(const char *root)
{
    cpu_set_t allowed;
    bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    double cpus = has_mask ? CPU_COUNT(&allowed) : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)fmax(1, fmin(cpus, ceil(least_limit(root, "cpu", cpus_of_group))));
}

size_t ax_machine_memory(const char *root)
{
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(physical, least_limit(root, "memory", memory_of_group));
}
