/* Reads the reader's source as one bare array of samples. */
#ifndef AX_FORMATS_READ_NPY_READER_H
#define AX_FORMATS_READ_NPY_READER_H

#include "formats/read/npy_array.h"

typedef struct {
    ax_packed packed;
    uint64_t stated_rows;
} ax_array_file;

/* Sets the shape, and makes a signal of each element of a row. The dimensions get their names from the
 * options, unless the caller has set the reader's `rank`, `dims` and `time_dim`. */
AX_MUST_CHECK ax_status ax_array_list_signals(ax_recording *reader, const ax_npy_array *array,
                                              ax_array_file *file);

/* Chooses among the signals, once the caller has described them. */
AX_MUST_CHECK ax_status ax_array_start(ax_recording *reader, const ax_npy_array *array, ax_array_file *file);

AX_MUST_CHECK ax_status ax_array_read(ax_recording *reader, ax_array_file *file, size_t rows,
                                      ax_sample_block *block);

#endif
