/* Every call of libaxdsp against a real server: the one at the address that is given, or else a private one.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void a_relabel_is_reported(void **unused)
{
    (void)unused;
    axdsp_session *session = open_with("ewma(time_constant=1)", NULL);
    process(session, 1000);
    OK(axdsp_process(session, NULL, &(axdsp_chunk){swapped, 1, 0.01, (double[]){1, 1}}, &reply, &error));
    assert_int_equal(reply->reset_count, 1);
    assert_string_equal(axdsp_reset_reason_name(reply->resets[0].reason), "labels");
    assert_float_equal(first_sample(), 1, 1e-6);
    OK(axdsp_close(session, &error));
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

static void inputs_have_names_and_triggers_need_no_layout(void **unused)
{
    (void)unused;
    axdsp_session *session =
        open_with("inputs signal, cue\nepoch = (signal, cue) | sampler(buffer_dur=1)", NULL);
    double ramp[20][2];
    for (int i = 0; i < 20; i++)
        ramp[i][0] = ramp[i][1] = i;
    axdsp_trigger trigger = {true, true, 0.045, {0, 0.05}};
    OK(axdsp_process(session, "signal", &(axdsp_chunk){pair, 10, 0, ramp}, NULL, &error));
    OK(axdsp_process(session, "cue", &(axdsp_chunk){.trigger = &trigger}, &reply, &error));
    if (!reply->outputs[0].chunk_count)
        OK(axdsp_process(session, "signal", &(axdsp_chunk){pair, 10, 0.1, ramp[10]}, &reply, &error));
    assert_true(first_sample() == 5);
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
        cmocka_unit_test(a_relabel_is_reported),
        cmocka_unit_test(stages_arrays_and_updates),
        cmocka_unit_test(state_moves_between_sessions),
        cmocka_unit_test(a_refusal_aborts_what_was_sent_behind_it),
        cmocka_unit_test(more_is_sent_than_both_ends_can_buffer),
        cmocka_unit_test(inputs_have_names_and_triggers_need_no_layout),
        cmocka_unit_test(calls_without_a_session),
        cmocka_unit_test(bad_arguments_are_named),
    };
    axdsp_client_options options = {AXDSP_INIT(axdsp_client_options),
                                    .tls_ca_file = count > 2 ? arguments[2] : NULL};
    OK(axdsp_connect(count > 1 ? arguments[1] : NULL, &options, &client, &error));
    pair = new_layout("a", "b");
    swapped = new_layout("b", "a");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    axdsp_layout_release(pair);
    axdsp_layout_release(swapped);
    axdsp_disconnect(client);
    return failures;
}
