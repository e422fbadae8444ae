/* The spin, and its back-off. */
#include "link/spin.h"

#include <math.h>
#include <poll.h>

#include "base/clock.h"

/* A longer pause between two polls means that another thread had the CPU. */
static const double preemption_seconds = 200e-6;
static const double least_rest = 4, most_extra_rest = 250, longest_rest_seconds = 1;
static const double forgiveness = 0.99; /* of the extra rest, with each spin that succeeds */

static void rest(ax_spinner *spinner, double started, double now)
{
    double multiple = least_rest + spinner->extra_rest;
    spinner->rests_until = now + fmin(multiple * (now - started), longest_rest_seconds);
    spinner->extra_rest = fmin(spinner->extra_rest + multiple, most_extra_rest);
}

int ax_spin(ax_spinner *spinner, int descriptor, short events, double deadline)
{
    if (spinner->seconds <= 0)
        return 0;
    double started = ax_clock_seconds();
    if (started < spinner->rests_until)
        return 0;
    for (double before = started; before < deadline;) {
        struct pollfd watched = {.fd = descriptor, .events = events};
        int caught = poll(&watched, 1, 0) > 0 ? watched.revents : 0;
        double now = ax_clock_seconds();
        if (now - before > preemption_seconds || (!caught && now - started >= spinner->seconds)) {
            rest(spinner, started, now);
            return caught;
        }
        if (caught) {
            spinner->extra_rest *= forgiveness;
            return caught;
        }
        before = now;
    }
    return 0;
}
