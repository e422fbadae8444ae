/* The processors that a pipeline may name. The engine has none of its own: its host lists them. */
#ifndef AX_ENGINE_TEXT_CATALOG_H
#define AX_ENGINE_TEXT_CATALOG_H

#include "api/processor.h"

typedef struct {
    const char *family;
    const ax_processor *processor;
} ax_registration;

typedef struct {
    size_t count;
    const ax_registration *entries;
} ax_catalog;

/* Finds a processor's position, or fails with those that come nearest in meaning or in spelling. */
AX_MUST_CHECK ax_status ax_catalog_find(ax_catalog catalog, const char *name, int *position, ax_error *error);

#endif
