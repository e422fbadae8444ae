/* Reads tags and lengths. nanopb's own functions for that refuse groups, and cost a call for each byte. */
#include "codec/wire_walk.h"

#include <pb_common.h>

enum {
    GROUP_START = 3,
    GROUP_END = 4,
    MAX_DEPTH = 100, /* of groups and of messages, as in Google's protobuf */
    DIGEST_CHAINS = 32,
};

static bool read_varint(ax_field_walk *walk, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && walk->next < walk->end; shift += 7) {
        uint8_t byte = *walk->next++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Takes one tag and its value. The tags around a group have none. */
static bool step(ax_field_walk *walk)
{
    uint64_t key, size = 0;
    if (!read_varint(walk, &key) || key > UINT32_MAX || key >> 3 == 0)
        return false;
    walk->tag = (uint32_t)key >> 3;
    walk->wire_type = (pb_wire_type_t)(key & 7);
    const uint8_t *start = walk->next;
    switch (key & 7) {
    case PB_WT_VARINT:
        if (!read_varint(walk, &size))
            return false;
        size = (uint64_t)(walk->next - start);
        break;
    case PB_WT_STRING:
        if (!read_varint(walk, &size))
            return false;
        start = walk->next;
        break;
    case PB_WT_64BIT:
        size = sizeof(uint64_t);
        break;
    case PB_WT_32BIT:
        size = sizeof(uint32_t);
        break;
    case GROUP_START:
    case GROUP_END:
        break;
    default:
        return false;
    }
    if (size > (uint64_t)(walk->end - start))
        return false;
    walk->value = (ax_bytes){start, (size_t)size};
    walk->next = start + size;
    return true;
}

/* For a walk that has just taken a group's opening tag. */
static bool skip_group(ax_field_walk *walk, int depth)
{
    uint32_t tag = walk->tag;
    while (depth < MAX_DEPTH && step(walk)) {
        if ((int)walk->wire_type == GROUP_END)
            return walk->tag == tag;
        if ((int)walk->wire_type == GROUP_START && !skip_group(walk, depth + 1))
            return false;
    }
    return false;
}

bool ax_field_walk_next(ax_field_walk *walk)
{
    while (step(walk)) {
        if ((int)walk->wire_type != GROUP_START)
            return (int)walk->wire_type != GROUP_END;
        if (!skip_group(walk, 0))
            break;
    }
    return false;
}

bool ax_wire_find_group(ax_bytes message, const void **tag_end, ax_bytes *rest)
{
    for (ax_field_walk walk = ax_field_walk_start(message); step(&walk);) {
        if ((int)walk.wire_type != GROUP_START)
            continue;
        *tag_end = walk.next;
        bool is_whole = skip_group(&walk, 0);
        *rest = (ax_bytes){walk.next, (size_t)(walk.end - walk.next)};
        return is_whole;
    }
    return false;
}

typedef uint64_t digest_hash(const void *bytes, size_t size);

/* Each field has a chain of its own, since order counts among a list's elements. So it does among the members
 * of a oneof, where the last one wins: those share chain 0. */
static uint64_t digest_message(ax_bytes message, const pb_msgdesc_t *descriptor, uint32_t ignored_tag,
                               digest_hash *hash, int depth)
{
    pb_field_iter_t field;
    if (!pb_field_iter_begin_const(&field, descriptor, NULL))
        return 0;
    uint64_t chains[DIGEST_CHAINS] = {0};
    ax_field_walk walk = ax_field_walk_start(message);
    while (ax_field_walk_next(&walk)) {
        if (walk.tag == ignored_tag || !pb_field_iter_find(&field, walk.tag))
            continue;
        bool descends = field.submsg_desc && walk.wire_type == PB_WT_STRING && depth < MAX_DEPTH;
        uint64_t *chain = &chains[PB_HTYPE(field.type) == PB_HTYPE_ONEOF ? 0 : walk.tag % DIGEST_CHAINS];
        uint64_t link[] = {*chain + walk.tag,
                           descends ? digest_message(walk.value, field.submsg_desc, 0, hash, depth + 1)
                                    : hash(walk.value.data, walk.value.size)};
        *chain = hash(link, sizeof link);
    }
    /* What could not be read counts too, so that a damaged request is no repeat of a sound one. */
    uint64_t digest = (uint64_t)(walk.end - walk.next);
    for (size_t i = 0; i < DIGEST_CHAINS; i++)
        digest += chains[i];
    return digest;
}

uint64_t ax_wire_digest(ax_bytes message, const pb_msgdesc_t *descriptor, uint32_t ignored_tag,
                        uint64_t (*hash)(const void *bytes, size_t size))
{
    return digest_message(message, descriptor, ignored_tag, hash, 0);
}
