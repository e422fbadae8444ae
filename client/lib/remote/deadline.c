/* A poll that keeps to its deadline. */
#include "remote/deadline.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <time.h>

enum {
    LONGEST_WAIT_SECONDS = 86400
};

int ax_wait_until(int descriptor, short events, double deadline)
{
    for (;;) {
        double left = fmin(fmax(deadline - ax_clock_seconds(), 0), LONGEST_WAIT_SECONDS);
        struct timespec wait = {.tv_sec = (time_t)left};
        wait.tv_nsec = (long)((left - (double)wait.tv_sec) * 1e9);
        struct pollfd watched = {.fd = descriptor, .events = events};
        int count = ppoll(&watched, 1, &wait, NULL);
        if (count > 0)
            return watched.revents;
        if (count < 0 && errno != EINTR)
            return POLLERR;
        if (ax_clock_seconds() >= deadline)
            return 0;
    }
}
