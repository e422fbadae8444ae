/* From an analogue prototype, through a band transform and the bilinear transform, to sections. */
#include "numerics/design/iir_design.h"

#include <complex.h>
#include <math.h>

/* The roots of a real polynomial. Of each conjugate pair, only the one above the real axis is listed. */
typedef struct {
    size_t count;
    double complex values[2 * AX_MAX_IIR_ORDER + 1];
} roots;

typedef struct {
    roots zeros, poles;
    size_t zeros_at_infinity;
    double centre_gain; /* at the middle of the pass band */
} factors;

static bool is_real(double complex root)
{
    return cimag(root) == 0;
}

static void add_root(roots *list, double complex root)
{
    list->values[list->count++] = cimag(root) < 0 ? conj(root) : root;
}

/* A low-pass filter with its edge at 1 radian a second. */
static factors prototype(const ax_iir_spec *spec)
{
    double order = (double)spec->order, excess = sqrt(expm1(spec->decibels * M_LN10 / 10));
    double real_radius = 1, imaginary_radius = 1;
    if (spec->family != AX_BUTTERWORTH) {
        double angle = asinh(spec->family == AX_CHEBYSHEV_1 ? 1 / excess : excess) / order;
        real_radius = sinh(angle);
        imaginary_radius = cosh(angle);
    }
    factors result = {.zeros_at_infinity = spec->order, .centre_gain = 1};
    for (size_t step = 1 - spec->order % 2; step < spec->order; step += 2) {
        double angle = M_PI * (double)step / (2 * order);
        double complex pole = -real_radius * cos(angle) + imaginary_radius * sin(angle) * I;
        add_root(&result.poles, spec->family == AX_CHEBYSHEV_2 ? 1 / pole : pole);
        if (spec->family == AX_CHEBYSHEV_2 && step > 0) {
            add_root(&result.zeros, I / sin(angle));
            result.zeros_at_infinity -= 2;
        }
    }
    if (spec->family == AX_CHEBYSHEV_1 && spec->order % 2 == 0)
        result.centre_gain = 1 / hypot(1, excess);
    return result;
}

/* The analogue frequency that the bilinear transform, z = (1 + s) / (1 - s), takes to `frequency`. */
static double prewarp(double frequency)
{
    return tan(M_PI_2 * frequency);
}

static void add_digital(roots *list, double complex s)
{
    add_root(list, (1 + s) / (1 - s));
}

/* Adds the digital roots that one root of the prototype becomes. */
static void add_transformed(roots *list, double complex root, const ax_band *band)
{
    double low = prewarp(band->edges[0]);
    if (band->type == AX_HIGHPASS || band->type == AX_BANDSTOP)
        root = 1 / root;
    if (band->type == AX_LOWPASS || band->type == AX_HIGHPASS) {
        add_digital(list, root * low);
        return;
    }
    /* Of the two solutions of s^2 - 2 half s + low high = 0, the smaller is found without cancellation. */
    double high = prewarp(band->edges[1]);
    double complex half = root * (high - low) / 2, spread = csqrt(half * half - low * high);
    double complex larger = cabs(half + spread) > cabs(half - spread) ? half + spread : half - spread;
    add_digital(list, larger);
    if (!is_real(root) || is_real(larger))
        add_digital(list, low * high / larger);
}

static factors transform(const factors *analogue, const ax_band *band)
{
    factors digital = {.centre_gain = analogue->centre_gain};
    for (size_t i = 0; i < analogue->poles.count; i++)
        add_transformed(&digital.poles, analogue->poles.values[i], band);
    for (size_t i = 0; i < analogue->zeros.count; i++)
        add_transformed(&digital.zeros, analogue->zeros.values[i], band);
    for (size_t i = 0; i < analogue->zeros_at_infinity; i++) {
        if (band->type == AX_LOWPASS || band->type == AX_BANDPASS)
            add_root(&digital.zeros, -1);
        if (band->type == AX_HIGHPASS || band->type == AX_BANDPASS)
            add_root(&digital.zeros, 1);
        if (band->type == AX_BANDSTOP)
            add_digital(&digital.zeros, sqrt(prewarp(band->edges[0]) * prewarp(band->edges[1])) * I);
    }
    return digital;
}

/* The gain that gives the product of the factors its proper value at `frequency`. */
static double overall_gain(const factors *digital, double frequency)
{
    double complex z = cexp(M_PI * frequency * I);
    double logarithm = 0;
    for (int side = 0; side < 2; side++) {
        const roots *list = side ? &digital->zeros : &digital->poles;
        for (size_t i = 0; i < list->count; i++) {
            double complex root = list->values[i];
            double size = cabs(z - root) * (is_real(root) ? 1 : cabs(z - conj(root)));
            logarithm += side ? -log(size) : log(size);
        }
    }
    return digital->centre_gain * exp(logarithm);
}

/* Removes and returns the root that is nearest to `*target`, or for NULL to the unit circle. */
static double complex take_nearest(roots *list, const double complex *target, bool only_real)
{
    size_t best = list->count;
    double least = INFINITY;
    for (size_t i = 0; i < list->count; i++) {
        double complex root = list->values[i];
        double distance = target ? cabs(root - *target) : fabs(1 - cabs(root));
        if (distance < least && (!only_real || is_real(root))) {
            least = distance;
            best = i;
        }
    }
    /* Rounding can spoil the roots of an extreme design. The section then fails its test of stability. */
    if (best == list->count)
        return NAN;
    double complex root = list->values[best];
    list->values[best] = list->values[--list->count];
    return root;
}

/* The least damped poles go last, each pair with the zeros nearest to it, which keeps every section's
 * gain modest. */
static ax_section take_section(factors *digital, double gain)
{
    double complex pole = take_nearest(&digital->poles, NULL, false);
    double complex other_pole = is_real(pole) ? take_nearest(&digital->poles, NULL, true) : conj(pole);
    double complex zero = take_nearest(&digital->zeros, &pole, false);
    double complex other_zero = is_real(zero) ? take_nearest(&digital->zeros, &pole, true) : conj(zero);
    /* In all these families, zeros that are not real lie on the unit circle. */
    double product = is_real(zero) ? creal(zero * other_zero) : 1;
    double b[3] = {gain, -gain * creal(zero + other_zero), gain * product};
    return ax_section_of(b, -creal(pole + other_pole), creal(pole * other_pole));
}

size_t ax_design_iir(const ax_iir_spec *spec, ax_section sections[AX_MAX_IIR_ORDER])
{
    factors analogue = prototype(spec);
    factors digital = transform(&analogue, &spec->band);
    double gain = overall_gain(&digital, ax_band_centre(&spec->band));
    size_t degree = spec->band.type >= AX_BANDPASS ? 2 * spec->order : spec->order;
    if (degree % 2 == 1) {
        add_root(&digital.poles, 0);
        add_root(&digital.zeros, 0);
    }
    size_t count = (degree + 1) / 2;
    for (size_t i = count; i-- > 0;)
        sections[i] = take_section(&digital, i == 0 ? gain : 1);
    return count;
}

double ax_band_centre(const ax_band *band)
{
    if (band->type == AX_BANDPASS)
        return atan(sqrt(prewarp(band->edges[0]) * prewarp(band->edges[1]))) / M_PI_2;
    return band->type == AX_HIGHPASS;
}

ax_section ax_design_resonator(double frequency, double quality, bool notch)
{
    double gain = 1 / (1 + prewarp(frequency / quality));
    double a1 = -2 * gain * cos(M_PI * frequency), a2 = 2 * gain - 1;
    if (notch)
        return ax_section_of((double[]){gain, a1, gain}, a1, a2);
    return ax_section_of((double[]){1 - gain, 0, gain - 1}, a1, a2);
}

ax_section ax_section_of(const double b[3], double a1, double a2)
{
    ax_section section = {.b0 = b[0], .b1 = b[1], .b2 = b[2], .a1 = a1, .a2 = a2};
    ax_steady_state(b, (double[]){1, a1, a2}, 2, section.steady);
    return section;
}

bool ax_section_is_stable(const ax_section *section)
{
    return isfinite(section->steady[0]) && isfinite(section->steady[1]) && fabs(section->a2) < 1 &&
           fabs(section->a1) < 1 + section->a2;
}

/* The Schur-Cohn test: every reflection coefficient of the equivalent lattice is under 1 in size. */
bool ax_denominator_is_stable(const double *a, size_t order, long double *work)
{
    for (size_t i = 0; i <= order; i++)
        work[i] = a[i];
    for (size_t degree = order; degree > 0; degree--) {
        long double reflection = work[degree], scale = (1 - reflection) * (1 + reflection);
        if (!(scale > 0))
            return false;
        for (size_t low = 1, high = degree - 1; low <= high; low++, high--) {
            long double first = work[low], second = work[high];
            work[low] = (first - reflection * second) / scale;
            work[high] = (second - reflection * first) / scale;
        }
    }
    return true;
}

void ax_steady_state(const double *b, const double *a, size_t order, double *steady)
{
    double numerator = 0, denominator = 0;
    for (size_t i = 0; i <= order; i++) {
        numerator += b[i];
        denominator += a[i];
    }
    double gain = numerator / denominator, sum = 0;
    for (size_t i = order; i > 0; i--) {
        sum += b[i] - gain * a[i];
        steady[i - 1] = sum;
    }
}
