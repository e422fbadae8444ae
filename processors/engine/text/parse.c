/* Reads the lines of pipeline text, and resolves the names that join them. */
#include "engine/text/parse.h"

#include <string.h>

#include "base/text.h"
#include "engine/text/scanner.h"

enum {
    MOST_NAMES = 1024
};

/* An input or a line's name. */
typedef struct {
    const char *name;
    const char *signal; /* differs from the name for a line that has no stages */
    bool is_input, is_read;
} definition;

typedef struct {
    ax_scanner scanner;
    ax_catalog catalog;
    ax_pipeline *pipeline;
    ax_stage_spec *stages;
    ax_places *places;
    definition *definitions;
    size_t definition_count;
    ax_names outputs; /* as an `outputs` line lists them */
    const char *outputs_place;
} parser;

AX_PRINTF(3, 4) static ax_status refuse(const parser *self, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_error_vset(self->scanner.error, AX_INVALID_ARGUMENT, "bad_pipeline", format, arguments);
    va_end(arguments);
    ax_error_locate(self->scanner.error, self->scanner.text, place);
    return AX_INVALID_ARGUMENT;
}

static void *grow(parser *self, const void *array, size_t count, size_t size)
{
    return ax_arena_grow(self->scanner.arena, array, count, size, self->scanner.error);
}

static ax_status add_name(parser *self, ax_names *names, const char *name)
{
    const char **items = grow(self, names->items, names->count, sizeof *items);
    if (!items)
        return AX_RESOURCE_EXHAUSTED;
    items[names->count++] = name;
    names->items = items;
    return AX_OK;
}

static definition *find(const parser *self, const char *name)
{
    for (size_t i = 0; i < self->definition_count; i++) {
        if (strcmp(self->definitions[i].name, name) == 0)
            return &self->definitions[i];
    }
    return NULL;
}

static ax_status define(parser *self, const char *place, definition fresh)
{
    if (find(self, fresh.name))
        return refuse(self, place, "\"%.64s\" is defined twice", fresh.name);
    if (self->definition_count == MOST_NAMES)
        return refuse(self, place, "more than %d names", MOST_NAMES);
    definition *grown = grow(self, self->definitions, self->definition_count, sizeof *grown);
    if (!grown)
        return AX_RESOURCE_EXHAUSTED;
    grown[self->definition_count++] = fresh;
    self->definitions = grown;
    return AX_OK;
}

static ax_suggestion nearest_definition(const parser *self, const char *name)
{
    ax_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < self->definition_count; i++)
        ax_suggestion_consider(&suggestion, self->definitions[i].name);
    return suggestion;
}

/* Adds the signal that `name` stands for to `signals`. */
static ax_status read_signal(parser *self, const char *place, const char *name, ax_names *signals)
{
    definition *found = find(self, name);
    if (!found)
        return refuse(self, place, "no input or earlier line is called \"%.64s\"%s", name,
                      nearest_definition(self, name).hint);
    found->is_read = true;
    return add_name(self, signals, found->signal);
}

static ax_status scan_names(parser *self, ax_names *names)
{
    *names = (ax_names){0};
    do {
        const char *name;
        AX_TRY(ax_scan_name(&self->scanner, "a name", &name));
        AX_TRY(add_name(self, names, name));
    } while (ax_scan_take(&self->scanner, ','));
    return AX_OK;
}

static ax_status define_inputs(parser *self, const char *place, ax_names names)
{
    self->pipeline->inputs = names;
    for (size_t i = 0; i < names.count; i++)
        AX_TRY(define(self, place, (definition){names.items[i], names.items[i], .is_input = true}));
    return AX_OK;
}

static ax_status ensure_inputs(parser *self)
{
    static const char *const only[] = {"input"};
    return self->pipeline->inputs.count ? AX_OK : define_inputs(self, self->scanner.at, (ax_names){1, only});
}

/* Takes a "|", which may end one line or start the next. */
static bool take_pipe(parser *self)
{
    ax_scanner ahead = self->scanner;
    if (ax_scan_space(&ahead, true) != '|')
        return false;
    ahead.at++;
    ax_scan_space(&ahead, true);
    self->scanner = ahead;
    return true;
}

static ax_status parse_stage(parser *self, ax_names inputs)
{
    size_t count = self->pipeline->stage_count;
    if (!(self->stages = grow(self, self->stages, count, sizeof *self->stages)) ||
        !(self->places = grow(self, self->places, count, sizeof *self->places)))
        return AX_RESOURCE_EXHAUSTED;
    ax_stage_spec *stage = &self->stages[count];
    ax_pairs settings = {0};
    ax_scan_space(&self->scanner, false);
    const char *place = self->scanner.at;
    AX_TRY(ax_scan_name(&self->scanner, "a processor", &stage->processor));
    if (ax_scan_take(&self->scanner, '('))
        AX_TRY(ax_scan_pairs(&self->scanner, ')', &settings));
    stage->settings = settings.map;
    stage->inputs = inputs;
    self->places[count] = (ax_places){place, settings.places};
    self->pipeline->stage_count++;
    return AX_OK;
}

/* Takes the signals that a chain starts from, and leaves `sources` empty if it starts with a stage. */
static ax_status parse_sources(parser *self, ax_names *sources)
{
    ax_names names;
    if (ax_scan_take(&self->scanner, '(')) {
        const char *place = self->scanner.at;
        AX_TRY(scan_names(self, &names));
        for (size_t i = 0; i < names.count; i++)
            AX_TRY(read_signal(self, place, names.items[i], sources));
        return ax_scan_take(&self->scanner, ')') ? AX_OK : ax_scan_expected(&self->scanner, "\",\" or \")\"");
    }
    const char *place = self->scanner.at, *name;
    AX_TRY(ax_scan_name(&self->scanner, "a processor or the name of a signal", &name));
    int position;
    ax_error unknown;
    bool is_mistyped = !find(self, name) &&
                       ax_catalog_find(self->catalog, name, &position, &unknown) != AX_OK &&
                       nearest_definition(self, name).best;
    if (ax_scan_space(&self->scanner, false) != '(' && (find(self, name) || is_mistyped))
        return read_signal(self, place, name, sources);
    self->scanner.at = place;
    return AX_OK;
}

/* Takes the "a, b =" that may start a line. Without it, the line is called "output". */
static ax_status parse_line_names(parser *self, ax_names *names)
{
    static const char *const unnamed[] = {"output"};
    ax_scanner ahead = self->scanner;
    ahead.at += ax_name_length(ahead.at);
    char next = ax_scan_space(&ahead, false);
    if (next == '=' || next == ',') {
        AX_TRY(scan_names(self, names));
        return ax_scan_take(&self->scanner, '=') ? AX_OK : ax_scan_expected(&self->scanner, "\"=\"");
    }
    *names = (ax_names){1, unnamed};
    if (find(self, "output"))
        return refuse(
            self, self->scanner.at,
            "a second line has no name; join the two with \"|\", or start this one with \"name =\"");
    return AX_OK;
}

static ax_status parse_chain(parser *self)
{
    const char *place = self->scanner.at;
    ax_names names, sources = {0};
    AX_TRY(ensure_inputs(self));
    AX_TRY(parse_line_names(self, &names));
    bool is_named = self->scanner.at != place;
    AX_TRY(parse_sources(self, &sources));
    if (sources.count == 0) {
        AX_TRY(read_signal(self, place, self->pipeline->inputs.items[0], &sources));
    } else if (!take_pipe(self)) {
        if (sources.count != names.count)
            return ax_scan_expected(&self->scanner, "\"|\" and a processor");
        for (size_t i = 0; i < names.count; i++)
            AX_TRY(define(self, place, (definition){names.items[i], sources.items[i]}));
        return AX_OK;
    }
    do {
        AX_TRY(parse_stage(self, sources));
        sources = (ax_names){0};
    } while (take_pipe(self));
    ax_stage_spec *last = &self->stages[self->pipeline->stage_count - 1];
    last->name = is_named ? names.items[0] : NULL;
    last->outputs = names;
    for (size_t i = 0; i < names.count; i++)
        AX_TRY(define(self, place, (definition){names.items[i], names.items[i]}));
    return AX_OK;
}

/* Takes `keyword` if a name follows it, so that a line may still be called "inputs" or "outputs". */
static bool take_keyword(parser *self, const char *keyword)
{
    ax_scanner ahead = self->scanner;
    size_t length = ax_name_length(ahead.at);
    if (length != strlen(keyword) || memcmp(ahead.at, keyword, length) != 0)
        return false;
    ahead.at += length;
    ax_scan_space(&ahead, false);
    if (ax_name_length(ahead.at) == 0)
        return false;
    self->scanner = ahead;
    return true;
}

static ax_status parse_line(parser *self)
{
    const char *place = self->scanner.at;
    if (take_keyword(self, "inputs")) {
        ax_names names;
        if (self->pipeline->inputs.count)
            return refuse(self, place, "\"inputs\" must come once, before every stage");
        AX_TRY(scan_names(self, &names));
        return define_inputs(self, place, names);
    }
    if (take_keyword(self, "outputs")) {
        if (self->outputs.count)
            return refuse(self, place, "\"outputs\" is given twice");
        self->outputs_place = self->scanner.at;
        return scan_names(self, &self->outputs);
    }
    return parse_chain(self);
}

static ax_status resolve_outputs(parser *self)
{
    ax_names names = self->outputs, signals = {0};
    for (size_t i = 0; !self->outputs.count && i < self->definition_count; i++) {
        if (!self->definitions[i].is_input && !self->definitions[i].is_read)
            AX_TRY(add_name(self, &names, self->definitions[i].name));
    }
    ax_output_spec *outputs =
        ax_arena_alloc(self->scanner.arena, names.count, sizeof *outputs, self->scanner.error);
    if (!outputs)
        return AX_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < names.count; i++) {
        AX_TRY(read_signal(self, self->outputs_place, names.items[i], &signals));
        outputs[i] = (ax_output_spec){names.items[i], signals.items[i]};
    }
    self->pipeline->output_count = names.count;
    self->pipeline->outputs = outputs;
    return AX_OK;
}

ax_status ax_parse(ax_pipeline *pipeline, ax_catalog catalog, const ax_map *variables,
                   const ax_places **places, ax_arena *arena, ax_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(pipeline->text, byte_order_mark, strlen(byte_order_mark)) == 0)
        pipeline->text += strlen(byte_order_mark);
    parser self = {.scanner = {pipeline->text, pipeline->text, variables, arena, error},
                   .catalog = catalog,
                   .pipeline = pipeline};
    while (ax_scan_space(&self.scanner, true) != '\0') {
        AX_TRY(parse_line(&self));
        char next = ax_scan_space(&self.scanner, false);
        if (next != '\0' && next != '\n' && next != '\r' && !ax_scan_take(&self.scanner, ';'))
            return ax_scan_expected(&self.scanner, "\"|\" or the end of the line");
    }
    pipeline->stages = self.stages;
    *places = self.places;
    AX_TRY(ensure_inputs(&self));
    return resolve_outputs(&self);
}
