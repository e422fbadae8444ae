/* The spin, and its back-off. */
#include "link/spin.h"

#include <math.h>
#include <poll.h>

#include "base/clock.h"

/* A longer pause between two polls means that another thread had the CPU. */
static const double preemption_seconds = 200e-6;
static const double least_rest = 4, rest_growth = 4, most_rest = 256, longest_rest_seconds = 1;

/* A failure is a chance event if spinning had gone well for this many times as long as the failed spin took.
 */
static const double calm = 20;

static void rest(ax_spinner *spinner, double started, double now)
{
    double lost = now - started;
    bool fails_again = started - spinner->rests_until < calm * lost;
    spinner->last_rest =
        fails_again ? fmin(fmax(rest_growth * spinner->last_rest, least_rest), most_rest) : least_rest;
    spinner->rests_until = now + fmin(spinner->last_rest * lost, longest_rest_seconds);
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
        if (caught)
            return caught;
        before = now;
    }
    return 0;
}
