/* Makes layouts and chunks for tests. */
#include <math.h>
#include <stdlib.h>

#include "support/rig.h"

static ax_arena arena = {.block_size = 1 << 20};
static ax_error error;
static const ax_layout **layouts;
static size_t layout_count;

ax_arena *made_up_arena(void)
{
    return &arena;
}

int free_made_up(void **state)
{
    (void)state;
    while (layout_count)
        ax_layout_release(layouts[--layout_count]);
    ax_arena_free(&arena);
    return 0;
}

static void *checked(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

ax_axis labels_of(const char *dim, const char *prefix, size_t count)
{
    const char **labels = checked(ax_arena_alloc(&arena, count, sizeof *labels, &error));
    for (size_t i = 0; i < count; i++)
        labels[i] = checked(ax_arena_format(&arena, &error, "%s%zu", prefix, i));
    return ax_coordinate_axis(checked(ax_coords_list(&arena, dim, "", AX_TEXT, labels, count, &error)));
}

ax_layout draft_of(ax_dtype dtype, size_t channels, double rate, const char *prefix)
{
    return (ax_layout){
        .key = "s1",
        .dtype = dtype,
        .rank = 2,
        .dims = {{"time", 0, ax_linear_axis("s", 1 / rate, 0)},
                 {"ch", channels, labels_of("ch", prefix, channels)}},
    };
}

const ax_layout *frozen(ax_layout draft)
{
    layouts = checked(ax_arena_grow(&arena, layouts, layout_count, sizeof *layouts, &error));
    if (ax_layout_freeze(&draft, NULL, &layouts[layout_count], &error) != AX_OK)
        fail_msg("%s", error.message);
    return layouts[layout_count++];
}

uint64_t scramble(uint64_t seed)
{
    for (int round = 0; round < 3; round++)
        seed = (seed ^ (seed >> 29) ^ 0x5851F42D4C957F2DU) * 0x9E3779B97F4A7C15U;
    return seed ^ (seed >> 32);
}

/* The sum of four uniform parts is bell-shaped enough. */
static double sample(uint64_t position)
{
    uint64_t bits = scramble(position);
    int sum = (uint16_t)bits + (uint16_t)(bits >> 16) + (uint16_t)(bits >> 32) + (uint16_t)(bits >> 48);
    return (sum - 2 * UINT16_MAX) * (sqrt(3) / UINT16_MAX);
}

ax_chunk noise(const ax_layout *layout, size_t first, size_t rows)
{
    ax_chunk chunk = {layout, layout->chunk_dim == AX_NO_DIM ? 1 : rows,
                      (double)first * ax_layout_gain(layout)};
    ax_dtype part = ax_dtype_of_part(layout->dtype);
    size_t bytes = ax_chunk_bytes(&chunk), size = ax_dtype_size(part),
           width = layout->width * ax_dtype_size(layout->dtype) / size;
    char *by_rows = checked(ax_arena_alloc(&arena, bytes, 1, &error));
    /* One byte off, as data is in a message. */
    char *as_sent = (char *)checked(ax_arena_alloc(&arena, bytes + 1, 1, &error)) + 1;
    double batch[256], scale = ax_dtype_is_real(part) ? 1 : 100;
    for (size_t done = 0, total = bytes / size; done < total; done += AX_COUNT(batch)) {
        size_t count = ax_size_min(total - done, AX_COUNT(batch));
        for (size_t i = 0; i < count; i++)
            batch[i] = sample(first * width + done + i) * scale;
        ax_dtype_convert(part, by_rows + done * size, AX_F64, batch, count);
    }
    chunk.data = by_rows;
    ax_chunk_copy_from_rows(&chunk, as_sent);
    chunk.data = as_sent;
    return chunk;
}
