/* The table of functions that a plug-in calls. A call in the wrong callback, or with a wrong argument, is the
 * stage's failure, with a message for its author. */
#include <string.h>

#include "base/text.h"
#include "host/plugin/bridge.h"
#include "support/labels.h"

#define MISUSE(...) ax_error_set(call->error, AX_INTERNAL, "plugin_failed", __VA_ARGS__)

_Static_assert((int)AXDSP_STAGE_FLOAT32 == AX_F32 && (int)AXDSP_STAGE_BOOL == AX_BOOL,
               "dtypes are numbered alike");

static bool has_failed(axdsp_stage_call *call)
{
    return call->error->code != AX_OK;
}

static bool may_call(axdsp_stage_call *call, unsigned phases, const char *function)
{
    if (!has_failed(call) && !(call->phase & phases))
        MISUSE("the plug-in called %s in a callback that may not", function);
    return !has_failed(call);
}
#define MAY_CALL(phases) may_call(call, phases, __func__)

/* A checked copy of a plug-in's text, or NULL on failure. */
static const char *copy_text(axdsp_stage_call *call, ax_arena *arena, const char *given)
{
    if (!has_failed(call) && !(given && ax_text_is_valid(given, strlen(given))))
        MISUSE("the plug-in gave a name that is NULL or not UTF-8");
    return has_failed(call) ? NULL : ax_arena_text(arena, given, call->error);
}

static const char *for_request(axdsp_stage_call *call, const char *given)
{
    return copy_text(call, ax_arena_of(call->stage), given);
}

static const char *for_instance(axdsp_stage_call *call, const char *given)
{
    return copy_text(call, ax_derived_arena(call->stage), given);
}

/* ---- Failing, and loading ---- */

AX_PRINTF(2, 3) static void fail(axdsp_stage_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!has_failed(call))
        ax_error_vset(call->error, AX_INVALID_ARGUMENT, "plugin_refused", format, arguments);
    va_end(arguments);
}

static void *context(axdsp_stage_call *call)
{
    return call->plugin->context;
}

static const char *option(axdsp_stage_call *call, const char *name)
{
    const char *found = NULL;
    size_t length = strlen(name);
    for (size_t i = 0; MAY_CALL(AX_IN_LOAD) && i < call->options->given.count; i++) {
        const char *pair = call->options->given.items[i];
        if (strncmp(pair, name, length) == 0 && pair[length] == '=') {
            call->options->were_read[i] = true;
            found = pair + length + 1;
        }
    }
    return found;
}

static void extend_version(axdsp_stage_call *call, const char *more)
{
    if (MAY_CALL(AX_IN_LOAD))
        ax_text_append(call->plugin->version, sizeof call->plugin->version, " with %s", more);
}

/* ---- Settings ---- */

/* The row of that name, if its type is among the bits of `types`, and otherwise NULL. */
static const ax_setting *find_setting(axdsp_stage_call *call, const char *name, unsigned types,
                                      const ax_plugin_field **field)
{
    if (!may_call(call, ~(unsigned)AX_IN_LOAD, "for a setting"))
        return NULL;
    const ax_setting *row = call->settings->stage->processor.settings;
    while (row->name && strcmp(row->name, name) != 0)
        row++;
    if (!row->name || !(types >> row->type & 1) || row->offset < offsetof(ax_plugin_settings, fields)) {
        MISUSE("the plug-in read the setting %.64s, and declares none of that name and type", name);
        return NULL;
    }
    *field = (const ax_plugin_field *)((const char *)call->settings + row->offset);
    return row;
}

static double number(axdsp_stage_call *call, const char *setting)
{
    const ax_plugin_field *field;
    const ax_setting *row = find_setting(
        call, setting, 1 << AX_SETTING_BOOLEAN | 1 << AX_SETTING_INTEGER | 1 << AX_SETTING_NUMBER, &field);
    if (!row)
        return 0;
    if (row->type == AX_SETTING_INTEGER)
        return field->integer == AX_UNSET ? NAN : (double)field->integer;
    return row->type == AX_SETTING_BOOLEAN ? field->boolean : field->number;
}

static const char *text(axdsp_stage_call *call, const char *setting)
{
    const ax_plugin_field *field;
    const ax_setting *row =
        find_setting(call, setting, 1 << AX_SETTING_CHOICE | 1 << AX_SETTING_TEXT, &field);
    if (row && row->type == AX_SETTING_CHOICE)
        return field->choice < 0 ? NULL : row->choices[field->choice];
    return row ? field->text : NULL;
}

static const double *numbers(axdsp_stage_call *call, const char *setting, size_t *count)
{
    const ax_plugin_field *field;
    bool is_found = find_setting(call, setting, 1 << AX_SETTING_NUMBERS, &field);
    *count = is_found ? field->numbers.count : 0;
    return is_found ? field->numbers.values : NULL;
}

static const char *const *names(axdsp_stage_call *call, const char *setting, size_t *count)
{
    const ax_plugin_field *field;
    bool is_found = find_setting(call, setting, 1 << AX_SETTING_NAMES, &field);
    *count = is_found ? field->names.count : 0;
    return is_found ? field->names.items : NULL;
}

static const axdsp_stage_value *value(axdsp_stage_call *call, const char *setting)
{
    const ax_plugin_field *field;
    bool is_given =
        find_setting(call, setting, 1 << AX_SETTING_VALUE, &field) && field->value.kind != AX_VALUE_NONE;
    return is_given ? (const axdsp_stage_value *)&field->value : NULL;
}

static double value_number(const axdsp_stage_value *handle)
{
    const ax_value *given = (const ax_value *)handle;
    double result;
    if (given && given->kind == AX_VALUE_BOOL)
        return given->boolean;
    return given && ax_value_number(given, &result) ? result : NAN;
}

static const char *value_text(const axdsp_stage_value *handle)
{
    return handle ? ax_value_text((const ax_value *)handle) : NULL;
}

static const axdsp_stage_value *value_item(const axdsp_stage_value *handle, size_t index, const char **name)
{
    const ax_value *given = (const ax_value *)handle, *item = NULL;
    *name = NULL;
    if (given && given->kind == AX_VALUE_LIST && index < given->list.count) {
        item = &given->list.items[index];
    } else if (given && given->kind == AX_VALUE_MAP && index < given->map.count) {
        item = &given->map.entries[index].value;
        *name = given->map.entries[index].name;
    }
    return (const axdsp_stage_value *)item;
}

/* ---- In `configure` and `run` ---- */

static void *scratch(axdsp_stage_call *call, size_t count, size_t size)
{
    return MAY_CALL(AX_IN_CONFIGURE | AX_IN_RUN) ? ax_scratch(call->stage, count, size) : NULL;
}

static bool spend(axdsp_stage_call *call, double operations)
{
    return MAY_CALL(AX_IN_CONFIGURE | AX_IN_RUN) && ax_spend(call->stage, fmax(operations, 0)) == AX_OK;
}

AX_PRINTF(3, 4) static void notify(axdsp_stage_call *call, const char *kind, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    if (MAY_CALL(AX_IN_CONFIGURE | AX_IN_RUN))
        ax_notify(call->stage, for_request(call, kind), "%s", message);
    call->has_notified = true;
}

static void notice_number(axdsp_stage_call *call, const char *name, double given)
{
    if (!has_failed(call) && !call->has_notified)
        MISUSE("the plug-in called notice_number before notify");
    if (!has_failed(call))
        ax_notice_number(call->stage, for_request(call, name), given);
}

/* ---- In `configure` ---- */

static double require_gain(axdsp_stage_call *call)
{
    return MAY_CALL(AX_IN_CONFIGURE) ? ax_require_gain(call->stage, call->in) : 0;
}

static const char *const *labels(axdsp_stage_call *call, size_t dim)
{
    if (!MAY_CALL(AX_IN_CONFIGURE) || dim >= AX_MAX_RANK)
        return NULL;
    int place = (int)dim + (call->in->chunk_dim != AX_NO_DIM && (int)dim >= call->in->chunk_dim);
    const ax_column *column =
        place < call->in->rank ? ax_label_column(ax_dim_coords(&call->in->dims[place])) : NULL;
    return column ? ax_column_labels(call->stage, column, call->in->dims[place].length) : NULL;
}

static void *derived(axdsp_stage_call *call, size_t count, size_t size)
{
    return MAY_CALL(AX_IN_CONFIGURE) ? ax_derived(call->stage, count, size) : NULL;
}

/* Checks a declaration of state, and sets its scope. Returns its name, or NULL on failure. */
static const char *begin_state(axdsp_stage_call *call, const char *name, axdsp_stage_dtype dtype,
                               uint32_t flags, uint32_t allowed)
{
    if (!may_call(call, AX_IN_CONFIGURE, "for state") || !(name = for_instance(call, name)))
        return NULL;
    if (call->settings->stage->processor.stateless)
        MISUSE("the plug-in declared the state \"%.64s\", but its state_version is 0", name);
    else if (!ax_dtype_is_valid(dtype) || (flags & ~allowed))
        MISUSE("the plug-in declared the state \"%.64s\" with a dtype or a flag that it cannot have", name);
    ax_scope_state(call->stage, flags & AXDSP_STAGE_CALIBRATION ? AX_KEEP_AS_CALIBRATION : AX_KEEP_WITH_KEY);
    return has_failed(call) ? NULL : name;
}

static void *state(axdsp_stage_call *call, const char *name, axdsp_stage_dtype dtype, size_t count,
                   uint32_t flags)
{
    if (!(name = begin_state(call, name, dtype, flags, AXDSP_STAGE_PER_CHANNEL | AXDSP_STAGE_CALIBRATION)))
        return NULL;
    return flags & AXDSP_STAGE_PER_CHANNEL
               ? ax_channel_state(call->stage, name, (ax_dtype)dtype, (ax_per_channel){.parts = count})
               : ax_state(call->stage, name, (ax_dtype)dtype, count);
}

static int64_t *counter(axdsp_stage_call *call, const char *name, int64_t min, int64_t max, uint32_t flags)
{
    name =
        begin_state(call, name, AXDSP_STAGE_INT64, flags, AXDSP_STAGE_PER_CHANNEL | AXDSP_STAGE_CALIBRATION);
    if (name && (min > 0 || max < 0))
        MISUSE("the range of the plug-in's counter \"%.64s\" must include 0, at which it starts", name);
    if (has_failed(call))
        return NULL;
    return flags & AXDSP_STAGE_PER_CHANNEL ? ax_channel_counter(call->stage, name, min, max)
                                           : ax_counter(call->stage, name, 1, min, max);
}

static axdsp_stage_history *history(axdsp_stage_call *call, const char *name, axdsp_stage_dtype dtype,
                                    size_t count, size_t capacity, uint32_t flags)
{
    if (!(name = begin_state(call, name, dtype, flags, AXDSP_STAGE_PER_CHANNEL)))
        return NULL;
    ax_per_channel shape = {.parts = count};
    return (
        axdsp_stage_history *)(flags ? ax_channel_history(call->stage, name, (ax_dtype)dtype, shape, capacity)
                                     : ax_history_new(call->stage, name, (ax_dtype)dtype, count, capacity));
}

static void set_dtype(axdsp_stage_call *call, axdsp_stage_dtype dtype)
{
    if (!MAY_CALL(AX_IN_CONFIGURE))
        return;
    if (ax_dtype_is_valid(dtype))
        call->out->dtype = (ax_dtype)dtype;
    else
        MISUSE("the plug-in gave its output a dtype that is unknown");
}

static void set_gain(axdsp_stage_call *call, double seconds_per_row)
{
    if (!MAY_CALL(AX_IN_CONFIGURE) || ax_require_chunk_dim(call->stage, call->out, NULL) != AX_OK)
        return;
    ax_axis *axis = &call->out->dims[call->out->chunk_dim].axis;
    *axis = ax_linear_axis(axis->kind == AX_AXIS_LINEAR ? axis->unit : "s", seconds_per_row, 0);
}

/* A dimension of the output's rows. Fails, returning AX_NO_DIM, if there is none of that name. */
static int require_row_dim(axdsp_stage_call *call, const char *name)
{
    int dim = ax_layout_find(call->out, name);
    if (dim != AX_NO_DIM && dim != call->out->chunk_dim)
        return dim;
    ax_fail_as(call->stage, AX_INVALID_ARGUMENT, "bad_layout",
               "needs %.64s to be a dimension of %s other than the chunk dimension", name,
               ax_layout_summarise(call->out).text);
    return AX_NO_DIM;
}

static void remove_dim(axdsp_stage_call *call, const char *name)
{
    int dim = MAY_CALL(AX_IN_CONFIGURE) ? require_row_dim(call, name) : AX_NO_DIM;
    if (dim != AX_NO_DIM)
        ax_layout_remove_dim(call->out, dim);
}

static ax_axis axis_of_labels(axdsp_stage_call *call, const char *name, size_t length,
                              const char *const *given)
{
    ax_arena *arena = ax_arena_of(call->stage);
    const char **copies = ax_arena_alloc(arena, length, sizeof *copies, call->error);
    for (size_t i = 0; copies && i < length; i++)
        copies[i] = for_request(call, given[i]);
    return has_failed(call)
               ? (ax_axis){0}
               : ax_coordinate_axis(ax_coords_list(arena, name, "", AX_TEXT, copies, length, call->error));
}

static void set_dim(axdsp_stage_call *call, const char *name, size_t length, const char *const *given)
{
    if (!MAY_CALL(AX_IN_CONFIGURE) || !(name = for_request(call, name)))
        return;
    ax_dim dim = {name, length, given ? axis_of_labels(call, name, length, given) : (ax_axis){0}};
    if (has_failed(call))
        return;
    if (ax_layout_find(call->out, name) != AX_NO_DIM) {
        int place = require_row_dim(call, name);
        if (place != AX_NO_DIM)
            ax_layout_replace_dim(call->out, place, length, dim.axis);
    } else if (!ax_layout_insert_dim(call->out, call->out->rank, dim)) {
        ax_fail(call->stage, "its output would have more than %d dimensions", AX_MAX_RANK);
    }
}

static void set_axis(axdsp_stage_call *call, const char *name, const char *unit, double first, double step)
{
    int dim = MAY_CALL(AX_IN_CONFIGURE) ? require_row_dim(call, name) : AX_NO_DIM;
    if (dim != AX_NO_DIM)
        call->out->dims[dim].axis = ax_linear_axis(for_request(call, unit ? unit : ""), step, first);
}

static void set_delay(axdsp_stage_call *call, double seconds)
{
    if (MAY_CALL(AX_IN_CONFIGURE))
        ax_set_delay(call->stage, seconds);
}

static void set_fact(axdsp_stage_call *call, const char *name, double given)
{
    if (MAY_CALL(AX_IN_CONFIGURE))
        ax_fact_number(call->stage, for_instance(call, name), given);
}

static void expect_blocks(axdsp_stage_call *call, size_t rows)
{
    if (MAY_CALL(AX_IN_CONFIGURE))
        ax_expect_blocks(call->stage, (double)rows);
}

static void expect_scratch(axdsp_stage_call *call, size_t bytes, size_t bytes_per_row)
{
    if (MAY_CALL(AX_IN_CONFIGURE))
        ax_expect_scratch(call->stage, bytes, bytes_per_row);
}

static void expect_work(axdsp_stage_call *call, double operations, size_t rows)
{
    if (MAY_CALL(AX_IN_CONFIGURE))
        ax_expect_work(call->stage, fmax(operations, 0), (double)ax_size_max(rows, 1));
}

/* ---- In `run` and `finish` ---- */

static void *emit_like(axdsp_stage_call *call)
{
    return MAY_CALL(AX_IN_RUN) ? ax_emit_like(call->stage, call->chunk) : NULL;
}

static void *emit(axdsp_stage_call *call, size_t count, double offset)
{
    ax_emission *out = MAY_CALL(AX_IN_RUN) ? ax_emit(call->stage, 0, call->chunk, count) : NULL;
    if (!out)
        return NULL;
    if (!isfinite(offset))
        MISUSE("the plug-in emitted rows at a time that is not finite");
    else if (count > 1 && out->chunk.layout->chunk_dim == AX_NO_DIM)
        MISUSE("the plug-in emitted %zu rows at once, and its output has no chunk dimension", count);
    out->chunk.offset = offset;
    return has_failed(call) ? NULL : out->data;
}

static const void *history_rows(const axdsp_stage_history *handle, size_t *count)
{
    *count = ax_history_rows((const ax_history *)handle);
    return ax_history_data((const ax_history *)handle);
}

static bool history_push(axdsp_stage_call *call, axdsp_stage_history *handle, const void *rows, size_t count)
{
    return MAY_CALL(AX_IN_RUN) && ax_history_push(call->stage, (ax_history *)handle, rows, count) == AX_OK;
}

static void history_drop(axdsp_stage_call *call, axdsp_stage_history *handle, size_t count)
{
    if (MAY_CALL(AX_IN_RUN))
        ax_history_drop((ax_history *)handle, count);
}

static bool modify(axdsp_stage_call *call, void *address, size_t bytes)
{
    return MAY_CALL(AX_IN_RUN) && ax_modify(call->stage, address, bytes) == AX_OK;
}

static const bool *newcomers(axdsp_stage_call *call)
{
    return MAY_CALL(AX_IN_RUN) ? ax_newcomers(call->stage) : NULL;
}

const axdsp_stage_api ax_plugin_api = {
    .fail = fail,
    .has_failed = has_failed,
    .context = context,
    .option = option,
    .extend_version = extend_version,
    .number = number,
    .text = text,
    .numbers = numbers,
    .names = names,
    .value = value,
    .value_number = value_number,
    .value_text = value_text,
    .value_item = value_item,
    .scratch = scratch,
    .spend = spend,
    .notify = notify,
    .notice_number = notice_number,
    .require_gain = require_gain,
    .labels = labels,
    .derived = derived,
    .state = state,
    .counter = counter,
    .history = history,
    .set_dtype = set_dtype,
    .set_gain = set_gain,
    .remove_dim = remove_dim,
    .set_dim = set_dim,
    .set_axis = set_axis,
    .set_delay = set_delay,
    .set_fact = set_fact,
    .emit_like = emit_like,
    .emit = emit,
    .history_rows = history_rows,
    .history_push = history_push,
    .history_drop = history_drop,
    .modify = modify,
    .newcomers = newcomers,
    .expect_blocks = expect_blocks,
    .expect_scratch = expect_scratch,
    .expect_work = expect_work,
};
