/* Writes --help and the manual pages, both from a command's tables. */
#include "usage/explanation.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
    PAGE_WIDTH = 100,
    HELP_COLUMN = 30,
};

typedef struct {
    char text[500];
} usage_text;

/* Such as "axdsp run", or with another `joint` "axdsp-run". */
static usage_text full_name(const char *program, const char *joint, const ax_command *command)
{
    usage_text out;
    ax_text_format(out.text, sizeof out.text, "%s%s%s", program ? program : "", program ? joint : "",
                   command->name);
    return out;
}

static usage_text spell(const ax_option *option)
{
    usage_text out = {""};
    if (option->letter)
        ax_text_format(out.text, sizeof out.text, "-%c, ", option->letter);
    ax_text_append(out.text, sizeof out.text, "--%s%s%s", option->name, option->argument ? " " : "",
                   option->argument ? option->argument : "");
    return out;
}

static usage_text explain(const ax_option *option)
{
    usage_text out;
    ax_text_format(out.text, sizeof out.text, "%s%s", option->help,
                   option->repeats ? " May be repeated." : "");
    if (option->preset)
        ax_text_append(out.text, sizeof out.text, " The default is %s.", option->preset);
    if (option->variable)
        ax_text_append(out.text, sizeof out.text, " Also %s.", option->variable);
    return out;
}

/* ---- --help ---- */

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

static void print_help(const char *program, const ax_command *command, const ax_command_set *set)
{
    printf("Usage: %s %s\n\n", full_name(program, " ", command).text, command->synopsis);
    ax_print_wrapped(command->description, 0, 0);
    for (size_t i = 0; set && set->commands[i]; i++)
        printf("%s  %-13s%s\n", i ? "" : "\nCommands:\n", set->commands[i]->name, set->commands[i]->summary);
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
    for (const ax_usage_section *section = command->sections; section->title; section++) {
        putchar('\n');
        ax_print_wrapped(section->text, printf("%s: ", section->title), 0);
    }
}

void ax_print_help(const char *program, const ax_command *command)
{
    print_help(program, command, NULL);
}

void ax_print_help_of_set(const ax_command *overview, const ax_command_set *set)
{
    print_help(NULL, overview, set);
}

/* ---- Manual pages ---- */

/* Prints `requests`, such as ".SH NAME\n" or ".B", and then text that roff shows as it is. */
AX_PRINTF(2, 3) static void roff(const char *requests, const char *format, ...)
{
    char text[2000];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    bool starts_line = !*requests || requests[strlen(requests) - 1] == '\n';
    printf("%s%s", requests, starts_line ? "\\&" : " ");
    for (const char *at = text; *at; at++) {
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '|'  ? "|\\:" /* a long list of choices may break here */
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '"'  ? "\\(dq"
                                           : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at == '\n' ? ' ' : *at);
    }
    putchar('\n');
}

static usage_text in_capitals(const char *text)
{
    usage_text out;
    ax_text_format(out.text, sizeof out.text, "%s", text);
    for (char *letter = out.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return out;
}

static void print_manual_page(const char *program, const ax_command *command, const ax_command_set *set)
{
    usage_text page = full_name(program, "-", command);
    /* Neither hyphenate nor justify, which would spoil the options and examples. */
    printf(".TH %s 1 \"\" \"axdsp %s\" \"axdsp manual\"\n.nh\n.ad l\n", in_capitals(page.text).text,
           AX_VERSION);
    roff(".SH NAME\n", "%s - %s", page.text, command->summary);
    roff(".SH SYNOPSIS\n", "%s %s", full_name(program, " ", command).text, command->synopsis);
    roff(".SH DESCRIPTION\n", "%s", command->description);
    for (size_t i = 0; set && set->commands[i]; i++) {
        roff(i ? ".TP\n.B" : ".SH COMMANDS\n.TP\n.B", "%s-%s(1)", set->name, set->commands[i]->name);
        roff("", "%s", set->commands[i]->summary);
    }
    AX_EACH_OPTION (command, group, option) {
        if (option == group->options)
            roff(group == command->groups ? ".SH OPTIONS\n.SS" : ".SS", "%s", group->title);
        roff(".TP\n.B", "%s", spell(option).text);
        roff("", "%s", explain(option).text);
    }
    for (const ax_usage_section *section = command->sections; section->title; section++) {
        roff(".SH", "%s", in_capitals(section->title).text);
        roff("", "%s", section->text);
    }
    for (const ax_example *example = command->examples; example->line; example++) {
        roff(example == command->examples ? ".SH EXAMPLES\n.TP\n" : ".TP\n", "%s", example->purpose);
        roff(".B", "%s", example->line);
    }
    roff(".SH SEE ALSO\n", "%s",
         program ? "axdsp(1), axdsp-server(1)"
         : set   ? "axdsp-server(1)"
                 : "axdsp(1)");
}

void ax_print_manual_page(const char *program, const ax_command *command)
{
    print_manual_page(program, command, NULL);
}

void ax_print_manual_page_of_set(const ax_command *overview, const ax_command_set *set)
{
    print_manual_page(NULL, overview, set);
}
