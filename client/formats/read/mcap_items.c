/* Walks the records of an MCAP file, up to the end of its data. */
#include "formats/read/mcap_items.h"

#include <inttypes.h>
#include <string.h>

#include "formats/common/mcap.h"

enum {
    KEPT_BYTES = 16 << 20,
    LARGEST_RECORD = 1 << 30,
};

#define REFUSE_FILE(...) ax_error_set(error, AX_INVALID_ARGUMENT, "bad_file", __VA_ARGS__)

static uint64_t number_at(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

/* The bytes last until the source is next filled. */
static ax_status take(ax_source *source, uint64_t size, const uint8_t **bytes, ax_error *error)
{
    if (size <= LARGEST_RECORD && (!source->seekable || size <= source->size))
        AX_TRY(ax_source_fill(source, (size_t)size, 0, error));
    *bytes = source->bytes;
    if (source->available < size)
        return REFUSE_FILE("is cut short or damaged, at byte %" PRIu64, source->position);
    ax_source_consume(source, (size_t)size);
    return AX_OK;
}

/* Takes a string from the front of a record. It is empty if the record is too short. */
static ax_bytes take_text(ax_bytes *record)
{
    const uint8_t *bytes = record->data;
    size_t size = record->size < 4 ? 0 : (size_t)number_at(bytes, 4);
    if (record->size < 4 || size > record->size - 4) {
        record->size = 0;
        return (ax_bytes){"", 0};
    }
    *record = (ax_bytes){bytes + 4 + size, record->size - 4 - size};
    return (ax_bytes){bytes + 4, size};
}

static bool spells(ax_bytes text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static ax_status read_metadata(ax_mcap_items *items, ax_bytes record, ax_error *error)
{
    if (!spells(take_text(&record), AX_MCAP_METADATA_NAME))
        return AX_OK;
    for (ax_bytes map = take_text(&record); map.size;) {
        bool is_format = spells(take_text(&map), "format");
        ax_bytes value = take_text(&map);
        if (is_format && !spells(value, AX_MCAP_FORMAT))
            return REFUSE_FILE("was recorded by a newer axdsp; this one reads format " AX_MCAP_FORMAT);
        items->is_ours |= is_format;
    }
    return AX_OK;
}

static ax_status next_message(ax_mcap_items *items, ax_bytes *message, ax_error *error)
{
    const uint8_t *bytes;
    while (!items->has_ended) {
        AX_TRY(take(items->source, AX_MCAP_RECORD_HEAD_BYTES, &bytes, error));
        uint8_t opcode = bytes[0];
        uint64_t size = number_at(bytes + 1, 8);
        /* Unused room comes last. A recorder that is still running may fill it at any moment. */
        items->has_ended = opcode == AX_MCAP_DATA_END || (opcode == AX_MCAP_PADDING && size > 0);
        if (opcode == AX_MCAP_CHUNK || (!items->is_ours && (opcode == AX_MCAP_MESSAGE || items->has_ended)))
            return REFUSE_FILE("is an MCAP file, but not as axdsp record writes one");
        if (items->has_ended)
            break;
        if (opcode != AX_MCAP_MESSAGE && opcode != AX_MCAP_METADATA) {
            AX_TRY(ax_source_skip(items->source, size, error));
            continue;
        }
        AX_TRY(take(items->source, size, &bytes, error));
        if (opcode == AX_MCAP_METADATA) {
            AX_TRY(read_metadata(items, (ax_bytes){bytes, (size_t)size}, error));
        } else if (size < AX_MCAP_MESSAGE_HEAD_BYTES) {
            return REFUSE_FILE("is damaged, at byte %" PRIu64, items->source->position);
        } else {
            *message =
                (ax_bytes){bytes + AX_MCAP_MESSAGE_HEAD_BYTES, (size_t)size - AX_MCAP_MESSAGE_HEAD_BYTES};
            break;
        }
    }
    return AX_OK;
}

ax_status ax_mcap_next_item(ax_mcap_items *items, ax_item *item, ax_error *error)
{
    ax_transaction_commit(&items->transaction);
    ax_arena_rewind(&items->arena, KEPT_BYTES);
    items->transaction = (ax_transaction){.arena = &items->arena, .error = error};
    const uint8_t *magic;
    if (!items->has_begun && (take(items->source, AX_MCAP_MAGIC_BYTES, &magic, error) != AX_OK ||
                              memcmp(magic, AX_MCAP_MAGIC, AX_MCAP_MAGIC_BYTES) != 0))
        return REFUSE_FILE("is no MCAP file");
    items->has_begun = true;
    ax_bytes message = {"", 0};
    AX_TRY(next_message(items, &message, error));
    if (ax_decode(&(ax_decoder){&items->transaction}, &ax_item_type, message, item) != AX_OK)
        return ax_error_prefix(error, "is damaged before byte %" PRIu64 ": ", items->source->position);
    return AX_OK;
}

void ax_mcap_items_free(ax_mcap_items *items)
{
    ax_transaction_commit(&items->transaction);
    ax_arena_free(&items->arena);
}
