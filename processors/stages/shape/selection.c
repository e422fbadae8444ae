/* A selection is parts between commas. A part with a colon is a range, as in Python. Any other is a label
 * if one equals it, or else a position if it is a whole number, or else a regular expression. */
#include "stages/shape/selection.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/labels.h"
#include "support/pattern.h"

#define SPACES " \t\r\n"

typedef struct {
    ax_stage *stage;
    const char *dim;
    size_t length;
    const char *const *labels;    /* or NULL */
    const ax_label_place *sorted; /* the same, in order */
    bool labels_are_text, has_field;
    bool *taken, *matches;
    double allowance;
    ax_selection *result;
} selector;

/* Start, stop and step; AX_UNSET where the text gives none. */
typedef struct {
    int64_t values[3];
} range;

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t end = strlen(text); end > 0 && strchr(SPACES, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

/* Reads a whole number, saturating far beyond any length, and returns what follows it and its spaces. */
static const char *read_integer(const char *text, int64_t *value)
{
    const long long limit = INT64_MAX / 4;
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    *value = number > limit ? limit : number < -limit ? -limit : number;
    if (end == text)
        *value = AX_UNSET;
    return end + strspn(end, SPACES);
}

static bool is_range(const char *part)
{
    return !part[0] || strchr(part, ':') || strcasecmp(part, "none") == 0;
}

static ax_status parse_range(ax_stage *stage, const char *part, range *parsed)
{
    *parsed = (range){{AX_UNSET, AX_UNSET, AX_UNSET}};
    const char *rest = strchr(part, ':') ? read_integer(part, &parsed->values[0]) : "";
    for (size_t i = 1; i < AX_COUNT(parsed->values) && *rest == ':'; i++)
        rest = read_integer(rest + 1, &parsed->values[i]);
    if (*rest || parsed->values[2] == 0)
        return ax_fail(stage,
                       "selection holds \"%.80s\", but a range is start:stop or start:stop:step, in whole "
                       "numbers and with a step other than 0",
                       part);
    return AX_OK;
}

ax_status ax_check_selection(ax_stage *stage, const char *text)
{
    char *rest = ax_arena_text(ax_arena_of(stage), text, ax_error_of(stage));
    while (rest) {
        range parsed;
        AX_TRY(parse_range(stage, strsep(&rest, ","), &parsed));
    }
    return ax_status_of(stage);
}

static void take(selector *self, size_t index)
{
    if (!self->taken[index])
        self->result->indices[self->result->count++] = index;
    self->taken[index] = true;
}

static ax_status take_range(selector *self, const char *part)
{
    range parsed;
    AX_TRY(parse_range(self->stage, part, &parsed));
    int64_t length = (int64_t)self->length, step = parsed.values[2] == AX_UNSET ? 1 : parsed.values[2];
    int64_t low = step > 0 ? 0 : -1, high = low + length, ends[2];
    for (int i = 0; i < 2; i++) {
        int64_t end = parsed.values[i];
        if (end == AX_UNSET)
            end = (step > 0) == (i == 0) ? low : high;
        else if (end < 0)
            end += length;
        ends[i] = end < low ? low : end > high ? high : end;
    }
    AX_TRY(ax_spend(self->stage, 16 * fabs((double)(ends[1] - ends[0]) / (double)step)));
    for (int64_t at = ends[0]; step > 0 ? at < ends[1] : at > ends[1]; at += step)
        take(self, (size_t)at);
    return AX_OK;
}

static bool take_matches(selector *self)
{
    bool found = false;
    for (size_t i = 0; i < self->length; i++) {
        if (self->matches[i])
            take(self, i);
        found = found || self->matches[i];
    }
    return found;
}

static bool take_labelled(selector *self, const char *label)
{
    size_t first = 0, end = self->length;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(self->sorted[middle].label, label) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (; end < self->length && strcmp(self->sorted[end].label, label) == 0; end++)
        take(self, self->sorted[end].index);
    return end > first;
}

static ax_status take_named(selector *self, const char *part)
{
    size_t taken = self->result->count;
    if (self->labels_are_text && take_labelled(self, part))
        /* A label that was taken before may have been had by every channel. */
        return ax_spend(self->stage, self->result->count > taken ? 1000 : 50 * (double)self->length);
    int64_t index = 0, length = (int64_t)self->length;
    if (!self->has_field && !*read_integer(part, &index) && index != AX_UNSET) {
        if (index < -length || index >= length)
            return ax_fail(self->stage, "selection holds %.80s, but \"%s\" has %zu entries", part, self->dim,
                           self->length);
        take(self, (size_t)(index < 0 ? index + length : index));
        self->result->is_one_index = true;
        return AX_OK;
    }
    if (!self->labels)
        return ax_fail(self->stage, "selection holds \"%.80s\", but \"%s\" has no labels; use positions",
                       part, self->dim);
    bool is_plain = self->labels_are_text && !strpbrk(part, "\\^$.|?*+()[]{}");
    if (!is_plain)
        AX_TRY(ax_match_pattern(self->stage, "selection", part, self->labels, self->length, self->matches,
                                &self->allowance));
    if ((is_plain || !take_matches(self)) && !self->result->unmatched)
        self->result->unmatched = part;
    return AX_OK;
}

ax_status ax_select_indices(ax_stage *stage, const char *text, const ax_dim *dim, size_t length,
                            const char *field, ax_selection *selection)
{
    const double pattern_allowance = 5e8;
    const ax_column *column =
        field ? ax_require_field(stage, dim, "field", field) : ax_label_column(ax_dim_coords(dim));
    selector self = {
        .stage = stage,
        .dim = dim->name,
        .length = length,
        .labels_are_text = column && (field || column->dtype == AX_TEXT || column->name[0]),
        .has_field = field != NULL,
        .taken = ax_scratch(stage, length, sizeof(bool)),
        .matches = ax_scratch(stage, length, sizeof(bool)),
        .allowance = pattern_allowance,
        .result = selection,
    };
    *selection = (ax_selection){.indices = ax_derived(stage, length, sizeof(size_t))};
    AX_TRY(ax_status_of(stage));
    memset(self.taken, 0, length * sizeof(bool));
    for (char *rest = ax_arena_text(ax_arena_of(stage), text, ax_error_of(stage)); rest;) {
        char *part = strsep(&rest, ",");
        selection->is_one_range = is_range(part);
        if (!selection->is_one_range && column && !self.labels) {
            self.labels = ax_column_labels(stage, column, length);
            self.sorted = ax_sort_labels(stage, self.labels, length);
        }
        AX_TRY(ax_status_of(stage));
        AX_TRY(selection->is_one_range ? take_range(&self, part) : take_named(&self, trim(part)));
    }
    if (strchr(text, ','))
        selection->is_one_range = selection->is_one_index = false;
    return ax_status_of(stage);
}
