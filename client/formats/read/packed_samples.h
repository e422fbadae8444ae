/* Reads samples that lie packed in a file, in any order of dimensions and either byte order. */
#ifndef AX_FORMATS_READ_PACKED_SAMPLES_H
#define AX_FORMATS_READ_PACKED_SAMPLES_H

#include "formats/read/choose.h"

typedef enum {
    AX_PACKED_PLAIN,
    AX_PACKED_HALF,        /* float16, delivered as float32 */
    AX_PACKED_INT24,       /* delivered as int32 */
    AX_PACKED_LONG_DOUBLE, /* this machine's, delivered as float64 or complex128 */
} ax_packing;

typedef struct {
    ax_dtype dtype;
    ax_packing packing;
    bool big_endian;
} ax_encoding;

size_t ax_encoding_size(ax_encoding encoding);

/* Reads NumPy's short form, such as "<i2" or ">f8". Returns whether it names a number. */
bool ax_encoding_of_descriptor(const char *descriptor, ax_encoding *encoding);

#define AX_ROWS_UNKNOWN UINT64_MAX

/* From the source's position, the file holds `lanes` runs, one after another, each of `rows` rows of
 * signal_count / lanes samples. */
typedef struct {
    ax_encoding encoding;
    size_t lanes;
    uint64_t rows; /* or AX_ROWS_UNKNOWN, for as many as there are */
    uint64_t lane_header,
        trailer; /* bytes that are no samples, before each lane and at the end of the file */

    /* The rest is private. */
    uint64_t start, cache_first;
    size_t cache_rows, cache_capacity;
    uint8_t *cache, *lane_buffer;
    double *scales, *shifts; /* NULL if nothing is scaled */
    bool gathers;            /* not all signals are read, or not in the file's order */
    bool are_neighbours;     /* those that are read lie side by side, in order */
} ax_packed;

/* Call it after ax_recording_choose. It sets `stored_dtype` and `total_rows`. */
AX_MUST_CHECK ax_status ax_packed_start(ax_recording *reader, ax_packed *packed);
AX_MUST_CHECK ax_status ax_packed_read(ax_recording *reader, ax_packed *packed, size_t rows,
                                       ax_sample_block *block);

/* The rows that the rest of a seekable source has room for. */
uint64_t ax_packed_rows_present(const ax_recording *reader, const ax_packed *packed);

/* The dtype for scaled samples of `bits` bits, which is wide enough to lose none of them. */
ax_dtype ax_scaled_dtype(const ax_recording *reader, size_t bits);

#endif
