/* Explains a command on standard output, as --help or as a manual page. `program` is the name of the program
 * that has the command, or NULL if the command is a whole program. */
#ifndef AX_USAGE_EXPLANATION_H
#define AX_USAGE_EXPLANATION_H

#include "usage/command.h"

void ax_print_help(const char *program, const ax_command *command);
void ax_print_manual_page(const char *program, const ax_command *command);

/* The same for a program as a whole, which `overview` describes, with a list of its commands. */
void ax_print_help_of_set(const ax_command *overview, const ax_command_set *set);
void ax_print_manual_page_of_set(const ax_command *overview, const ax_command_set *set);

/* Prints words in lines of up to 100 columns, from column `at`, and indents the later lines. */
void ax_print_wrapped(const char *text, int at, int indent);

#endif
