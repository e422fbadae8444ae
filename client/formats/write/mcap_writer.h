/* Writes the recording of a session as a file that is whole MCAP at every moment, whenever the program dies.
 */
#ifndef AX_FORMATS_WRITE_MCAP_WRITER_H
#define AX_FORMATS_WRITE_MCAP_WRITER_H

#include "codec/messages.h"

typedef enum {
    AX_TOPIC_STATE,
    AX_TOPIC_REQUEST,
    AX_TOPIC_HOLE,
    AX_TOPIC_END,
    AX_TOPIC_COUNT,
} ax_mcap_topic;

typedef struct {
    int descriptor;
    uint64_t padding; /* where the record starts that covers the unused room */
    uint64_t trailer; /* where that ends, and the last records start */
} ax_mcap_writer;

/* Refuses to replace a file. After a failure there is nothing to close. Errors do not name the file. */
AX_MUST_CHECK ax_status ax_mcap_create(ax_mcap_writer *writer, const char *path, const char *session_name,
                                       ax_error *error);

/* Adds an encoded Item. After a failure the file is as it was. */
AX_MUST_CHECK ax_status ax_mcap_append(ax_mcap_writer *writer, ax_mcap_topic topic, uint64_t sequence,
                                       uint64_t time, ax_bytes item, ax_error *error);

/* Cuts off the unused room, and waits for the disk. */
AX_MUST_CHECK ax_status ax_mcap_close(ax_mcap_writer *writer, ax_error *error);

#endif
