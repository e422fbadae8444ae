/* Turns bytes into UTF-8. */
#ifndef AX_FORMATS_COMMON_DECODING_H
#define AX_FORMATS_COMMON_DECODING_H

#include <iconv.h>

#include "base/arena.h"

/* The caller closes it with iconv_close. On failure it is NULL. */
AX_MUST_CHECK ax_status ax_decoder_open(const char *encoding, iconv_t *decoder, ax_error *error);

/* Converts as many of the `*left` bytes at `in` as fit, and returns how many it wrote. A character that is
 * cut short is left. A code unit, of `unit` bytes, that is no character gives "?". */
size_t ax_decoder_convert(iconv_t decoder, size_t unit, const char *in, size_t *left, char *out, size_t room);

/* A trimmed UTF-8 copy of bytes that are UTF-8 or else Windows-1252, with control characters as spaces.
 * Returns NULL with an error. */
AX_MUST_CHECK char *ax_clean_text(ax_arena *arena, const char *bytes, size_t size, ax_error *error);

/* A UTF-8 copy of text in an encoding of iconv's, whose code units have `unit` bytes; or NULL with an error.
 */
AX_MUST_CHECK char *ax_decode_text(ax_arena *arena, const char *encoding, size_t unit, const char *bytes,
                                   size_t size, ax_error *error);

#endif
