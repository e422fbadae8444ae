/* The processors that were built in. Meson makes the list from each family's meson.build. */
#ifndef AX_ENGINE_REGISTRY_H
#define AX_ENGINE_REGISTRY_H

#include "api/processor.h"

typedef struct {
    const char *family;
    const ax_processor *processor;
} ax_registration;

/* Ended by a zeroed row. */
extern const ax_registration ax_registry[];

/* Finds a processor's position in the registry, or fails with the nearest name. */
AX_MUST_CHECK ax_status ax_registry_find(const char *name, int *position, ax_error *error);

static inline unsigned ax_processor_inputs(const ax_processor *processor)
{
    return processor->inputs ? processor->inputs : 1;
}

static inline unsigned ax_processor_outputs(const ax_processor *processor)
{
    return processor->outputs ? processor->outputs : 1;
}

#endif
