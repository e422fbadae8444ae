/* The instance and the `run` of every stage that is a function of one sample. */
#ifndef AX_SUPPORT_ELEMENTWISE_H
#define AX_SUPPORT_ELEMENTWISE_H

#include <complex.h>
#include <float.h>

#include "api/processor.h"
#include "numerics/kernels/pointwise.h"

/* For a settings row that takes any finite number. */
#define AX_ANY_NUMBER .min = -DBL_MAX, .max = DBL_MAX

typedef struct {
    ax_pointwise_function function;
    double a, b;
    double complex (*of_complex)(double complex x, double a, double b); /* if the stage takes those */
    ax_pointwise_kernel *kernel;
} ax_elementwise;

/* Completes `plan` as the instance, and gives the output the layout of the input. */
ax_status ax_elementwise_configure(ax_stage *stage, void *instance, const ax_layout *in, ax_elementwise plan);

/* The same for a x + b, of real or complex samples. */
ax_status ax_elementwise_linear(ax_stage *stage, void *instance, const ax_layout *in, double a, double b);

ax_status ax_elementwise_run(ax_stage *stage, const void *instance, unsigned port, const ax_chunk *in);

/* The members of a descriptor that all these stages share. */
#define AX_ELEMENTWISE .stateless = true, .instance_size = sizeof(ax_elementwise), .run = ax_elementwise_run

/* Sets output 0 to the layout of the input with another dtype. */
ax_status ax_set_output_dtype(ax_stage *stage, const ax_layout *in, ax_dtype dtype);

/* How many real numbers make one element. */
static inline size_t ax_parts_of(ax_dtype dtype)
{
    return ax_dtype_is_complex(dtype) ? 2 : 1;
}

/* The `key` of a stage whose state has a size of its own for complex samples. */
void ax_key_on_parts(const void *settings, unsigned port, const ax_layout *in, ax_state_key *key);

#endif
