/* Everything is tried at the start, so that a server never runs without what it was told to have. */
#include "platform/realtime.h"

#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/budget.h"

enum {
    LOCKED_STACK_BYTES = 2 << 20,
    /* Code, stacks, and the address space that malloc sets aside for each of its heaps. */
    LOCKED_OVERHEAD_BYTES = 512 << 20,
};

static bool read_cpu(const char **text, unsigned long *cpu)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return *cpu < CPU_SETSIZE;
}

ax_status ax_realtime_parse_cpus(const char *list, cpu_set_t *cpus, ax_error *error)
{
    CPU_ZERO(cpus);
    unsigned long first, last;
    for (const char *text = list; read_cpu(&text, &first);) {
        last = first;
        if (*text == '-' && (text++, !read_cpu(&text, &last) || last < first))
            break;
        while (first <= last)
            CPU_SET(first++, cpus);
        if (!*text)
            return AX_OK;
        if (*text++ != ',')
            break;
    }
    return ax_usage_error(error, "--lane-cpus takes CPU numbers below %d, such as 2 or 2,4-7, not \"%s\"",
                          CPU_SETSIZE, list);
}

ax_status ax_realtime_enter(int cpu, size_t priority, ax_error *error)
{
    if (cpu >= 0) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(cpu, &only);
        if (sched_setaffinity(0, sizeof only, &only) != 0)
            return ax_error_set(error, AX_PERMISSION_DENIED, "no_permission",
                                "--lane-cpus: CPU %d does not exist, is offline, or is not in this process's "
                                "cpuset (docker --cpuset-cpus): %s",
                                cpu, strerror(errno));
    }
    struct sched_param wanted = {.sched_priority = (int)priority};
    int failure = priority ? pthread_setschedparam(pthread_self(), SCHED_FIFO, &wanted) : 0;
    if (failure)
        return ax_error_set(
            error, AX_PERMISSION_DENIED, "no_permission",
            "--realtime %zu needs the capability CAP_SYS_NICE or an RLIMIT_RTPRIO of at least "
            "%zu (ulimit -r), and real-time runtime for its cgroup if the kernel limits that "
            "(cpu.rt_runtime_us): %s",
            priority, priority, strerror(failure));
    return AX_OK;
}

static bool may_lock_without_limit(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &header, held) == 0 &&
           (held[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK));
}

static ax_status lock_memory(const ax_config *config, ax_error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
    /* Under a smaller limit locking would succeed now, and allocations would fail in mid-stream. */
    size_t needed = ax_size_add(config->max_memory, LOCKED_OVERHEAD_BYTES);
    if ((limit.rlim_cur < needed && !may_lock_without_limit()) || mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return ax_error_set(
            error, AX_PERMISSION_DENIED, "no_permission",
            "--lock-memory needs the capability CAP_IPC_LOCK, or an RLIMIT_MEMLOCK (ulimit -l) "
            "of at least %zu KiB, which is --max-memory and 512 MiB more",
            needed >> 10);
    /* A locked stack is resident in full. */
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, LOCKED_STACK_BYTES);
        pthread_setattr_default_np(&attributes);
        pthread_attr_destroy(&attributes);
    }
    return AX_OK;
}

typedef struct {
    const ax_config *config;
    ax_error *error;
    ax_status status;
} rehearsal;

static void *try_out(void *argument)
{
    rehearsal *self = argument;
    for (int cpu = 0; cpu < CPU_SETSIZE && self->status == AX_OK; cpu++)
        if (CPU_ISSET(cpu, &self->config->lane_cpus))
            self->status = ax_realtime_enter(cpu, 0, self->error);
    if (self->status == AX_OK)
        self->status = ax_realtime_enter(-1, self->config->realtime, self->error);
    return NULL;
}

ax_status ax_realtime_prepare(const ax_config *config, ax_error *error)
{
    if (config->lock_memory)
        AX_TRY(lock_memory(config, error));
    if (!config->lane_cpu_list && !config->realtime)
        return AX_OK;
    /* On a thread of its own, so that later threads inherit nothing from the trial. */
    rehearsal self = {config, error};
    pthread_t thread;
    if (pthread_create(&thread, NULL, try_out, &self) != 0)
        return ax_error_set(error, AX_RESOURCE_EXHAUSTED, "no_thread", "cannot start a thread");
    pthread_join(thread, NULL);
    return self.status;
}
