/* Reads a recording of any supported format as blocks of rows, in memory that does not grow. */
#ifndef AX_FORMATS_READ_RECORDING_H
#define AX_FORMATS_READ_RECORDING_H

#include "array/value.h"
#include "formats/read/choose.h"
#include "formats/read/format.h"

/* "-" is standard input. Errors name the file, and for text the line. */
AX_MUST_CHECK ax_status ax_recording_open(const char *path, const ax_read_options *options,
                                          ax_recording **reader, ax_error *error);

/* Reads `rows` rows, or fewer before a break in time or the end. Unless `exact`, it also returns fewer
 * rather than wait for a pipe. */
AX_MUST_CHECK ax_status ax_recording_read(ax_recording *reader, size_t rows, bool exact,
                                          ax_sample_block *block, ax_error *error);

/* Where a time from a table of triggers lies on the clock of the blocks. One that `counts_samples` is a
 * row divided by the rate, as the onsets of BIDS and MNE are, and so leaves out the pauses. */
double ax_recording_place_time(const ax_recording *reader, double time, bool counts_samples);

/* Such as "edf". It lasts as long as the program. */
const char *ax_recording_format(const ax_recording *reader);

/* How much has been read, from 0 to 1, or -1 if that cannot be known. */
double ax_recording_progress(const ax_recording *reader);

/* Accepts NULL. */
void ax_recording_close(ax_recording *reader);

/* Reads a whole .npy or text file, such as a weight matrix, into `arena`. A text file of one row or one
 * column gives one dimension. */
AX_MUST_CHECK ax_status ax_read_array(const char *path, ax_arena *arena, ax_tensor *array, ax_error *error);

/* Reads a whole file of at most `limit` bytes into `arena`, and ends it with a NUL. */
AX_MUST_CHECK ax_status ax_read_bytes(const char *path, size_t limit, ax_arena *arena, char **bytes,
                                      size_t *size, ax_error *error);

#endif
