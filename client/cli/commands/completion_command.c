/* The completion command: scripts for bash, zsh and fish, from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "usage/arguments.h"

#define EACH_COMMAND(set, command)                                                                           \
    for (const ax_command *const *command = (set)->commands; *command; command++)

static void print_choices(const ax_option *option)
{
    for (const char *at = option->argument; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
}

/* The first sentence, without the characters that any of the shells would interpret. */
static void print_hint(const char *help)
{
    for (; *help && !(help[0] == '.' && (help[1] == ' ' || !help[1])); help++)
        if (!strchr("'[]:\\", *help))
            putchar(*help);
}

typedef struct {
    char text[200];
} choices_text;

/* For the first operand. fish writes (COMMAND) where the others write $(COMMAND). */
static choices_text spell_choices(const ax_command *command, const char *dollar)
{
    choices_text out;
    if (command->choices)
        ax_text_format(out.text, sizeof out.text, "%s", command->choices);
    else
        ax_text_format(out.text, sizeof out.text, "%s(%s)", dollar, command->list_choices);
    return out;
}

static void print_bash_command(const ax_command *command)
{
    printf("    %s)\n        case $previous in\n", command->name);
    AX_EACH_OPTION (command, group, option) {
        if (option->kind == AX_OPTION_SWITCH)
            continue;
        printf(option->letter ? "        --%s | -%c) " : "        --%s) ", option->name, option->letter);
        if (option->kind == AX_OPTION_CHOICE) {
            printf("words='");
            print_choices(option);
            printf("' ;;\n");
        } else {
            printf("%sreturn ;;\n", option->kind == AX_OPTION_FILE ? "" : "compopt +o default 2>/dev/null; ");
        }
    }
    printf("        *)\n            if [[ $current == -* ]]; then\n                words='--help");
    AX_EACH_OPTION (command, group, option)
        printf(" --%s", option->name);
    printf("'\n");
    if (command->choices || command->list_choices)
        printf("            elif ((COMP_CWORD == 2)); then\n                words=\"%s\"\n",
               spell_choices(command, "$").text);
    printf("            fi ;;\n        esac ;;\n");
}

static void print_bash(const ax_command_set *set)
{
    printf("_axdsp() {\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
           "    local command=${COMP_WORDS[1]}\n"
           "    COMPREPLY=()\n"
           "    ((COMP_CWORD == 1)) && command=\n"
           "    case $command in\n    '') words='--help --version");
    EACH_COMMAND (set, command)
        printf(" %s", (*command)->name);
    printf("' ;;\n");
    EACH_COMMAND (set, command)
        print_bash_command(*command);
    printf("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
           "complete -o default -F _axdsp axdsp\n");
}

static void print_zsh(const ax_command_set *set)
{
    printf("#compdef axdsp\nif (( CURRENT == 2 )); then\n    local -a names=(");
    EACH_COMMAND (set, command) {
        printf("\n        '%s:", (*command)->name);
        print_hint((*command)->summary);
        putchar('\'');
    }
    printf(
        ")\n    _describe command names\n    return\nfi\nshift words\n(( CURRENT-- ))\ncase $words[1] in\n");
    EACH_COMMAND (set, command) {
        printf("%s) _arguments --help '*:file:_files'", (*command)->name);
        if ((*command)->choices || (*command)->list_choices)
            printf(" '1:name:{compadd %s}'", spell_choices(*command, "$").text);
        AX_EACH_OPTION (*command, group, option) {
            printf(" \\\n    %s", option->repeats ? "'*'" : "");
            printf(option->letter ? "{--%s,-%c}'[" : "'--%s[", option->name, option->letter);
            print_hint(option->help);
            printf("]%s", option->kind == AX_OPTION_SWITCH   ? ""
                          : option->kind == AX_OPTION_FILE   ? ":file:_files"
                          : option->kind == AX_OPTION_CHOICE ? ":choice:("
                                                             : ":value: ");
            if (option->kind == AX_OPTION_CHOICE)
                print_choices(option);
            printf(option->kind == AX_OPTION_CHOICE ? ")'" : "'");
        }
        printf(" ;;\n");
    }
    printf("esac\n");
}

static void print_fish(const ax_command_set *set)
{
    EACH_COMMAND (set, command) {
        printf("complete -c axdsp -n __fish_use_subcommand -f -a %s -d '", (*command)->name);
        print_hint((*command)->summary);
        printf("'\n");
        if ((*command)->choices || (*command)->list_choices)
            printf("complete -c axdsp -n 'test (commandline -opc)[-1] = %s' -f -a '%s'\n", (*command)->name,
                   spell_choices(*command, "").text);
        AX_EACH_OPTION (*command, group, option) {
            printf("complete -c axdsp -n '__fish_seen_subcommand_from %s' -l %s", (*command)->name,
                   option->name);
            if (option->letter)
                printf(" -s %c", option->letter);
            printf("%s", option->kind == AX_OPTION_SWITCH ? ""
                         : option->kind == AX_OPTION_FILE ? " -r"
                                                          : " -x");
            if (option->kind == AX_OPTION_CHOICE) {
                printf(" -a '");
                print_choices(option);
                putchar('\'');
            }
            printf(" -d '");
            print_hint(option->help);
            printf("'\n");
        }
    }
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    const char *shell = arguments->operand_count > 0 ? arguments->operands[0] : "";
    if (strcmp(shell, "bash") == 0)
        print_bash(arguments->set);
    else if (strcmp(shell, "zsh") == 0)
        print_zsh(arguments->set);
    else if (strcmp(shell, "fish") == 0)
        print_fish(arguments->set);
    else
        return ax_usage_error(error, "completion needs the name of a shell: bash, zsh or fish");
    return AX_OK;
}

const ax_command ax_completion_command = {
    .name = "completion",
    .synopsis = "bash|zsh|fish",
    .summary = "Print a shell's completion script",
    .description =
        "Prints the script that completes commands and options. Installing axdsp installs all three.",
    .max_operands = 1,
    .choices = "bash zsh fish",
    .examples = {{"Complete in this shell", "source <(axdsp completion bash)"}},
    .run = run,
};
