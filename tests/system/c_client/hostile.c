/* Sends the same made-up requests, many of them unsound, to a server and to an embedded client. Both must
 * give the same reply or the same refusal. The arguments are the server's address and a number of sessions.
 * It prints the reason of each refusal, and "accepted" for each reply. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "digest.h"

#define PICK(type, ...) (((type[]){__VA_ARGS__})[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

enum {
    REQUESTS_IN_SESSION = 25,
    MOST_ALLOCATIONS = 1 << 14,
    MOST_ELEMENTS = 512, /* in any array that is made up */
};

static uint64_t seed;
static void *allocations[MOST_ALLOCATIONS];
static size_t allocation_count;

static size_t below(size_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

static bool rarely(void)
{
    return below(30) == 0;
}

/* It lasts until free_arguments. */
static void *new_zeros(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory || allocation_count == MOST_ALLOCATIONS)
        abort();
    return allocations[allocation_count++] = memory;
}

static void free_arguments(void)
{
    while (allocation_count)
        free(allocations[--allocation_count]);
}

/* Usually a copy of `usual`. */
static const char *some_text(const char *usual)
{
    const char *text = rarely() ? PICK(const char *, NULL, "", "\xff", "\xc3", "time", "ch", "µV") : usual;
    return text ? memcpy(new_zeros(strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

static double some_number(double usual)
{
    return rarely() ? PICK(double, NAN, INFINITY, -1, 0, 1e300, 5e-324) : usual;
}

static axdsp_dtype some_dtype(void)
{
    return below(3) ? PICK(axdsp_dtype, AXDSP_FLOAT32, AXDSP_FLOAT64, AXDSP_BOOL)
                    : (axdsp_dtype)below(AXDSP_BOOL + 2);
}

static const void *some_elements(axdsp_dtype dtype)
{
    if (dtype == AXDSP_TEXT) {
        const char **labels = new_zeros(MOST_ELEMENTS, sizeof *labels);
        for (size_t i = 0, first = below(2); i < MOST_ELEMENTS; i++)
            labels[i] = (const char *[]){"a", "b", "c", "d"}[(first + i) % 4];
        labels[0] = some_text(labels[0]);
        return labels;
    }
    size_t size = MOST_ELEMENTS * axdsp_dtype_size(dtype);
    uint8_t *bytes = new_zeros(size, 1);
    for (size_t i = 0, limit = dtype == AXDSP_BOOL ? 2 + (below(4) == 0) : rarely() ? 256 : 66; i < size; i++)
        bytes[i] = (uint8_t)below(limit);
    return rarely() ? NULL : bytes;
}

static axdsp_tensor some_tensor(void)
{
    axdsp_dtype dtype = some_dtype();
    return (axdsp_tensor){dtype, rarely() ? 9 : below(3), {below(4), 1 + below(3)}, some_elements(dtype)};
}

static axdsp_map some_map(const char *first_name, size_t count, int depth);

static axdsp_value some_value(int depth)
{
    axdsp_value value = {rarely() ? (axdsp_value_kind)77 : (axdsp_value_kind)below(AXDSP_VALUE_WORD + 1)};
    size_t members = depth < 2 ? below(3) : 0;
    if (value.kind == AXDSP_VALUE_INTEGER) {
        value.integer = (int64_t)below(5);
    } else if (value.kind == AXDSP_VALUE_NUMBER) {
        value.number = some_number(2);
    } else if (value.kind == AXDSP_VALUE_TEXT || value.kind == AXDSP_VALUE_WORD) {
        value.text = some_text("word");
    } else if (value.kind == AXDSP_VALUE_BLOB) {
        value.blob = (axdsp_bytes){below(200), some_elements(AXDSP_UINT8)};
    } else if (value.kind == AXDSP_VALUE_MAP) {
        value.map = some_map("inner", members, depth + 1);
    } else if (value.kind == AXDSP_VALUE_TENSOR) {
        axdsp_tensor *tensor = new_zeros(1, sizeof *tensor);
        *tensor = some_tensor();
        value.tensor = rarely() ? NULL : tensor;
    } else if (value.kind == AXDSP_VALUE_LIST) {
        axdsp_value *items = new_zeros(members, sizeof *items);
        for (size_t i = 0; i < members; i++)
            items[i] =
                rarely() ? (axdsp_value){AXDSP_VALUE_LIST, .list = {members, items}} : some_value(depth + 1);
        value.list = (axdsp_list){members, items};
    }
    return value;
}

static axdsp_map some_map(const char *first_name, size_t count, int depth)
{
    axdsp_named_value *entries = new_zeros(count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (axdsp_named_value){some_text(i && below(8) ? "second" : first_name), some_value(depth)};
    return (axdsp_map){count, entries};
}

static axdsp_axis some_coordinates(const char *name, const char *dim)
{
    size_t count = below(4) ? 1 : 2;
    axdsp_column *columns = new_zeros(count, sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        axdsp_dtype dtype = below(3) ? AXDSP_TEXT : some_dtype();
        columns[i] = (axdsp_column){some_text(count == 1      ? ""
                                              : i && below(8) ? "x"
                                                              : "label"),
                                    dtype, some_elements(dtype)};
    }
    return (axdsp_axis){some_text(name),          some_text("mm"),
                        .column_count = count,    .columns = columns,
                        .rank = below(8) ? 1 : 2, .dims = {some_text(dim), PICK(const char *, "ch", "time")}};
}

/* NULL if the library refuses it. */
static const axdsp_layout *some_layout(void)
{
    size_t time = below(4) == 0;
    axdsp_layout_spec spec = {.key = some_text(PICK(const char *, "", "", "", "arm")),
                              .dtype = some_dtype(),
                              .sparse = below(8) == 0,
                              .rank = rarely() ? below(2) : 2,
                              .chunk_dim = below(2) ? "time" : NULL,
                              .axis_count = below(8) ? 2 : below(2)};
    spec.dims[time] = some_text("time");
    spec.dims[!time] = some_text("ch");
    spec.shape[time] = 2;
    spec.shape[!time] = below(4) ? 3 : below(5);
    spec.axes[0] = (axdsp_axis){"time", some_text("s"), some_number(0.001)};
    spec.axes[1] = some_coordinates("ch", "ch");
    const axdsp_layout *layout;
    return axdsp_layout_new(&spec, &layout, NULL) == AXDSP_OK ? layout : NULL;
}

static axdsp_chunk some_chunk(const axdsp_layout *layout, double offset)
{
    axdsp_chunk chunk = {.attrs = some_map("unit", below(3) ? 0 : 1 + below(2), 0)};
    if (!layout || rarely()) {
        axdsp_trigger *trigger = new_zeros(1, sizeof *trigger);
        *trigger = (axdsp_trigger){
            below(2), below(2), some_number(offset), {some_number(0), below(4) ? 0.004 : NAN}, some_value(0)};
        chunk.trigger = trigger;
        return chunk;
    }
    axdsp_layout_spec spec;
    axdsp_layout_describe(layout, &spec);
    size_t count = below(3) ? 0 : 1 + below(2);
    axdsp_axis *axes = new_zeros(count, sizeof *axes);
    for (size_t i = 0; i < count; i++)
        axes[i] = some_coordinates(i && below(8) ? "quality" : "flag", "time");
    return (axdsp_chunk){layout, below(12), some_number(offset), some_elements(spec.dtype),
                         count,  axes,      chunk.attrs};
}

/* Makes up a request from the seed, and makes it. Its arguments are gone before anybody reads the reply. */
static axdsp_status make_request(axdsp_session *session, const axdsp_layout *layout,
                                 const axdsp_reply **reply, axdsp_error *error)
{
    const char *stage = some_text("s"), *key = below(4) ? NULL : some_text("arm");
    axdsp_stage_update update = {
        stage, some_map(PICK(const char *, "scale", "time_constant", "factor"), 1, 0), rarely(), below(2)};
    axdsp_state_block block = {some_text("mean"), some_tensor()};
    axdsp_labelled_state state = {AXDSP_INIT(axdsp_labelled_state),
                                  {some_text(""), 0, 0, 1, &block},
                                  {below(4), some_elements(AXDSP_TEXT)}};
    axdsp_chunk chunk = some_chunk(layout, 0.01 * (double)axdsp_sequence(session));
    axdsp_process_options process = {AXDSP_INIT(axdsp_process_options), below(10) == 0, &update};
    axdsp_reset_options reset = {AXDSP_INIT(axdsp_reset_options), below(2)};
    switch (below(30)) {
    case 0:
        return axdsp_update(session, &update, 1, reply, error);
    case 1:
        return axdsp_reset_with(session, stage, key, &reset, reply, error);
    case 2:
        return axdsp_load_labelled_state(session, stage, key, &state, reply, error);
    case 3:
        return axdsp_finish(session, key, reply, error);
    case 4:
        return axdsp_fit(session, stage, key, reply, error);
    case 5:
        return axdsp_load_calibration(session, key, (axdsp_bytes){below(50), some_elements(AXDSP_UINT8)},
                                      reply, error);
    default:
        return axdsp_process_with(session, some_text(""), &chunk, &process, reply, error);
    }
}

static axdsp_status open_some_session(axdsp_client *client, axdsp_session **session, axdsp_error *error)
{
    const char *text =
        PICK(const char *, "", "s = input | scale(scale=2)", "s = input | ewma(time_constant=1)",
             "s = input | downsample(factor=2)", "s = input | window(window_dur=0.008, window_shift=0.004)",
             "s = input | adaptive_standard_scaler(accumulate=false)",
             "s = input | slicer(selection=\"0:2\") | transpose");
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), some_text(text), some_map("w", below(4) == 0, 0)};
    axdsp_session_options options = {
        AXDSP_INIT(axdsp_session_options),
        .reject_layout_change = below(8) == 0,
        .gap_tolerance = some_number(0),
        .non_finite = (axdsp_non_finite)below(rarely() ? 9 : 3),
        .max_streams = (uint32_t)below(3),
        .streaming_dims = {below(4) ? 0 : 2, (const char *[]){some_text("time"), some_text("ch")}},
        .remap_layout_change = below(3) == 0};
    return axdsp_open(client, &pipeline, &options, session, error);
}

static void require_agreement(size_t round, const axdsp_error errors[2], const uint64_t digests[2])
{
    if (errors[0].code == errors[1].code && strcmp(errors[0].reason, errors[1].reason) == 0 &&
        strcmp(errors[0].message, errors[1].message) == 0 && digests[0] == digests[1]) {
        puts(errors[0].code ? errors[0].reason : "accepted");
        return;
    }
    fprintf(stderr, "session %zu differs\nserver: %s\nembedded: %s\n", round, errors[0].message,
            errors[1].message);
    exit(1);
}

static void run_requests(size_t round, axdsp_session *sessions[2])
{
    const axdsp_layout *layout = NULL;
    for (int i = 0; i < REQUESTS_IN_SESSION; i++) {
        if (!layout || below(6) == 0) {
            axdsp_layout_release(layout);
            layout = some_layout();
        }
        axdsp_error errors[2] = {{0}};
        uint64_t digests[2] = {0}, first_seed = seed;
        for (int side = 0; side < 2; side++) {
            const axdsp_reply *reply;
            seed = first_seed;
            axdsp_status status = make_request(sessions[side], layout, &reply, &errors[side]);
            free_arguments();
            if (status == AXDSP_OK)
                digests[side] = digest_reply(reply);
        }
        require_agreement(round, errors, digests);
    }
    axdsp_layout_release(layout);
}

int main(int count, char **arguments)
{
    axdsp_client *clients[2];
    if (count != 3 || axdsp_connect(arguments[1], NULL, &clients[0], NULL) ||
        axdsp_connect("embedded", NULL, &clients[1], NULL))
        return 2;
    for (size_t round = 0; round < strtoul(arguments[2], NULL, 10); round++) {
        axdsp_session *sessions[2];
        axdsp_error errors[2] = {{0}};
        bool is_open = false;
        for (int side = 0; side < 2; side++) {
            seed = digest_number(1, round);
            is_open = open_some_session(clients[side], &sessions[side], &errors[side]) == AXDSP_OK;
            free_arguments();
        }
        require_agreement(round, errors, (uint64_t[2]){0});
        if (is_open)
            run_requests(round, sessions);
        axdsp_close(sessions[0], NULL);
        axdsp_close(sessions[1], NULL);
    }
    axdsp_disconnect(clients[0]);
    axdsp_disconnect(clients[1]);
    return 0;
}
