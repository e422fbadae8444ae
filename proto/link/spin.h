/* Polls a socket for a while before its caller sleeps, which saves the time that an idle CPU takes to wake.
 */
#ifndef AX_LINK_SPIN_H
#define AX_LINK_SPIN_H

/* Start with {.seconds = s}; with 0 it never spins. For one thread at a time. */
typedef struct {
    double seconds;
    double rests_until; /* on the monotonic clock */
    double last_rest;   /* as a multiple of the time that the failed spin took */
} ax_spinner;

/* Returns poll's events as soon as there are any. Returns 0, and the caller should sleep, after `seconds`, at
 * `deadline`, or at once while the spinner rests.
 *
 * A spin that catches nothing, or loses its CPU, may have kept the other end from running. The spinner then
 * rests for several times as long as that spin took, so that on an overloaded machine most of the time goes
 * to sleeping waits. */
int ax_spin(ax_spinner *spinner, int descriptor, short events, double deadline);

#endif
