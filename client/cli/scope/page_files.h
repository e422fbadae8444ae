/* The files of the scope's page, which embed_page.py builds into the program. */
#ifndef AX_CLI_SCOPE_PAGE_FILES_H
#define AX_CLI_SCOPE_PAGE_FILES_H

#include <stddef.h>

typedef struct {
    const char *name; /* "" for the page itself */
    const char *content_type;
    size_t size;
    const unsigned char *bytes;
} ax_page_file;

/* Ended by a zeroed row. */
extern const ax_page_file ax_page_files[];

#endif
