/* Reads Python objects without failing: whatever is unexpected only marks the reading as not plain.
 *
 * A chunk that is not plain goes through the package's codec instead, which either knows how to send it or
 * refuses it. So every refusal is worded in one place, the same for all ways into axdsp. */
#ifndef AX_PYTHON_READING_H
#define AX_PYTHON_READING_H

#include "bindings.h"

#include "array/value.h"

enum {
    AX_MOST_HELD_OBJECTS = 128
};

/* Begin with ax_reading_start. Once it is not plain, the functions below give harmless stand-ins. */
typedef struct {
    ax_arena *arena;
    bool is_plain;
    size_t held_count;
    PyObject *held[AX_MOST_HELD_OBJECTS];
} ax_python_reading;

void ax_reading_start(ax_python_reading *reading, ax_arena *arena);

/* Lets go of all that was held. */
void ax_reading_end(ax_python_reading *reading);

/* Returns whether the reading is still plain. If not, it clears any exception but an interruption. */
bool ax_reading_expect(ax_python_reading *reading, bool condition);

/* Takes over a new reference, or NULL, and keeps it until the reading ends. */
PyObject *ax_reading_hold(ax_python_reading *reading, PyObject *object);

/* An attribute, which is held. An optional one that is absent is None. */
PyObject *ax_reading_attribute(ax_python_reading *reading, PyObject *object, PyObject *name);
PyObject *ax_reading_optional(ax_python_reading *reading, PyObject *object, PyObject *name);

/* These copy what they read into the arena. */
const char *ax_reading_text(ax_python_reading *reading, PyObject *object);
ax_value ax_reading_value(ax_python_reading *reading, PyObject *object);
ax_map ax_reading_map(ax_python_reading *reading, PyObject *object);

/* A finite float or integer. */
double ax_reading_number(ax_python_reading *reading, PyObject *object);

/* Zeroed room in the arena, or NULL. */
void *ax_reading_alloc(ax_python_reading *reading, size_t count, size_t size);

#endif
