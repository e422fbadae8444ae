/* Validates, formats and compares text. */
#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The length of the well-formed character at `bytes`, or 0. */
static size_t character_size(const unsigned char *bytes, size_t available)
{
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || size > available)
        return 0;
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= smallest[size] && point <= 0x10FFFF && !surrogate ? size : 0;
}

bool ax_text_is_valid(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t step = character_size((const unsigned char *)bytes + at, size - at);
        if (step == 0)
            return false;
        at += step;
    }
    return true;
}

size_t ax_text_vformat(char *buffer, size_t size, const char *format, va_list arguments)
{
    if (vsnprintf(buffer, size, format, arguments) < 0)
        buffer[0] = '\0';
    size_t length = strlen(buffer);
    for (size_t at = 0; at < length;) {
        size_t step = character_size((const unsigned char *)buffer + at, length - at);
        if (step == 0)
            buffer[at++] = '?';
        at += step;
    }
    return length;
}

size_t ax_text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = ax_text_vformat(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}

void ax_text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t length = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(buffer + length, size - length, format, arguments);
    va_end(arguments);
}

ax_number_text ax_text_of_number(double number)
{
    ax_number_text result;
    for (int digits = 15; digits <= 17; digits++) {
        ax_text_format(result.text, sizeof result.text, "%.*g", digits, number);
        if (strtod(result.text, NULL) == number)
            break;
    }
    return result;
}

enum {
    LONGEST_COMPARED = 64
};

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            size_t insert_or_delete = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replace < insert_or_delete ? replace : insert_or_delete;
        }
    }
    return row[b_length];
}

void ax_suggestion_consider(ax_suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    if (typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    bool is_part = typed_length >= 3 && strstr(candidate, suggestion->typed) != NULL;
    bool is_close = is_part || distance <= 1 + typed_length / 3;
    if (!is_close || (suggestion->best && suggestion->distance <= distance))
        return;
    suggestion->best = candidate;
    suggestion->distance = distance;
    ax_text_format(suggestion->hint, sizeof suggestion->hint, "; did you mean \"%s\"?", candidate);
}
