/* Makes a chunk of an AxisArray or a Trigger, of this package or of ezmsg, without copying its samples. */
#ifndef AX_PYTHON_INPUT_H
#define AX_PYTHON_INPUT_H

#include "python_reading.h"

#include "array/pipeline.h"
#include "base/transaction.h"

enum {
    AX_KNOWN_LAYOUTS = 32
};

/* The layouts that a session has lately been given, the latest first. Start with zeros, and set the first
 * two fields. */
typedef struct {
    ax_budget *budget;
    ax_names streaming_dims;
    struct ax_known_layout *known[AX_KNOWN_LAYOUTS];
} ax_python_inputs;

void ax_python_inputs_clear(ax_python_inputs *inputs);

/* If the reading stays plain, fills a chunk that is valid until the reading or the transaction ends. It fails
 * only for lack of room to put scattered samples in order. */
AX_MUST_CHECK ax_status ax_python_input_read(ax_python_inputs *inputs, ax_python_reading *reading,
                                             ax_transaction *transaction, PyObject *object, ax_chunk *chunk);

#endif
