/* Since Linux 6.12 a thread may choose its time slice, and on waking it may preempt one with a longer slice.
 * Earlier kernels ignore the slice, and go by the nice value alone. Neither change needs a privilege. */
#include "platform/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    IO_SLICE_NANOS = 400000, /* a cheap chunk fits */
    WORKER_SLICE_NANOS = 5000000,
    WORKER_NICENESS = 5,
};

/* The kernel's struct sched_attr, which older C libraries lack. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
} attributes;

static void adjust(uint64_t slice_nanos, int added_niceness)
{
    attributes wanted = {0};
    if (syscall(SYS_sched_getattr, 0, &wanted, sizeof wanted, 0) != 0 || wanted.policy != SCHED_OTHER)
        return;
    wanted.runtime = slice_nanos;
    wanted.nice += added_niceness; /* the kernel clamps it */
    syscall(SYS_sched_setattr, 0, &wanted, 0);
}

void ax_priority_of_io(void)
{
    adjust(IO_SLICE_NANOS, 0);
}

void ax_priority_of_worker(void)
{
    adjust(WORKER_SLICE_NANOS, WORKER_NICENESS);
}
