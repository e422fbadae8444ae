/* The help command: --help's text and the manual pages, both from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "base/roff.h"
#include "base/text.h"
#include "usage/command.h"

enum {
    PAGE_WIDTH = 100,
    HELP_COLUMN = 30,
};

static const char ABOUT[] = "Streams recordings through signal-processing pipelines. Unless --server names "
                            "one, a command starts a private axdsp-server, which ends when it does.";
static const char EXIT_STATUS[] =
    "0 on success, 1 on failure, 2 for a usage error, 130 after Ctrl-C, and 141 "
    "when the reader of standard output has gone.";

void ax_print_wrapped(const char *text, int at, int indent)
{
    for (bool is_first = true; *(text += strspn(text, " ")); is_first = false) {
        int length = (int)strcspn(text, " \n");
        if (*text == '\n' || (!is_first && at + 1 + length > PAGE_WIDTH))
            at = printf("\n%*s", indent, "") - 1;
        else if (!is_first && at > indent)
            at += printf(" ");
        at += printf("%.*s", length, text);
        text += *text == '\n' ? 1 : length;
    }
    putchar('\n');
}

typedef struct {
    char text[400];
} option_text;

static option_text spell(const ax_option *option)
{
    option_text out = {""};
    if (option->letter)
        ax_text_format(out.text, sizeof out.text, "-%c, ", option->letter);
    ax_text_append(out.text, sizeof out.text, "--%s%s%s", option->name, option->argument ? " " : "",
                   option->argument ? option->argument : "");
    return out;
}

static option_text explain(const ax_option *option)
{
    option_text out;
    ax_text_format(out.text, sizeof out.text, "%s%s", option->help,
                   option->repeats ? " May be repeated." : "");
    if (option->variable)
        ax_text_append(out.text, sizeof out.text, " Also %s.", option->variable);
    return out;
}

static void print_overview(void)
{
    printf("Usage: axdsp COMMAND [OPTION]... | --help | --version\n\n");
    ax_print_wrapped(ABOUT, 0, 0);
    printf("\nCommands:\n");
    for (const ax_command *const *command = ax_commands; *command; command++)
        printf("  %-12s%s\n", (*command)->name, (*command)->summary);
    printf("\nExamples:\n"
           "  axdsp demo\n"
           "  axdsp run rest.edf -p 'butterworth_filter(order=4, cuton=8, cutoff=13)' -o alpha.csv --plot "
           "alpha.svg\n\n"
           "Run 'axdsp COMMAND --help' for a command's options.\n");
}

void ax_print_help(const ax_command *command)
{
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: axdsp %s %s\n\n", command->name, command->synopsis);
    ax_print_wrapped(command->description, 0, 0);
    for (const ax_example *example = command->examples; example->line; example++)
        printf("%s  # %s\n  %s\n", example == command->examples ? "\nExamples:\n" : "", example->purpose,
               example->line);
    AX_EACH_OPTION (command, group, option) {
        if (option == group->options)
            printf("\n%s:\n", group->title);
        int at = printf("  %s", spell(option).text);
        printf(at < HELP_COLUMN - 1 ? "%*s" : "\n%*s", HELP_COLUMN - (at < HELP_COLUMN - 1 ? at : 0), "");
        ax_print_wrapped(explain(option).text, HELP_COLUMN, HELP_COLUMN);
    }
}

static void print_command_page(const ax_command *command)
{
    ax_roff(".TH", "AXDSP-%s 1 \"\" \"axdsp %s\" \"axdsp manual\"", command->name, AX_VERSION);
    ax_roff(".SH NAME\n", "axdsp-%s - %s", command->name, command->summary);
    ax_roff(".SH SYNOPSIS\n", "axdsp %s %s", command->name, command->synopsis);
    ax_roff(".SH DESCRIPTION\n", "%s", command->description);
    AX_EACH_OPTION (command, group, option) {
        if (option == group->options)
            ax_roff(group == command->groups ? ".SH OPTIONS\n.SS" : ".SS", "%s", group->title);
        ax_roff(".TP\n.B", "%s", spell(option).text);
        ax_roff("", "%s", explain(option).text);
    }
    for (const ax_example *example = command->examples; example->line; example++) {
        ax_roff(example == command->examples ? ".SH EXAMPLES\n.TP\n" : ".TP\n", "%s", example->purpose);
        ax_roff(".B", "%s", example->line);
    }
    ax_roff(".SH SEE ALSO\n", "axdsp(1), axdsp-server(1)");
}

static void print_program_page(void)
{
    ax_roff(".TH", "AXDSP 1 \"\" \"axdsp %s\" \"axdsp manual\"", AX_VERSION);
    ax_roff(".SH NAME\n", "axdsp - stream recordings through signal-processing pipelines");
    ax_roff(".SH SYNOPSIS\n", "axdsp COMMAND [OPTION]...");
    ax_roff(".SH DESCRIPTION\n", "%s", ABOUT);
    for (const ax_command *const *command = ax_commands; *command; command++) {
        ax_roff(command == ax_commands ? ".SH COMMANDS\n.TP\n.B" : ".TP\n.B", "axdsp-%s(1)",
                (*command)->name);
        ax_roff("", "%s", (*command)->summary);
    }
    ax_roff(".SH EXIT STATUS\n", "%s", EXIT_STATUS);
    ax_roff(".SH SEE ALSO\n", "axdsp-server(1)");
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    const ax_command *command = NULL;
    if (arguments->operand_count > 0 && !(command = ax_find_command(arguments->operands[0], error)))
        return error->code;
    if (!ax_option_text(arguments, "man"))
        ax_print_help(command);
    else if (command)
        print_command_page(command);
    else
        print_program_page();
    return AX_OK;
}

static const ax_option options[] = {
    {"man", AX_OPTION_SWITCH, NULL, "Print the source of the manual page."},
    {0},
};

const ax_command ax_help_command = {
    .name = "help",
    .synopsis = "[COMMAND]",
    .summary = "Explain a command",
    .description = "Lists the commands, or explains one, as --help does.",
    .max_operands = 1,
    .list_choices = "axdsp help | grep -o \"^  [a-z]*  \" | tr -d \" \"",
    .groups = {{"Options", options}},
    .examples = {{"Read a manual page without installing it", "axdsp help run --man | man -l -"}},
    .run = run,
};
