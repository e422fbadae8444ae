/* Conversions between dtypes at the speed of the kernels. */
#ifndef AX_SUPPORT_CAST_H
#define AX_SUPPORT_CAST_H

#include "api/processor.h"

/* ax_dtype_convert for aligned data. */
void ax_convert(const ax_stage *stage, ax_dtype to, void *out, ax_dtype from, const void *in, size_t count);

#endif
