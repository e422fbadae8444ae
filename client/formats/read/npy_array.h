/* The header of a .npy array, and arrays that are read one element at a time, such as a recording's times. */
#ifndef AX_FORMATS_READ_NPY_ARRAY_H
#define AX_FORMATS_READ_NPY_ARRAY_H

#include "formats/read/packed_samples.h"

/* Zeroed, it has no elements. */
typedef struct {
    ax_source *source;
    size_t rank, shape[AX_MAX_RANK]; /* a scalar has the shape (1) */
    bool fortran_order;
    char descriptor[16]; /* such as "<f4"; "" for records */
    bool holds_numbers;  /* and then: */
    ax_encoding encoding;
} ax_npy_array;

bool ax_npy_recognise(const uint8_t *start);

/* Consumes the header, which leaves the source at the first element. */
AX_MUST_CHECK ax_status ax_npy_open(ax_recording *reader, ax_source *source, ax_npy_array *array);

/* The next element, or NaN where the source ends. Unless `consume`, it stays the next. */
AX_MUST_CHECK ax_status ax_npy_next_number(ax_recording *reader, ax_npy_array *array, bool consume,
                                           double *number);

/* Consumes the next element of an array of text, and copies it into `arena`. */
AX_MUST_CHECK ax_status ax_npy_next_text(ax_recording *reader, ax_npy_array *array, ax_arena *arena,
                                         const char **text);

/* For an array that gives each row the time (element - origin) * scale. Anchors the block being read if it
 * starts after a break, and shortens `*rows` so that it ends before the next. */
AX_MUST_CHECK ax_status ax_npy_follow_times(ax_recording *reader, ax_npy_array *times, double origin,
                                            double scale, size_t *rows);

#endif
