/* A tree of typed values: settings, attrs, and the facts that a stage states. */
#ifndef AX_ARRAY_VALUE_H
#define AX_ARRAY_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "array/dtype.h"
#include "base/arena.h"

enum {
    AX_MAX_RANK = 8,
    AX_MAX_NESTING = 16, /* of lists and maps; whatever reads values from outside enforces it */
};

/* A plain row-major array. Its data need not be aligned, unless ax_value_copy made it. */
typedef struct {
    ax_dtype dtype;
    size_t rank;
    size_t shape[AX_MAX_RANK];
    const void *data;
} ax_tensor;

/* The number of elements, or SIZE_MAX if that overflows. */
size_t ax_tensor_count(const ax_tensor *tensor);

typedef enum {
    AX_VALUE_NONE,
    AX_VALUE_BOOL,
    AX_VALUE_INTEGER,
    AX_VALUE_NUMBER,
    AX_VALUE_TEXT,
    AX_VALUE_BLOB,
    AX_VALUE_LIST,
    AX_VALUE_MAP,
    AX_VALUE_TENSOR,
    AX_VALUE_WORD, /* text that was written without quotes, and so may name an array */
} ax_value_kind;

typedef struct ax_value ax_value;
typedef struct ax_named_value ax_named_value;

/* Named values, in order. */
typedef struct {
    size_t count;
    const ax_named_value *entries;
} ax_map;

/* A value owns nothing: its parts live in an arena. Zeroed, it is none. */
struct ax_value {
    ax_value_kind kind;
    union {
        bool boolean;
        int64_t integer;
        double number;
        const char *text; /* also of a word */
        struct {
            size_t size;
            const void *bytes;
        } blob;
        struct {
            size_t count;
            const ax_value *items;
        } list;
        ax_map map;
        const ax_tensor *tensor;
    };
};

struct ax_named_value {
    const char *name;
    ax_value value;
};

/* Real numbers in a row-major array. A single number has rank 0. */
typedef struct {
    size_t rank;
    size_t shape[AX_MAX_RANK];
    size_t count;
    const double *values; /* NULL for none */
} ax_numbers;

/* The value called `name`, or NULL. */
const ax_value *ax_map_find(ax_map map, const char *name);

/* Makes `*map` a copy of itself in which `name` has `value`. Neither of those is copied. */
AX_MUST_CHECK ax_status ax_map_set(ax_arena *arena, ax_map *map, const char *name, ax_value value,
                                   ax_error *error);

/* Deep copies. */
AX_MUST_CHECK ax_status ax_value_copy(ax_arena *arena, const ax_value *value, ax_value *copy,
                                      ax_error *error);
AX_MUST_CHECK ax_status ax_map_copy(ax_arena *arena, ax_map map, ax_map *copy, ax_error *error);

/* An integer equals the same number, a word the same text, and NaN itself. */
bool ax_value_equal(const ax_value *a, const ax_value *b);

/* The text of a text or a word, or else NULL. */
const char *ax_value_text(const ax_value *value);

/* Whether it is an integer or a number. If so, stores it. */
bool ax_value_number(const ax_value *value, double *number);

/* Reads a number, nested lists of equal lengths, or a real tensor. The result may point into `value`. */
AX_MUST_CHECK ax_status ax_value_numbers(ax_arena *arena, const ax_value *value, ax_numbers *numbers,
                                         ax_error *error);

/* A value as pipeline text would give it, cut short if need be, for messages. */
typedef struct {
    char text[96];
} ax_value_summary;
ax_value_summary ax_value_summarise(const ax_value *value);

#endif
