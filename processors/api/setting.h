/* A row of a processor's settings table. The table alone drives parsing, checks, help and the manual. */
#ifndef AX_API_SETTING_H
#define AX_API_SETTING_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "array/pipeline.h"

/* The type of the member chooses the type of the setting. */
typedef enum {
    AX_SETTING_BOOLEAN, /* bool */
    AX_SETTING_INTEGER, /* int64_t; AX_UNSET for none */
    AX_SETTING_NUMBER,  /* double; NaN for none */
    AX_SETTING_CHOICE,  /* int, an index into the choices; -1 for none */
    AX_SETTING_TEXT,    /* const char *; NULL for none */
    AX_SETTING_NUMBERS, /* ax_numbers, all finite: a number, nested lists or a named array */
    AX_SETTING_VALUE,   /* ax_value, for `check` to examine; words that name arrays are already replaced */
    AX_SETTING_NAMES,   /* ax_names, all different: a list of labels, or a named array of them */
} ax_setting_type;

#define AX_UNSET INT64_MIN

typedef struct {
    const char *name;
    size_t offset;
    ax_setting_type type;
    const char *preset;         /* the default, as pipeline text; NULL if the setting is required */
    bool nullable;              /* accepts none, as does any setting whose default is none */
    double min, max;            /* inclusive; every integer and number has them, and numbers may */
    const char *const *choices; /* ended by NULL */
    const char *unit;
    bool live; /* an update keeps the state, if that still fits */
    const char *help;
} ax_setting;

/* clang-format off */
#define AX_FIELD(settings, member)                                     \
    .name = #member, .offset = offsetof(settings, member),             \
    .type = _Generic(((settings *)0)->member,                          \
        bool: AX_SETTING_BOOLEAN, int64_t: AX_SETTING_INTEGER,         \
        double: AX_SETTING_NUMBER, int: AX_SETTING_CHOICE,             \
        const char *: AX_SETTING_TEXT, ax_numbers: AX_SETTING_NUMBERS, \
        ax_value: AX_SETTING_VALUE, ax_names: AX_SETTING_NAMES)
/* clang-format on */

/* A list of strings ended by NULL, for choices and examples. */
#define AX_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
