/* Conversions between dtypes at the speed of the kernels. */
#ifndef AX_SUPPORT_CAST_H
#define AX_SUPPORT_CAST_H

#include "api/processor.h"

/* ax_dtype_convert for aligned data. */
void ax_convert(const ax_stage *stage, ax_dtype to, void *out, ax_dtype from, const void *in, size_t count);

/* A real chunk's data as float64, in scratch memory unless it is that already; or NULL. */
AX_MUST_CHECK const double *ax_widen_chunk(ax_stage *stage, const ax_chunk *in);

#endif
