/* PCRE2 backtracks, so a short pattern can ask for unbounded work. It calls back before each step, where
 * the work is counted, and takes its memory from the request's budget. */
#include "support/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    HEAP_LIMIT_KIB = 1024,
    STEP_OPERATIONS = 200,
    BYTE_OPERATIONS = 8,
    COMPILE_OPERATIONS_PER_BYTE = 5000,
    COMPILED_OPERATIONS_PER_BYTE = 100,
};

typedef struct {
    ax_stage *stage;
    const char *setting, *pattern;
    double allowance;
    pcre2_general_context *memory;
    pcre2_compile_context *compiling;
    pcre2_match_context *matching;
    pcre2_code *code;
    pcre2_match_data *result;
} matcher;

static void *allocate(size_t bytes, void *context)
{
    ax_stage *stage = context;
    return ax_budget_alloc(ax_arena_of(stage)->budget, 1, bytes, ax_error_of(stage));
}

static void release(void *memory, void *context)
{
    (void)context;
    ax_budget_free(memory);
}

/* One step, such as `.*`, may read the whole label. */
static int count_step(pcre2_callout_block *step, void *context)
{
    matcher *self = context;
    self->allowance -= STEP_OPERATIONS + BYTE_OPERATIONS * (double)step->subject_length *
                                             (1 + (double)step->next_item_length / 8);
    return self->allowance < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static ax_status refuse_as_costly(const matcher *self)
{
    return ax_fail_as(self->stage, AX_RESOURCE_EXHAUSTED, "pattern_too_costly",
                      "%s holds the regular expression \"%.80s\", which takes too much work to match",
                      self->setting, self->pattern);
}

static ax_status compile(matcher *self)
{
    const uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_AUTO_CALLOUT |
                           PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE;
    size_t length = strlen(self->pattern), position = 0, compiled_bytes = 0;
    if (length > AX_MAX_PATTERN_BYTES)
        return ax_fail(self->stage, "%s holds a regular expression of %zu bytes, but the limit is %d",
                       self->setting, length, AX_MAX_PATTERN_BYTES);
    self->memory = pcre2_general_context_create(allocate, release, self->stage);
    self->compiling = self->memory ? pcre2_compile_context_create(self->memory) : NULL;
    self->matching = self->compiling ? pcre2_match_context_create(self->memory) : NULL;
    self->result = self->matching ? pcre2_match_data_create(1, self->memory) : NULL;
    AX_TRY(ax_status_of(self->stage));
    pcre2_set_callout(self->matching, count_step, self);
    pcre2_set_heap_limit(self->matching, HEAP_LIMIT_KIB);
    int problem = 0;
    self->code =
        pcre2_compile((PCRE2_SPTR)self->pattern, length, flags, &problem, &position, self->compiling);
    AX_TRY(ax_status_of(self->stage));
    if (!self->code) {
        PCRE2_UCHAR text[128] = "";
        pcre2_get_error_message(problem, text, sizeof text);
        return ax_fail(self->stage,
                       "%s holds \"%.80s\", which is neither a label nor a regular expression: %s",
                       self->setting, self->pattern, (const char *)text);
    }
    pcre2_pattern_info(self->code, PCRE2_INFO_SIZE, &compiled_bytes);
    self->allowance -=
        (double)(COMPILE_OPERATIONS_PER_BYTE * length + COMPILED_OPERATIONS_PER_BYTE * compiled_bytes);
    return self->allowance < 0 ? refuse_as_costly(self) : AX_OK;
}

ax_status ax_match_pattern(ax_stage *stage, const char *setting, const char *pattern,
                           const char *const *labels, size_t count, bool *matches, double *allowance)
{
    matcher self = {.stage = stage, .setting = setting, .pattern = pattern, .allowance = *allowance};
    ax_status status = compile(&self);
    for (size_t i = 0; status == AX_OK && i < count; i++) {
        int outcome = pcre2_match(self.code, (PCRE2_SPTR)labels[i], PCRE2_ZERO_TERMINATED, 0, 0, self.result,
                                  self.matching);
        matches[i] = outcome >= 0;
        status = ax_status_of(stage);
        if (status == AX_OK && outcome < PCRE2_ERROR_NOMATCH)
            status = refuse_as_costly(&self);
    }
    pcre2_code_free(self.code);
    pcre2_match_data_free(self.result);
    pcre2_match_context_free(self.matching);
    pcre2_compile_context_free(self.compiling);
    pcre2_general_context_free(self.memory);
    double spent = *allowance - self.allowance;
    *allowance = self.allowance;
    return status == AX_OK ? ax_spend(stage, spent) : status;
}
