/* Takes in the caller's layouts and chunks. */
#ifndef AX_CLIENT_API_ARRAYS_H
#define AX_CLIENT_API_ARRAYS_H

#include "api/importer.h"

/* As the functions of importer.h. */
ax_chunk ax_import_chunk(ax_importer *importer, const axdsp_chunk *chunk);

#endif
