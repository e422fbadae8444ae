/* Describes a command and its options. These tables alone drive parsing, --help, the manual pages and
 * completion, for both axdsp and axdsp-server. */
#ifndef AX_USAGE_COMMAND_H
#define AX_USAGE_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* The type on the right is the one that ax_store_options writes. */
typedef enum {
    AX_OPTION_SWITCH, /* bool: alone, or with =true, =false, =1 or =0 */
    AX_OPTION_TEXT,   /* const char *: any text */
    AX_OPTION_NAME,   /* const char *: text that is not empty */
    AX_OPTION_FILE,   /* const char *: a name, which a shell completes as a path */
    AX_OPTION_CHOICE, /* int: a position among the words of `argument`, which are parted by | */
    AX_OPTION_COUNT,  /* size_t: a whole number from `min` to `max` */
    AX_OPTION_BYTES,  /* size_t: the same, which may end in KiB, MiB or GiB */
    AX_OPTION_NUMBER, /* double: from `min` to `max` */
} ax_option_kind;

typedef struct {
    const char *name;
    ax_option_kind kind;
    const char *argument; /* as --help shows it */
    const char *help;
    double min, max;
    char letter;
    bool repeats;
    const char *variable; /* of the environment, which stands in when the option is absent */
    const char *preset;   /* the value when the variable is absent too */
    size_t offset;        /* of its field, for ax_store_options */
} ax_option;

typedef struct {
    const char *title;
    const ax_option *options; /* ended by a zeroed row */
} ax_option_group;

typedef struct {
    const char *purpose, *line;
} ax_example;

/* A paragraph that ends --help and the manual page, such as "Signals". */
typedef struct {
    const char *title, *text;
} ax_usage_section;

enum {
    AX_MAX_GROUPS = 10,
    AX_MAX_EXAMPLES = 8,
    AX_MAX_SECTIONS = 3,
};

struct ax_arguments;

/* A whole program, or one command of a program that has several. Its arrays end with a zeroed row. */
typedef struct {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary, *description;
    size_t max_operands;
    const char *choices;      /* of the first operand, between spaces, if it is no file */
    const char *list_choices; /* or a shell command, without apostrophes, that prints one on each line */
    ax_option_group groups[AX_MAX_GROUPS + 1];
    ax_example examples[AX_MAX_EXAMPLES + 1];
    ax_usage_section sections[AX_MAX_SECTIONS + 1];
    /* With "AXDSP_", every option has a variable: --max-sessions has AXDSP_MAX_SESSIONS. */
    const char *variable_prefix;
    bool last_wins; /* an option that does not repeat may still be given again, and then replaces its value */
    ax_status (*run)(const struct ax_arguments *arguments, ax_error *error);
} ax_command;

typedef struct {
    const char *name;
    const ax_command *const *commands; /* in the order of --help, and then NULL */
} ax_command_set;

#define AX_EACH_OPTION(command, group, option)                                                               \
    for (const ax_option_group *group = (command)->groups; group->options; group++)                          \
        for (const ax_option *option = group->options; option->name; option++)

#endif
