/* The options that say where sessions run, and the client that they make. */
#ifndef AX_CLI_COMMON_CONNECTION_OPTIONS_H
#define AX_CLI_COMMON_CONNECTION_OPTIONS_H

#include <axdsp.h>

#include "usage/arguments.h"

extern const ax_option ax_connection_options[];

/* The addresses for a command that needs no server unless it is given one. */
extern const axdsp_names ax_embedded;

/* All the values of an option that repeats. */
AX_MUST_CHECK ax_status ax_list_option(const ax_arguments *arguments, const char *name, axdsp_names *values,
                                       ax_error *error);

/* Connects as ax_connection_options say. `defaults` may give a timeout, addresses and an event handler.
 * With no address at all, it starts a private server. */
AX_MUST_CHECK ax_status ax_connect(const ax_arguments *arguments, axdsp_client_options defaults,
                                   axdsp_client **client, ax_error *error);

#endif
