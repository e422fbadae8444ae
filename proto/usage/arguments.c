/* Parses a command line: first the words, then variables and presets for the options that they left out. */
#include "usage/arguments.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

ax_status ax_usage_error(ax_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(error, AX_INVALID_ARGUMENT, "usage", format, arguments);
    va_end(arguments);
    return AX_INVALID_ARGUMENT;
}

const ax_command *ax_find_command(const ax_command_set *set, const char *name, ax_error *error)
{
    ax_suggestion suggestion = {.typed = name};
    for (const ax_command *const *command = set->commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        ax_suggestion_consider(&suggestion, (*command)->name);
    }
    ax_usage_error(error, "there is no command \"%s\"%s", name, suggestion.hint);
    return NULL;
}

/* ---- One value ---- */

static ax_status read_switch(ax_given_option *given, ax_error *error)
{
    const char *text = given->text;
    bool is_on = strcmp(text, "1") == 0 || strcmp(text, "true") == 0;
    if (!is_on && strcmp(text, "0") != 0 && strcmp(text, "false") != 0)
        return ax_usage_error(error, "--%s is true, false, 1 or 0, not \"%s\"", given->option->name, text);
    given->text = is_on ? "" : NULL;
    given->number = is_on;
    return AX_OK;
}

static ax_status read_choice(ax_given_option *given, ax_error *error)
{
    const ax_option *option = given->option;
    for (const char *word = option->argument; *word;) {
        size_t length = strcspn(word, "|");
        if (length == strlen(given->text) && strncmp(word, given->text, length) == 0)
            return AX_OK;
        word += length + (word[length] == '|');
        given->number++;
    }
    return ax_usage_error(error, "--%s is one of %s, not \"%s\"", option->name, option->argument,
                          given->text);
}

double ax_bytes_of_text(const char *text)
{
    static const char *const units[][2] = {{"", "B"}, {"K", "KiB"}, {"M", "MiB"}, {"G", "GiB"}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t index = 0; unit != text && index < AX_COUNT(units); index++)
        if (strcmp(unit, units[index][0]) == 0 || strcmp(unit, units[index][1]) == 0)
            return ldexp(number, 10 * (int)index);
    return NAN;
}

static ax_status read_number(ax_given_option *given, ax_error *error)
{
    const ax_option *option = given->option;
    bool is_whole = option->kind != AX_OPTION_NUMBER, of_bytes = option->kind == AX_OPTION_BYTES;
    char *unit;
    double number = strtod(given->text, &unit);
    given->number = number = of_bytes ? ax_bytes_of_text(given->text) : *unit ? NAN : number;
    if (unit != given->text && number >= option->min && number <= option->max &&
        (!is_whole || number == floor(number)))
        return AX_OK;
    return ax_usage_error(error, "--%s takes a %snumber from %.15g to %.15g%s, not \"%s\"", option->name,
                          is_whole ? "whole " : "", option->min, option->max,
                          of_bytes ? " of bytes, which may end in KiB, MiB or GiB" : "", given->text);
}

static ax_status read_value(ax_given_option *given, ax_error *error)
{
    const ax_option *option = given->option;
    switch (option->kind) {
    case AX_OPTION_SWITCH:
        return read_switch(given, error);
    case AX_OPTION_TEXT:
        return AX_OK;
    case AX_OPTION_NAME:
    case AX_OPTION_FILE:
        return *given->text ? AX_OK
                            : ax_usage_error(error, "--%s needs a value: %s", option->name, option->argument);
    case AX_OPTION_CHOICE:
        return read_choice(given, error);
    default:
        return read_number(given, error);
    }
}

static ax_given_option *find_given(const ax_arguments *arguments, const char *name, size_t index)
{
    for (size_t i = 0; i < arguments->given_count; i++)
        if (strcmp(arguments->given[i].option->name, name) == 0 && index-- == 0)
            return &arguments->given[i];
    return NULL;
}

/* The value replaces an earlier one, unless the option repeats. */
static ax_status add_value(ax_arguments *arguments, const ax_option *option, const char *text,
                           ax_error *error)
{
    ax_given_option *given = option->repeats ? NULL : find_given(arguments, option->name, 0);
    if (!given) {
        given =
            ax_arena_grow(arguments->arena, arguments->given, arguments->given_count, sizeof *given, error);
        if (!given)
            return error->code;
        arguments->given = given;
        given += arguments->given_count++;
    }
    *given = (ax_given_option){option, text};
    return read_value(given, error);
}

/* ---- The three sources ---- */

/* `typed` is "--name" or "-x". */
static const ax_option *find_option(const ax_command *command, const char *typed, ax_error *error)
{
    bool is_long = typed[1] == '-';
    const char *name = typed + 1 + is_long, *longer = NULL;
    ax_suggestion suggestion = {.typed = name};
    AX_EACH_OPTION (command, group, option) {
        if (is_long ? strcmp(option->name, name) == 0 : option->letter == *name)
            return option;
        if (is_long)
            ax_suggestion_consider(&suggestion, option->name);
        if (!longer && strlen(name) > 2 && strncmp(option->name, name, strlen(name)) == 0)
            longer = option->name;
    }
    const char *best = longer ? longer : suggestion.best;
    ax_usage_error(error, best ? "%s has no option %s; did you mean --%s?" : "%s has no option %s%s",
                   command->name, typed, best ? best : "");
    return NULL;
}

/* Takes --name, --name=VALUE, --name VALUE, -x VALUE or -xVALUE. Leaves `*words` at the last word used. */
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
    if (!option->repeats && !command->last_wins && find_given(arguments, option->name, 0))
        return ax_usage_error(error, "--%s is given twice", option->name);
    if (!value && option->kind == AX_OPTION_SWITCH)
        value = "true";
    if (!value && (!(value = *++*words) || (strncmp(value, "--", 2) == 0 && value[2])))
        return ax_usage_error(error, "%s needs a value: %s", typed, option->argument);
    return add_value(arguments, option, value, error);
}

static ax_status take_operand(const ax_command *command, const char *word, ax_arguments *arguments,
                              ax_error *error)
{
    if (arguments->operand_count == command->max_operands)
        return ax_usage_error(error, "\"%s\" is one argument too many for %s", word, command->name);
    arguments->operands =
        ax_arena_grow(arguments->arena, arguments->operands, arguments->operand_count, sizeof word, error);
    if (!arguments->operands)
        return error->code;
    arguments->operands[arguments->operand_count++] = word;
    return AX_OK;
}

/* The variable of an option that repeats is a list with commas. */
static ax_status take_variable_or_preset(const ax_command *command, const ax_option *option,
                                         ax_arguments *arguments, ax_error *error)
{
    char variable[80] = "";
    if (option->variable)
        ax_text_format(variable, sizeof variable, "%s", option->variable);
    else if (command->variable_prefix)
        ax_text_format(variable, sizeof variable, "%s%s", command->variable_prefix, option->name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    const char *text = *variable ? getenv(variable) : NULL;
    if (!text || !*text)
        return option->preset ? add_value(arguments, option, option->preset, error) : AX_OK;
    char *rest = ax_arena_text(arguments->arena, text, error);
    if (!rest)
        return error->code;
    while (rest)
        if (add_value(arguments, option, strsep(&rest, option->repeats ? "," : ""), error) != AX_OK)
            return ax_error_prefix(error, "%s: ", variable);
    return AX_OK;
}

ax_status ax_parse_arguments(const ax_command *command, char **words, ax_arena *arena,
                             ax_arguments *arguments, ax_error *error)
{
    *arguments = (ax_arguments){.arena = arena};
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++) {
        arguments->wants_help = strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0;
        arguments->wants_version = strcmp(*word, "--version") == 0;
        if (arguments->wants_help || arguments->wants_version)
            return AX_OK;
    }
    for (bool options_ended = false; *words; words++) {
        const char *word = *words;
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1])
            AX_TRY(take_option(command, &words, arguments, error));
        else
            AX_TRY(take_operand(command, word, arguments, error));
    }
    AX_EACH_OPTION (command, group, option)
        if (!find_given(arguments, option->name, 0))
            AX_TRY(take_variable_or_preset(command, option, arguments, error));
    return AX_OK;
}

/* ---- Reading the result ---- */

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

static void store_value(const ax_given_option *given, void *field)
{
    switch (given->option->kind) {
    case AX_OPTION_SWITCH:
        *(bool *)field = given->text != NULL;
        break;
    case AX_OPTION_CHOICE:
        *(int *)field = (int)given->number;
        break;
    case AX_OPTION_COUNT:
    case AX_OPTION_BYTES:
        *(size_t *)field = (size_t)given->number;
        break;
    case AX_OPTION_NUMBER:
        *(double *)field = given->number;
        break;
    default:
        *(const char **)field = given->text;
    }
}

ax_status ax_store_options(const ax_arguments *arguments, void *settings, ax_error *error)
{
    for (size_t i = 0; i < arguments->given_count; i++) {
        const ax_given_option *given = &arguments->given[i];
        void *field = (char *)settings + given->option->offset;
        ax_option_list *list = field;
        if (!given->option->repeats)
            store_value(given, field);
        else if (list->count < AX_MAX_REPEATS)
            list->items[list->count++] = given->text;
        else
            return ax_usage_error(error, "--%s may be given %d times at most", given->option->name,
                                  AX_MAX_REPEATS);
    }
    return AX_OK;
}
