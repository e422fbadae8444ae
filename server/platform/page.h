/* The growing text of a page that the admin port serves. */
#ifndef AX_PLATFORM_PAGE_H
#define AX_PLATFORM_PAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* Start with {0}. Once memory has run out, `failed` is set and additions do nothing. */
typedef struct {
    char *text;
    size_t size, capacity;
    bool failed;
} ax_page;

void ax_page_print(ax_page *page, const char *format, ...) AX_PRINTF(2, 3);

/* Adds anyone's text, or NULL, so that HTML shows it as text. Past `limit` bytes it is cut short. */
void ax_page_escape(ax_page *page, const char *text, size_t limit);

void ax_page_free(ax_page *page);

#endif
