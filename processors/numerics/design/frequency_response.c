/* Evaluates filters on the unit circle. */
#include "numerics/design/frequency_response.h"

#include <complex.h>
#include <math.h>

ax_frequency_response ax_taps_response(const double *taps, size_t count, double frequency)
{
    double complex turn = cexp(-M_PI * frequency * I), value = 0, moment = 0;
    for (size_t i = count; i-- > 0;) {
        value = value * turn + taps[i];
        moment = moment * turn + (double)i * taps[i];
    }
    return (ax_frequency_response){.gain = cabs(value), .delay = value == 0 ? 0 : creal(moment / value)};
}

ax_frequency_response ax_ratio_response(const double *b, const double *a, size_t count, double frequency)
{
    ax_frequency_response above = ax_taps_response(b, count, frequency),
                          below = ax_taps_response(a, count, frequency);
    return (ax_frequency_response){.gain = above.gain / below.gain, .delay = above.delay - below.delay};
}

ax_frequency_response ax_sections_response(const ax_section *sections, size_t count, double frequency)
{
    ax_frequency_response total = {.gain = 1};
    for (const ax_section *section = sections; section < sections + count; section++) {
        ax_frequency_response part = ax_ratio_response((double[]){section->b0, section->b1, section->b2},
                                                       (double[]){1, section->a1, section->a2}, 3, frequency);
        total.gain *= part.gain;
        total.delay += part.delay;
    }
    return total;
}

double ax_taps_delay(const double *taps, size_t count)
{
    /* Taken about the middle, in pairs, the moment of symmetric taps is exactly zero. */
    double middle = (double)(count - 1) / 2, energy = 0, moment = 0;
    for (size_t i = 0; i < count; i++) {
        double early = taps[i], late = taps[count - 1 - i];
        energy += 2 * early * early;
        moment += (middle - (double)i) * (late * late - early * early);
    }
    return middle + (isnormal(energy) && isfinite(moment) ? moment / energy : 0);
}
