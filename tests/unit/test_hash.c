/* What the layout hash covers, and the resets that follow from it. */
#include <string.h>

#include "base/text.h"
#include "support/rig.h"

static size_t digests;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
uint64_t __real_ax_coords_fingerprint(const ax_coords *coords);
uint64_t __wrap_ax_coords_fingerprint(const ax_coords *coords);

uint64_t __wrap_ax_coords_fingerprint(const ax_coords *coords)
{
    digests++;
    return __real_ax_coords_fingerprint(coords);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static ax_layout usual(void)
{
    return draft_of(AX_F64, 4, 100, "a");
}

static ax_layout with_axis(ax_layout draft, const char *name, size_t length, ax_axis axis)
{
    draft.dims[1] = (ax_dim){name, length, axis};
    return draft;
}

static ax_axis channel_map(const char *const *labels, const double *x)
{
    ax_error error;
    const ax_column columns[] = {{"label", AX_TEXT, labels}, {"x", AX_F64, x}};
    ax_coords map = {"",  1, {"ch"},
                     {2}, 2, ax_arena_copy(made_up_arena(), columns, 2, sizeof *columns, &error)};
    return ax_coordinate_axis(ax_coords_draft(made_up_arena(), &map, &error));
}

static ax_axis list_of(const char *dim, ax_dtype dtype, const void *values, size_t count)
{
    ax_error error;
    return ax_coordinate_axis(ax_coords_list(made_up_arena(), dim, "", dtype, values, count, &error));
}

/* These were computed from the manual's encoding, with Python's xxhash and struct. */
static void matches_the_published_vectors(void **state)
{
    (void)state;
    static const char *const labels[] = {"C3", "C4"};
    static const double x[] = {-1.5, 2};
    ax_layout draft = draft_of(AX_F32, 2, 250, "");
    draft.key = "eeg";
    assert_int_equal(frozen(with_axis(draft, "ch", 2, (ax_axis){0}))->hash, 0xab50341cd1821390);
    assert_int_equal(frozen(with_axis(draft, "freq", 5, ax_linear_axis("", 5, 70)))->hash,
                     0x2aa8724805b83a35);
    assert_int_equal(frozen(with_axis(draft, "ch", 2, list_of("ch", AX_TEXT, labels, 2)))->hash,
                     0x4b4d3dafd574e2c6);
    assert_int_equal(frozen(with_axis(draft, "ch", 2, channel_map(labels, x)))->hash, 0x983c8e03f4fccea7);
}

static void assert_change(ax_layout before, ax_layout after, const char *resets, const char *detail)
{
    rig *subject = rig_open("ewma", NULL);
    rig_feed(subject, NULL, noise(frozen(before), 0, 8));
    assert_string_equal(subject->resets, "ewma:first");
    rig_feed(subject, NULL, noise(frozen(after), 8, 8));
    assert_string_equal(subject->resets, resets);
    assert_contains(subject->detail, detail);
    rig_close(subject);
}

static void resets_with_the_right_reason(void **state)
{
    (void)state;
    static const char *const labels[] = {"a0", "a1"}, *const swapped[] = {"a1", "a0"};
    static const double x[] = {1, 2}, moved[] = {1, 2.5};
    ax_layout pair = draft_of(AX_F64, 2, 100, "a"), keyed = usual(), deeper = usual();
    keyed.key = "s2";
    assert_true(ax_layout_insert_dim(&deeper, 2, (ax_dim){"feat", 1}));
    assert_change(usual(), draft_of(AX_F64, 4, 100, "b"), "ewma:labels", "ch[0] \"a0\" became \"b0\"");
    assert_change(pair, with_axis(pair, "ch", 2, list_of("ch", AX_TEXT, swapped, 2)), "ewma:labels",
                  "\"a0\" became \"a1\"");
    assert_change(with_axis(pair, "ch", 2, channel_map(labels, x)),
                  with_axis(pair, "ch", 2, channel_map(labels, moved)), "ewma:labels",
                  "ch[1].x 2 became 2.5");
    assert_change(usual(), draft_of(AX_F64, 5, 100, "a"), "ewma:shape", "4, became 5");
    assert_change(usual(), draft_of(AX_F64, 4, 200, "a"), "ewma:rate", "100 Hz, became 200 Hz");
    assert_change(usual(), keyed, "ewma:key", "\"s1\" became \"s2\"");
    assert_change(usual(), deeper, "ewma:dims", "(time, ch 4, feat 1)");
    assert_change(with_axis(pair, "freq", 5, ax_linear_axis("Hz", 5, 5)),
                  with_axis(pair, "freq", 5, ax_linear_axis("Hz", 5, 70)), "ewma:axis",
                  "the offset of freq, 5, became 70");
}

static void ignores_dtype_and_how_numbers_are_stored(void **state)
{
    (void)state;
    static const int16_t whole[] = {0, 3};
    static const double real[] = {-0.0, 3};
    assert_change(usual(), draft_of(AX_I16, 4, 100, "a"), "", "");
    assert_change(with_axis(usual(), "ch", 2, list_of("ch", AX_I16, whole, 2)),
                  with_axis(usual(), "ch", 2, list_of("ch", AX_F64, real, 2)), "", "");
}

static void ignores_length_offset_and_empty_chunks(void **state)
{
    (void)state;
    static const size_t lengths[] = {48, 0, 16, 1, 0};
    rig *subject = rig_open("ewma", NULL);
    rig_feed(subject, NULL, noise(frozen(usual()), 0, 32));
    for (size_t i = 0; i < AX_COUNT(lengths); i++)
        rig_feed(subject, NULL, noise(frozen(usual()), 1000 * i, lengths[i]));
    assert_int_equal(subject->reset_total, 1);
    rig_close(subject);
}

static void neither_hashes_nor_digests_irregular_times(void **state)
{
    (void)state;
    ax_layout draft = usual();
    draft.dims[0].axis = (ax_axis){0};
    const ax_layout *layout = frozen(draft);
    rig *subject = rig_open("common_rereference | slicer | abs", NULL);
    digests = 0;
    for (size_t i = 0; i < 3; i++) {
        const double times[] = {(double)i, (double)i + 0.3};
        ax_chunk chunk = noise(layout, 2 * i, 2);
        chunk.row_axis_count = 1;
        chunk.row_axes = &(ax_row_axis){"time", list_of("time", AX_F64, times, 2).coords};
        rig_feed(subject, NULL, chunk);
        assert_string_equal(subject->resets, i ? "" : "common_rereference:first slicer:first");
    }
    assert_int_equal(digests, 0);
    rig_close(subject);
}

static void digests_an_axis_once_for_all_stages(void **state)
{
    (void)state;
    rig *subject = rig_open(
        "common_rereference | butterworth_filter(order=2, cutoff=10) | pow | ewma | downsample(factor=2)",
        NULL);
    digests = 0;
    const ax_layout *layout = frozen(draft_of(AX_I16, 4, 100, "a"));
    for (size_t i = 0; i < 3; i++)
        rig_feed(subject, NULL, noise(layout, 10 * i, 10));
    assert_int_equal(digests, 1);
    rig_close(subject);
}

/* The chunks of a (win, time, ch) stream at which a stage under the default hash resets. */
static void assert_windowed_resets(bool is_declared, bool advances, const char *expected)
{
    static const size_t windows[] = {2, 3, 1, 2, 2, 2};
    static const char *const fallback[] = {"absent", "time"};
    char points[32] = "";
    rig *subject = rig_open("common_rereference", NULL);
    for (size_t i = 0, done = 0; i < AX_COUNT(windows); done += windows[i++]) {
        ax_layout draft = draft_of(AX_F64, 4, 100, i < 3 ? "a" : "b");
        size_t length = draft.dims[0].length = i < 5 ? 32 : 64;
        assert_true(ax_layout_insert_dim(
            &draft, 0,
            (ax_dim){"win", windows[i], ax_linear_axis("s", 0.01, advances ? 0.01 * (double)done : 0)}));
        ax_layout_set_chunk_dim(&draft, is_declared ? 0 : AX_NO_DIM);
        ax_layout_guess_chunk_dim(&draft, fallback, AX_COUNT(fallback));
        rig_feed(subject, NULL,
                 noise(frozen(draft), is_declared ? done : 0, is_declared ? windows[i] : length));
        if (subject->resets[0])
            ax_text_append(points, sizeof points, "%zu", i);
        if (!is_declared && i == 2)
            assert_contains(subject->notices,
                            "time was taken as the chunk dimension, but its offset does not advance");
        if (!is_declared && advances && i == 4)
            assert_contains(subject->notices, "if chunks append along win, declare it as chunk_dim");
    }
    assert_string_equal(points, expected);
    rig_close(subject);
}

static void needs_chunk_dim_after_a_window(void **state)
{
    (void)state;
    assert_windowed_resets(true, true, "035");
    assert_windowed_resets(false, false, "0123");
    assert_windowed_resets(false, true, "012345");
}

static void a_fallback_may_be_absent_or_several(void **state)
{
    (void)state;
    static const char *const absent[] = {"sample"}, *const both[] = {"time", "ch"};
    ax_layout draft = usual();
    draft.chunk_dim = AX_NO_DIM;
    draft.dims[0].length = 8;
    ax_layout one_row = draft, wide = with_axis(draft, "ch", 9, (ax_axis){0});
    ax_layout_guess_chunk_dim(&one_row, absent, 1);
    assert_int_equal(frozen(one_row)->width, 32);
    rig *subject = rig_open("ewma", NULL);
    assert_int_equal(rig_try(subject, NULL, noise(frozen(one_row), 0, 1)), AX_INVALID_ARGUMENT);
    assert_contains(subject->error.message, "has none");
    rig_close(subject);

    ax_layout_guess_chunk_dim(&draft, both, 2);
    ax_layout_guess_chunk_dim(&wide, both, 2);
    assert_int_equal(frozen(draft)->hash, frozen(wide)->hash);
    /* The hash stands, but the state cannot. */
    assert_change(draft, wide, "ewma:shape", "no longer fits");
}

static void has_three_escape_hatches(void **state)
{
    (void)state;
    ax_layout keyed = usual();
    keyed.key = "s2";
    const ax_layout *base = frozen(usual());
    const ax_layout *bins = frozen(with_axis(usual(), "freq", 5, ax_linear_axis("Hz", 5, 5)));
    ax_hash_rule excluding = {.exclude_dims = 1 << 1, .include_key = true}, keyless = {0},
                 extended = {.include_key = true, .extra = 7};
    assert_int_equal(ax_layout_hash(base, excluding),
                     ax_layout_hash(frozen(draft_of(AX_F64, 9, 100, "b")), excluding));
    assert_int_equal(
        ax_layout_hash(bins, excluding),
        ax_layout_hash(frozen(with_axis(usual(), "freq", 9, ax_linear_axis("Hz", 5, 70))), excluding));
    assert_int_not_equal(
        ax_layout_hash(bins, excluding),
        ax_layout_hash(frozen(with_axis(usual(), "freq", 5, ax_linear_axis("Hz", 2, 5))), excluding));
    assert_int_equal(ax_layout_hash(base, keyless), ax_layout_hash(frozen(keyed), keyless));
    assert_int_not_equal(base->hash, frozen(keyed)->hash);
    assert_int_not_equal(ax_layout_hash(base, extended), base->hash);
    assert_int_equal(ax_layout_of_triggers()->hash, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_published_vectors),
        cmocka_unit_test(resets_with_the_right_reason),
        cmocka_unit_test(ignores_dtype_and_how_numbers_are_stored),
        cmocka_unit_test(ignores_length_offset_and_empty_chunks),
        cmocka_unit_test(neither_hashes_nor_digests_irregular_times),
        cmocka_unit_test(digests_an_axis_once_for_all_stages),
        cmocka_unit_test(needs_chunk_dim_after_a_window),
        cmocka_unit_test(a_fallback_may_be_absent_or_several),
        cmocka_unit_test(has_three_escape_hatches),
    };
    return cmocka_run_group_tests(tests, NULL, free_made_up);
}
