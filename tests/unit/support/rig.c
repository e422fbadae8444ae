/* Drives an engine, and records what it gives. */
#include "support/rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/text/scanner.h"

enum {
    ARENA_BYTES = 4 << 20
};

static rig *new_rig(ax_simd simd)
{
    rig *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->budget.name = "the test";
    self->budget.limit = (size_t)1 << 30;
    self->host = (ax_engine_host){ax_registry(), .simd = simd, .budget = &self->budget, .max_stages = 128,
                                  .max_work = 1e11};
    self->arena.block_size = ARENA_BYTES;
    return self;
}

static ax_status start_engine(rig *self, const char *text, const ax_session_options *options)
{
    ax_transaction transaction = rig_begin(self);
    const ax_session_options defaults = {0};
    ax_status status = ax_engine_new(&self->host, &(ax_pipeline){.text = text}, options ? options : &defaults,
                                     &transaction, &self->engine);
    return rig_end(self, &transaction, status, NULL);
}

rig *rig_open_on(ax_simd simd, const char *text, const ax_session_options *options)
{
    rig *self = new_rig(simd);
    if (start_engine(self, text, options) != AX_OK)
        fail_msg("%s: %s", text, self->error.message);
    return self;
}

rig *rig_open(const char *text, const ax_session_options *options)
{
    return rig_open_on(ax_simd_best(), text, options);
}

rig *rig_open_helped(ax_crew *crew, const char *text)
{
    rig *self = new_rig(ax_simd_best());
    self->host.crew = crew;
    if (start_engine(self, text, NULL) != AX_OK)
        fail_msg("%s: %s", text, self->error.message);
    return self;
}

rig *rig_open_with(ax_catalog catalog, const char *text)
{
    rig *self = new_rig(ax_simd_best());
    self->host.catalog = catalog;
    if (start_engine(self, text, NULL) != AX_OK)
        fail_msg("%s: %s", text, self->error.message);
    return self;
}

rig *rig_try_open(ax_simd simd, const char *text, const ax_session_options *options)
{
    rig *self = new_rig(simd);
    self->budget.limit = 16 << 20;
    self->host.max_work = 3e7;
    self->arena = (ax_arena){.budget = &self->budget, .block_size = 1 << 14};
    if (start_engine(self, text, options) == AX_OK)
        return self;
    assert_int_not_equal(self->error.code, AX_INTERNAL);
    rig_close(self);
    return NULL;
}

ax_error rig_refusal(const char *text)
{
    rig *self = new_rig(ax_simd_best());
    assert_int_not_equal(start_engine(self, text, NULL), AX_OK);
    ax_error error = self->error;
    rig_close(self);
    return error;
}

void rig_forget(rig *self)
{
    for (size_t i = 0; i < RIG_OUTPUTS; i++) {
        free(self->outputs[i].values);
        self->outputs[i] = (recording){0};
    }
    self->reset_total = 0;
}

void rig_close(rig *self)
{
    rig_forget(self);
    ax_engine_free(self->engine);
    ax_arena_free(&self->arena);
    size_t leaked = self->budget.used;
    free(self);
    assert_int_equal(leaked, 0);
}

/* Uses calloc and realloc, which tests neither count nor fail. */
static void record(recording *output, const ax_chunk *chunk)
{
    if (chunk->trigger)
        return;
    ax_dtype dtype = chunk->layout->dtype;
    size_t count = ax_chunk_elements(chunk) * (ax_dtype_is_complex(dtype) ? 2 : 1);
    void *by_rows = calloc(1, ax_chunk_bytes(chunk) + 1);
    double *values = realloc(output->values, (output->count + count + 1) * sizeof *values);
    if (!by_rows || !values)
        abort();
    ax_chunk_copy_to_rows(chunk, by_rows);
    ax_dtype_convert(AX_F64, values + output->count, ax_dtype_of_part(dtype), by_rows, count);
    free(by_rows);
    double last_stamp = chunk->offset + (double)(chunk->rows - 1) * ax_layout_gain(chunk->layout);
    *output = (recording){output->count + count, values, output->rows + chunk->rows, last_stamp,
                          chunk->layout->hash,   dtype};
}

static void take_report(rig *self, const ax_report *report)
{
    self->reset_total += report->reset_count;
    self->has_shown_calibration |= report->uncalibrated_count > 0;
    ax_text_format(self->detail, sizeof self->detail, "%s",
                   report->reset_count ? report->resets[0].detail : "");
    for (size_t i = 0; i < report->reset_count; i++)
        ax_text_append(self->resets, sizeof self->resets, "%s%s:%s", i ? " " : "", report->resets[i].stage,
                       ax_reset_reason_name(report->resets[i].reason));
    for (size_t i = 0; i < report->notice_count; i++)
        ax_text_append(self->notices, sizeof self->notices, "%s: %s\n", report->notices[i].kind,
                       report->notices[i].message);
    assert_in_range(report->output_count, 0, RIG_OUTPUTS);
    for (size_t i = 0; i < report->output_count; i++) {
        for (size_t j = 0; j < report->outputs[i].chunk_count; j++)
            record(&self->outputs[i], &report->outputs[i].chunks[j]);
    }
}

ax_transaction rig_begin(rig *self)
{
    self->resets[0] = self->notices[0] = '\0';
    return (ax_transaction){.arena = &self->arena, .error = &self->error};
}

ax_status rig_end(rig *self, ax_transaction *transaction, ax_status status, const ax_report *report)
{
    if (status != AX_OK)
        assert_int_equal(status, self->error.code);
    if (status == AX_OK && !self->rolls_back) {
        if (report)
            take_report(self, report);
        ax_transaction_commit(transaction);
    } else {
        ax_transaction_rollback(transaction);
    }
    ax_arena_rewind(&self->arena, 4 * self->arena.block_size);
    return status;
}

ax_status rig_try(rig *self, const char *input, ax_chunk chunk)
{
    ax_report report;
    ax_transaction transaction = rig_begin(self);
    return rig_end(self, &transaction, ax_engine_process(self->engine, &transaction, input, &chunk, &report),
                   &report);
}

void rig_feed(rig *self, const char *input, ax_chunk chunk)
{
    if (rig_try(self, input, chunk) != AX_OK)
        fail_msg("%s", self->error.message);
}

ax_status rig_update(rig *self, const char *stage, const char *settings)
{
    char text[256];
    ax_pairs pairs;
    ax_report report;
    ax_text_format(text, sizeof text, "%s)", settings);
    ax_transaction transaction = rig_begin(self);
    ax_status status =
        ax_scan_pairs(&(ax_scanner){text, text, NULL, &self->arena, &self->error}, ')', &pairs);
    if (status == AX_OK)
        status =
            ax_engine_update(self->engine, &transaction, &(ax_stage_update){stage, pairs.map}, 1, &report);
    return rig_end(self, &transaction, status, &report);
}

ax_status rig_reset(rig *self, const char *stage, const char *key)
{
    ax_report report;
    ax_transaction transaction = rig_begin(self);
    return rig_end(self, &transaction,
                   ax_engine_reset(self->engine, &transaction, stage, key, false, &report), &report);
}

ax_status rig_reload(rig *self, void (*edit)(ax_saved_engine *saved, ax_arena *arena))
{
    ax_saved_engine saved;
    ax_engine *restored = NULL;
    ax_transaction transaction = rig_begin(self);
    ax_status status = ax_engine_save(self->engine, &self->arena, &saved, &self->error);
    if (status == AX_OK && edit)
        edit(&saved, &self->arena);
    if (status == AX_OK)
        status = ax_engine_restore(&self->host, &saved, &transaction, &restored);
    if (rig_end(self, &transaction, status, NULL) == AX_OK) {
        ax_engine_free(self->engine);
        self->engine = restored;
    }
    return status;
}

void assert_same_outputs(const rig *a, const rig *b)
{
    for (size_t i = 0; i < RIG_OUTPUTS; i++) {
        const recording *x = &a->outputs[i], *y = &b->outputs[i];
        assert_int_equal(x->count, y->count);
        for (size_t at = 0; at < x->count; at++) {
            double p = x->values[at], q = y->values[at];
            if (!(p == q && !signbit(p) == !signbit(q)) && !(isnan(p) && isnan(q)))
                fail_msg("output %zu, value %zu of %zu: %.17g is not %.17g", i, at, x->count, p, q);
        }
        if (x->hash != y->hash || fabs(x->last_stamp - y->last_stamp) > 1e-9)
            fail_msg("output %zu: the layouts, or the last stamps %.17g and %.17g, differ", i, x->last_stamp,
                     y->last_stamp);
    }
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}
