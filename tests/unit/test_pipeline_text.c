/* The grammar of pipeline text, its default names, and its errors. */
#include <string.h>

#include "base/text.h"
#include "engine/text/scanner.h"
#include "support/rig.h"

/* Compares with "stage(inputs) ... > output=signal ...". */
static void assert_wiring(const char *text, const char *expected)
{
    char wiring[512] = "";
    rig *subject = rig_open(text, NULL);
    const ax_pipeline *pipeline = ax_engine_pipeline(subject->engine);
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        const ax_stage_spec *stage = &pipeline->stages[i];
        bool has_two = stage->inputs.count == 2;
        ax_text_append(wiring, sizeof wiring, "%s(%s%s%s) ", stage->name, stage->inputs.items[0],
                       has_two ? "," : "", has_two ? stage->inputs.items[1] : "");
    }
    ax_text_append(wiring, sizeof wiring, ">");
    for (size_t i = 0; i < pipeline->output_count; i++)
        ax_text_append(wiring, sizeof wiring, " %s=%s", pipeline->outputs[i].name,
                       pipeline->outputs[i].signal);
    rig_close(subject);
    assert_string_equal(wiring, expected);
}

static void names_stages_and_outputs(void **state)
{
    (void)state;
    assert_wiring("", "> output=input");
    assert_wiring("# nothing\n", "> output=input");
    assert_wiring("input", "> output=input");
    assert_wiring("pow | abs | pow() | pow", "pow(input) abs(pow) pow_2(abs) pow_3(pow_2) > output=output");
    assert_wiring("a = abs\nb = a | pow | log\nc = a | pow", "a(input) pow(a) b(pow) c(a) > b=b c=c");
    assert_wiring("a = abs; b = a | pow; outputs b, a, input", "a(input) b(a) > b=b a=a input=input");
    assert_wiring("inputs x, y\n(y, x) | add", "add(y,x) > output=output");
    assert_wiring("pow = input | pow | abs; raw = input", "pow_2(input) pow(pow_2) > pow=pow raw=input");
    assert_wiring("inputs a, b; x, y = (a, b) | align_along_axis", "x(a,b) > x=x y=y");
}

static void lines_continue_and_end_in_any_way(void **state)
{
    (void)state;
    assert_wiring("\xEF\xBB\xBF"
                  "abs |  # magnitude\r\n  pow(\r\n exponent = 2,  # power\r\n )\r\n | log\r\n",
                  "abs(input) pow(abs) log(pow) > output=output");
}

static void assert_value(const char *text, ax_value_kind kind, const char *summary)
{
    ax_error error;
    ax_value value = {0};
    assert_int_equal(ax_scan_value(&(ax_scanner){text, text, NULL, made_up_arena(), &error}, &value), AX_OK);
    assert_int_equal(value.kind, kind);
    assert_string_equal(ax_value_summarise(&value).text, summary);
}

static void reads_every_kind_of_value(void **state)
{
    (void)state;
    assert_value("-3", AX_VALUE_INTEGER, "-3");
    assert_value("1e-4", AX_VALUE_NUMBER, "0.0001");
    assert_value("99999999999999999999", AX_VALUE_NUMBER, "1e+20");
    assert_value("-inf", AX_VALUE_NUMBER, "-inf");
    assert_value("True", AX_VALUE_BOOL, "true");
    assert_value("none", AX_VALUE_NONE, "none");
    assert_value("32:96", AX_VALUE_WORD, "32:96");
    assert_value("e", AX_VALUE_WORD, "e");
    assert_value("'a \\' \\d#'", AX_VALUE_TEXT, "\"a ' \\d#\"");
    assert_value("[(17, 30), [], ]", AX_VALUE_LIST, "[[17, 30], []]");
    assert_value("{b=[1,-1] \"a b\"=x}", AX_VALUE_MAP, "{b=[1, -1], a b=x}");
}

static void errors_give_the_place_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"abs | buterworth_filter", "line 1, column 7: there is no processor called \"buterworth_filter\"; "
                                    "did you mean \"butterworth_filter\"?"},
        {"a = abs\nb = a | pow(exponant=2)",
         "line 2, column 13: stage b: pow has no setting called \"exponant\"; did you mean \"exponent\"?"},
        {"filtered = abs\nfilterd | pow",
         "line 2, column 1: no input or earlier line is called \"filterd\"; did you mean \"filtered\"?"},
        {"pow(exponent=two)", "column 5: stage pow: exponent=two must be a number"},
        {"downsample(factor=2.5)", "factor=2.5 must be a whole number"},
        {"common_rereference(mode=average)", "mode=average must be one of mean, median"},
        {"linear_transform(scale=gains)", "no array called gains was sent"},
        {"linear_transform(scale=[[1, 2], [3]])", "[3] should be a list of 2"},
        {"aggregate", "the setting axis is required"},
        {"pow(exponent=2, exponent=3)", "column 17: \"exponent\" is given twice"},
        {"pow(2)", "column 5: expected name=value or \")\", but found \"2\""},
        {"pow(exponent=2", "but the text ends"},
        {"slicer(selection='a)", "column 18: this string has no closing quote"},
        {"abs pow", "expected \"|\" or the end of the line, but found \"pow\""},
        {"abs |", "expected a processor"},
        {"abs\npow", "line 2, column 1: a second line has no name"},
        {"a = abs; a = pow", "\"a\" is defined twice"},
        {"a = abs; outputs b", "no input or earlier line is called \"b\""},
        {"abs; inputs a", "\"inputs\" must come once, before every stage"},
        {"concat", "concat takes 2 inputs"},
        {"inputs a, b; (a, b) | abs", "abs takes one input, not 2"},
        {"x, y = abs", "abs has one output, not 2"},
        {"band_power(spectrogram_settings={window_dur=0.1, windw=hann})", "did you mean \"window\"?"},
        {"pow(exponent=[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]])", "nested more than 16 deep"},
    };
    for (size_t i = 0; i < AX_COUNT(cases); i++) {
        ax_error error = rig_refusal(cases[i][0]);
        assert_contains(error.message, cases[i][1]);
        assert_int_equal(error.code, AX_INVALID_ARGUMENT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stages_and_outputs),
        cmocka_unit_test(lines_continue_and_end_in_any_way),
        cmocka_unit_test(reads_every_kind_of_value),
        cmocka_unit_test(errors_give_the_place_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, free_made_up);
}
