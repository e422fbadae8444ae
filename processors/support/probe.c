/* Reads positions from a channel map, and finds neighbours by them. */
#include "support/probe.h"

#include <stdlib.h>
#include <string.h>

#include "support/binding.h"
#include "support/labels.h"

/* A channel, with the numbers by which it is sorted. */
typedef struct {
    double keys[3];
    size_t channel;
} ranked_channel;

static int compare_ranks(const void *first, const void *second)
{
    const ranked_channel *a = first, *b = second;
    for (size_t i = 0; i < AX_COUNT(a->keys); i++) {
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    }
    return (a->channel > b->channel) - (a->channel < b->channel);
}

const ax_dim *ax_require_channel_dim(ax_stage *stage, const ax_layout *layout)
{
    if (layout->rank == 2 && layout->chunk_dim != AX_NO_DIM && layout->width > 0)
        return &layout->dims[1 - layout->chunk_dim];
    ax_fail(stage, "needs a stream of (time, ch) with at least one channel, but its input is %s",
            ax_layout_summarise(layout).text);
    return NULL;
}

static const ax_column *map_column(const ax_dim *dim, const char *name)
{
    const ax_coords *coords = ax_dim_coords(dim);
    return coords ? ax_coords_column(coords, name) : NULL;
}

const double *ax_map_numbers(ax_stage *stage, const ax_dim *dim, const char *name, const char *remedy)
{
    const ax_column *column = map_column(dim, name);
    if (!column || column->dtype == AX_TEXT) {
        ax_fail(stage, "the channel map of \"%s\" has no column of numbers called %s; %s", dim->name, name,
                remedy);
        return NULL;
    }
    double *numbers = ax_derived(stage, dim->length, sizeof *numbers);
    for (size_t i = 0; numbers && i < dim->length; i++) {
        numbers[i] = ax_dtype_read(column->dtype, column->values, i);
        if (!isfinite(numbers[i])) {
            ax_fail(stage, "the channel map has %s=%g for channel %zu; leave that channel out with slicer",
                    name, numbers[i], i);
            return NULL;
        }
    }
    return numbers;
}

double *ax_channel_numbers(ax_stage *stage, const char *setting, const ax_numbers *numbers,
                           const ax_layout *layout)
{
    size_t channels = layout->width;
    if (numbers->rank == 1)
        ax_notice_positions(stage, setting, layout, 1 - layout->chunk_dim);
    if (numbers->rank > 1 || (numbers->rank == 1 && numbers->count != channels))
        ax_fail_to_fit(
            stage,
            "%s has %zu numbers, but must be one number, or a list with one for each of the %zu channels",
            setting, numbers->count, channels);
    double *values = ax_derived(stage, channels, sizeof *values);
    for (size_t i = 0; values && i < channels; i++)
        values[i] = numbers->values[numbers->rank ? i : 0];
    return values;
}

/* Numbers the shanks, which may be named by numbers or by text, in the order of their first channels. */
static ax_status number_shanks(ax_stage *stage, const ax_column *column, ax_probe *probe, size_t *shank_of)
{
    size_t *firsts = ax_scratch(stage, probe->channels, sizeof *firsts);
    AX_TRY(ax_status_of(stage));
    const char *const *names = column->dtype == AX_TEXT ? column->values : NULL;
    probe->shank_count = 0;
    for (size_t i = 0; i < probe->channels; i++) {
        size_t shank = 0;
        AX_TRY(ax_spend(stage, 50 * (double)probe->shank_count));
        while (shank < probe->shank_count &&
               (names ? strcmp(names[i], names[firsts[shank]]) != 0
                      : ax_dtype_read(column->dtype, column->values, i) !=
                            ax_dtype_read(column->dtype, column->values, firsts[shank])))
            shank++;
        if (shank == probe->shank_count)
            firsts[probe->shank_count++] = i;
        shank_of[i] = shank;
    }
    return AX_OK;
}

ax_status ax_read_probe(ax_stage *stage, const ax_dim *dim, ax_probe *probe)
{
    const char *remedy = "give positions with place_channels(positions=...) before this stage, or send a "
                         "channel map with the columns label, x and y, in micrometres";
    size_t channels = dim->length;
    *probe = (ax_probe){channels, 1, ax_map_numbers(stage, dim, "x", remedy)};
    probe->y = ax_map_numbers(stage, dim, "y", remedy);
    size_t *shank_of = ax_derived(stage, channels, sizeof *shank_of);
    size_t *by_depth = ax_derived(stage, channels, sizeof *by_depth);
    size_t *shanks = ax_derived(stage, channels + 2, sizeof *shanks);
    ranked_channel *ranked = ax_scratch(stage, channels, sizeof *ranked);
    AX_TRY(ax_spend(stage, 1000 * (double)channels));
    if (map_column(dim, "shank"))
        AX_TRY(number_shanks(stage, map_column(dim, "shank"), probe, shank_of));
    for (size_t i = 0; i < channels; i++)
        ranked[i] = (ranked_channel){{(double)shank_of[i], probe->y[i], probe->x[i]}, i};
    qsort(ranked, channels, sizeof *ranked, compare_ranks);
    for (size_t i = 0; i < channels; i++) {
        by_depth[i] = ranked[i].channel;
        shanks[shank_of[by_depth[i]] + 1] = i + 1;
    }
    probe->shank_of = shank_of;
    probe->by_depth = by_depth;
    probe->shanks = shanks;
    return AX_OK;
}

double ax_probe_distance(const ax_probe *probe, size_t first, size_t second)
{
    double across = probe->x[first] - probe->x[second], along = probe->y[first] - probe->y[second];
    return probe->shank_of[first] == probe->shank_of[second] ? sqrt(across * across + along * along)
                                                             : INFINITY;
}

/* The channels around one place of `by_depth`. */
typedef struct {
    ranked_channel *found;
    size_t count;
    size_t scanned;
    bool is_complete; /* no larger distance would find more */
} surroundings;

/* Finds the channels that are further than ring.inner, and at most `outer`. Only a band of depths can hold
 * them. */
static void find_within(const ax_probe *probe, const ax_ring *ring, size_t place, double outer,
                        surroundings *near)
{
    const size_t *order = probe->by_depth, centre = order[place],
                 *shank = &probe->shanks[probe->shank_of[centre]];
    size_t first = place, end = place + 1;
    while (first > shank[0] && probe->y[centre] - probe->y[order[first - 1]] <= outer)
        first--;
    while (end < shank[1] && probe->y[order[end]] - probe->y[centre] <= outer)
        end++;
    near->count = 0;
    near->scanned += end - first;
    near->is_complete = first == shank[0] && end == shank[1];
    for (size_t i = first; i < end; i++) {
        size_t channel = order[i];
        double distance = ax_probe_distance(probe, centre, channel);
        near->is_complete &= distance <= outer;
        if (distance > ring->inner && distance <= outer && !(ring->barred && ring->barred[channel]))
            near->found[near->count++] = (ranked_channel){{distance, channel != centre}, channel};
    }
}

ax_status ax_find_neighbours(ax_stage *stage, const ax_probe *probe, ax_ring ring, ax_neighbours *neighbours)
{
    ax_neighbour_list *lists = ax_derived(stage, probe->channels, sizeof *lists);
    ranked_channel *found = ax_scratch(stage, probe->channels, sizeof *found);
    AX_TRY(ax_status_of(stage));
    *neighbours = (ax_neighbours){.lists = lists};
    for (size_t place = 0; place < probe->channels; place++) {
        surroundings near = {found};
        double outer = ring.outer;
        find_within(probe, &ring, place, outer, &near);
        size_t count = ax_size_max(near.count, ring.least);
        while (near.count < count && !near.is_complete) {
            outer = 2 * outer + 1;
            find_within(probe, &ring, place, outer, &near);
        }
        count = ax_size_min(count, near.count);
        size_t *members = ax_derived(stage, count, sizeof *members);
        AX_TRY(ax_spend(stage, 50 * (double)near.scanned + 500 * (double)near.count));
        qsort(found, near.count, sizeof *found, compare_ranks);
        for (size_t i = 0; i < count; i++)
            members[i] = found[i].channel;
        lists[probe->by_depth[place]] = (ax_neighbour_list){count, members};
        neighbours->most = ax_size_max(neighbours->most, count);
    }
    return AX_OK;
}
