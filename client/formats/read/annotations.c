/* Parses the lists of annotations of EDF+ and BDF+. */
#include "formats/read/annotations.h"

#include <string.h>

#include "formats/common/decoding.h"
#include "formats/read/cells.h"
#include "formats/read/events.h"

enum {
    END_OF_TEXT = 0x14,
    BEFORE_DURATION = 0x15,
};

/* Reads the number at `*at`, and stops at the mark that must follow it. */
static bool take_seconds(const uint8_t **at, const uint8_t *end, double *seconds)
{
    char text[64] = "";
    for (size_t length = 0; *at < end && length < sizeof text - 1; ++*at) {
        if (**at == END_OF_TEXT || **at == BEFORE_DURATION)
            return length == 0 || ax_parse_either_mark(text, seconds);
        text[length++] = (char)**at;
    }
    return false;
}

bool ax_annotation_record_start(const uint8_t *bytes, size_t size, double *start)
{
    const uint8_t *at = bytes;
    double seconds = 0;
    if (!take_seconds(&at, bytes + size, &seconds) || at == bytes || *at != END_OF_TEXT)
        return false;
    bool has_text = at + 1 < bytes + size && at[1] != END_OF_TEXT && at[1] != '\0';
    *start = has_text ? *start : seconds;
    return !has_text;
}

static ax_status read_list(ax_recording *reader, ax_arena *scratch, const uint8_t *at, const uint8_t *end,
                           double origin, double stretch)
{
    double onset = 0, duration = 0;
    bool is_sound = (*at == '+' || *at == '-') && take_seconds(&at, end, &onset);
    if (is_sound && *at == BEFORE_DURATION) {
        at++;
        is_sound = take_seconds(&at, end, &duration) && *at == END_OF_TEXT;
    }
    if (!is_sound)
        return ax_recording_fail(reader, "an annotation does not begin with its time");
    while (++at < end) {
        const uint8_t *mark = memchr(at, END_OF_TEXT, (size_t)(end - at)), *stop = mark ? mark : end - 1;
        const char *label = ax_clean_text(scratch, (const char *)at, (size_t)(stop + 1 - at), reader->error);
        if (!label)
            return reader->error->code;
        if (*label)
            AX_TRY(ax_event_at_time(reader, (onset - origin) * stretch, duration * stretch, label));
        at = stop;
    }
    return AX_OK;
}

ax_status ax_annotations_to_events(ax_recording *reader, const uint8_t *bytes, size_t size, double origin,
                                   double stretch)
{
    ax_arena scratch = {.budget = &reader->budget};
    ax_status status = AX_OK;
    for (size_t at = 0, length; at < size && status == AX_OK; at += length + 1) {
        length = strnlen((const char *)bytes + at, size - at);
        if (length > 0)
            status = read_list(reader, &scratch, bytes + at, bytes + at + length, origin, stretch);
    }
    ax_arena_free(&scratch);
    return status;
}
