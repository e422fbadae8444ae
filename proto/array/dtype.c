/* Describes element types and converts between them. */
#include "array/dtype.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/budget.h"

typedef enum {
    KIND_BOOL,
    KIND_UNSIGNED,
    KIND_SIGNED,
    KIND_REAL,
    KIND_COMPLEX,
    KIND_TEXT
} kind;

static const struct {
    const char *name;
    size_t size;
    kind kind;
} types[] = {
    [AX_TEXT] = {"text", sizeof(const char *), KIND_TEXT},
    [AX_F32] = {"float32", 4, KIND_REAL},
    [AX_F64] = {"float64", 8, KIND_REAL},
    [AX_C64] = {"complex64", 8, KIND_COMPLEX},
    [AX_C128] = {"complex128", 16, KIND_COMPLEX},
    [AX_I8] = {"int8", 1, KIND_SIGNED},
    [AX_I16] = {"int16", 2, KIND_SIGNED},
    [AX_I32] = {"int32", 4, KIND_SIGNED},
    [AX_I64] = {"int64", 8, KIND_SIGNED},
    [AX_U8] = {"uint8", 1, KIND_UNSIGNED},
    [AX_U16] = {"uint16", 2, KIND_UNSIGNED},
    [AX_U32] = {"uint32", 4, KIND_UNSIGNED},
    [AX_U64] = {"uint64", 8, KIND_UNSIGNED},
    [AX_BOOL] = {"bool", 1, KIND_BOOL},
};

size_t ax_dtype_size(ax_dtype dtype)
{
    return types[dtype].size;
}

const char *ax_dtype_name(ax_dtype dtype)
{
    return types[dtype].name;
}

ax_dtype ax_dtype_for_arithmetic(ax_dtype dtype)
{
    if (types[dtype].kind >= KIND_REAL)
        return dtype;
    return types[dtype].size <= 2 ? AX_F32 : AX_F64;
}

ax_dtype ax_dtype_of_part(ax_dtype dtype)
{
    return dtype == AX_C64 ? AX_F32 : dtype == AX_C128 ? AX_F64 : dtype;
}

ax_dtype ax_dtype_common(ax_dtype a, ax_dtype b)
{
    if (types[a].kind > types[b].kind)
        return ax_dtype_common(b, a);
    if (types[a].kind == types[b].kind)
        return types[a].size > types[b].size ? a : b;
    if (a == AX_BOOL || b == AX_TEXT)
        return b;
    if (types[b].kind == KIND_SIGNED) {
        if (types[b].size > types[a].size)
            return b;
        return a == AX_U8 ? AX_I16 : a == AX_U16 ? AX_I32 : a == AX_U32 ? AX_I64 : AX_F64;
    }
    if (ax_dtype_for_arithmetic(a) == AX_F32)
        return b;
    return types[b].kind == KIND_REAL ? AX_F64 : AX_C128;
}

/* `stride` is in elements, and 2 picks the real parts of complex numbers. */
#define READ_EACH(type, stride)                                                                              \
    for (size_t i = 0; i < count; i++) {                                                                     \
        type element;                                                                                        \
        memcpy(&element, in + i * (stride) * sizeof element, sizeof element);                                \
        out[i] = (double)element;                                                                            \
    }                                                                                                        \
    break

static void read_doubles(double *restrict out, ax_dtype from, const char *restrict in, size_t count)
{
    switch (from) {
    case AX_F32:
        READ_EACH(float, 1);
    case AX_F64:
        READ_EACH(double, 1);
    case AX_C64:
        READ_EACH(float, 2);
    case AX_C128:
        READ_EACH(double, 2);
    case AX_I8:
        READ_EACH(int8_t, 1);
    case AX_I16:
        READ_EACH(int16_t, 1);
    case AX_I32:
        READ_EACH(int32_t, 1);
    case AX_I64:
        READ_EACH(int64_t, 1);
    case AX_U16:
        READ_EACH(uint16_t, 1);
    case AX_U32:
        READ_EACH(uint32_t, 1);
    case AX_U64:
        READ_EACH(uint64_t, 1);
    default:
        READ_EACH(uint8_t, 1);
    }
}

double ax_dtype_read(ax_dtype dtype, const void *data, size_t index)
{
    double value;
    read_doubles(&value, dtype, (const char *)data + index * types[dtype].size, 1);
    return value;
}

#define WRITE_EACH(type, ...)                                                                                \
    for (size_t i = 0; i < count; i++) {                                                                     \
        type element[] = {__VA_ARGS__};                                                                      \
        memcpy(out + i * sizeof element, element, sizeof element);                                           \
    }                                                                                                        \
    break

#define WRITE_SATURATED(type, least, most)                                                                   \
    WRITE_EACH(type, isnan(in[i])               ? 0                                                          \
                     : in[i] <= (double)(least) ? (least)                                                    \
                     : in[i] >= (double)(most)  ? (most)                                                     \
                                                : (type)in[i])

static void write_doubles(ax_dtype to, char *restrict out, const double *restrict in, size_t count)
{
    switch (to) {
    case AX_F32:
        WRITE_EACH(float, (float)in[i]);
    case AX_F64:
        WRITE_EACH(double, in[i]);
    case AX_C64:
        WRITE_EACH(float, (float)in[i], 0);
    case AX_C128:
        WRITE_EACH(double, in[i], 0);
    case AX_I8:
        WRITE_SATURATED(int8_t, INT8_MIN, INT8_MAX);
    case AX_I16:
        WRITE_SATURATED(int16_t, INT16_MIN, INT16_MAX);
    case AX_I32:
        WRITE_SATURATED(int32_t, INT32_MIN, INT32_MAX);
    case AX_I64:
        WRITE_SATURATED(int64_t, INT64_MIN, INT64_MAX);
    case AX_U8:
        WRITE_SATURATED(uint8_t, 0, UINT8_MAX);
    case AX_U16:
        WRITE_SATURATED(uint16_t, 0, UINT16_MAX);
    case AX_U32:
        WRITE_SATURATED(uint32_t, 0, UINT32_MAX);
    case AX_U64:
        WRITE_SATURATED(uint64_t, 0, UINT64_MAX);
    default:
        WRITE_EACH(uint8_t, in[i] != 0);
    }
}

/* Between int64 and uint64, whose values a double does not hold. Only a set top bit is out of range. */
static void change_sign(ax_dtype to, char *out, const char *in, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, in + i * sizeof bits, sizeof bits);
        if (bits > INT64_MAX)
            bits = to == AX_I64 ? INT64_MAX : 0;
        memcpy(out + i * sizeof bits, &bits, sizeof bits);
    }
}

static void complex_to_bool(uint8_t *out, ax_dtype part, const void *in, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = ax_dtype_read(part, in, 2 * i) != 0 || ax_dtype_read(part, in, 2 * i + 1) != 0;
}

static void convert_through_doubles(ax_dtype to, char *out, ax_dtype from, const char *in, size_t count)
{
    enum {
        BATCH = 256
    };
    double batch[BATCH];
    for (size_t at = 0; at < count; at += BATCH) {
        size_t size = ax_size_min(BATCH, count - at);
        read_doubles(batch, from, in + at * types[from].size, size);
        write_doubles(to, out + at * types[to].size, batch, size);
    }
}

void ax_dtype_convert(ax_dtype to, void *out, ax_dtype from, const void *in, size_t count)
{
    if (count == 0)
        return;
    if (to == from)
        memcpy(out, in, count * types[to].size);
    else if (ax_dtype_is_complex(from) && ax_dtype_is_complex(to))
        convert_through_doubles(ax_dtype_of_part(to), out, ax_dtype_of_part(from), in, 2 * count);
    else if (ax_dtype_is_complex(from) && to == AX_BOOL)
        complex_to_bool(out, ax_dtype_of_part(from), in, count);
    else if ((from == AX_I64 && to == AX_U64) || (from == AX_U64 && to == AX_I64))
        change_sign(to, out, in, count);
    else
        convert_through_doubles(to, out, from, in, count);
}
