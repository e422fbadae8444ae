/* Headers made of KEY=VALUE lines, perhaps under [Section] lines, as BrainVision and SpikeGLX write them. */
#ifndef AX_FORMATS_READ_INI_H
#define AX_FORMATS_READ_INI_H

#include "formats/read/format.h"

typedef struct {
    const char *section, *key;
    char *value;
    size_t line;
} ax_ini_entry;

/* Calls `take` with each entry, whose text lasts for that call only. It stops at the free text of a section
 * called [Comment]. Lines that start with a semicolon are comments. */
typedef ax_status ax_ini_taker(ax_recording *reader, ax_ini_entry entry, void *context);
AX_MUST_CHECK ax_status ax_ini_scan(ax_recording *reader, ax_source *source, ax_ini_taker *take,
                                    void *context);

typedef struct {
    ax_ini_entry *entries;
    size_t count;
} ax_ini;

/* Keeps all entries for as long as the reader lasts. */
AX_MUST_CHECK ax_status ax_ini_load(ax_recording *reader, ax_source *source, ax_ini *ini);

/* The first value of `key`, in any section and in either case. */
const char *ax_ini_text(const ax_ini *ini, const char *key, const char *otherwise);

/* Stores the value of `key`, which must be a number from `least` to `most`. If the key is absent or empty,
 * `*number` stays as it is, and must itself lie in that range. */
AX_MUST_CHECK ax_status ax_ini_number(ax_recording *reader, const ax_ini *ini, const char *key, double least,
                                      double most, double *number);

#endif
