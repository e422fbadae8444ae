/* The bench command: round trips and throughput of any pipeline, on made-up noise. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "cli/common/connection_options.h"
#include "cli/common/console.h"
#include "cli/common/pipeline_options.h"
#include "formats/common/measure.h"
#include "formats/common/system.h"
#include "formats/common/table_view.h"
#include "formats/read/recording.h"

enum {
    MOST_TRIPS = 10000000,
    MOST_WINDOW = 256,
    BINS_A_DOUBLING = 4,
    MOST_BINS = 160,
    NOISE_BYTES = 1 << 20, /* different chunks take turns, up to this much */
};

static const double WARM_UP_SECONDS = 0.2, AMPLITUDE = 20;

typedef struct {
    const ax_arguments *arguments;
    ax_error *error;
    axdsp_client *client;
    axdsp_session *session;
    const axdsp_layout *layout;
    const char *mode;
    size_t rows, channels, chunk_bytes, window;
    double rate;
    char *noise;
    size_t noise_chunks;

    size_t sent, received;          /* since the session opened */
    double started_at[MOST_WINDOW]; /* of each pending request */
    double *trips, *computes;       /* in seconds */
    size_t trip_count;
} bench;

static ax_status make_noise(bench *it, ax_dtype dtype)
{
    it->chunk_bytes = ax_size_multiply(it->rows * it->channels, ax_dtype_size(dtype));
    if (it->chunk_bytes > 1 << 30)
        return ax_usage_error(it->error, "a chunk of %zu rows and %zu channels is over 1 GiB", it->rows,
                              it->channels);
    it->noise_chunks = ax_size_max(NOISE_BYTES / it->chunk_bytes, 1);
    if (!(it->noise = ax_arena_alloc(it->arguments->arena, it->noise_chunks, it->chunk_bytes, it->error)))
        return it->error->code;
    uint64_t state = 1;
    for (size_t at = 0; at < it->noise_chunks * it->chunk_bytes; at += ax_dtype_size(dtype))
        ax_dtype_convert(dtype, it->noise + at, AX_F64, &(double){AMPLITUDE * ax_next_noise(&state)}, 1);
    return AX_OK;
}

static ax_status prepare(bench *it)
{
    const char *dtype_name = ax_option_text(it->arguments, "dtype");
    ax_dtype dtype;
    axdsp_pipeline pipeline;
    axdsp_error failure;
    AX_TRY(ax_dtype_of_name(dtype_name ? dtype_name : "float32", &dtype, it->error));
    AX_TRY(make_noise(it, dtype));
    axdsp_layout_spec spec = {
        .dtype = (axdsp_dtype)dtype, .rank = 2, .dims = {"time", "ch"}, .shape = {0, it->channels}};
    AX_TRY(ax_make_layout(spec, it->rate, 1, NULL, &it->layout, it->error));
    AX_TRY(ax_load_pipeline(it->arguments, &pipeline, it->error));
    AX_TRY(ax_connect(it->arguments, (axdsp_client_options){0}, &it->client, it->error));
    axdsp_session_options options = {AXDSP_INIT(axdsp_session_options), .window = it->window,
                                     .name = ax_option_text(it->arguments, "name")};
    return ax_adopt(axdsp_open(it->client, &pipeline, &options, &it->session, &failure), &failure, it->error);
}

/* Several inputs take turns, each with the same times. */
static ax_status send_next(bench *it, double started_at)
{
    axdsp_names inputs = axdsp_session_describe(it->session)->inputs;
    size_t round = it->sent / inputs.count;
    axdsp_chunk chunk = {.layout = it->layout,
                         .rows = it->rows,
                         .offset = (double)(round * it->rows) / it->rate,
                         .data = it->noise + it->sent % it->noise_chunks * it->chunk_bytes};
    axdsp_error failure;
    const char *input = inputs.count > 1 ? inputs.items[it->sent % inputs.count] : "";
    it->started_at[it->sent++ % MOST_WINDOW] = started_at;
    return ax_adopt(axdsp_send(it->session, input, &chunk, &failure), &failure, it->error);
}

static ax_status receive_next(bench *it)
{
    const axdsp_reply *reply;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_receive(it->session, &reply, &failure), &failure, it->error));
    it->trips[it->trip_count] = ax_now() - it->started_at[it->received++ % MOST_WINDOW];
    it->computes[it->trip_count++] = (double)reply->compute_nanos * 1e-9;
    return AX_OK;
}

/* With a period, a round trip counts from when its request was due, so that a stall shows in every request
 * that it held up. */
static ax_status measure(bench *it, double seconds, size_t most, double period)
{
    double began = ax_now();
    it->trip_count = 0;
    for (size_t count = 0; count < most && !ax_interruption();) {
        double now = ax_now(), due = period > 0 ? began + (double)count * period : now;
        size_t pending = it->sent - it->received;
        if (count > 0 && due >= began + seconds)
            break;
        if (pending == it->window ||
            (pending > 0 && period > 0 && axdsp_wait(it->session, fmax(0, due - now)))) {
            AX_TRY(receive_next(it));
        } else if (now < due) {
            if (pending == 0)
                ax_sleep_until(due);
        } else {
            AX_TRY(send_next(it, due));
            count++;
        }
    }
    while (it->received < it->sent)
        AX_TRY(receive_next(it));
    return AX_OK;
}

static json_t *json_of_times(ax_percentiles times)
{
    return json_pack("{sf sf sf sf sf}", "min", 1e6 * times.min, "median", 1e6 * times.median, "p99",
                     1e6 * times.p99, "p99.9", 1e6 * times.p999, "max", 1e6 * times.max);
}

/* Four bins to each doubling, so that the median and a stall a thousand times as long both show. */
typedef struct {
    double lowest; /* where the first bin starts, in microseconds */
    size_t bin_count, counts[MOST_BINS], most;
} histogram;

static double bin_start(const histogram *bins, size_t bin)
{
    return bins->lowest * exp2((double)bin / BINS_A_DOUBLING);
}

static histogram make_histogram(const double *sorted, size_t count)
{
    histogram bins = {exp2(floor(BINS_A_DOUBLING * log2(fmax(1e6 * sorted[0], 0.1))) / BINS_A_DOUBLING), 1};
    for (size_t i = 0; i < count; i++) {
        while (bins.bin_count < MOST_BINS && 1e6 * sorted[i] >= bin_start(&bins, bins.bin_count))
            bins.bin_count++;
        bins.counts[bins.bin_count - 1]++;
        bins.most = ax_size_max(bins.most, bins.counts[bins.bin_count - 1]);
    }
    return bins;
}

static json_t *json_of_histogram(const histogram *bins)
{
    json_t *array = json_array();
    for (size_t bin = 0; bin < bins->bin_count; bin++)
        ax_json_append(&array, json_pack("{sf sf sI}", "from_us", bin_start(bins, bin), "to_us",
                                         bin_start(bins, bin + 1), "count", (json_int_t)bins->counts[bin]));
    return array;
}

/* Empty bins are left out, and a bin that holds anything has a bar. */
static void print_histogram(const histogram *bins, size_t total)
{
    static const char bar[] = "########################################";
    printf("\nround trips, in microseconds     count    so far\n");
    for (size_t bin = 0, so_far = 0; bin < bins->bin_count; bin++) {
        size_t count = bins->counts[bin];
        so_far += count;
        if (count > 0)
            printf("%12.1f to %10.1f %11zu %8.3f%%  %.*s\n", bin_start(bins, bin), bin_start(bins, bin + 1),
                   count, 100.0 * (double)so_far / (double)total,
                   (int)((count * strlen(bar) + bins->most - 1) / bins->most), bar);
    }
}

static ax_status report(bench *it, double elapsed)
{
    ax_percentiles trips = ax_find_percentiles(it->trips, it->trip_count);
    ax_percentiles computes = ax_find_percentiles(it->computes, it->trip_count);
    histogram bins = make_histogram(it->trips, it->trip_count);
    double chunks = (double)it->trip_count / elapsed, bytes = chunks * (double)it->chunk_bytes;
    double pace =
        chunks * (double)it->rows / it->rate / (double)axdsp_session_describe(it->session)->inputs.count;
    if (ax_option_text(it->arguments, "json"))
        return ax_print_json(
            json_pack("{ss sI sI sI sI sf sI sf so so sf sf sf so}", "mode", it->mode, "window",
                      (json_int_t)it->window, "channels", (json_int_t)it->channels, "rows",
                      (json_int_t)it->rows, "chunk_bytes", (json_int_t)it->chunk_bytes, "rate", it->rate,
                      "requests", (json_int_t)it->trip_count, "elapsed_seconds", elapsed, "round_trip_us",
                      json_of_times(trips), "compute_us", json_of_times(computes), "chunks_per_second",
                      chunks, "bytes_per_second", bytes, "times_real_time", pace, "histogram",
                      json_of_histogram(&bins)),
            it->error);
    printf("%zu chunks of %zu rows x %zu channels (%zu bytes), %s, in %.2f s\n\n", it->trip_count, it->rows,
           it->channels, it->chunk_bytes, it->mode, elapsed);
    printf("microseconds      median        p99      p99.9        max\n");
    printf("round trip    %10.1f %10.1f %10.1f %10.1f\n", 1e6 * trips.median, 1e6 * trips.p99,
           1e6 * trips.p999, 1e6 * trips.max);
    printf("in the stages %10.1f %10.1f %10.1f %10.1f\n", 1e6 * computes.median, 1e6 * computes.p99,
           1e6 * computes.p999, 1e6 * computes.max);
    print_histogram(&bins, it->trip_count);
    printf("\nthroughput: %.0f chunks/s, %.1f MB/s, %.1f times real time\n", chunks, bytes * 1e-6, pace);
    return AX_OK;
}

static ax_status perform(bench *it)
{
    bool counted = ax_option_text(it->arguments, "count");
    size_t most = (size_t)ax_option_number(it->arguments, "count", MOST_TRIPS);
    double seconds = ax_option_number(it->arguments, "duration", counted ? INFINITY : 2), period = 0;
    it->trips = ax_arena_alloc(it->arguments->arena, most, 2 * sizeof(double), it->error);
    if (!it->trips)
        return it->error->code;
    it->computes = it->trips + most;
    AX_TRY(prepare(it));
    ax_catch_interruptions();
    AX_TRY(measure(it, WARM_UP_SECONDS, most, 0));
    if (strcmp(it->mode, "paced") == 0) {
        period = (double)it->rows / it->rate / (double)axdsp_session_describe(it->session)->inputs.count;
        prctl(PR_SET_TIMERSLACK, 1UL); /* or each sleep would end 50 microseconds late */
    }
    double began = ax_now();
    AX_TRY(measure(it, seconds, most, period));
    if (it->trip_count > 0)
        AX_TRY(report(it, ax_now() - began));
    return ax_interruption() ? ax_error_set(it->error, AX_CANCELLED, "interrupted", "interrupted") : AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    const char *mode = ax_option_text(arguments, "mode");
    bench it = {
        .arguments = arguments,
        .error = error,
        .mode = mode                                  ? mode
                : ax_option_text(arguments, "window") ? "pipelined"
                                                      : "back-to-back",
        .rows = (size_t)ax_option_number(arguments, "chunk", 30),
        .channels = (size_t)ax_option_number(arguments, "channels", 256),
        .rate = ax_option_number(arguments, "rate", 30000),
    };
    it.window = strcmp(it.mode, "back-to-back") == 0 ? 1 : (size_t)ax_option_number(arguments, "window", 16);
    ax_status status = perform(&it);
    axdsp_layout_release(it.layout);
    axdsp_close(it.session, NULL);
    axdsp_disconnect(it.client);
    return status;
}

static const ax_option options[] = {
    {"mode", AX_OPTION_CHOICE, "back-to-back|pipelined|paced",
     "Await each reply (the default), keep several requests in flight, or send at the signal's own pace."},
    {"window", AX_OPTION_COUNT, "N",
     "The most requests in flight when pipelined or paced. The default is 16.", 1, MOST_WINDOW},
    {"channels", AX_OPTION_COUNT, "N", "The default is 256.", 1, 1 << 20},
    {"rate", AX_OPTION_NUMBER, "HZ", "The sampling rate. The default is 30000.", 1e-9, 1e12},
    {"chunk", AX_OPTION_COUNT, "ROWS", "Rows in each request. The default is 30.", 1, 1e8},
    {"dtype", AX_OPTION_TEXT, "TYPE", "The type of a sample. The default is float32."},
    {"duration", AX_OPTION_NUMBER, "SECONDS", "How long to measure. The default is 2.", 1e-3, 86400},
    {"count", AX_OPTION_COUNT, "N", "How many requests to measure, in place of a duration.", 1, MOST_TRIPS},
    {"name", AX_OPTION_NAME, "NAME", "Name the session, so that it can be watched or recorded."},
    {"json", AX_OPTION_SWITCH, NULL, "Print the figures as JSON."},
    {0},
};

const ax_command ax_bench_command = {
    .name = "bench",
    .synopsis = "[-p TEXT | -f FILE] [OPTION]...",
    .summary = "Measure a pipeline's round trips and throughput",
    .description =
        "Streams noise through a pipeline, or straight back if none is given, and prints the median, "
        "p99 and p99.9 of the round trip, its histogram, and the throughput. When paced, a round trip counts "
        "from "
        "the moment at which its request was due, so that a stall is not hidden.",
    .groups = {{"Pipeline", ax_pipeline_options}, {"Load", options}, {"Connection", ax_connection_options}},
    .examples = {{"Does a filter hold a 1 ms loop on 1024 channels?",
                  "axdsp bench -p 'butterworth_filter(order=4, cuton=250)' --channels 1024 --mode paced "
                  "--duration 1"}},
    .run = run,
};
