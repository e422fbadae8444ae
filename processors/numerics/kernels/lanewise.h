/* The operations that formulas are made of. Each works lane by lane on up to four arrays of real numbers. */
#ifndef AX_NUMERICS_KERNELS_LANEWISE_H
#define AX_NUMERICS_KERNELS_LANEWISE_H

#include "array/simd.h"

enum {
    AX_MOST_OPERANDS = 4,
    AX_WIDEST_VECTOR_BYTES = 64,
};

/* The operands are a, b, c and d. Unless a comment says otherwise, each is NumPy's function of that name.
 * A comparison gives 1 or 0. No product is fused with a sum, so results are rounded as NumPy's are. */
typedef enum {
    AX_LANE_NONE,
    AX_LANE_NEGATIVE,
    AX_LANE_ADD,
    AX_LANE_SUBTRACT,
    AX_LANE_MULTIPLY,
    AX_LANE_DIVIDE,
    AX_LANE_PRODUCT_PLUS,          /* a b + c */
    AX_LANE_PRODUCT_MINUS,         /* a b - c */
    AX_LANE_MINUS_PRODUCT,         /* c - a b */
    AX_LANE_PRODUCT_PLUS_PRODUCT,  /* a b + c d */
    AX_LANE_PRODUCT_MINUS_PRODUCT, /* a b - c d */
    AX_LANE_ABSOLUTE,
    AX_LANE_COPYSIGN,
    AX_LANE_MINIMUM,
    AX_LANE_MAXIMUM,
    AX_LANE_LESS,
    AX_LANE_LESS_EQUAL,
    AX_LANE_EQUAL,
    AX_LANE_NOT_EQUAL,
    AX_LANE_WHERE,
    AX_LANE_FINITE_OR, /* a where that is finite, or else b */
    AX_LANE_RINT,
    AX_LANE_FMOD,
    AX_LANE_SQRT,
    AX_LANE_HYPOT,
    AX_LANE_EXP,
    AX_LANE_EXPM1,
    AX_LANE_LOG,
    AX_LANE_POWER,
    AX_LANE_SIN,
    AX_LANE_COS,
    AX_LANE_ARCTAN2,
    AX_LANE_OPERATION_COUNT,
} ax_lane_operation;

/* Reads and writes whole vectors: `count` rounded up to a multiple of `lanes`. `out` may be an operand. */
typedef void ax_lane_kernel(void *out, const void *a, const void *b, const void *c, const void *d,
                            size_t count);

typedef struct {
    size_t lanes;
    ax_lane_kernel *operations[AX_LANE_OPERATION_COUNT];

    /* Converts one part, 0 for real and 1 for imaginary, of `count` floating-point elements. Fills the
     * rest of the last vector with zeros. */
    void (*load)(void *out, const void *in, ax_dtype dtype, unsigned part, size_t count);

    /* The reverse. `imaginary` is read only for a complex dtype. */
    void (*store)(void *out, ax_dtype dtype, const void *real, const void *imaginary, size_t count);

    /* Writes `count` copies, and may go on for less than a vector more. */
    void (*fill)(void *out, double value, size_t count);
} ax_lanewise_kernels;

AX_DECLARE_KERNELS(lanewise);

#endif
