/* Reads headers made of KEY=VALUE lines. */
#include "formats/read/ini.h"

#include <string.h>

#include "formats/read/cells.h"
#include "formats/read/lines.h"

enum {
    KEPT_SCRATCH_BYTES = 64 << 10
};

static ax_status scan_lines(ax_recording *reader, ax_lines *lines, ax_arena *scratch, ax_ini_taker *take,
                            void *context)
{
    for (const char *section = ""; strcasecmp(section, "[Comment]") != 0;) {
        ax_line line;
        AX_TRY(ax_lines_next(lines, &line, reader->error));
        if (!line.text)
            break;
        const char *text = line.text + strspn(line.text, " \t"), *equals = strchr(text, '=');
        if (*text == '[' && !(section = ax_recording_text(reader, text, strlen(text))))
            return reader->error->code;
        if (!equals || *text == ';')
            continue;
        ax_arena_rewind(scratch, KEPT_SCRATCH_BYTES);
        ax_ini_entry entry = {section, ax_clean_text(scratch, text, (size_t)(equals - text), reader->error),
                              ax_clean_text(scratch, equals + 1, strlen(equals + 1), reader->error),
                              line.number};
        if (!entry.key || !entry.value)
            return reader->error->code;
        AX_TRY(take(reader, entry, context));
    }
    return AX_OK;
}

ax_status ax_ini_scan(ax_recording *reader, ax_source *source, ax_ini_taker *take, void *context)
{
    ax_lines lines = {.source = source};
    ax_arena scratch = {.budget = &reader->budget};
    ax_status status = scan_lines(reader, &lines, &scratch, take, context);
    ax_arena_free(&scratch);
    ax_lines_free(&lines);
    return status;
}

static ax_status keep_entry(ax_recording *reader, ax_ini_entry entry, void *context)
{
    ax_ini *ini = context;
    entry.key = ax_arena_text(&reader->arena, entry.key, reader->error);
    entry.value = ax_arena_text(&reader->arena, entry.value, reader->error);
    ini->entries = ax_arena_grow(&reader->arena, ini->entries, ini->count, sizeof entry, reader->error);
    if (!ini->entries || !entry.key || !entry.value)
        return reader->error->code;
    ini->entries[ini->count++] = entry;
    return AX_OK;
}

ax_status ax_ini_load(ax_recording *reader, ax_source *source, ax_ini *ini)
{
    return ax_ini_scan(reader, source, keep_entry, ini);
}

const char *ax_ini_text(const ax_ini *ini, const char *key, const char *otherwise)
{
    for (size_t i = 0; i < ini->count; i++)
        if (strcasecmp(ini->entries[i].key, key) == 0)
            return ini->entries[i].value;
    return otherwise;
}

ax_status ax_ini_number(ax_recording *reader, const ax_ini *ini, const char *key, double least, double most,
                        double *number)
{
    const char *text = ax_ini_text(ini, key, "");
    if ((*text && !ax_parse_either_mark(text, number)) || !(*number >= least && *number <= most))
        return ax_recording_fail(reader, "gives no valid %s%s%.60s", key, *text ? ": " : "", text);
    return AX_OK;
}
