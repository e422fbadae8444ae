/* Values and layouts as JSON. */
#ifndef AX_FORMATS_COMMON_JSON_VALUES_H
#define AX_FORMATS_COMMON_JSON_VALUES_H

#include <axdsp.h>
#include <jansson.h>

/* These give a new reference, or NULL without memory, which fails whatever it is packed into. */
json_t *ax_json_text(const char *text); /* any bytes; NULL is null */
json_t *ax_json_number(double number);  /* null unless it is finite */
json_t *ax_json_value(const axdsp_value *value);
json_t *ax_json_map(axdsp_map map);
json_t *ax_json_names(axdsp_names names);
json_t *ax_json_layout(const axdsp_layout *layout); /* NULL is null */

/* Takes `item` over. On failure it frees the array too, and leaves NULL. */
void ax_json_append(json_t **array, json_t *item);

#endif
