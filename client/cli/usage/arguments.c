/* Parses a command line by a command's table of options. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "usage/command.h"

ax_status ax_usage_error(ax_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(error, AX_INVALID_ARGUMENT, "usage", format, arguments);
    va_end(arguments);
    return AX_INVALID_ARGUMENT;
}

const ax_command *ax_find_command(const char *name, ax_error *error)
{
    ax_suggestion suggestion = {.typed = name};
    for (const ax_command *const *command = ax_commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        ax_suggestion_consider(&suggestion, (*command)->name);
    }
    ax_usage_error(error, "there is no command \"%s\"%s", name, suggestion.hint);
    return NULL;
}

/* `typed` is "--name" or "-x". */
static const ax_option *find_option(const ax_command *command, const char *typed, ax_error *error)
{
    const char *name = typed + strspn(typed, "-");
    ax_suggestion suggestion = {.typed = name};
    const char *longer = NULL;
    AX_EACH_OPTION (command, group, option) {
        if (typed[1] == '-' ? strcmp(option->name, name) == 0 : option->letter == typed[1])
            return option;
        if (typed[1] == '-')
            ax_suggestion_consider(&suggestion, option->name);
        if (!longer && strlen(name) > 2 && strncmp(option->name, name, strlen(name)) == 0)
            longer = option->name;
    }
    const char *best = longer ? longer : suggestion.best;
    ax_usage_error(error, best ? "%s has no option %s; did you mean --%s?" : "%s has no option %s%s",
                   command->name, typed, best ? best : "");
    return NULL;
}

static bool is_choice(const char *text, const char *choices)
{
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (length == strlen(text) && strncmp(choices, text, length) == 0)
            return true;
    }
    return false;
}

static ax_status check_value(ax_given_option *given, ax_error *error)
{
    const ax_option *option = given->option;
    if (option->kind == AX_OPTION_CHOICE && !is_choice(given->text, option->argument))
        return ax_usage_error(error, "--%s is one of %s, not \"%s\"", option->name, option->argument,
                              given->text);
    if (option->kind == AX_OPTION_FILE && !*given->text)
        return ax_usage_error(error, "--%s needs the name of a file", option->name);
    if (option->kind != AX_OPTION_COUNT && option->kind != AX_OPTION_NUMBER)
        return AX_OK;
    char *rest;
    double number = given->number = strtod(given->text, &rest);
    bool whole = option->kind == AX_OPTION_COUNT;
    if (rest == given->text || *rest || !(number >= option->min && number <= option->max) ||
        (whole && number != floor(number)))
        return ax_usage_error(error, "--%s takes a %snumber from %.10g to %.10g, not \"%s\"", option->name,
                              whole ? "whole " : "", option->min, option->max, given->text);
    return AX_OK;
}

static ax_status add_option(ax_arguments *arguments, const ax_option *option, const char *text,
                            ax_error *error)
{
    if (!option->repeats && ax_option_text(arguments, option->name))
        return ax_usage_error(error, "--%s is given twice", option->name);
    ax_given_option *given =
        ax_arena_grow(arguments->arena, arguments->given, arguments->given_count, sizeof *given, error);
    if (!given)
        return error->code;
    arguments->given = given;
    given[arguments->given_count] = (ax_given_option){option, text};
    return check_value(&given[arguments->given_count++], error);
}

/* Takes --name, --name=VALUE, --name VALUE, -x VALUE or -xVALUE, and leaves `*words` at the last word used.
 */
static ax_status take_option(const ax_command *command, char ***words, ax_arguments *arguments,
                             ax_error *error)
{
    const char *word = **words;
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + (word[1] == '-') : NULL;
    char typed[80];
    ax_text_format(typed, sizeof typed, "%.*s", (int)ax_size_min(length, sizeof typed), word);
    const ax_option *option = find_option(command, typed, error);
    if (!option)
        return error->code;
    if (option->kind == AX_OPTION_SWITCH)
        return value ? ax_usage_error(error, "%s takes no value", typed)
                     : add_option(arguments, option, "", error);
    if (!value && (!(value = *++*words) || (strncmp(value, "--", 2) == 0 && value[2])))
        return ax_usage_error(error, "%s needs a value: %s", typed, option->argument);
    return add_option(arguments, option, value, error);
}

static ax_status take_variables(const ax_command *command, ax_arguments *arguments, ax_error *error)
{
    AX_EACH_OPTION (command, group, option) {
        const char *text = option->variable ? getenv(option->variable) : NULL;
        if (text && *text && !ax_option_text(arguments, option->name) &&
            add_option(arguments, option, text, error) != AX_OK)
            return ax_error_prefix(error, "%s: ", option->variable);
    }
    return AX_OK;
}

ax_status ax_parse_arguments(const ax_command *command, char **words, ax_arena *arena,
                             ax_arguments *arguments, ax_error *error)
{
    *arguments = (ax_arguments){.arena = arena};
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++)
        arguments->wants_help |= strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0;
    for (bool options_ended = false; *words && !arguments->wants_help; words++) {
        const char *word = *words;
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            AX_TRY(take_option(command, &words, arguments, error));
        } else if (arguments->operand_count == command->max_operands) {
            return ax_usage_error(error, "\"%s\" is one argument too many for %s", word, command->name);
        } else {
            arguments->operands =
                ax_arena_grow(arena, arguments->operands, arguments->operand_count, sizeof word, error);
            if (!arguments->operands)
                return error->code;
            arguments->operands[arguments->operand_count++] = word;
        }
    }
    return take_variables(command, arguments, error);
}

static const ax_given_option *find_given(const ax_arguments *arguments, const char *name, size_t index)
{
    for (size_t i = 0; i < arguments->given_count; i++)
        if (strcmp(arguments->given[i].option->name, name) == 0 && index-- == 0)
            return &arguments->given[i];
    return NULL;
}

const char *ax_option_at(const ax_arguments *arguments, const char *name, size_t index)
{
    const ax_given_option *given = find_given(arguments, name, index);
    return given ? given->text : NULL;
}

const char *ax_option_text(const ax_arguments *arguments, const char *name)
{
    return ax_option_at(arguments, name, 0);
}

double ax_option_number(const ax_arguments *arguments, const char *name, double otherwise)
{
    const ax_given_option *given = find_given(arguments, name, 0);
    return given ? given->number : otherwise;
}

bool ax_option_is(const ax_arguments *arguments, const char *name, const char *choice)
{
    const char *text = ax_option_text(arguments, name);
    return text && strcmp(text, choice) == 0;
}
