/* Turns bytes into UTF-8 with iconv. */
#include "formats/common/decoding.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

ax_status ax_decoder_open(const char *encoding, iconv_t *decoder, ax_error *error)
{
    if ((intptr_t)(*decoder = iconv_open("UTF-8", encoding)) != -1)
        return AX_OK;
    *decoder = NULL;
    return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", "is in %s, which this system's iconv lacks",
                        encoding);
}

size_t ax_decoder_convert(iconv_t decoder, size_t unit, const char *in, size_t *left, char *out, size_t room)
{
    char *to = out;
    union {
        const char *given;
        char *for_iconv; /* which takes no const, although it does not write there */
    } from = {in};
    for (; iconv(decoder, &from.for_iconv, left, &to, &room) == (size_t)-1 && errno == EILSEQ && room > 0;
         room--) {
        *to++ = '?';
        from.given += unit;
        *left -= unit;
    }
    return (size_t)(to - out);
}

char *ax_decode_text(ax_arena *arena, const char *encoding, size_t unit, const char *bytes, size_t size,
                     ax_error *error)
{
    iconv_t decoder;
    char *text = ax_arena_zeroed(arena, size + 1, 3, error);
    if (!text || ax_decoder_open(encoding, &decoder, error) != AX_OK)
        return NULL;
    ax_decoder_convert(decoder, unit, bytes, &(size_t){size}, text, 3 * size);
    iconv_close(decoder);
    return text;
}

char *ax_clean_text(ax_arena *arena, const char *bytes, size_t size, ax_error *error)
{
    for (; size > 0 && (uint8_t)*bytes <= ' '; size--)
        bytes++;
    while (size > 0 && (uint8_t)bytes[size - 1] <= ' ')
        size--;
    char *text = ax_arena_substring(arena, bytes, size, error);
    for (size_t i = 0; text && i < size; i++)
        if ((uint8_t)text[i] < ' ' || text[i] == 0x7F)
            text[i] = ' ';
    return !text || ax_text_is_valid(text, size)
               ? text
               : ax_decode_text(arena, "WINDOWS-1252", 1, text, size, error);
}
