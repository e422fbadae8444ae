/* Drives the engine with random graphs, settings, layouts and requests. Beside the sanitizers' checks,
 * no request may fail as INTERNAL, what is saved must restore, and no memory may stay charged. */
#include <math.h>
#include <string.h>

#include "array/matching.h"
#include "base/text.h"
#include "engine/plan/settings.h"
#include "host/registry.h"
#include "support/rig.h"

enum {
    MOST_LINES = 6,
    INPUT_COUNT = 3
};

typedef struct {
    const uint8_t *next, *end;
} script;

static size_t draw(script *self, size_t choices)
{
    return self->next < self->end ? *self->next++ % choices : 0;
}

#define PICK(self, list) (list)[draw(self, AX_COUNT(list))]

static const char *pick_value(script *self, const ax_setting *row)
{
    static const char *const numbers[] = {"1",    "2",     "0",   "3",       "4",   "7",     "10",
                                          "33",   "100",   "250", "499.999", "500", "0.001", "0.0025",
                                          "0.01", "0.02",  "0.1", "0.5",     "-1",  "1e-9",  "1e4",
                                          "1e9",  "1e300", "inf", "none"};
    static const char *const texts[] = {"none", "time", "ch",   "win",        "freq", "feat",
                                        "c0",   "\"\"", "0:2",  "\"2,0\"",    "::-1", "c.*",
                                        "hann", "morl", "bank", "cmor1.5-1.0"};
    static const char *const lists[] = {"none",
                                        "1",
                                        "[]",
                                        "[1]",
                                        "[10, 100]",
                                        "[0.5, -1, 2]",
                                        "[[10, 100], [100, 400]]",
                                        "[[1, 0, 0], [0, 1, 0], [0, 2, 1]]",
                                        "[[0, 1], [2]]",
                                        "[[]]",
                                        "[ch, time]",
                                        "[..., time]",
                                        "[mean, max]",
                                        "median",
                                        "car",
                                        "{b=[1, -1], a=[1, 0.5]}",
                                        "{order=2, cutoff=40}",
                                        "{win=time}",
                                        "{time=none}",
                                        "{window_dur=0.02, window_shift=0.01}",
                                        "[{cutoff=100, ripple=30, width=50}]",
                                        "[-0.01, 0.01]"};
    size_t count = 0;
    switch (row->type) {
    case AX_SETTING_BOOLEAN:
        return draw(self, 2) ? "true" : "false";
    case AX_SETTING_INTEGER:
    case AX_SETTING_NUMBER:
        return PICK(self, numbers);
    case AX_SETTING_CHOICE:
        while (row->choices[count + 1])
            count++;
        return row->choices[draw(self, count + 1)];
    case AX_SETTING_TEXT:
        return PICK(self, texts);
    default:
        return draw(self, 4) ? PICK(self, lists) : PICK(self, texts);
    }
}

static const ax_processor *pick_processor(script *self)
{
    return ax_registry().entries[draw(self, ax_registry().count)].processor;
}

/* A processor's last use in one of its examples, which are valid as random settings seldom are. Updates then
 * wander off from them. Returns how many inputs it has there. */
static unsigned write_stage(script *self, const ax_processor *processor, char *text, size_t size)
{
    const char *const *examples = processor->examples;
    for (size_t skips = draw(self, 8); skips > 0 && examples[1]; skips--)
        examples++;
    const char *call = *examples;
    for (const char *at = call; (at = strstr(at, processor->name)); at++)
        call = at == *examples || at[-1] == ' ' ? at : call;
    ax_text_format(text, size, "%.*s", (int)strcspn(call, ";|"), call);
    return call - *examples >= 4 && strncmp(call - 4, ") | ", 4) == 0 ? 2 : 1;
}

/* Most often one of the last few lines, so that branches rejoin. */
static void write_source(script *self, size_t lines, char *text, size_t size)
{
    size_t back = draw(self, 4) ? draw(self, 3) : draw(self, 8);
    if (back < lines)
        ax_text_append(text, size, "s%zu", lines - 1 - back);
    else
        ax_text_append(text, size, "%s", back == 7 ? "other" : "signal");
}

static void write_graph(script *self, char *text, size_t size)
{
    static const char *const joins[] = {"concat(axis=freq)", "concat", "add", "sampler(buffer_dur=1)"};
    size_t lines = 1 + draw(self, MOST_LINES), line = 0;
    bool has_several_inputs = draw(self, 4) != 0;
    ax_text_format(text, size, has_several_inputs ? "inputs signal, other, triggers\n" : "inputs signal\n");
    if (has_several_inputs && draw(self, 2))
        ax_text_append(text, size,
                       "s%zu = (signal, triggers) | sampler(buffer_dur=1, period=[-0.01, 0.02])\n", line++);
    for (lines += line; line < lines; line++) {
        const ax_processor *processor = pick_processor(self);
        char stage[256];
        unsigned inputs = write_stage(self, processor, stage, sizeof stage);
        bool takes_triggers = processor->takes[1] == AX_TAKES_TRIGGERS;
        if (line > 0 && draw(self, 4) == 3) {
            inputs = 2;
            takes_triggers = strchr(strcpy(stage, PICK(self, joins)), '1') != NULL;
        }
        ax_text_append(text, size, "s%zu = %s", line, inputs == 2 ? "(" : "");
        write_source(self, line, text, size);
        ax_text_append(text, size, "%s", inputs == 2 ? ", " : "");
        if (inputs == 2 && takes_triggers && has_several_inputs && draw(self, 4))
            ax_text_append(text, size, "triggers");
        else if (inputs == 2)
            write_source(self, line, text, size);
        ax_text_append(text, size, "%s | %s\n", inputs == 2 ? ")" : "", stage);
    }
    ax_text_append(text, size, "outputs s%zu%s\n", lines - 1, lines > 1 && draw(self, 2) ? ", s0" : "");
}

/* Reads a stage's state or the whole calibration, and loads it again, perhaps with its channels reversed. */
static ax_status reload_state(script *self, rig *subject, ax_transaction *transaction, const char *stage,
                              ax_report *report)
{
    ax_calibration_set calibration;
    ax_stage_state state;
    const char *key = draw(self, 2) ? NULL : "s1";
    if (draw(self, 4) == 0) {
        AX_TRY(ax_engine_read_calibration(subject->engine, transaction, "s1", &calibration));
        return ax_engine_load_calibration(subject->engine, transaction, key, &calibration, report);
    }
    AX_TRY(ax_engine_read_state(subject->engine, transaction, stage, "s1", &state));
    ax_state_block *blocks = (ax_state_block *)state.blocks;
    for (size_t i = 0; i < state.block_count; i++) {
        ax_value value = {AX_VALUE_TENSOR, .tensor = &blocks[i].value};
        AX_TRY(ax_value_copy(transaction->arena, &value, &value, transaction->error));
        blocks[i].value = *value.tensor;
    }
    AX_TRY(ax_names_copy(transaction->arena, state.channels, &state.channels, transaction->error));
    if (state.channels.count && draw(self, 2))
        ((const char **)state.channels.items)[draw(self, state.channels.count)] = draw(self, 2) ? "c9" : "c1";
    state.layout_hash *= draw(self, 2);
    return ax_engine_load_state(subject->engine, transaction, stage, key, &state, report);
}

static void control(script *self, rig *subject)
{
    const ax_pipeline *pipeline = ax_engine_pipeline(subject->engine);
    char stage[80];
    ax_text_format(stage, sizeof stage, "%s", pipeline->stages[draw(self, pipeline->stage_count)].name);
    ax_transaction transaction = rig_begin(subject);
    ax_engine *engine = subject->engine;
    ax_stage_update bypass = {stage, .has_bypass = true, .bypass = draw(self, 2)};
    ax_report report;
    ax_fit_result fit;
    size_t kind = draw(self, 6);
    ax_status status = kind == 0   ? ax_engine_finish(engine, &transaction, NULL, &report)
                       : kind == 1 ? ax_engine_fit(engine, &transaction, stage, "s1", &fit, &report)
                       : kind == 2 ? ax_engine_update(engine, &transaction, &bypass, 1, &report)
                       : kind == 3 ? ax_engine_reset(engine, &transaction, draw(self, 2) ? stage : NULL, NULL,
                                                     draw(self, 2), &report)
                                   : reload_state(self, subject, &transaction, stage, &report);
    assert_int_not_equal(rig_end(subject, &transaction, status, &report), AX_INTERNAL);
}

static void update(script *self, rig *subject)
{
    const ax_pipeline *pipeline = ax_engine_pipeline(subject->engine);
    const ax_stage_spec *stage = &pipeline->stages[draw(self, pipeline->stage_count)];
    char name[80], settings[200] = "";
    int position;
    assert_int_equal(ax_catalog_find(ax_registry(), stage->processor, &position, &subject->error), AX_OK);
    const ax_processor *processor = ax_registry().entries[position].processor;
    for (size_t count = 1 + draw(self, 2); count > 0 && ax_setting_count(processor); count--) {
        const ax_setting *row = &processor->settings[draw(self, ax_setting_count(processor))];
        ax_text_append(settings, sizeof settings, "%s=%s, ", row->name, pick_value(self, row));
    }
    ax_text_format(name, sizeof name, "%s", stage->name);
    assert_int_not_equal(settings[0] ? rig_update(subject, name, settings) : rig_reset(subject, name, NULL),
                         AX_INTERNAL);
}

static const ax_layout *pick_layout(script *self)
{
    static const ax_dtype dtypes[] = {AX_F32,  AX_F64,  AX_F32, AX_I16, AX_C64,
                                      AX_C128, AX_BOOL, AX_U64, AX_I8};
    static const size_t widths[] = {6, 3, 6, 1, 0, 2, 17, 40, 64};
    static const double rates[] = {1000, 1000, 30000, 100, 999.9, 1e-3, 1e12, -1000, INFINITY};
    static const char *const names[] = {"feat", "win", "freq"};
    ax_dtype dtype = PICK(self, dtypes);
    size_t width = PICK(self, widths);
    double rate = PICK(self, rates);
    ax_layout draft = draft_of(dtype, width, rate, draw(self, 4) == 3 ? "d" : "c");
    const char **labels = (const char **)draft.dims[1].axis.coords->columns[0].values;
    for (size_t swaps = width ? draw(self, 4) : 0; swaps > 0; swaps--) {
        size_t one = draw(self, width), other = draw(self, width);
        const char *label = labels[one];
        labels[one] = draw(self, 4) == 3 ? "c9" : labels[other];
        labels[other] = label;
    }
    draft.key = draw(self, 4) == 3 ? "s2" : "s1";
    for (size_t i = 0, count = draw(self, 8) / 5 * (1 + draw(self, 3)); i < count; i++) {
        size_t length = draw(self, 5), kind = draw(self, 3);
        ax_axis axis = kind == 0   ? (ax_axis){0}
                       : kind == 1 ? ax_linear_axis("Hz", 10, 5)
                                   : labels_of(names[i], "f", length);
        assert_true(ax_layout_insert_dim(&draft, (int)draw(self, (size_t)draft.rank + 1),
                                         (ax_dim){names[i], length, axis}));
    }
    size_t oddity = draw(self, 16);
    if (oddity == 15)
        ax_layout_remove_dim(&draft, (int)draw(self, (size_t)draft.rank));
    else if (oddity == 14)
        draft.dims[draw(self, (size_t)draft.rank)].axis = (ax_axis){0};
    return frozen(draft);
}

static void add_row_axis(script *self, ax_chunk *chunk)
{
    ax_error error;
    ax_row_axis *axis = ax_arena_alloc(made_up_arena(), 1, sizeof *axis, &error);
    double *times = ax_arena_alloc(made_up_arena(), chunk->rows, sizeof *times, &error);
    if (!axis || !times || chunk->layout->chunk_dim == AX_NO_DIM)
        return;
    const ax_dim *dim = &chunk->layout->dims[chunk->layout->chunk_dim];
    for (size_t i = 0, start = draw(self, 256); i < chunk->rows; i++)
        times[i] = (double)(start + i) / 1000;
    *axis =
        (ax_row_axis){dim->axis.kind == AX_AXIS_NONE ? dim->name : "flag",
                      ax_coords_list(made_up_arena(), dim->name, "s", AX_F64, times, chunk->rows, &error)};
    chunk->row_axis_count = axis->coords != NULL;
    chunk->row_axes = axis;
}

static void feed(script *self, rig *subject, const ax_layout *layout, size_t positions[])
{
    static const double oddities[] = {NAN, INFINITY, 1e300, -1e38, 1e-310};
    static const ax_named_value attrs[] = {{"a", {AX_VALUE_INTEGER, .integer = 1}},
                                           {"b", {AX_VALUE_TEXT, .text = "x"}}};
    ax_names inputs = ax_engine_pipeline(subject->engine)->inputs;
    size_t input = draw(self, inputs.count), twist = draw(self, 16);
    ax_chunk chunk = noise(layout, positions[input], draw(self, 128));
    ax_trigger trigger = {draw(self, 4) != 3,
                          draw(self, 2),
                          ((double)positions[0] + (double)draw(self, 64) - 16) / 1000,
                          {0, (double)(1 + draw(self, 32)) / 1000},
                          {AX_VALUE_INTEGER, .integer = (int64_t)draw(self, 3)}};
    positions[input] += chunk.rows;
    if (strcmp(inputs.items[input], "triggers") == 0)
        chunk = (ax_chunk){ax_layout_of_triggers(), .trigger = &trigger};
    else if (twist == 15 && ax_chunk_elements(&chunk))
        ax_dtype_convert(layout->dtype,
                         (char *)chunk.data +
                             draw(self, ax_chunk_elements(&chunk)) * ax_dtype_size(layout->dtype),
                         AX_F64, &PICK(self, oddities), 1);
    else if (twist == 14)
        chunk.offset += draw(self, 2) ? PICK(self, oddities) : ((double)draw(self, 256) - 128) / 100;
    else if (twist == 13)
        chunk.attrs = (ax_map){1 + draw(self, 2), attrs};
    else if (twist >= 11)
        add_row_axis(self, &chunk);
    assert_int_not_equal(rig_try(subject, inputs.items[input], chunk), AX_INTERNAL);
    rig_forget(subject);
}

static void play(script *self, rig *subject)
{
    const ax_layout *layout = pick_layout(self);
    size_t positions[INPUT_COUNT] = {0};
    for (int step = 0; step < 32 && self->next < self->end; step++) {
        size_t action = draw(self, 20);
        subject->rolls_back = draw(self, 8) == 7;
        if (action < 11)
            feed(self, subject, layout, positions);
        else if (action < 14)
            update(self, subject);
        else if (action < 16)
            control(self, subject);
        else if (action < 19)
            layout = pick_layout(self);
        else if (rig_reload(subject, NULL) != AX_OK && subject->error.code != AX_RESOURCE_EXHAUSTED)
            fail_msg("%s", subject->error.message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    script self = {data, data + size};
    char text[2048];
    write_graph(&self, text, sizeof text);
    size_t flags = draw(&self, 256);
    ax_session_options options = {.has_gap_tolerance = flags & 1,
                                  .gap_tolerance = 0.1,
                                  .non_finite = flags & 2 ? AX_NON_FINITE_HOLD : AX_NON_FINITE_PASS,
                                  .max_streams = flags & 4 ? 2 : 1,
                                  .remap_layout_change = flags & 64};
    rig *subject = rig_try_open((ax_simd)(flags / 8 % (ax_simd_best() + 1)), text, &options);
    if (subject) {
        play(&self, subject);
        rig_close(subject);
    }
    return free_made_up(NULL);
}
