/* Builds the text of a page. */
#include "platform/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(ax_page *page, size_t size)
{
    if (!page->failed && page->capacity - page->size <= size) {
        size_t capacity = 2 * (page->size + size) + 4096;
        char *text = realloc(page->text, capacity);
        page->failed = !text;
        if (text) {
            page->text = text;
            page->capacity = capacity;
        }
    }
    return !page->failed;
}

void ax_page_print(ax_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0 || !make_room(page, (size_t)size))
        return;
    va_start(arguments, format);
    page->size += (size_t)vsnprintf(page->text + page->size, (size_t)size + 1, format, arguments);
    va_end(arguments);
}

void ax_page_escape(ax_page *page, const char *text, size_t limit)
{
    if (!text)
        return;
    size_t size = strnlen(text, limit);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++) {
        if (strchr("<>&\"'", text[i]))
            ax_page_print(page, "&#%d;", text[i]);
        else if (make_room(page, 1))
            page->text[page->size++] = text[i];
    }
    if (text[size])
        ax_page_print(page, "&hellip;");
}

void ax_page_free(ax_page *page)
{
    free(page->text);
    *page = (ax_page){0};
}
