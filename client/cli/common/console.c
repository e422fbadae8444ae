/* Messages, the progress bar, and JSON. */
#include "cli/common/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static bool bar_is_shown;
static double bar_drawn_at;

void ax_hide_progress(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}

ax_printable_text ax_printable(const char *text)
{
    ax_printable_text out;
    ax_text_format(out.text, sizeof out.text, "%s", text);
    for (unsigned char *at = (unsigned char *)out.text; *at; at++) {
        if (at[0] == 0xC2 && at[1] < 0xA0)
            at[0] = at[1] = '?';
        else if ((*at < ' ' && *at != '\t') || *at == 0x7F)
            *at = '?';
    }
    return out;
}

void ax_say(const char *format, ...)
{
    char text[1000];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    ax_hide_progress();
    fprintf(stderr, "%s\n", ax_printable(text).text);
}

void ax_show_progress(double share, double signal_seconds, double elapsed)
{
    static const char full[] = "########################";
    const char *terminal = getenv("TERM");
    if (elapsed < bar_drawn_at + 0.1)
        return;
    bar_drawn_at = elapsed;
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    char bar[80] = "", left[40] = "";
    int width = (int)strlen(full);
    if (share >= 0)
        ax_text_format(bar, sizeof bar, "[%-*.*s] %3.0f%%  ", width, (int)(share * width), full, 100 * share);
    if (share > 0)
        ax_text_format(left, sizeof left, ", %.0f s left", elapsed * (1 - share) / share);
    fprintf(stderr, "\r%s%.1f s of signal%s\033[K", bar, signal_seconds, left);
    bar_is_shown = true;
}

ax_status ax_print_json(json_t *document, ax_error *error)
{
    if (!document)
        return ax_error_no_memory(error);
    json_dumpf(document, stdout, JSON_INDENT(2));
    json_decref(document);
    putchar('\n');
    return AX_OK;
}
