/* Computes the layout hash and fingerprints. docs/layout-hash.md fixes their encodings for ever. */
#include "array/hash.h"

#include <math.h>
#include <string.h>

/* Inlined, so that the state may live on the stack whichever release of the library is installed. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "axdsp needs a little-endian machine"
#endif

enum {
    DIM_STREAMS,
    DIM_STREAMS_LINEAR,
    DIM_BARE,
    DIM_LINEAR,
    DIM_COORDINATE
};
enum {
    CELL_REAL,
    CELL_INTEGER,
    CELL_COMPLEX,
    CELL_TEXT
};

static void put(XXH3_state_t *state, const void *bytes, size_t size)
{
    (void)XXH3_64bits_update(state, bytes, size);
}

static void put_tag(XXH3_state_t *state, uint8_t tag)
{
    put(state, &tag, sizeof tag);
}

static void put_count(XXH3_state_t *state, uint64_t count)
{
    put(state, &count, sizeof count);
}

/* Equal numbers must give equal bytes, so there is one zero and one NaN. */
static void put_real(XXH3_state_t *state, double number)
{
    uint64_t bits = isnan(number) ? UINT64_C(0x7FF8000000000000) : 0;
    if (number != 0 && !isnan(number))
        memcpy(&bits, &number, sizeof bits);
    put_count(state, bits);
}

static void put_text(XXH3_state_t *state, const char *text)
{
    size_t length = strlen(text);
    put_count(state, length);
    put(state, text, length);
}

static bool double_holds_cell(const ax_column *column, size_t index)
{
    if (column->dtype != AX_I64 && column->dtype != AX_U64)
        return true;
    uint64_t bits = ((const uint64_t *)column->values)[index];
    uint64_t magnitude = column->dtype == AX_I64 && bits > INT64_MAX ? -bits : bits;
    return magnitude <= UINT64_C(1) << 53;
}

static void put_cell(XXH3_state_t *state, const ax_column *column, size_t index)
{
    if (column->dtype == AX_TEXT) {
        put_tag(state, CELL_TEXT);
        put_text(state, ((const char *const *)column->values)[index]);
    } else if (ax_dtype_is_complex(column->dtype)) {
        put_tag(state, CELL_COMPLEX);
        for (size_t part = 0; part < 2; part++)
            put_real(state, ax_dtype_read(ax_dtype_of_part(column->dtype), column->values, 2 * index + part));
    } else if (double_holds_cell(column, index)) {
        put_tag(state, CELL_REAL);
        put_real(state, ax_dtype_read(column->dtype, column->values, index));
    } else {
        put_tag(state, CELL_INTEGER);
        put_count(state, ((const uint64_t *)column->values)[index]);
    }
}

uint64_t ax_coords_fingerprint(const ax_coords *coords)
{
    XXH3_state_t state = {0};
    (void)XXH3_64bits_reset(&state);
    put_text(&state, coords->unit);
    put_count(&state, coords->rank);
    for (size_t i = 0; i < coords->rank; i++) {
        put_text(&state, coords->dims[i]);
        put_count(&state, coords->shape[i]);
    }
    put_count(&state, coords->column_count);
    size_t count = ax_coords_count(coords);
    for (size_t c = 0; c < coords->column_count; c++) {
        put_text(&state, coords->columns[c].name);
        for (size_t i = 0; i < count; i++)
            put_cell(&state, &coords->columns[c], i);
    }
    return XXH3_64bits_digest(&state);
}

static void put_dim(XXH3_state_t *state, const ax_dim *dim, bool streams)
{
    const ax_axis *axis = &dim->axis;
    bool is_linear = axis->kind == AX_AXIS_LINEAR;
    put_text(state, dim->name);
    if (streams) {
        put_tag(state, is_linear ? DIM_STREAMS_LINEAR : DIM_STREAMS);
        if (is_linear)
            put_real(state, axis->gain);
        return;
    }
    put_tag(state, is_linear ? DIM_LINEAR : axis->kind == AX_AXIS_COORDINATE ? DIM_COORDINATE : DIM_BARE);
    put_count(state, dim->length);
    if (is_linear) {
        put_real(state, axis->gain);
        put_real(state, axis->offset);
    } else if (axis->kind == AX_AXIS_COORDINATE) {
        put_count(state, axis->coords->fingerprint);
    }
}

bool ax_hash_streams_dim(const ax_layout *layout, ax_hash_rule rule, int dim)
{
    return dim == layout->chunk_dim || layout->dims[dim].streams || (rule.exclude_dims >> dim & 1);
}

uint64_t ax_layout_hash(const ax_layout *layout, ax_hash_rule rule)
{
    if (layout->form == AX_FORM_TRIGGER)
        return 0;
    XXH3_state_t state = {0};
    (void)XXH3_64bits_reset(&state);
    put_text(&state, rule.include_key ? layout->key : "");
    put_count(&state, rule.chunk_dim_only ? layout->chunk_dim != AX_NO_DIM : (uint64_t)layout->rank);
    for (int i = 0; i < layout->rank; i++) {
        if (!rule.chunk_dim_only || i == layout->chunk_dim)
            put_dim(&state, &layout->dims[i], ax_hash_streams_dim(layout, rule, i));
    }
    if (rule.extra)
        put_count(&state, rule.extra);
    return XXH3_64bits_digest(&state);
}
