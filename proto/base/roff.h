/* Writes manual pages, for the programs that describe themselves. */
#ifndef AX_BASE_ROFF_H
#define AX_BASE_ROFF_H

#include "base/status.h"

/* Prints `requests`, such as ".SH NAME\n" or ".B", and then text that roff shows as it is. */
void ax_roff(const char *requests, const char *format, ...) AX_PRINTF(2, 3);

#endif
