/* The responses to list_sessions and subscribe on the wire. Each takes a whole ax_response. */
#ifndef AX_CODEC_WATCH_CODEC_H
#define AX_CODEC_WATCH_CODEC_H

#include "codec/fields.h"

void ax_read_session_list(ax_reader *reader, void *object);
void ax_write_session_list(ax_writer *writer, const void *object);

void ax_read_subscribe_response(ax_reader *reader, void *object);
void ax_write_subscribe_response(ax_writer *writer, const void *object);

#endif
