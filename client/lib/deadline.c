/* The clock, and waiting by it. */
#include "deadline.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <time.h>

enum {
    LONGEST_WAIT_SECONDS = 86400
};

double ax_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int ax_wait_until(int descriptor, short events, double deadline)
{
    for (;;) {
        double left = fmin(fmax(deadline - ax_now(), 0), LONGEST_WAIT_SECONDS);
        struct timespec wait = {.tv_sec = (time_t)left};
        wait.tv_nsec = (long)((left - (double)wait.tv_sec) * 1e9);
        struct pollfd watched = {.fd = descriptor, .events = events};
        int count = ppoll(&watched, 1, &wait, NULL);
        if (count > 0)
            return watched.revents;
        if (count < 0 && errno != EINTR)
            return POLLERR;
        if (ax_now() >= deadline)
            return 0;
    }
}
