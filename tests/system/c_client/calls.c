/* What is particular to C's calls: pointers, strides, forks and the caller's modes. They go to the address
 * that is given, or else to a private server. tests/system/conformance has all that holds in any language. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "axdsp.h"

#define OK(call)                                                                                             \
    do {                                                                                                     \
        if ((call) != AXDSP_OK)                                                                              \
            fail_msg("%s", error.message);                                                                   \
    } while (0)
#define REFUSED(call, code, text)                                                                            \
    do {                                                                                                     \
        assert_int_equal(call, code);                                                                        \
        if (!strstr(error.message, text))                                                                    \
            fail_msg("%s", error.message);                                                                   \
    } while (0)

static const char *address;
static axdsp_client *client;
static axdsp_error error;
static const axdsp_reply *reply;
static const axdsp_layout *pair, *swapped;

static const axdsp_layout *new_layout(const char *first, const char *second)
{
    const char *labels[] = {first, second};
    axdsp_layout_spec spec = {
        .dtype = AXDSP_FLOAT64,
        .rank = 2,
        .dims = {"time", "ch"},
        .shape = {0, 2},
        .axis_count = 2,
        .axes = {{"time", "s", .gain = 0.01},
                 {"ch", .column_count = 1, .columns = &(axdsp_column){.values = labels}}},
    };
    const axdsp_layout *layout = NULL;
    OK(axdsp_layout_new(&spec, &layout, &error));
    return layout;
}

static axdsp_session *open_with(const char *text, const axdsp_session_options *options)
{
    axdsp_session *session = NULL;
    OK(axdsp_open(client, &(axdsp_pipeline){AXDSP_INIT(axdsp_pipeline), .text = text}, options, &session,
                  &error));
    return session;
}

static double first_sample(void)
{
    assert_int_equal(reply->outputs[0].chunk_count, 1);
    return *(const double *)reply->outputs[0].chunks[0].data;
}

static double process(axdsp_session *session, double sample)
{
    OK(axdsp_process(session, NULL, &(axdsp_chunk){pair, 1, 0, (double[]){sample, 0}}, &reply, &error));
    return first_sample();
}

static void a_chunk_passes_through_with_all_its_parts(void **unused)
{
    (void)unused;
    axdsp_session *session = open_with("", NULL);
    const double samples[] = {1, 2, 3, NAN};
    axdsp_axis flags = {"flag", .column_count = 1,
                        .columns = &(axdsp_column){NULL, AXDSP_INT16, (int16_t[]){7, 8}}, .rank = 1,
                        .dims = {"time"}};
    axdsp_named_value attr = {"unit", {AXDSP_VALUE_TEXT, .text = "µV"}};
    axdsp_chunk sent = {pair, 2, 1.5, samples, 1, &flags, {1, &attr}};
    OK(axdsp_process(session, NULL, &sent, &reply, &error));
    const axdsp_chunk *chunk = reply->outputs[0].chunks;
    assert_string_equal(reply->outputs[0].name, "output");
    assert_true(axdsp_layout_equal(chunk->layout, pair) && chunk->rows == 2 && chunk->offset == 1.5);
    assert_int_equal((uintptr_t)chunk->data % sizeof(double), 0);
    assert_memory_equal(chunk->data, samples, sizeof samples);
    assert_memory_equal(chunk->row_axes[0].columns[0].values, flags.columns->values, 2 * sizeof(int16_t));
    assert_string_equal(axdsp_map_find(chunk->attrs, "unit")->text, "µV");
    assert_true(reply->layout_hash == axdsp_layout_hash(pair));
    assert_true(reply->non_finite_count == 1 && reply->non_finite_channels[0] == 1);

    /* A result may be the next argument, and a steady output keeps its layout's pointer. */
    const axdsp_layout *kept = axdsp_layout_retain(chunk->layout);
    OK(axdsp_process(session, NULL, chunk, &reply, &error));
    assert_ptr_equal(reply->outputs[0].chunks[0].layout, kept);
    OK(axdsp_close(session, &error));
    axdsp_layout_spec spec;
    axdsp_layout_describe(kept, &spec);
    assert_string_equal(((const char *const *)spec.axes[1].columns[0].values)[1], "b");
    axdsp_layout_release(kept);
}

static void a_result_outlasts_sends_and_the_callers_buffer(void **unused)
{
    (void)unused;
    axdsp_session *session = open_with("", NULL);
    double samples[] = {1, 2};
    OK(axdsp_process(session, NULL, &(axdsp_chunk){pair, 1, 0, samples}, &reply, &error));
    while (axdsp_pending(session) < 5) {
        samples[0]++;
        OK(axdsp_send(session, NULL, &(axdsp_chunk){swapped, 1, 0, samples}, &error));
    }
    for (int expected = 1; axdsp_pending(session); expected++) {
        assert_true(first_sample() == expected && axdsp_sequence(session) == (uint64_t)expected);
        OK(axdsp_receive(session, &reply, &error));
    }
    OK(axdsp_close(session, &error));
}

static void any_strides_give_the_same_chunk(void **unused)
{
    (void)unused;
    const struct {
        size_t first;
        ptrdiff_t row, channel; /* in elements */
    } cases[] = {{0, 2, 1}, {0, 1, 5}, {0, 4, 1}, {1, 7, 3}, {39, -2, -1}, {20, -1, 9}, {3, 0, 1}, {3, 1, 0}};
    double memory[40];
    for (int i = 0; i < 40; i++)
        memory[i] = i;
    axdsp_session *session = open_with("", NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ptrdiff_t strides[] = {8 * cases[i].row, 8 * cases[i].channel};
        axdsp_process_options options = {AXDSP_INIT(axdsp_process_options), .strides = strides};
        OK(axdsp_process_with(session, NULL, &(axdsp_chunk){pair, 5, 0, memory + cases[i].first}, &options,
                              &reply, &error));
        const double *given = reply->outputs[0].chunks[0].data;
        for (ptrdiff_t at = 0; at < 10; at++)
            assert_true(
                given[at] ==
                memory[(ptrdiff_t)cases[i].first + at / 2 * cases[i].row + at % 2 * cases[i].channel]);
    }
    OK(axdsp_close(session, &error));
}

static double filter_twice(void)
{
    axdsp_session *session = open_with("butterworth_filter(order=4, cutoff=7.5) | scale(scale=0.1)", NULL);
    process(session, 1);
    double result = process(session, 1e200);
    OK(axdsp_close(session, &error));
    return result;
}

/* The test that runs this names a locale with a decimal comma in the environment, where the machine can make
 * one. */
static void the_callers_modes_neither_change_nor_matter(void **unused)
{
    (void)unused;
    double expected = filter_twice();
    assert_non_null(setlocale(LC_NUMERIC, ""));
    fesetround(FE_UPWARD);
    double given = filter_twice();
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    setlocale(LC_NUMERIC, "C");
    volatile double tiny = 1e-300;
    assert_true(given == expected && rounding == FE_UPWARD && tiny * 1e-15 > 0);
    assert_true(uselocale((locale_t)0) == LC_GLOBAL_LOCALE);
}

static bool works_apart_from_its_parent(axdsp_session *inherited)
{
    axdsp_chunk chunk = {pair, 1, 0, (double[]){9, 9}};
    axdsp_session *own;
    bool is_refused = axdsp_send(inherited, NULL, &chunk, &error) == AXDSP_FAILED_PRECONDITION &&
                      strcmp(error.reason, "forked") == 0 &&
                      axdsp_receive(inherited, NULL, NULL) == AXDSP_FAILED_PRECONDITION;
    bool works = !axdsp_close(inherited, NULL) && !axdsp_ping(client, NULL, NULL) &&
                 !axdsp_open(client, NULL, NULL, &own, NULL) &&
                 !axdsp_process(own, NULL, &chunk, NULL, NULL) && !axdsp_close(own, NULL);
    axdsp_disconnect(client);
    return is_refused && works;
}

static void a_forked_child_leaves_its_parents_session_alone(void **unused)
{
    (void)unused;
    axdsp_session *session = open_with("", NULL);
    OK(axdsp_send(session, NULL, &(axdsp_chunk){pair, 1, 0, (double[]){1, 1}}, &error));
    pid_t child = fork();
    if (child == 0)
        _exit(!works_apart_from_its_parent(session));
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    OK(axdsp_receive(session, &reply, &error));
    assert_true(first_sample() == 1 && process(session, 2) == 2);
    OK(axdsp_ping(client, NULL, &error));
    OK(axdsp_close(session, &error));
}

/* Leaves `*last` as it is if anything fails. */
static void *smooth_a_step(void *last)
{
    axdsp_session *session;
    const axdsp_reply *own = NULL;
    axdsp_status status = axdsp_open(
        client, &(axdsp_pipeline){AXDSP_INIT(axdsp_pipeline), "ewma(time_constant=1)"}, NULL, &session, NULL);
    for (int i = 0; i < 100 && status == AXDSP_OK; i++)
        status =
            axdsp_process(session, NULL, &(axdsp_chunk){pair, 1, 0.01 * i, (double[]){i > 0, 0}}, &own, NULL);
    if (own)
        *(double *)last = *(const double *)own->outputs[0].chunks[0].data;
    axdsp_close(session, NULL);
    return NULL;
}

static void sessions_run_on_several_threads(void **unused)
{
    (void)unused;
    double alone = NAN, together[4] = {0};
    pthread_t threads[4];
    smooth_a_step(&alone);
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, smooth_a_step, &together[i]), 0);
    for (int i = 0; i < 4; i++)
        assert_true(pthread_join(threads[i], NULL) == 0 && together[i] == alone);
}

static void limits_bind_only_what_the_client_owns(void **unused)
{
    (void)unused;
    axdsp_named_value limits[] = {{"max_stages", {AXDSP_VALUE_INTEGER, .integer = 1}},
                                  {"max-idle-timeout", {AXDSP_VALUE_NUMBER, .number = 7.5}},
                                  {"max-message-bytes", {AXDSP_VALUE_NUMBER, .number = 4096}}};
    axdsp_client_options options = {AXDSP_INIT(axdsp_client_options), .limits = {3, limits}};
    axdsp_client *limited;
    if (address && strcmp(address, "embedded") != 0) {
        REFUSED(axdsp_connect(address, &options, &limited, &error), AXDSP_INVALID_ARGUMENT, "has its own");
        return;
    }
    axdsp_session *session;
    OK(axdsp_connect(address, &options, &limited, &error));
    REFUSED(axdsp_open(limited, &(axdsp_pipeline){AXDSP_INIT(axdsp_pipeline), "abs | abs"}, NULL, &session,
                       &error),
            AXDSP_RESOURCE_EXHAUSTED, "stages");
    OK(axdsp_open(limited, NULL, NULL, &session, &error));
    axdsp_disconnect(limited);
    assert_true(axdsp_session_describe(session)->options->idle_timeout == 7.5);
    REFUSED(axdsp_process(session, NULL, &(axdsp_chunk){pair, 300, 0, (double[600]){0}}, NULL, &error),
            AXDSP_RESOURCE_EXHAUSTED, "limit is 4096");
    assert_true(process(session, 3) == 3);
    OK(axdsp_close(session, &error));
    limits[0].value = (axdsp_value){AXDSP_VALUE_TEXT, .text = "many"};
    REFUSED(axdsp_connect(address, &options, &limited, &error), AXDSP_INVALID_ARGUMENT, "must be a");
}

static void stages_arrays_and_updates(void **unused)
{
    (void)unused;
    axdsp_tensor weights = {AXDSP_FLOAT64, 2, {2, 2}, (double[]){3, 0, 0, 3}};
    axdsp_named_value array = {"w", {AXDSP_VALUE_TENSOR, .tensor = &weights}};
    axdsp_named_value word = {"weights", {AXDSP_VALUE_WORD, .text = "w"}};
    axdsp_named_value exponent = {"exponent", {AXDSP_VALUE_INTEGER, .integer = 2}};
    axdsp_stage stages[] = {{NULL, "affine_transform", {1, &word}}, {"power", "pow", {1, &exponent}}};
    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .arrays = {1, &array}, .stage_count = 2,
                               .stages = stages};
    axdsp_session *session;
    OK(axdsp_open(client, &pipeline, NULL, &session, &error));
    assert_string_equal(axdsp_session_describe(session)->stages.items[1], "power");
    assert_float_equal(process(session, 2), 36, 1e-4);
    exponent.value.integer = 3;
    OK(axdsp_update(session, &(axdsp_stage_update){"power", {1, &exponent}}, 1, NULL, &error));
    assert_float_equal(process(session, 2), 216, 1e-4);
    OK(axdsp_update(session, &(axdsp_stage_update){"power", .has_bypass = true, .bypass = true}, 1, NULL,
                    &error));
    assert_float_equal(process(session, 2), 6, 1e-4);
    OK(axdsp_close(session, &error));
}

static void state_moves_between_sessions(void **unused)
{
    (void)unused;
    axdsp_session *first = open_with("ewma(time_constant=1)", NULL),
                  *loaded = open_with("ewma(time_constant=1)", NULL);
    axdsp_session *restored, *resumed;
    const axdsp_stage_state *state;
    axdsp_bytes snapshot;
    process(first, 1000);
    OK(axdsp_read_state(first, "ewma", NULL, &state, &error));
    OK(axdsp_load_state(loaded, "ewma", NULL, state, NULL, &error));
    OK(axdsp_snapshot(first, &snapshot, &error));
    OK(axdsp_restore(client, snapshot, &restored, &error));
    snapshot.size--;
    REFUSED(axdsp_restore(client, snapshot, &resumed, &error), AXDSP_DATA_LOSS, "snapshot");
    OK(axdsp_resume(client, axdsp_session_describe(first)->id, &resumed, &error));
    REFUSED(axdsp_keep_alive(first, &error), AXDSP_ABORTED, "epoch");
    axdsp_detach(first);

    double expected = process(resumed, 0);
    assert_true(expected > 100 && process(loaded, 0) == expected && process(restored, 0) == expected);
    OK(axdsp_reset(restored, NULL, NULL, &reply, &error));
    assert_int_equal(reply->resets[0].reason, AXDSP_RESET_REQUESTED);
    assert_true(process(restored, 0) == 0);
    OK(axdsp_close(loaded, &error));
    OK(axdsp_close(restored, &error));
    OK(axdsp_close(resumed, &error));
}

static void a_refusal_aborts_what_was_sent_behind_it(void **unused)
{
    (void)unused;
    axdsp_session_options options = {AXDSP_INIT(axdsp_session_options), .non_finite = AXDSP_NON_FINITE_REJECT,
                                     .window = 3};
    axdsp_session *session = open_with("", &options);
    axdsp_chunk good = {swapped, 1, 0, (double[]){5, 6}};
    OK(axdsp_send(session, NULL, &(axdsp_chunk){pair, 1, 0, (double[]){1, 2}}, &error));
    OK(axdsp_send(session, NULL, &(axdsp_chunk){swapped, 1, 0, (double[]){NAN, 4}}, &error));
    OK(axdsp_send(session, NULL, &good, &error));
    REFUSED(axdsp_send(session, NULL, &good, &error), AXDSP_FAILED_PRECONDITION, "window");
    REFUSED(axdsp_keep_alive(session, &error), AXDSP_FAILED_PRECONDITION, "pending");
    assert_true(axdsp_wait(session, 60));
    OK(axdsp_receive(session, &reply, &error));
    assert_int_equal(axdsp_receive(session, &reply, &error), AXDSP_INVALID_ARGUMENT);
    OK(axdsp_send(session, NULL, &good, &error));
    REFUSED(axdsp_receive(session, &reply, &error), AXDSP_ABORTED, "one before it was refused");
    OK(axdsp_receive(session, &reply, &error));
    assert_true(reply->sequence == 2 && first_sample() == 5 &&
                axdsp_layout_equal(reply->outputs[0].chunks[0].layout, swapped));
    REFUSED(axdsp_receive(session, &reply, &error), AXDSP_FAILED_PRECONDITION, "no request");
    OK(axdsp_close(session, &error));
}

static void more_is_sent_than_both_ends_can_buffer(void **unused)
{
    (void)unused;
    const size_t rows = 1 << 17, count = 16;
    axdsp_session *session = open_with("", NULL);
    double *samples = calloc(rows, 2 * sizeof *samples);
    assert_non_null(samples);
    for (size_t i = 0; i < count; i++) {
        samples[2 * rows - 1] = (double)i;
        OK(axdsp_send(session, NULL, &(axdsp_chunk){pair, rows, 0, samples}, &error));
    }
    for (size_t i = 0; i < count; i++) {
        OK(axdsp_receive(session, &reply, &error));
        assert_true(((const double *)reply->outputs[0].chunks[0].data)[2 * rows - 1] == (double)i);
    }
    axdsp_process_options repeated = {AXDSP_INIT(axdsp_process_options), .strides = (ptrdiff_t[]){0, 0}};
    REFUSED(axdsp_process_with(session, NULL, &(axdsp_chunk){pair, (size_t)1 << 50, 0, samples}, &repeated,
                               NULL, &error),
            AXDSP_RESOURCE_EXHAUSTED, "limit");
    assert_true(process(session, 3) == 3);
    free(samples);
    OK(axdsp_close(session, &error));
}

static void calls_without_a_session(void **unused)
{
    (void)unused;
    const axdsp_server_info *info;
    const axdsp_processor_list *list;
    const axdsp_check_report *report;
    bool draining = true;
    OK(axdsp_ping(client, &draining, &error));
    assert_false(draining);
    OK(axdsp_get_server_info(client, &info, &error));
    assert_string_equal(info->version, axdsp_version());
    assert_true(info->workers > 0 && info->limits.count > 0);
    OK(axdsp_list_processors(client, "pow", &list, &error));
    assert_string_equal(list->items[0].settings[0].name, "exponent");

    axdsp_pipeline pipeline = {AXDSP_INIT(axdsp_pipeline), .text = "downsample(factor=4)"};
    OK(axdsp_check(client, &pipeline, NULL, &(axdsp_named_layout){NULL, pair, 10}, 1, &report, &error));
    axdsp_layout_spec spec;
    axdsp_layout_describe(report->outputs[0].layout, &spec);
    assert_true(spec.axes[0].gain == 0.04 &&
                axdsp_layout_equal(report->stages[0].outputs[0], report->outputs[0].layout));
    pipeline.text = "downsampel";
    REFUSED(axdsp_check(client, &pipeline, NULL, NULL, 0, &report, &error), AXDSP_INVALID_ARGUMENT,
            "\"downsample\"");
}

static void bad_arguments_are_named(void **unused)
{
    (void)unused;
    axdsp_client *other;
    axdsp_session *session;
    const axdsp_layout *layout;
    REFUSED(axdsp_connect("http://localhost", NULL, &other, &error), AXDSP_INVALID_ARGUMENT, "tcp://");
    REFUSED(axdsp_connect("tcp://localhost:70000", NULL, &other, &error), AXDSP_INVALID_ARGUMENT, "port");
    REFUSED(axdsp_open(client, &(axdsp_pipeline){.text = "abs"}, NULL, &session, &error),
            AXDSP_INVALID_ARGUMENT, "AXDSP_INIT");
    REFUSED(axdsp_layout_new(&(axdsp_layout_spec){.rank = 9}, &layout, &error), AXDSP_INVALID_ARGUMENT,
            "8 dimensions");
    REFUSED(axdsp_layout_new(&(axdsp_layout_spec){0}, &layout, &error), AXDSP_INVALID_ARGUMENT, "dtype");
    REFUSED(axdsp_resume(client, "nobody", &session, &error), AXDSP_NOT_FOUND, "session");
    REFUSED(axdsp_receive(NULL, NULL, &error), AXDSP_INVALID_ARGUMENT, "session is NULL");

    struct {
        axdsp_session_options known;
        uint64_t newer;
    } options = {{.struct_size = sizeof options}, 1};
    REFUSED(axdsp_open(client, NULL, &options.known, &session, &error), AXDSP_UNIMPLEMENTED, "newer");
    options.newer = 0;
    options.known.streaming_dims = (axdsp_names){1, (const char *[]){"ch"}};
    session = open_with("", &options.known);
    axdsp_named_value loop = {"loop", {AXDSP_VALUE_MAP, .map = {1, &loop}}};
    REFUSED(axdsp_send(session, NULL, &(axdsp_chunk){pair, 1}, &error), AXDSP_INVALID_ARGUMENT,
            "data is NULL");
    REFUSED(axdsp_send(session, NULL, &(axdsp_chunk){pair}, &error), AXDSP_INVALID_ARGUMENT,
            "name it in chunk_dim");
    REFUSED(axdsp_send(session, NULL, &(axdsp_chunk){0}, &error), AXDSP_INVALID_ARGUMENT, "or a trigger");
    REFUSED(axdsp_send_update(session, &(axdsp_stage_update){"s", {1, &loop}}, 1, &error),
            AXDSP_INVALID_ARGUMENT, "nest");
    assert_int_equal(axdsp_pending(session), 0);
    OK(axdsp_close(session, &error));
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chunk_passes_through_with_all_its_parts),
        cmocka_unit_test(a_result_outlasts_sends_and_the_callers_buffer),
        cmocka_unit_test(any_strides_give_the_same_chunk),
        cmocka_unit_test(the_callers_modes_neither_change_nor_matter),
        cmocka_unit_test(a_forked_child_leaves_its_parents_session_alone),
        cmocka_unit_test(sessions_run_on_several_threads),
        cmocka_unit_test(limits_bind_only_what_the_client_owns),
        cmocka_unit_test(stages_arrays_and_updates),
        cmocka_unit_test(state_moves_between_sessions),
        cmocka_unit_test(a_refusal_aborts_what_was_sent_behind_it),
        cmocka_unit_test(more_is_sent_than_both_ends_can_buffer),
        cmocka_unit_test(calls_without_a_session),
        cmocka_unit_test(bad_arguments_are_named),
    };
    axdsp_client_options options = {AXDSP_INIT(axdsp_client_options),
                                    .tls_ca_file = count > 2 ? arguments[2] : NULL};
    address = count > 1 ? arguments[1] : NULL;
    OK(axdsp_connect(address, &options, &client, &error));
    pair = new_layout("a", "b");
    swapped = new_layout("b", "a");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    axdsp_layout_release(pair);
    axdsp_layout_release(swapped);
    axdsp_disconnect(client);
    return failures;
}
