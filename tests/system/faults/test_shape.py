"""Inputs that give wrong counts, stamps or axes elsewhere, and the right result for each."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.parity import run, stage
from support.streams import Form, cut, labels, noise, signal

UNPADDED = "window(window_dur=0.2, window_shift={}, zero_pad_until=none, anchor={})"


def clock(rows, rate, start=0.0):
    """One channel, each sample equal to its own time."""
    return signal((start + np.arange(rows) / rate)[:, None], rate, offset=start)


@pytest.mark.parametrize(("anchor", "later"), [("beginning", 0), ("middle", 0.1), ("end", 0.2)])
def test_a_window_is_stamped_with_the_time_of_its_samples(client, anchor, later):
    result = run(client, UNPADDED.format(0.05, anchor), cut(clock(300, 100), (7, 13, 31)))
    assert result.data[:, 0, 0] == pytest.approx(np.arange(57) * 0.05)
    assert result.stamps == pytest.approx(result.data[:, 0, 0] + later)
    assert result.chunks[0].axes["time"].offset == -later


def test_window_stamps_follow_a_drifting_clock_for_an_hour(client):
    data = np.zeros((1000, 1), np.int16)
    chunks = (signal(data, offset=i * 1.000012) for i in range(3600))
    result = run(client, "window(window_dur=1, window_shift=1, zero_pad_until=none) | downsample", chunks)
    assert result.stamps[-1] == pytest.approx(3599.043188, abs=1e-9)
    assert result.reset_points() == [0]


@pytest.mark.parametrize(
    ("rate", "duration", "samples"), [(999.9998, 0.02, 20), (100, 0.29, 29), (125, 0.5, 62)]
)
def test_a_nearly_whole_number_of_samples_is_that_number(client, rate, duration, samples):
    (chunk,) = run(
        client, stage("window", window_dur=duration, window_shift=duration), [clock(200, rate)]
    ).chunks
    assert chunk.data.shape[1] == samples
    assert chunk.axes["win"].gain == pytest.approx(samples / rate)


def test_a_nearly_whole_factor_is_that_factor(client):
    (chunk,) = run(client, "downsample(target_rate=100)", [clock(120, 1200)]).chunks
    assert chunk.axes["time"].gain == pytest.approx(0.01)


def test_no_window_spans_a_clock_jump(client):
    chunks = [signal(np.zeros((90, 1)), 500), signal(np.ones((110, 1)), 500, offset=5)]
    result = run(client, UNPADDED.format(0.2, "beginning"), chunks, gap_tolerance=0.05)
    assert result.replies[1].offset_jump == pytest.approx(4.82)
    assert result.stamps.tolist() == [5]
    np.testing.assert_array_equal(result.data, np.ones((1, 100, 1)))


def test_a_reset_window_owes_no_samples(client):
    text = "window(window_dur=0.01, window_shift=0.1, zero_pad_until=none)"
    relabelled = signal(noise(rows=30).data, prefix="d")
    after = run(client, text, [noise(rows=30), relabelled]).chunks[1:]
    np.testing.assert_array_equal([chunk.data for chunk in after], [relabelled.data[None, :10]])


def test_floats_that_follow_integers_are_not_truncated(client):
    chunks = [signal(np.full((3, 1), 7, np.int16)), signal(np.full((2, 1), 0.5), offset=0.003)]
    result = run(client, "window(window_dur=0.005, window_shift=0.005, zero_pad_until=none)", chunks)
    assert result.data.ravel().tolist() == [7, 7, 7, 0.5, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        "window(window_dur=0.08, window_shift=0.01)",
        "window(window_dur=0.08)",
        "downsample(factor=7)",
        "spectrum",
        "flatten(preserve_axis=ch, output_axis=f)",
    ],
)
def test_empty_chunks_change_nothing(client, text):
    with_empty, without = (run(client, text, cut(noise(rows=100), lengths)) for lengths in ((0, 50), 50))
    np.testing.assert_array_equal(with_empty.data, without.data)
    assert len(with_empty.reset_points()) == 1


def test_downsample_keeps_its_phase_across_a_change_of_channels(client):
    chunks = [
        clock(5, 100),
        signal(np.repeat(clock(5, 100, 0.05).data, 3, axis=1), 100, offset=0.05, prefix="d"),
    ]
    result = run(client, "downsample(factor=4)", chunks)
    assert result.stamps == pytest.approx([0, 0.04, 0.08])
    assert result.reset_points() == [0]


def test_coordinates_of_each_sample_are_thinned_or_reported(client):
    flags, times = np.arange(10) % 3 == 0, np.cumsum(np.arange(10.0))
    message = signal(np.zeros((10, 2)), axes={"flag": labels("time", flags)})
    (chunk,) = run(client, "downsample(factor=2)", [message]).chunks
    assert chunk.axes["flag"].data.tolist() == flags[::2].tolist()
    irregular = replace(message, axes={"time": labels("time", times)})
    assert run(client, "downsample(factor=4)", cut(irregular, 3)).stamps.tolist() == times[::4].tolist()
    replies = run(client, "window(window_dur=0.002)", cut(message, 5)).replies
    assert [[notice.kind for notice in reply.notices] for reply in replies] == [["coordinates_dropped"], []]


@pytest.mark.parametrize(("order", "kept"), [("axis", [0, 2]), ("selection", [2, 0])])
def test_labels_move_with_the_selected_data(client, order, kept):
    message = noise()
    (chunk,) = run(client, stage("slicer", selection="2,0", order=order), [message]).chunks
    np.testing.assert_array_equal(chunk.data, message.data[:, kept])
    assert chunk.axes["ch"].data.tolist() == [f"c{i}" for i in kept]


def test_a_sliced_linear_axis_gives_the_values_of_what_is_kept(client):
    message = noise(Form("float64", ("time", "feat")), feat=30)
    (even,) = run(client, 'slicer(selection="10:20:2")', [message]).chunks
    assert (even.axes["feat"].offset, even.axes["feat"].gain) == (30, 4)
    (uneven,) = run(client, 'slicer(selection="0,1,5")', [message]).chunks
    assert (uneven.axes["feat"].data.tolist(), uneven.axes["feat"].unit) == ([10, 12, 20], "Hz")
    in_time = run(client, 'slicer(axis=time, selection="3::2")', [clock(10, 100, 1.0)])
    assert in_time.stamps == pytest.approx(in_time.data.ravel())
    assert in_time.stamps == pytest.approx([1.03, 1.05, 1.07, 1.09])


def test_a_selection_of_nothing_is_reported_and_breaks_no_later_stage(client):
    text = (
        "slicer(selection=absent) | common_rereference(mode=median) | affine_transform(weights=car)"
        " | linear_transform | downsample(factor=2) | window(window_dur=0.008, window_shift=0.004)"
        " | spectrum | transpose(axes=[ch]) | flatten"
    )
    (reply,) = run(client, text, [noise()]).replies
    assert [notice.kind for notice in reply.notices] == ["unmatched_selection"]
    assert all(chunk.data.size == 0 for chunk in reply.outputs["output"])


@pytest.mark.parametrize("pattern", ["(a+)+", "(a|aa)*(?=b)", "(.*)*(.*)*\\1\\2b", "((?1))"])
def test_a_costly_pattern_is_refused_and_the_session_goes_on(client, pattern):
    costly = signal(np.zeros((1, 2)), axes={"ch": labels("ch", ["a" * 60 + "!", "b"])})
    with client.open('slicer(selection="b")') as session:
        session.process(costly)
        with pytest.raises(axdsp.Error, match="too much work") as refusal:
            session.update("slicer", selection=pattern)
        assert refusal.value.code == "RESOURCE_EXHAUSTED"
        assert session.process(costly).outputs["output"][0].axes["ch"].data.tolist() == ["b"]


def test_an_ordinary_pattern_is_within_the_limit_on_many_channels(client):
    result = run(client, stage("slicer", selection=r".*[05],c1\d*"), [noise(rows=1, ch=10000)])
    assert result.data.shape == (1, sum(i % 5 == 0 or str(i)[0] == "1" for i in range(10000)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('slicer(selection="1:x")', '"1:x"'),
        ('slicer(selection="::0")', "step other than 0"),
        ('slicer(selection="99999999999999999999999")', "has 5 entries"),
        ('slicer(selection="c(")', "neither a label nor a regular expression"),
        ('slicer(selection="((c{999}){999}){999}")', "too large"),
        (stage("slicer", selection="c." * 1000), "limit is 1024"),
        ("slicer(selection=x, on_empty=raise)", "matches no label"),
        ("slicer(selection=A, field=bank)", "not a table"),
        ('slicer(axis=time, selection="0,1,5")', "even steps"),
        ("downsample(factor=0)", "factor"),
        ("window(window_dur=0.0001)", "window_dur.*one sample"),
        ("window(window_dur=1, window_shift=0.0001)", "window_shift.*one sample"),
        ("window(window_dur=1, newaxis=ch)", 'newaxis is "ch"'),
        ("window(window_dur=1, axis=ch)", "chunk dimension"),
        ("window(window_dur=1, window_shift=0.5, batch_windows=true)", "must equal window_dur"),
        ("transpose(axes=[ch, 1])", "twice"),
        ("transpose(axes=[7])", "axes holds 7"),
        ("flatten(flatten_axes=[time])", "preserved"),
        ("flatten(output_axis=time)", "output_axis"),
        ("modify_axis(name_map={ch=none})", "length is 5"),
        ("modify_axis(name_map={ch=time})", "two dimensions"),
        ("modify_axis(name_map={time=none})", "300 rows"),
        ("extract_axis_data", "no such axis"),
        ("extract_axis_data(axis=ch)", "not numbers"),
    ],
    ids=lambda value: value[:40],
)
def test_impossible_settings_are_refused(client, text, words):
    with pytest.raises(axdsp.Error, match=words) as refusal:
        run(client, text, [noise()])
    assert refusal.value.code == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    "text",
    [
        "window(window_dur=1e9)",
        "window(window_dur=100, window_shift=0.001, zero_pad_until=shift)",
        "spectrum(nfft=60000001)",
    ],
)
def test_huge_sizes_are_refused_before_they_are_allocated(client, text):
    with pytest.raises(axdsp.Error) as refusal:
        run(client, text, [noise()])
    assert refusal.value.code == "RESOURCE_EXHAUSTED"
