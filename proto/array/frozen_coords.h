/* Coordinates that are immutable, have their fingerprint, and are shared among layouts. */
#ifndef AX_ARRAY_FROZEN_COORDS_H
#define AX_ARRAY_FROZEN_COORDS_H

#include "array/coords.h"

/* A new reference to frozen coordinates, which are made from `coords` if that is a draft. */
AX_MUST_CHECK const ax_coords *ax_coords_freeze(const ax_coords *coords, ax_budget *budget, ax_error *error);
void ax_coords_release(const ax_coords *coords);

#endif
