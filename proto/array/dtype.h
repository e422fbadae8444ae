/* The types of an array's elements, and conversions between them. */
#ifndef AX_ARRAY_DTYPE_H
#define AX_ARRAY_DTYPE_H

#include <stdbool.h>
#include <stddef.h>

/* Numbered as in the schema. */
typedef enum {
    AX_TEXT = 0, /* only in a coordinate's column, where an element is a `const char *` */
    AX_F32,
    AX_F64,
    AX_C64,
    AX_C128,
    AX_I8,
    AX_I16,
    AX_I32,
    AX_I64,
    AX_U8,
    AX_U16,
    AX_U32,
    AX_U64,
    AX_BOOL,
} ax_dtype;

/* Whether a number from outside names a dtype other than AX_TEXT. */
static inline bool ax_dtype_is_valid(long long number)
{
    return number >= AX_F32 && number <= AX_BOOL;
}

static inline bool ax_dtype_is_real(ax_dtype dtype)
{
    return dtype == AX_F32 || dtype == AX_F64;
}

static inline bool ax_dtype_is_complex(ax_dtype dtype)
{
    return dtype == AX_C64 || dtype == AX_C128;
}

size_t ax_dtype_size(ax_dtype dtype);

/* NumPy's name, such as "float32". */
const char *ax_dtype_name(ax_dtype dtype);

/* The type that arithmetic is done in: float32 for bool and integers of up to 16 bits, float64 for
 * wider ones, and otherwise `dtype` itself. */
ax_dtype ax_dtype_for_arithmetic(ax_dtype dtype);

/* The type of each part of a complex number; for any other, `dtype` itself. */
ax_dtype ax_dtype_of_part(ax_dtype dtype);

/* The narrowest type that holds both, as in numpy.result_type. */
ax_dtype ax_dtype_common(ax_dtype a, ax_dtype b);

/* Element `index` as a double; of a complex number, its real part. `data` need not be aligned. */
double ax_dtype_read(ax_dtype dtype, const void *data, size_t index);

/* Converts `count` elements, which need not be aligned and must not overlap. To an integer, a number is
 * truncated toward zero and saturates, and NaN is 0. To bool, anything but zero is true. From complex to
 * any other number, the real part is taken. */
void ax_dtype_convert(ax_dtype to, void *out, ax_dtype from, const void *in, size_t count);

#endif
