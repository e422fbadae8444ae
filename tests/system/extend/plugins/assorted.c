/* A plug-in whose stages between them use all of axdsp_stage.h. */
#include <axdsp_stage.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION "2.0"
#endif

typedef struct {
    size_t width, length;
    double gain;
    axdsp_stage_history *rows;
    int64_t *count;
    double *values;
    const double *weights;
} instance;

/* ---- blocks: a history, another rate and shape, and finish ---- */

static void configure_blocks(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                             const axdsp_stage_layout *in)
{
    instance *self = memory;
    *self = (instance){in->width, (size_t)api->number(call, "length"), api->require_gain(call)};
    self->rows = api->history(call, "rows", in->dtype, 1, self->length - 1, AXDSP_STAGE_PER_CHANNEL);
    api->set_gain(call, self->gain * (double)self->length);
    api->set_dim(call, "end", 2, NULL);
    api->set_axis(call, "end", "s", 0, self->gain * (double)(self->length - 1));
    api->set_delay(call, self->gain * (double)(self->length - 1));
    api->set_fact(call, "length", (double)self->length);
}

/* Gives each channel's first and last sample of each block of at least `least` rows. */
static void emit_blocks(const axdsp_stage_api *api, axdsp_stage_call *call, const instance *self, double end,
                        size_t least)
{
    for (size_t held; api->history_rows(self->rows, &held) && held >= least;) {
        const float *rows = api->history_rows(self->rows, &held);
        float *out = api->emit(call, 1, end - (double)held * self->gain);
        if (!out)
            return;
        size_t length = held < self->length ? held : self->length;
        for (size_t i = 0; i < self->width; i++) {
            out[2 * i] = rows[i];
            out[2 * i + 1] = rows[(length - 1) * self->width + i];
        }
        api->history_drop(call, self->rows, length);
    }
}

static void run_blocks(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                       const axdsp_stage_rows *in)
{
    const instance *self = memory;
    if (api->history_push(call, self->rows, in->data, in->count))
        emit_blocks(api, call, self, in->offset + (double)in->count * self->gain, self->length);
}

static void finish_blocks(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory, double end)
{
    emit_blocks(api, call, memory, end, 1);
}

/* ---- batches: output that does not keep pace with the input, and scratch that comes with it ---- */

static void configure_batches(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                              const axdsp_stage_layout *in)
{
    instance *self = memory;
    *self = (instance){in->width, (size_t)api->number(call, "length"), api->require_gain(call)};
    self->rows = api->history(call, "rows", in->dtype, 1, self->length - 1, AXDSP_STAGE_PER_CHANNEL);
    api->expect_blocks(call, self->length);
    api->expect_scratch(call, (size_t)api->number(call, "scratch"), 0);
    api->expect_work(call, api->number(call, "work"), self->length);
}

/* Passes its input on in whole batches. */
static void run_batches(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                        const axdsp_stage_rows *in)
{
    const instance *self = memory;
    size_t held;
    api->history_push(call, self->rows, in->data, in->count);
    const float *rows = api->history_rows(self->rows, &held);
    size_t count = held - held % self->length;
    if (count == 0 || !api->scratch(call, (size_t)api->number(call, "scratch"), 1))
        return;
    if (!api->spend(call, api->number(call, "work") * (double)count / (double)self->length))
        return;
    float *out = api->emit(call, count, in->offset + ((double)in->count - (double)held) * self->gain);
    if (out)
        memcpy(out, rows, count * self->width * sizeof *out);
    api->history_drop(call, self->rows, count);
}

/* ---- tare: calibration for each channel, and notices ---- */

static void configure_tare(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                           const axdsp_stage_layout *in)
{
    instance *self = memory;
    self->width = in->width;
    self->count = api->counter(call, "is_known", 0, 1, AXDSP_STAGE_PER_CHANNEL | AXDSP_STAGE_CALIBRATION);
    self->values = api->state(call, "zero", in->dtype, 1, AXDSP_STAGE_PER_CHANNEL | AXDSP_STAGE_CALIBRATION);
}

/* Subtracts each channel's first finite sample. */
static void run_tare(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                     const axdsp_stage_rows *in)
{
    const instance *self = memory;
    const double *samples = in->data;
    double *out = api->emit_like(call);
    for (size_t i = 0; out && i < in->count * self->width; i++) {
        size_t channel = i % self->width;
        if (!self->count[channel] && isfinite(samples[i]) &&
            api->modify(call, &self->count[channel], sizeof(int64_t)) &&
            api->modify(call, &self->values[channel], sizeof(double))) {
            self->count[channel] = 1;
            self->values[channel] = samples[i];
            api->notify(call, "tared", "channel %zu is now zero at %g", channel, samples[i]);
            api->notice_number(call, "zero", samples[i]);
        }
        out[i] = samples[i] - self->values[channel];
    }
}

/* ---- age: state for each channel that starts anew when the channel does ---- */

static void configure_age(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                          const axdsp_stage_layout *in)
{
    instance *self = memory;
    self->width = in->width;
    self->values = api->state(call, "age", AXDSP_STAGE_FLOAT64, 1, AXDSP_STAGE_PER_CHANNEL);
    api->set_dtype(call, AXDSP_STAGE_INT32);
}

static void run_age(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                    const axdsp_stage_rows *in)
{
    const instance *self = memory;
    const bool *newcomers = api->newcomers(call);
    int32_t *out = api->emit_like(call);
    for (size_t i = 0; newcomers && i < self->width; i++)
        self->values[i] -= newcomers[i] ? 100 : 0;
    for (size_t i = 0; out && i < in->count * self->width; i++)
        out[i] = (int32_t)fmin(self->values[i % self->width]++, 1e9);
}

/* ---- weigh: bound channels. first_row: the same with a model, which is its first row ---- */

static void configure_weigh(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                            const axdsp_stage_layout *in)
{
    instance *self = memory;
    self->weights = api->numbers(call, "weights", &self->width);
    if (self->width != in->width)
        api->fail(call, "weights has %zu values for %zu channels", self->width, in->width);
    api->remove_dim(call, "ch");
}

static void run_weigh(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                      const axdsp_stage_rows *in)
{
    const instance *self = memory;
    const double *samples = in->data;
    double *out = api->emit_like(call);
    if (out && self->count && !*self->count && api->modify(call, self->count, sizeof(int64_t)) &&
        api->modify(call, self->values, self->width * sizeof(double))) {
        *self->count = 1;
        for (size_t i = 0; i < self->width; i++)
            self->values[i] = isfinite(samples[i]) ? samples[i] : 0;
    }
    for (size_t row = 0; out && row < in->count; row++) {
        out[row] = 0;
        for (size_t i = 0; i < self->width; i++)
            out[row] += self->weights[i] * samples[row * self->width + i];
    }
}

static void configure_first_row(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                                const axdsp_stage_layout *in)
{
    instance *self = memory;
    self->width = in->width;
    self->count = api->counter(call, "is_known", 0, 1, AXDSP_STAGE_CALIBRATION);
    self->weights = self->values = api->state(call, "weights", in->dtype, in->width, AXDSP_STAGE_CALIBRATION);
    api->remove_dim(call, "ch");
}

/* ---- recite: every type of setting, and the context, as labelled numbers ---- */

static void check_recite(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    if (api->number(call, "flag") != 0 && isnan(api->number(call, "amount")))
        api->fail(call, "flag=true needs an amount");
}

static void configure_recite(const axdsp_stage_api *api, axdsp_stage_call *call, void *memory,
                             const axdsp_stage_layout *in)
{
    size_t count;
    const char *const *names = api->names(call, "names", &count), *const *inputs = api->labels(call, 0), *key;
    const axdsp_stage_value *item = api->value_item(api->value(call, "extra"), 0, &key);
    const char *labels[] = {api->text(call, "mode"), names[count - 1], key,
                            inputs ? inputs[0] : in->names[0]};
    instance *self = memory;
    if (!(self->values = api->derived(call, 4, sizeof(double))))
        return;
    memcpy(self->values,
           (double[]){api->number(call, "flag"), api->number(call, "amount"), api->value_number(item),
                      *(const double *)api->context(call)},
           4 * sizeof(double));
    api->set_dim(call, "ch", 4, labels);
}

static void run_recite(const axdsp_stage_api *api, axdsp_stage_call *call, const void *memory,
                       const axdsp_stage_rows *in)
{
    double *out = api->emit_like(call);
    for (size_t i = 0; out && i < 4 * in->count; i++)
        out[i] = ((const instance *)memory)->values[i % 4];
}

static void *load(const axdsp_stage_api *api, axdsp_stage_call *call)
{
    const char *given = api->option(call, "level");
    double *level = malloc(sizeof *level);
    if (!level || (*level = given ? strtod(given, NULL) : 0) < 0)
        api->fail(call, "level must not be negative");
    return level;
}

#define STAGE(stage_name, ...)                                                                               \
    {                                                                                                        \
#stage_name, "A stage for tests.", .instance_size = sizeof(instance),                                \
                                           .configure = configure_##stage_name, __VA_ARGS__                  \
    }

static const axdsp_stage_setting block_settings[] = {{"length", AXDSP_STAGE_INTEGER, "7", 1, 1000}, {0}};
static const axdsp_stage_setting batch_settings[] = {{"length", AXDSP_STAGE_INTEGER, "7", 1, 1e6},
                                                     {"scratch", AXDSP_STAGE_INTEGER, "0", 0, 1e9},
                                                     {"work", AXDSP_STAGE_NUMBER, "0", 0, 1e15},
                                                     {0}};
static const axdsp_stage_setting weigh_settings[] = {{"weights", AXDSP_STAGE_NUMBERS}, {0}};
static const axdsp_stage_setting recite_settings[] = {
    {"flag", AXDSP_STAGE_BOOLEAN, "false"},
    {"amount", AXDSP_STAGE_NUMBER, "none", .live = true},
    {"mode", AXDSP_STAGE_CHOICE, "fast", .choices = (const char *const[]){"fast", "slow", NULL}},
    {"names", AXDSP_STAGE_NAMES, "[a]"},
    {"extra", AXDSP_STAGE_VALUE, "{k=1}"},
    {0},
};

static const axdsp_stage_type stages[] = {
    STAGE(blocks, .settings = block_settings, .takes = AXDSP_STAGE_TAKES_FLOAT32, .state_version = 1,
          .run = run_blocks, .finish = finish_blocks),
    STAGE(batches, .settings = batch_settings, .takes = AXDSP_STAGE_TAKES_FLOAT32, .state_version = 1,
          .run = run_batches),
    STAGE(tare, .state_version = 1, .run = run_tare),
    STAGE(age, .takes = AXDSP_STAGE_TAKES_ANY, .state_version = 1, .run = run_age),
    STAGE(weigh, .example = "weigh(weights=[1, 2], channels=[c3, c1])", .settings = weigh_settings,
          .flags = AXDSP_STAGE_BINDS_CHANNELS, .run = run_weigh),
    {"weigh_all", "A stage for tests.", .example = "weigh_all(weights=[1, 2, 3, 4, 5, 6])",
     .settings = weigh_settings, .flags = AXDSP_STAGE_BINDS_CHANNELS | AXDSP_STAGE_PASSES_CHANNELS,
     .instance_size = sizeof(instance), .configure = configure_weigh, .run = run_weigh},
    STAGE(first_row, .flags = AXDSP_STAGE_HAS_MODEL, .state_version = 1, .run = run_weigh),
    STAGE(recite, .settings = recite_settings, .check = check_recite, .run = run_recite),
};

const axdsp_plugin axdsp_plugin_entry = {AXDSP_STAGE_MAJOR,
                                         AXDSP_STAGE_MINOR,
                                         "assorted",
                                         VERSION,
                                         stages,
                                         sizeof stages / sizeof *stages,
                                         load,
                                         free};
