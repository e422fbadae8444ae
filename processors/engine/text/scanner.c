/* Scans names, numbers, strings, lists and maps. */
#include "engine/text/scanner.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PAIRS = 1024
};

static const char word_enders[] = " \t\r\n,;()[]{}=|#\"'";

ax_status ax_error_locate(ax_error *error, const char *text, const char *place)
{
    size_t line = 1, column = 1;
    for (; text < place; text++) {
        if (*text == '\n' || (*text == '\r' && text[1] != '\n')) {
            line++;
            column = 1;
        } else if ((*text & 0xC0) != 0x80) {
            column++;
        }
    }
    return ax_error_prefix(error, "line %zu, column %zu: ", line, column);
}

AX_PRINTF(2, 3) static ax_status refuse(const ax_scanner *scanner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(scanner->error, AX_INVALID_ARGUMENT, "bad_pipeline", format, arguments);
    va_end(arguments);
    ax_error_locate(scanner->error, scanner->text, scanner->at);
    return AX_INVALID_ARGUMENT;
}

ax_status ax_scan_expected(const ax_scanner *scanner, const char *what)
{
    const char *at = scanner->at;
    if (*at == '\0' || *at == '\n' || *at == '\r')
        return refuse(scanner, "expected %s, but the %s ends", what, *at ? "line" : "text");
    size_t length = ax_size_min(ax_size_max(strcspn(at, word_enders), 1), 40);
    return refuse(scanner, "expected %s, but found \"%.*s\"", what, (int)length, at);
}

char ax_scan_space(ax_scanner *scanner, bool lines)
{
    for (;;) {
        scanner->at += strspn(scanner->at, lines ? " \t\r\n" : " \t");
        if (*scanner->at != '#')
            return *scanner->at;
        scanner->at += strcspn(scanner->at, "\r\n");
    }
}

bool ax_scan_take(ax_scanner *scanner, char wanted)
{
    bool is_next = ax_scan_space(scanner, false) == wanted;
    scanner->at += is_next;
    return is_next;
}

size_t ax_name_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

static ax_status take_text(ax_scanner *scanner, size_t length, const char **text)
{
    *text = ax_arena_substring(scanner->arena, scanner->at, length, scanner->error);
    scanner->at += length;
    return *text ? AX_OK : AX_RESOURCE_EXHAUSTED;
}

ax_status ax_scan_name(ax_scanner *scanner, const char *what, const char **name)
{
    ax_scan_space(scanner, false);
    size_t length = ax_name_length(scanner->at);
    *name = "";
    return length ? take_text(scanner, length, name) : ax_scan_expected(scanner, what);
}

/* A backslash escapes only a quote or itself, so that regular expressions read as they are written. */
static ax_status scan_string(ax_scanner *scanner, const char **text)
{
    const char quote = *scanner->at;
    const char *end = scanner->at + 1;
    for (; *end != quote; end++) {
        if (*end == '\0' || *end == '\n')
            return refuse(scanner, "this string has no closing quote");
        end += *end == '\\' && (end[1] == quote || end[1] == '\\');
    }
    char *next = ax_arena_alloc(scanner->arena, (size_t)(end - scanner->at), 1, scanner->error);
    if (!next)
        return AX_RESOURCE_EXHAUSTED;
    *text = next;
    for (const char *at = scanner->at + 1; at < end; at++) {
        at += *at == '\\' && (at[1] == quote || at[1] == '\\');
        *next++ = *at;
    }
    *next = '\0';
    scanner->at = end + 1;
    return AX_OK;
}

static bool is_either(const char *word, const char *lower, const char *capitalised)
{
    return strcmp(word, lower) == 0 || strcmp(word, capitalised) == 0;
}

static ax_value value_of_word(const char *word)
{
    if (is_either(word, "none", "None"))
        return (ax_value){.kind = AX_VALUE_NONE};
    if (is_either(word, "true", "True") || is_either(word, "false", "False"))
        return (ax_value){.kind = AX_VALUE_BOOL, .boolean = is_either(word, "true", "True")};
    bool is_infinite = strcmp(word + (*word == '-' || *word == '+'), "inf") == 0;
    if (is_infinite || word[strspn(word, "0123456789+-.eE")] == '\0') {
        char *end;
        errno = 0;
        long long integer = strtoll(word, &end, 10);
        if (*end == '\0' && errno == 0)
            return (ax_value){.kind = AX_VALUE_INTEGER, .integer = integer};
        double number = strtod(word, &end);
        if (*end == '\0')
            return (ax_value){.kind = AX_VALUE_NUMBER, .number = number};
    }
    return (ax_value){.kind = AX_VALUE_WORD, .text = word};
}

static ax_status scan_variable(ax_scanner *scanner, ax_value *value)
{
    const char *name;
    scanner->at++;
    AX_TRY(ax_scan_name(scanner, "a setting's name", &name));
    const ax_value *found = ax_map_find(*scanner->variables, name);
    if (!found)
        return refuse(scanner, "the composite has no setting called \"%s\"", name);
    *value = *found;
    return AX_OK;
}

static ax_status scan_nested(ax_scanner *scanner, unsigned depth, ax_value *value);

static ax_status scan_list(ax_scanner *scanner, char closer, unsigned depth, ax_value *value)
{
    ax_value *items = NULL;
    size_t count = 0;
    while (ax_scan_space(scanner, true) != closer) {
        if (!(items = ax_arena_grow(scanner->arena, items, count, sizeof *items, scanner->error)))
            return AX_RESOURCE_EXHAUSTED;
        AX_TRY(scan_nested(scanner, depth, &items[count++]));
        if (ax_scan_space(scanner, true) != closer && !ax_scan_take(scanner, ','))
            return ax_scan_expected(scanner, closer == ']' ? "\",\" or \"]\"" : "\",\" or \")\"");
    }
    scanner->at++;
    *value = (ax_value){.kind = AX_VALUE_LIST, .list = {count, items}};
    return AX_OK;
}

static ax_status add_pair(ax_scanner *scanner, ax_pairs *pairs, const char *place, ax_named_value pair)
{
    ax_value *earlier = (ax_value *)ax_map_find(pairs->map, pair.name);
    if (earlier && scanner->variables) {
        *earlier = pair.value;
        return AX_OK;
    }
    size_t count = pairs->map.count;
    if (earlier || count == MOST_PAIRS) {
        scanner->at = place;
        return earlier ? refuse(scanner, "\"%.64s\" is given twice", pair.name)
                       : refuse(scanner, "more than %d named values", MOST_PAIRS);
    }
    ax_named_value *entries =
        ax_arena_grow(scanner->arena, pairs->map.entries, count, sizeof *entries, scanner->error);
    const char **places =
        entries ? ax_arena_grow(scanner->arena, pairs->places, count, sizeof *places, scanner->error) : NULL;
    if (!places)
        return AX_RESOURCE_EXHAUSTED;
    entries[count] = pair;
    places[count] = place;
    *pairs = (ax_pairs){{count + 1, entries}, places};
    return AX_OK;
}

static ax_status spread_variable(ax_scanner *scanner, ax_pairs *pairs)
{
    const char *place = scanner->at;
    ax_value value = {0};
    AX_TRY(scan_variable(scanner, &value));
    if (value.kind == AX_VALUE_NONE)
        return AX_OK;
    if (value.kind != AX_VALUE_MAP)
        return ax_error_set(scanner->error, AX_INVALID_ARGUMENT, "bad_setting",
                            "%.*s=%s must be {name=value, ...}", (int)ax_name_length(place + 1), place + 1,
                            ax_value_summarise(&value).text);
    for (size_t i = 0; i < value.map.count; i++)
        AX_TRY(add_pair(scanner, pairs, place, value.map.entries[i]));
    return AX_OK;
}

static ax_status scan_pair(ax_scanner *scanner, char closer, unsigned depth, ax_pairs *pairs)
{
    const char *place = scanner->at;
    ax_named_value pair = {.name = ""};
    if (*place == '$' && scanner->variables)
        return spread_variable(scanner, pairs);
    if (*place == '"' || *place == '\'')
        AX_TRY(scan_string(scanner, &pair.name));
    else
        AX_TRY(
            ax_scan_name(scanner, closer == ')' ? "name=value or \")\"" : "name=value or \"}\"", &pair.name));
    if (!ax_scan_take(scanner, '='))
        return ax_scan_expected(scanner, "\"=\" and a value");
    AX_TRY(scan_nested(scanner, depth, &pair.value));
    return add_pair(scanner, pairs, place, pair);
}

static ax_status scan_pairs(ax_scanner *scanner, char closer, unsigned depth, ax_pairs *pairs)
{
    *pairs = (ax_pairs){0};
    while (ax_scan_space(scanner, true) != closer) {
        AX_TRY(scan_pair(scanner, closer, depth, pairs));
        if (ax_scan_space(scanner, true) == ',')
            scanner->at++;
    }
    scanner->at++;
    return AX_OK;
}

static ax_status scan_container(ax_scanner *scanner, unsigned depth, ax_value *value)
{
    if (depth == AX_MAX_NESTING)
        return refuse(scanner, "lists and maps are nested more than %d deep", AX_MAX_NESTING);
    char opener = *scanner->at++;
    if (opener != '{')
        return scan_list(scanner, opener == '[' ? ']' : ')', depth + 1, value);
    ax_pairs pairs;
    AX_TRY(scan_pairs(scanner, '}', depth + 1, &pairs));
    *value = (ax_value){.kind = AX_VALUE_MAP, .map = pairs.map};
    return AX_OK;
}

static ax_status scan_nested(ax_scanner *scanner, unsigned depth, ax_value *value)
{
    char next = ax_scan_space(scanner, true);
    if (next == '[' || next == '(' || next == '{')
        return scan_container(scanner, depth, value);
    if (next == '$' && scanner->variables)
        return scan_variable(scanner, value);
    if (next == '"' || next == '\'') {
        value->kind = AX_VALUE_TEXT;
        return scan_string(scanner, &value->text);
    }
    size_t length = strcspn(scanner->at, word_enders);
    if (length == 0)
        return ax_scan_expected(scanner, "a value");
    const char *word;
    AX_TRY(take_text(scanner, length, &word));
    *value = value_of_word(word);
    return AX_OK;
}

ax_status ax_scan_value(ax_scanner *scanner, ax_value *value)
{
    return scan_nested(scanner, 0, value);
}

ax_status ax_scan_pairs(ax_scanner *scanner, char closer, ax_pairs *pairs)
{
    return scan_pairs(scanner, closer, 0, pairs);
}
