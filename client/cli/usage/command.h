/* A command and its options. These tables alone drive parsing, --help, the manual pages and completion. */
#ifndef AX_CLI_USAGE_COMMAND_H
#define AX_CLI_USAGE_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

typedef enum {
    AX_OPTION_SWITCH,
    AX_OPTION_TEXT,
    AX_OPTION_FILE,   /* text, which a shell completes as a path */
    AX_OPTION_CHOICE, /* one of the words of `argument`, which are parted by | */
    AX_OPTION_COUNT,  /* a whole number from `min` to `max` */
    AX_OPTION_NUMBER, /* from `min` to `max` */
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
} ax_option;

typedef struct {
    const char *title;
    const ax_option *options; /* ended by a zeroed row */
} ax_option_group;

typedef struct {
    const char *purpose, *line;
} ax_example;

typedef struct ax_arguments ax_arguments;

enum {
    AX_MAX_GROUPS = 8,
    AX_MAX_EXAMPLES = 8,
};

/* The two arrays end with a zeroed row. An error whose reason is "usage" gives exit status 2. */
typedef struct {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary, *description;
    size_t max_operands;
    const char *choices;      /* of the first operand, between spaces, if it is no file */
    const char *list_choices; /* or a shell command, without apostrophes, that prints one on each line */
    ax_option_group groups[AX_MAX_GROUPS + 1];
    ax_example examples[AX_MAX_EXAMPLES + 1];
    ax_status (*run)(const ax_arguments *arguments, ax_error *error);
} ax_command;

#define AX_EACH_OPTION(command, group, option)                                                               \
    for (const ax_option_group *group = (command)->groups; group->options; group++)                          \
        for (const ax_option *option = group->options; option->name; option++)

/* Every command, in the order of --help, and then NULL. */
extern const ax_command *const ax_commands[];

/* NULL, with a usage error that suggests a name, if there is none. */
const ax_command *ax_find_command(const char *name, ax_error *error);

typedef struct {
    const ax_option *option;
    const char *text;
    double number;
} ax_given_option;

struct ax_arguments {
    ax_arena *arena; /* lasts until the program ends, and is the command's to use too */
    const char **operands;
    size_t operand_count;
    ax_given_option *given;
    size_t given_count;
    bool wants_help;
};

/* Parses what follows the command's name, up to a NULL. */
AX_MUST_CHECK ax_status ax_parse_arguments(const ax_command *command, char **words, ax_arena *arena,
                                           ax_arguments *arguments, ax_error *error);

/* An option's value, or NULL if it was not given. A switch that was given has "". */
const char *ax_option_text(const ax_arguments *arguments, const char *name);

/* Value number `index` of an option that repeats, or NULL after the last. */
const char *ax_option_at(const ax_arguments *arguments, const char *name, size_t index);

double ax_option_number(const ax_arguments *arguments, const char *name, double otherwise);
bool ax_option_is(const ax_arguments *arguments, const char *name, const char *choice);

/* Fills `error` as a usage error, and returns its code. */
ax_status ax_usage_error(ax_error *error, const char *format, ...) AX_PRINTF(2, 3);

/* A command's --help, or with NULL the program's, to standard output. */
void ax_print_help(const ax_command *command);

/* Prints words in lines of up to 100 columns, from column `at`, and indents the later lines. */
void ax_print_wrapped(const char *text, int at, int indent);

#endif
