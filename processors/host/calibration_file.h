/* A pipeline's calibration as the bytes of a file. docs/calibration-file.md gives them. */
#ifndef AX_HOST_CALIBRATION_FILE_H
#define AX_HOST_CALIBRATION_FILE_H

#include "base/transaction.h"
#include "codec/messages.h"

/* The file lies in the transaction's arena. The same calibration gives the same bytes. */
AX_MUST_CHECK ax_status ax_calibration_file_write(const ax_calibration_set *calibration,
                                                  ax_transaction *transaction, ax_bytes *file);

/* The calibration lies in the arena and in the file. Each way of failing has its own reason. */
AX_MUST_CHECK ax_status ax_calibration_file_read(ax_bytes file, ax_transaction *transaction,
                                                 ax_calibration_set *calibration);

#endif
