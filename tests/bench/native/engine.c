/* The engine with no server around it. It is given a lap of requests, and runs them round and round, with
 * their times moved on by a lap each time. */
#include "engine/engine.h"
#include "host/plugin/loader.h"
#include "host/registry.h"

#include <stdlib.h>

#include "codec/codec.h"
#include "codec/pipeline_codec.h"
#include "timing.h"

enum {
    MOST_REQUESTS = 4096,
    ARENA_BYTES = 16 << 20,
};

typedef struct {
    ax_budget budget;
    ax_error error;
    ax_arena input_arena, arena;
    ax_transaction inputs; /* open for life, as it holds the decoded requests */
    ax_layout_table layouts;
    ax_plugins plugins;
    ax_engine *engine;

    ax_process_request requests[MOST_REQUESTS];
    size_t request_count, requests_in_step, next;
    double lap_seconds, shift;
    size_t rows_out;
} bench_engine;

/* A call that fails leaves a message, after which steps do nothing. `plugin` and `option` may be NULL. */
BENCH_API bench_engine *bench_engine_new(const void *pipeline, size_t size, size_t requests_in_step,
                                         double lap_seconds, const char *plugin, const char *option);
BENCH_API void bench_engine_add(bench_engine *self, const void *request, size_t size);
BENCH_API void bench_engine_step(void *context);
BENCH_API const char *bench_engine_failure(const bench_engine *self);
BENCH_API size_t bench_engine_rows_out(const bench_engine *self);
BENCH_API void bench_engine_free(bench_engine *self);

/* What a server does, a thousand times, to learn that a chunk's layout is the one that it had: finding the
 * layout of the id, and comparing that with the chain's. */
BENCH_API void bench_engine_check_layouts(void *context);

static ax_decoder decoder_of(bench_engine *self)
{
    return (ax_decoder){&self->inputs, &self->budget, &self->layouts, .copies_bytes = true};
}

static void finish(bench_engine *self, ax_transaction *transaction, ax_status status)
{
    if (status == AX_OK)
        ax_transaction_commit(transaction);
    else
        ax_transaction_rollback(transaction);
    ax_arena_rewind(&self->arena, SIZE_MAX);
}

bench_engine *bench_engine_new(const void *pipeline, size_t size, size_t requests_in_step, double lap_seconds,
                               const char *plugin, const char *option)
{
    bench_engine *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->budget = (ax_budget){.name = "the benchmark", .limit = SIZE_MAX};
    self->input_arena.block_size = self->arena.block_size = ARENA_BYTES;
    self->inputs = (ax_transaction){.arena = &self->input_arena, .error = &self->error};
    self->layouts.budget = &self->budget;
    self->requests_in_step = requests_in_step;
    self->lap_seconds = lap_seconds;

    ax_decoder decoder = decoder_of(self);
    ax_pipeline decoded;
    if (ax_decode(&decoder, &ax_pipeline_type, (ax_bytes){pipeline, size}, &decoded) != AX_OK)
        return self;
    ax_engine_host host = {ax_registry(), .simd = ax_simd_best(), .budget = &self->budget};
    ax_plugin_request plugins = {{plugin != NULL, &plugin}, {option != NULL, &option}};
    if (ax_plugins_load(&self->plugins, plugins, &host.catalog, &self->error) != AX_OK)
        return self;
    ax_transaction transaction = {.arena = &self->arena, .error = &self->error};
    finish(self, &transaction,
           ax_engine_new(&host, &decoded, &(ax_session_options){0}, &transaction, &self->engine));
    return self;
}

void bench_engine_add(bench_engine *self, const void *request, size_t size)
{
    if (self->request_count == MOST_REQUESTS)
        abort();
    ax_decoder decoder = decoder_of(self);
    ax_envelope envelope = {.call = AX_CALL_PROCESS, .body = {request, size}};
    ax_request decoded;
    if (ax_request_decode(&decoder, &envelope, &decoded) == AX_OK)
        self->requests[self->request_count++] = decoded.process;
}

static void run_next(bench_engine *self)
{
    const ax_process_request *request = &self->requests[self->next];
    ax_chunk chunk = request->chunk;
    ax_trigger trigger;
    chunk.offset += self->shift;
    if (chunk.trigger) {
        trigger = *chunk.trigger;
        trigger.timestamp += self->shift;
        chunk.trigger = &trigger;
    }
    ax_report report;
    ax_transaction transaction = {.arena = &self->arena, .error = &self->error};
    ax_status status = ax_engine_process(self->engine, &transaction, request->input, &chunk, &report);
    for (size_t i = 0; status == AX_OK && i < report.output_count; i++) {
        for (size_t j = 0; j < report.outputs[i].chunk_count; j++)
            self->rows_out += report.outputs[i].chunks[j].rows;
    }
    finish(self, &transaction, status);
    if (++self->next == self->request_count) {
        self->next = 0;
        self->shift += self->lap_seconds;
    }
}

void bench_engine_step(void *context)
{
    bench_engine *self = context;
    for (size_t i = 0; i < self->requests_in_step && self->error.code == AX_OK; i++)
        run_next(self);
}

void bench_engine_check_layouts(void *context)
{
    bench_engine *self = context;
    for (size_t i = 0; i < 1000; i++) {
        if (!ax_layout_equal(ax_layout_table_find(&self->layouts, 1), self->requests[0].chunk.layout))
            abort();
    }
}

const char *bench_engine_failure(const bench_engine *self)
{
    return self->error.code == AX_OK ? NULL : self->error.message;
}

size_t bench_engine_rows_out(const bench_engine *self)
{
    return self->rows_out;
}

void bench_engine_free(bench_engine *self)
{
    ax_engine_free(self->engine);
    ax_plugins_unload(&self->plugins);
    ax_transaction_rollback(&self->inputs);
    ax_layout_table_clear(&self->layouts);
    ax_arena_free(&self->input_arena);
    ax_arena_free(&self->arena);
    free(self);
}
