/* A bank of Kaiser-window filters, designed for the input's rate. */
#include <string.h>

#include "stages/filter/bank.h"
#include "stages/filter/windowed.h"

typedef struct {
    ax_value filters;
    int mode, min_phase;
    const char *new_axis, *axis;
} settings;

static const ax_setting table[] = {
    {AX_FIELD(settings, filters), .live = true,
     .help =
         "A list of `kaiser_filter`'s settings, such as [{cutoff=30, ripple=40, width=10}]. One that lacks "
         "cutoff, ripple or width passes its input."},
    AX_BANK_SETTINGS(settings),
    {0},
};

static ax_status read_number(ax_stage *stage, const ax_named_value *entry, double *number)
{
    ax_numbers numbers;
    AX_TRY(ax_read_numbers(stage, entry->name, &entry->value, 0, &numbers));
    *number = numbers.values[0];
    return AX_OK;
}

static ax_status read_entry(ax_stage *stage, const ax_named_value *entry, ax_kaiser_settings *filter)
{
    enum {
        CUTOFF,
        RIPPLE,
        WIDTH,
        PASS_ZERO,
        WN_HZ
    };
    int which = ax_find_name(AX_LIST("cutoff", "ripple", "width", "pass_zero", "wn_hz", "coef_type", "axis"),
                             entry->name);
    if (which < 0)
        return ax_fail(stage,
                       "there is no setting \"%s\"; there are cutoff, ripple, width, pass_zero and wn_hz",
                       entry->name);
    if (entry->value.kind == AX_VALUE_NONE || which > WN_HZ)
        return AX_OK;
    if (which == CUTOFF)
        return ax_read_numbers(stage, entry->name, &entry->value, 1, &filter->cutoff);
    if (which == RIPPLE || which == WIDTH)
        return read_number(stage, entry, which == RIPPLE ? &filter->ripple : &filter->width);
    if (which == PASS_ZERO)
        filter->pass_zero = entry->value;
    else if (entry->value.kind == AX_VALUE_BOOL)
        filter->wn_hz = entry->value.boolean;
    else
        return ax_fail(stage, "wn_hz=%s must be true or false", ax_value_summarise(&entry->value).text);
    return AX_OK;
}

static ax_status read_filter(ax_stage *stage, const ax_value *value, ax_kaiser_settings *filter)
{
    *filter = (ax_kaiser_settings){
        .ripple = NAN, .width = NAN, .pass_zero = {.kind = AX_VALUE_BOOL, .boolean = true}, .wn_hz = true};
    if (value->kind != AX_VALUE_MAP)
        return ax_fail(stage, "%s must be settings in braces, such as {cutoff=30, ripple=40, width=10}",
                       ax_value_summarise(value).text);
    for (size_t i = 0; i < value->map.count; i++)
        AX_TRY(read_entry(stage, &value->map.entries[i], filter));
    return ax_check_bands(stage, &filter->cutoff, &filter->pass_zero);
}

static ax_status blame(ax_stage *stage, size_t index)
{
    return ax_error_prefix(ax_error_of(stage), "filters[%zu]: ", index);
}

static ax_status check(ax_stage *stage, const void *options)
{
    const ax_value *filters = &((const settings *)options)->filters;
    if (filters->kind != AX_VALUE_LIST || filters->list.count == 0 || filters->list.count > AX_MAX_KERNELS)
        return ax_fail(stage, "filters=%s must be a list of 1 to %d filters",
                       ax_value_summarise(filters).text, AX_MAX_KERNELS);
    ax_kaiser_settings unused;
    for (size_t i = 0; i < filters->list.count; i++) {
        if (read_filter(stage, &filters->list.items[i], &unused) != AX_OK)
            return blame(stage, i);
    }
    return AX_OK;
}

static ax_status configure(ax_stage *stage, const void *options, void *instance, const ax_layout *const in[])
{
    static const double one = 1;
    const settings *given = options;
    size_t count = given->filters.list.count;
    double rate = ax_filter_rate(stage, in[0], given->axis);
    ax_bank_kernel *kernels = ax_scratch(stage, count, sizeof *kernels);
    if (!kernels)
        return ax_status_of(stage);
    for (size_t i = 0; i < count; i++) {
        ax_kaiser_settings filter;
        ax_taps taps = {&one, 1};
        if (read_filter(stage, &given->filters.list.items[i], &filter) != AX_OK ||
            (ax_kaiser_is_complete(&filter) && ax_kaiser_taps(stage, &filter, rate, &taps) != AX_OK))
            return blame(stage, i);
        kernels[i] = (ax_bank_kernel){.real = taps.values, .count = taps.count};
    }
    AX_TRY(ax_bank_change_phase(stage, kernels, count, given->min_phase));
    return ax_bank_configure(stage, instance, in[0], kernels, (ax_dim){given->new_axis, count});
}

AX_PROCESSOR(filterbank_design,
             .summary = "Runs `filterbank` with kernels that are designed as `kaiser_filter`'s are.",
             .details = "It starts from zeros, as `filterbank` does.",
             .examples = AX_LIST("filterbank_design(filters=[{cutoff=100, ripple=40, width=50}, "
                                 "{cutoff=[100, 200], ripple=30, width=80, pass_zero=false}])"),
             .settings = table, .settings_size = sizeof(settings), .instance_size = sizeof(ax_bank),
             .takes = {AX_TAKES_COMPLEX}, .state_version = 1, .check = check, .configure = configure,
             .run = ax_bank_run);
