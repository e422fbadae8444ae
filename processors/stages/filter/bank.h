/* A bank of FIR kernels as a stage: all that filterbank, filterbank_design and cwt need beside the kernels.
 */
#ifndef AX_STAGES_FILTER_BANK_H
#define AX_STAGES_FILTER_BANK_H

#include "numerics/design/minimum_phase.h"
#include "stages/filter/convolver.h"

enum {
    AX_MAX_KERNELS = 4096
};

/* clang-format off */
#define AX_MIN_PHASE_SETTING(settings)                                                                     \
    {AX_FIELD(settings, min_phase), .preset = "none", .choices = AX_LIST("none", "hilbert", "homomorphic"), \
     .help = "Replaces each real kernel by a minimum-phase one of half the length, whose gain is about the " \
             "square root of its own. hilbert suits only equiripple kernels with gains of 0 and 1."}
#define AX_BANK_SETTINGS(settings)                                                                         \
    {AX_FIELD(settings, mode), .preset = "conv", .choices = AX_LIST("conv", "fft", "auto"), .live = true,  \
     .help = "Has no effect: every mode convolves directly, and gives a row for each row at once."},       \
    AX_MIN_PHASE_SETTING(settings),                                                                        \
    {AX_FIELD(settings, new_axis), .preset = "kernel", .help = "The name of the dimension of kernels."},   \
    AX_AXIS_SETTING(settings)
/* clang-format on */

/* Taps in derived memory. */
typedef struct {
    const double *real, *imaginary; /* NULL for a real kernel */
    size_t count;
} ax_bank_kernel;

typedef struct {
    ax_convolver convolver;
    size_t kernel_count;
    bool complex_kernels;
    const char *dim_name;
} ax_bank;

/* Applies the setting `min_phase` to each kernel. */
AX_MUST_CHECK ax_status ax_bank_change_phase(ax_stage *stage, ax_bank_kernel *kernels, size_t count,
                                             int min_phase);

/* Declares the state, and an output whose last dimensions are `dim`, with one entry a kernel, and then the
 * chunk dimension. The input must have a chunk dimension. */
AX_MUST_CHECK ax_status ax_bank_configure(ax_stage *stage, ax_bank *bank, const ax_layout *in,
                                          const ax_bank_kernel *kernels, ax_dim dim);

/* The `key` and `run` of a processor whose instance is a bank. The key adds the dtype. */
void ax_bank_key(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);
ax_status ax_bank_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

#endif
