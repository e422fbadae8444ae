/* _axdsp.Session: one session of a host, which runs in the thread that calls it. */
#ifndef AX_PYTHON_SESSION_H
#define AX_PYTHON_SESSION_H

#include "bindings.h"

/* The name of the capsules that hold an ax_embedded_host. */
#define AX_HOST_CAPSULE "axdsp.host"

/* A new reference to the class, or NULL. */
PyObject *ax_python_session_class(void);

#endif
