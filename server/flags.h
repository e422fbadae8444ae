/* The table of the server's flags. It alone drives parsing, the environment, --help and the list of limits.
 */
#ifndef AX_SERVER_FLAGS_H
#define AX_SERVER_FLAGS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    AX_FLAG_SWITCH, /* bool */
    AX_FLAG_TEXT,   /* const char * */
    AX_FLAG_LIST,   /* ax_config_list */
    AX_FLAG_CHOICE, /* int: a position among the words of `argument`, which are parted by | */
    AX_FLAG_SIMD,   /* int: an ax_simd that this CPU runs */
    AX_FLAG_COUNT,  /* size_t */
    AX_FLAG_BYTES,  /* size_t, with an optional KiB, MiB or GiB */
    AX_FLAG_NUMBER, /* double */
} ax_flag_kind;

typedef struct {
    const char *name;
    size_t offset; /* in ax_config */
    ax_flag_kind kind;
    const char *argument; /* for --help */
    const char *preset;   /* NULL if there is no default, or the help explains it */
    const char *help;
    double min, max;
} ax_flag;

typedef struct {
    const char *title;
    const ax_flag *flags; /* ended by a zeroed row */
    bool holds_limits;
} ax_flag_group;

/* Ended by a zeroed row. */
extern const ax_flag_group ax_flag_groups[];

#endif
