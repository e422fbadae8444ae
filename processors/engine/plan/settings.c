/* Checks values against a settings table, and stores them in the processor's struct. */
#include "engine/plan/settings.h"

#include <inttypes.h>
#include <string.h>

#include "array/matching.h"
#include "base/text.h"
#include "engine/text/scanner.h"

/* One setting on its way into its field. */
typedef struct {
    const ax_setting *row;
    ax_value *value; /* owned by the settings */
    void *field;
    ax_arena *arena;
    ax_error *error;
} binding;

size_t ax_setting_count(const ax_processor *processor)
{
    size_t count = 0;
    while (processor->settings && processor->settings[count].name)
        count++;
    return count;
}

bool ax_setting_accepts_none(const ax_setting *setting)
{
    return setting->nullable || (setting->preset && strcmp(setting->preset, "none") == 0);
}

bool ax_setting_has_range(const ax_setting *setting)
{
    return setting->min != 0 || setting->max != 0;
}

static ax_status refuse(const binding *self, const char *allowed)
{
    return ax_error_set(self->error, AX_INVALID_ARGUMENT, "bad_setting", "%s=%s must be %s%s",
                        self->row->name, ax_value_summarise(self->value).text, allowed,
                        ax_setting_accepts_none(self->row) ? ", or none" : "");
}

static ax_status refuse_number(const binding *self, const char *what)
{
    const ax_setting *row = self->row;
    char allowed[160];
    ax_text_format(allowed, sizeof allowed, "%s", what);
    if (ax_setting_has_range(row) && fmax(-row->min, row->max) < 1e300)
        ax_text_append(allowed, sizeof allowed, " from %s to %s", ax_text_of_number(row->min).text,
                       ax_text_of_number(row->max).text);
    else if (ax_setting_has_range(row) && row->min > -1e300)
        ax_text_append(allowed, sizeof allowed, " of at least %s", ax_text_of_number(row->min).text);
    if (row->unit)
        ax_text_append(allowed, sizeof allowed, " (%s)", row->unit);
    return refuse(self, allowed);
}

static bool in_range(const ax_setting *row, double number)
{
    return ax_setting_has_range(row) ? number >= row->min && number <= row->max : isfinite(number);
}

static ax_status bind_integer(const binding *self)
{
    double number;
    bool is_exact = self->value->kind == AX_VALUE_INTEGER;
    if (!ax_value_number(self->value, &number) || !in_range(self->row, number) || number != floor(number) ||
        (is_exact ? self->value->integer == AX_UNSET : fabs(number) >= 0x1p63))
        return refuse_number(self, "a whole number");
    *(int64_t *)self->field = is_exact ? self->value->integer : (int64_t)number;
    return AX_OK;
}

static ax_status bind_choice(const binding *self)
{
    /* The scanner has already made values of none, true and false, which may be choices too. */
    ax_value_summary spelt = ax_value_summarise(self->value);
    const char *text = ax_value_text(self->value) ? self->value->text : spelt.text;
    char allowed[320] = "one of ";
    for (int i = 0; self->row->choices[i]; i++) {
        if (strcmp(self->row->choices[i], text) == 0) {
            *(int *)self->field = i;
            return AX_OK;
        }
        ax_text_append(allowed, sizeof allowed, "%s%s", i ? ", " : "", self->row->choices[i]);
    }
    *(int *)self->field = -1;
    return strcmp(text, "none") == 0 && ax_setting_accepts_none(self->row) ? AX_OK : refuse(self, allowed);
}

static ax_status bind_text(const binding *self)
{
    const char *text = ax_value_text(self->value);
    if (self->value->kind == AX_VALUE_INTEGER) {
        /* As in selection=3. */
        if (!(text = ax_arena_format(self->arena, self->error, "%" PRId64, self->value->integer)))
            return AX_RESOURCE_EXHAUSTED;
    }
    *(const char **)self->field = text;
    return text ? AX_OK : refuse(self, "text");
}

static ax_status bind_numbers(const binding *self)
{
    ax_numbers *numbers = self->field;
    if (ax_value_numbers(self->arena, self->value, numbers, self->error) != AX_OK)
        return ax_error_prefix(self->error, "%s: ", self->row->name);
    for (size_t i = 0; i < numbers->count; i++) {
        if (!isfinite(numbers->values[i]) || !in_range(self->row, numbers->values[i])) {
            refuse_number(self, "made of finite numbers");
            ax_text_append(self->error->message, sizeof self->error->message, "; element %zu is %g", i,
                           numbers->values[i]);
            return AX_INVALID_ARGUMENT;
        }
    }
    return AX_OK;
}

/* Whole numbers count as labels, as they do in an axis. */
static ax_status bind_names(const binding *self)
{
    const ax_value *value = self->value;
    const ax_tensor *tensor =
        value->kind == AX_VALUE_TENSOR && value->tensor->rank == 1 ? value->tensor : NULL;
    size_t count = tensor ? tensor->shape[0] : value->kind == AX_VALUE_LIST ? value->list.count : 0;
    const char **names = ax_arena_alloc(self->arena, count, sizeof *names, self->error);
    if (!names)
        return AX_RESOURCE_EXHAUSTED;
    if (count == 0)
        return refuse(self, "a list of labels, or the name of an array of them");
    for (size_t i = 0; i < count; i++) {
        ax_cell_buffer buffer;
        const ax_value *item = tensor ? NULL : &value->list.items[i];
        const char *text = tensor ? ax_column_text(&(ax_column){"", tensor->dtype, tensor->data}, i, buffer)
                           : item->kind == AX_VALUE_INTEGER
                               ? ax_column_text(&(ax_column){"", AX_I64, &item->integer}, 0, buffer)
                               : ax_value_text(item);
        if (!text)
            return refuse(self, "a list of labels, with quotes around any that is not a plain word");
        if (!(names[i] = ax_arena_text(self->arena, text, self->error)))
            return AX_RESOURCE_EXHAUSTED;
    }
    ax_matching repeats;
    *(ax_names *)self->field = (ax_names){count, names};
    AX_TRY(ax_match_labels((ax_names){count, names}, (ax_names){0}, self->arena, &repeats, self->error));
    return repeats.repeated
               ? ax_error_set(self->error, AX_INVALID_ARGUMENT, "bad_setting",
                              "%s has the label \"%.64s\" twice", self->row->name, repeats.repeated)
               : AX_OK;
}

static ax_status bind_field(const binding *self)
{
    const ax_value *value = self->value;
    bool is_none = value->kind == AX_VALUE_NONE && ax_setting_accepts_none(self->row);
    switch (self->row->type) {
    case AX_SETTING_BOOLEAN:
        *(bool *)self->field = value->kind == AX_VALUE_BOOL && value->boolean;
        return value->kind == AX_VALUE_BOOL || is_none ? AX_OK : refuse(self, "true or false");
    case AX_SETTING_INTEGER:
        *(int64_t *)self->field = AX_UNSET;
        return is_none ? AX_OK : bind_integer(self);
    case AX_SETTING_NUMBER:
        *(double *)self->field = NAN;
        return is_none || (ax_value_number(value, self->field) && in_range(self->row, *(double *)self->field))
                   ? AX_OK
                   : refuse_number(self, "a number");
    case AX_SETTING_CHOICE:
        return bind_choice(self);
    case AX_SETTING_TEXT:
        return is_none ? AX_OK : bind_text(self);
    case AX_SETTING_NUMBERS:
        return is_none ? AX_OK : bind_numbers(self);
    case AX_SETTING_NAMES:
        return is_none ? AX_OK : bind_names(self);
    default:
        *(ax_value *)self->field = *value;
        return value->kind != AX_VALUE_NONE || is_none ? AX_OK : refuse(self, "given a value");
    }
}

/* Replaces each word that names an array, in a value that the arena owns, with a copy of that array. */
static ax_status insert_arrays(ax_value *value, ax_map arrays, ax_arena *arena, ax_error *error)
{
    const ax_value *array = value->kind == AX_VALUE_WORD ? ax_map_find(arrays, value->text) : NULL;
    if (array)
        return ax_value_copy(arena, array, value, error);
    for (size_t i = 0; value->kind == AX_VALUE_LIST && i < value->list.count; i++)
        AX_TRY(insert_arrays((ax_value *)&value->list.items[i], arrays, arena, error));
    for (size_t i = 0; value->kind == AX_VALUE_MAP && i < value->map.count; i++)
        AX_TRY(insert_arrays((ax_value *)&value->map.entries[i].value, arrays, arena, error));
    return AX_OK;
}

static size_t position_of(ax_map map, const char *name)
{
    size_t position = 0;
    while (position < map.count && strcmp(map.entries[position].name, name) != 0)
        position++;
    return position;
}

static ax_status choose_value(const binding *self, ax_settings_request *request)
{
    const ax_setting *row = self->row;
    request->culprit = position_of(request->given, row->name);
    if (request->culprit < request->given.count) {
        AX_TRY(ax_value_copy(self->arena, &request->given.entries[request->culprit].value, self->value,
                             self->error));
        bool takes_words = row->type == AX_SETTING_CHOICE || row->type == AX_SETTING_TEXT ||
                           (row->type == AX_SETTING_NAMES && self->value->kind == AX_VALUE_LIST);
        return takes_words ? AX_OK : insert_arrays(self->value, request->arrays, self->arena, self->error);
    }
    if (request->earlier)
        return ax_value_copy(self->arena, ax_map_find(request->earlier->values, row->name), self->value,
                             self->error);
    if (!row->preset)
        return ax_error_set(self->error, AX_INVALID_ARGUMENT, "bad_setting", "the setting %s is required. %s",
                            row->name, row->help);
    ax_scanner scanner = {row->preset, row->preset, NULL, self->arena, self->error};
    return ax_scan_value(&scanner, self->value);
}

static ax_status check_name(const ax_processor *processor, ax_map given, size_t position, ax_error *error)
{
    const char *name = given.entries[position].name;
    if (position_of(given, name) != position)
        return ax_error_set(error, AX_INVALID_ARGUMENT, "bad_setting", "\"%.64s\" is given twice", name);
    ax_suggestion suggestion = {.typed = name};
    char known[320] = "";
    for (const ax_setting *row = processor->settings; row && row->name; row++) {
        if (strcmp(row->name, name) == 0)
            return AX_OK;
    }
    for (const ax_setting *row = processor->settings; row && row->name; row++) {
        ax_suggestion_consider(&suggestion, row->name);
        ax_text_append(known, sizeof known, "%s%s", known[0] ? ", " : "; it has ", row->name);
    }
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_setting", "%s has no setting called \"%.64s\"%s",
                        processor->name, name, suggestion.best ? suggestion.hint : known);
}

static ax_status bind_all(ax_settings *settings, ax_settings_request *request, ax_arena *arena,
                          ax_error *error)
{
    const ax_processor *processor = settings->processor;
    for (request->culprit = 0; request->culprit < request->given.count; request->culprit++)
        AX_TRY(check_name(processor, request->given, request->culprit, error));
    size_t count = ax_setting_count(processor);
    ax_named_value *values = ax_arena_zeroed(arena, count, sizeof *values, error);
    char *fields = values ? ax_arena_zeroed(arena, 1, processor->settings_size, error) : NULL;
    if (!fields)
        return AX_RESOURCE_EXHAUSTED;
    if (processor->settings_start)
        memcpy(fields, processor->settings_start, processor->settings_size);
    for (size_t i = 0; i < count; i++) {
        const ax_setting *row = &processor->settings[i];
        binding each = {row, &values[i].value, fields + row->offset, arena, error};
        values[i].name = row->name;
        AX_TRY(choose_value(&each, request));
        AX_TRY(bind_field(&each));
    }
    request->culprit = request->given.count;
    settings->values = (ax_map){count, values};
    settings->fields = fields;
    return AX_OK;
}

ax_status ax_settings_new(ax_settings_request *request, ax_budget *budget, ax_settings **settings,
                          ax_error *error)
{
    ax_arena arena = {.budget = budget};
    request->culprit = request->given.count;
    ax_settings *fresh = ax_arena_alloc(&arena, 1, sizeof *fresh, error);
    if (!fresh)
        return AX_RESOURCE_EXHAUSTED;
    *fresh = (ax_settings){.references = 1,
                           .position = request->position,
                           .processor = request->catalog.entries[request->position].processor};
    ax_status status = bind_all(fresh, request, &arena, error);
    if (status != AX_OK) {
        ax_arena_free(&arena);
        return status;
    }
    fresh->arena = arena;
    *settings = fresh;
    return AX_OK;
}

ax_settings *ax_settings_retain(ax_settings *settings)
{
    settings->references++;
    return settings;
}

void ax_settings_release(ax_settings *settings)
{
    if (settings && --settings->references == 0) {
        ax_arena arena = settings->arena;
        ax_arena_free(&arena);
    }
}

const ax_setting *ax_settings_difference(const ax_settings *a, const ax_settings *b, bool skip_live)
{
    for (size_t i = 0; a != b && i < a->values.count; i++) {
        const ax_setting *row = &a->processor->settings[i];
        if (!(skip_live && row->live) &&
            !ax_value_equal(&a->values.entries[i].value, &b->values.entries[i].value))
            return row;
    }
    return NULL;
}
