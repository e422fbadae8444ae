/* The file is always: the records so far, one record of padding, and the trailer that ends an MCAP file.
 *
 * A message is written inside the padding, with a new padding after it. Only then is the old padding's head
 * overwritten with the message's. Those 9 bytes never cross a page, so a kill cannot tear them. */
#include "formats/write/mcap_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/common/mcap.h"
#include "formats/common/system.h"
#include "item_descriptors.h"

enum {
    HEAD_BYTES = AX_MCAP_RECORD_HEAD_BYTES,
    PAGE_BYTES = 4096,
    LEAST_GROWTH = 64 << 10,
    MOST_GROWTH = 8 << 20,
    SCHEMA_ID = 1,
};

/* DataEnd without a checksum, a Footer without a summary, and the magic. */
static const uint8_t trailer[] = {
    AX_MCAP_DATA_END, 4, [13] = AX_MCAP_FOOTER, 20, [42] = 0x89, 'M', 'C', 'A', 'P', '0', '\r', '\n'};

/* ---- Records, in memory that is large enough ---- */

static uint8_t *put_number(uint8_t *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(number >> 8 * i);
    return out + size;
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(put_number(out, size, 4), bytes, size) + size;
}

static uint8_t *put_text(uint8_t *out, const char *text)
{
    return put_bytes(out, text, strlen(text));
}

static uint8_t *put_head(uint8_t *out, ax_mcap_opcode opcode, uint64_t length)
{
    return put_number(put_number(out, opcode, 1), length, 8);
}

/* Completes the record at `start`, whose content runs up to `end`. */
static uint8_t *close_record(uint8_t *start, ax_mcap_opcode opcode, uint8_t *end)
{
    put_head(start, opcode, (uint64_t)(end - start) - HEAD_BYTES);
    return end;
}

/* For a record that ends at `position`: adds padding if a head there would cross a page. */
static uint8_t *keep_head_whole(uint8_t *out, uint64_t position)
{
    return position % PAGE_BYTES > PAGE_BYTES - HEAD_BYTES ? put_head(out, AX_MCAP_PADDING, 0) : out;
}

static uint8_t *put_opening(uint8_t *out, const char *session_name)
{
    static const char *const topics[AX_TOPIC_COUNT] = {"state", "request", "hole", "end"};
    out = (uint8_t *)memcpy(out, AX_MCAP_MAGIC, AX_MCAP_MAGIC_BYTES) + AX_MCAP_MAGIC_BYTES;
    out = close_record(out, AX_MCAP_HEADER, put_text(put_text(out + HEAD_BYTES, ""), "axdsp " AX_VERSION));

    uint8_t *map = put_text(out + HEAD_BYTES, AX_MCAP_METADATA_NAME);
    uint8_t *end = put_text(put_text(map + 4, "format"), AX_MCAP_FORMAT);
    end = put_text(put_text(end, "session"), session_name);
    put_number(map, (uint64_t)(end - map) - 4, 4);
    out = close_record(out, AX_MCAP_METADATA, end);

    end = put_text(put_text(put_number(out + HEAD_BYTES, SCHEMA_ID, 2), "axdsp.v1.Item"), "protobuf");
    out = close_record(out, AX_MCAP_SCHEMA, put_bytes(end, descriptor_bytes, sizeof descriptor_bytes));
    for (size_t topic = 0; topic < AX_TOPIC_COUNT; topic++) {
        end = put_number(put_number(out + HEAD_BYTES, topic + 1, 2), SCHEMA_ID, 2);
        end = put_text(put_text(end, topics[topic]), "protobuf");
        out = close_record(out, AX_MCAP_CHANNEL, put_number(end, 0, 4));
    }
    return out;
}

/* ---- The file ---- */

static ax_status write_at(const ax_mcap_writer *writer, uint64_t position, const void *bytes, size_t size,
                          ax_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(writer->descriptor, (const char *)bytes + done, size - done, (off_t)(position + done));
        if (count < 0 && errno != EINTR)
            return ax_system_error(error, "cannot write");
        done += count < 0 ? 0 : (size_t)count;
    }
    return AX_OK;
}

static ax_status pad_to(const ax_mcap_writer *writer, uint64_t end, ax_error *error)
{
    uint8_t head[HEAD_BYTES];
    put_head(head, AX_MCAP_PADDING, end - writer->padding - HEAD_BYTES);
    return write_at(writer, writer->padding, head, sizeof head, error);
}

static ax_status write_opening(ax_mcap_writer *writer, const char *session_name, ax_error *error)
{
    uint8_t *start =
        ax_budget_alloc(NULL, 1, sizeof descriptor_bytes + strlen(session_name) + PAGE_BYTES, error);
    if (!start)
        return error->code;
    uint8_t *out = put_opening(start, session_name);
    out = keep_head_whole(out, (uint64_t)(out - start));
    writer->padding = (uint64_t)(out - start);
    writer->trailer = writer->padding + HEAD_BYTES;
    memcpy(put_head(out, AX_MCAP_PADDING, 0), trailer, sizeof trailer);
    ax_status status = write_at(writer, 0, start, writer->trailer + sizeof trailer, error);
    ax_budget_free(start);
    return status;
}

/* Some file systems cannot rename without replacing, and some others cannot link. */
static ax_status take_name(const char *from, const char *to, ax_error *error)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0 ||
        (errno == EINVAL && link(from, to) == 0))
        return AX_OK;
    return errno == EEXIST ? ax_error_set(error, AX_ALREADY_EXISTS, "file_exists",
                                          "exists already, and a recording never replaces a file")
                           : ax_system_error(error, "cannot create");
}

ax_status ax_mcap_create(ax_mcap_writer *writer, const char *path, const char *session_name, ax_error *error)
{
    char draft[PATH_MAX + 32];
    ax_text_format(draft, sizeof draft, "%.*s.axdsp-%d", (int)(ax_path_name(path) - path), path,
                   (int)getpid());
    if ((writer->descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
        return ax_system_error(error, "cannot create");
    ax_status status = write_opening(writer, session_name, error);
    if (status == AX_OK)
        status = take_name(draft, path, error);
    unlink(draft);
    if (status != AX_OK)
        close(writer->descriptor);
    return status;
}

/* Writes a new trailer further out, and then stretches the padding over the old one. */
static ax_status grow(ax_mcap_writer *writer, uint64_t needed, ax_error *error)
{
    uint64_t step = ax_size_min(ax_size_max(needed / 8, LEAST_GROWTH), MOST_GROWTH);
    uint64_t position = (needed + step) / PAGE_BYTES * PAGE_BYTES;
    ax_status status = write_at(writer, position, trailer, sizeof trailer, error);
    if (status != AX_OK)
        return ftruncate(writer->descriptor, (off_t)(writer->trailer + sizeof trailer)) == 0
                   ? status
                   : ax_system_error(error, "cannot write");
    AX_TRY(pad_to(writer, position, error));
    writer->trailer = position;
    return AX_OK;
}

ax_status ax_mcap_append(ax_mcap_writer *writer, ax_mcap_topic topic, uint64_t sequence, uint64_t time,
                         ax_bytes item, ax_error *error)
{
    uint8_t head[HEAD_BYTES + AX_MCAP_MESSAGE_HEAD_BYTES], tail[2 * HEAD_BYTES];
    uint8_t *out = put_head(head, AX_MCAP_MESSAGE, AX_MCAP_MESSAGE_HEAD_BYTES + item.size);
    put_number(put_number(put_number(put_number(out, topic + 1, 2), sequence, 4), time, 8), time, 8);
    uint64_t end = writer->padding + sizeof head + item.size;
    /* Closing needs room for one more trailer. */
    if (end + sizeof tail + sizeof trailer > writer->trailer)
        AX_TRY(grow(writer, end + sizeof tail + sizeof trailer, error));
    out = keep_head_whole(tail, end);
    uint64_t padding = end + (uint64_t)(out - tail);
    out = put_head(out, AX_MCAP_PADDING, writer->trailer - padding - HEAD_BYTES);
    AX_TRY(
        write_at(writer, writer->padding + HEAD_BYTES, head + HEAD_BYTES, sizeof head - HEAD_BYTES, error));
    AX_TRY(write_at(writer, writer->padding + sizeof head, item.data, item.size, error));
    AX_TRY(write_at(writer, end, tail, (size_t)(out - tail), error));
    AX_TRY(write_at(writer, writer->padding, head, HEAD_BYTES, error));
    writer->padding = padding;
    return AX_OK;
}

static ax_status cut_off_room(const ax_mcap_writer *writer, ax_error *error)
{
    uint64_t end = writer->padding + HEAD_BYTES;
    if (end == writer->trailer)
        return AX_OK;
    AX_TRY(write_at(writer, end, trailer, sizeof trailer, error));
    AX_TRY(pad_to(writer, end, error));
    return ftruncate(writer->descriptor, (off_t)(end + sizeof trailer)) == 0
               ? AX_OK
               : ax_system_error(error, "cannot write");
}

ax_status ax_mcap_close(ax_mcap_writer *writer, ax_error *error)
{
    ax_status status = cut_off_room(writer, error);
    if (fdatasync(writer->descriptor) != 0 && status == AX_OK)
        status = ax_system_error(error, "cannot write");
    close(writer->descriptor);
    return status;
}
