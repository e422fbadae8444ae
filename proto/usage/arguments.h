/* Parses a command line by a command's table of options. An option that is absent takes the value of its
 * variable, or else its preset. */
#ifndef AX_USAGE_ARGUMENTS_H
#define AX_USAGE_ARGUMENTS_H

#include "base/arena.h"
#include "usage/command.h"

typedef struct {
    const ax_option *option;
    const char *text; /* NULL for a switch that was turned off */
    double number;    /* also a choice's position, and a switch's 0 or 1 */
} ax_given_option;

typedef struct ax_arguments {
    ax_arena *arena;           /* holds the values, and is the command's to use too */
    const ax_command_set *set; /* that the command belongs to, if the caller says so */
    const char **operands;
    size_t operand_count;
    ax_given_option *given;
    size_t given_count;
    bool wants_help, wants_version; /* with either, nothing else has been parsed */
} ax_arguments;

/* Parses what follows the command's name, up to a NULL. The result points into `words`. */
AX_MUST_CHECK ax_status ax_parse_arguments(const ax_command *command, char **words, ax_arena *arena,
                                           ax_arguments *arguments, ax_error *error);

/* NULL, with a usage error that suggests a name, if there is none. */
const ax_command *ax_find_command(const ax_command_set *set, const char *name, ax_error *error);

/* Fills `error` with the reason "usage", for which both programs exit with status 2. Returns its code. */
ax_status ax_usage_error(ax_error *error, const char *format, ...) AX_PRINTF(2, 3);

/* An option's value, or NULL if it has none. A switch that is on has "". */
const char *ax_option_text(const ax_arguments *arguments, const char *name);

/* Value number `index` of an option that repeats, or NULL after the last. */
const char *ax_option_at(const ax_arguments *arguments, const char *name, size_t index);

double ax_option_number(const ax_arguments *arguments, const char *name, double otherwise);
bool ax_option_is(const ax_arguments *arguments, const char *name, const char *choice);

/* A number that may end in KiB, MiB or GiB; or NaN. */
double ax_bytes_of_text(const char *text);

enum {
    AX_MAX_REPEATS = 16
};

/* The field of an option that repeats. */
typedef struct {
    size_t count;
    const char *items[AX_MAX_REPEATS];
} ax_option_list;

/* Writes every value into the zeroed struct `settings`, at its option's `offset`. */
AX_MUST_CHECK ax_status ax_store_options(const ax_arguments *arguments, void *settings, ax_error *error);

#endif
