/* The processors that were built in. Meson makes the list from each family's meson.build. */
#ifndef AX_HOST_REGISTRY_H
#define AX_HOST_REGISTRY_H

#include "engine/text/catalog.h"

ax_catalog ax_registry(void);

#endif
