/* The help command: the text of --help, and the manual pages. */
#include "usage/arguments.h"
#include "usage/explanation.h"

static const ax_command overview = {
    .name = "axdsp",
    .synopsis = "COMMAND [OPTION]... | --help | --version",
    .summary = "Stream recordings through signal-processing pipelines",
    .description = "Streams recordings through signal-processing pipelines, by itself or on the server that "
                   "--server names. Run 'axdsp COMMAND --help' for a command's options.",
    .examples = {{"See what it does", "axdsp demo"},
                 {"Filter a recording, and draw the result",
                  "axdsp run rest.edf -p 'butterworth_filter(order=4, cuton=8, cutoff=13)' -o alpha.csv "
                  "--plot alpha.svg"}},
    .sections = {{"Exit status", "0 on success, 1 on failure, 2 for a usage error, 130 after Ctrl-C, and 141 "
                                 "when the reader of standard output has gone."}},
};

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    bool as_page = ax_option_text(arguments, "man");
    if (arguments->operand_count == 0) {
        (as_page ? ax_print_manual_page_of_set : ax_print_help_of_set)(&overview, arguments->set);
        return AX_OK;
    }
    const ax_command *command = ax_find_command(arguments->set, arguments->operands[0], error);
    if (!command)
        return error->code;
    (as_page ? ax_print_manual_page : ax_print_help)(arguments->set->name, command);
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
    .list_choices = "axdsp help | grep -o \"^  [a-z][a-z-]*  \" | tr -d \" \"",
    .groups = {{"Options", options}},
    .examples = {{"Read a manual page without installing it", "axdsp help run --man | man -l -"}},
    .run = run,
};
