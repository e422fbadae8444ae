/* The table of the server's flags. It alone drives parsing, the environment, --help, the manual page and the
 * list of limits. */
#ifndef AX_PLATFORM_FLAGS_H
#define AX_PLATFORM_FLAGS_H

#include "array/value.h"
#include "platform/config.h"

extern const ax_command ax_server_command;

/* `words` follow the program's name, up to a NULL, and the config points into them. A failure is a usage
 * error. Call ax_config_free whatever the result. */
AX_MUST_CHECK ax_status ax_config_parse(ax_config *config, char **words, ax_error *error);
void ax_config_free(ax_config *config);

/* Each limit, under the name of its flag. */
AX_MUST_CHECK ax_status ax_config_limits(const ax_config *config, ax_arena *arena, ax_map *limits,
                                         ax_error *error);

#endif
