/* Writes manual pages. */
#include "base/roff.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

void ax_roff(const char *requests, const char *format, ...)
{
    char text[2000];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    bool is_title = strcmp(requests, ".TH") == 0;
    bool starts_line = !*requests || requests[strlen(requests) - 1] == '\n';
    printf("%s%s", requests, starts_line ? "\\&" : " ");
    for (const char *at = text; *at; at++) {
        const char *escape = *at == '\\'               ? "\\e"
                             : *at == '-'              ? "\\-"
                             : *at == '\''             ? "\\(aq"
                             : *at == '"' && !is_title ? "\\(dq"
                                                       : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at == '\n' ? ' ' : *at);
    }
    /* Neither hyphenate nor justify, which would spoil the options and examples. */
    fputs(is_title ? "\n.nh\n.ad l\n" : "\n", stdout);
}
