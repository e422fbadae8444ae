/* The public calls that only look something up. */
#include <string.h>

#include "api/importer.h"

const char *axdsp_version(void)
{
    return AX_VERSION;
}

const char *axdsp_status_name(axdsp_status code)
{
    return ax_status_name((ax_status)code);
}

const char *axdsp_reset_reason_name(axdsp_reset_reason reason)
{
    bool is_known = reason >= AXDSP_RESET_FIRST && reason <= AXDSP_RESET_REQUESTED;
    return is_known ? ax_reset_reason_name((ax_reset_reason)reason) : "unknown";
}

size_t axdsp_dtype_size(axdsp_dtype dtype)
{
    return (unsigned)dtype <= AXDSP_BOOL ? ax_dtype_size((ax_dtype)dtype) : 0;
}

const char *axdsp_dtype_name(axdsp_dtype dtype)
{
    return (unsigned)dtype <= AXDSP_BOOL ? ax_dtype_name((ax_dtype)dtype) : "";
}

const axdsp_value *axdsp_map_find(axdsp_map map, const char *name)
{
    for (size_t i = 0; i < map.count; i++)
        if (strcmp(ax_import_text(map.entries[i].name), ax_import_text(name)) == 0)
            return &map.entries[i].value;
    return NULL;
}
