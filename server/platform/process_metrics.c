/* Asks the system what this process uses. */
#include "platform/process_metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void write_metric(ax_page *page, const char *name, const char *type, const char *help, double value)
{
    ax_page_print(page, "# HELP process_%s %s\n# TYPE process_%s %s\nprocess_%s %.15g\n", name, help, name,
                  type, name, value);
}

/* The second number of statm, or 0. */
static double resident_pages(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char line[128];
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? strtod(second, NULL) : 0;
}

void ax_process_write_metrics(ax_page *page)
{
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        write_metric(page, "cpu_seconds_total", "counter", "User and system CPU time.",
                     (double)used.tv_sec + (double)used.tv_nsec / 1e9);
    double pages = resident_pages();
    if (pages > 0)
        write_metric(page, "resident_memory_bytes", "gauge", "Resident memory.",
                     pages * (double)sysconf(_SC_PAGESIZE));
}
