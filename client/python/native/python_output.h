/* Makes Python objects of what a pipeline gave. The caller owns them, samples included. */
#ifndef AX_PYTHON_OUTPUT_H
#define AX_PYTHON_OUTPUT_H

#include "bindings.h"

#include "array/report.h"

enum {
    AX_OUTPUT_TEMPLATES = 64
};

/* What the arrays of one layout have in common. */
typedef struct {
    const ax_layout *layout;
    PyObject *dims, *axes, *key;
    PyObject *gain, *unit; /* of the chunk dimension's linear axis, if it has one */
} ax_output_template;

/* The layouts that a session has lately given. Start with zeros. */
typedef struct {
    size_t next;
    ax_output_template templates[AX_OUTPUT_TEMPLATES];
} ax_python_outputs;

void ax_python_outputs_clear(ax_python_outputs *outputs);

/* A dict of lists, or NULL with an exception set. Samples that have a block of `arena` to themselves take it
 * with them. Any others, which are few or lie in an input or in a stage's state, are copied. */
PyObject *ax_python_outputs_make(ax_python_outputs *outputs, const ax_report *report, ax_arena *arena);

#endif
