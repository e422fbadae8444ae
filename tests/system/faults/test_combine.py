"""Two inputs that disagree: in time, in rate, in layout, or in how far they have come."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.parity import Run, run
from support.streams import cut, labels, noise, signal
from support.two_inputs import interleave, notices, run_events


def clock(start, rows, rate=100.0, **options):
    """One channel, each sample of which equals its time."""
    return signal((start + np.arange(rows) / rate)[:, None], rate, offset=start, **options)


def reasons(ours):
    return [reset.reason for reply in ours.replies for reset in reply.resets]


@pytest.mark.parametrize("stage", ["concat", "merge", "difference"])
@pytest.mark.parametrize("jump", [5.0, -5.0])
def test_only_equal_times_pair_across_a_gap(client, stage, jump):
    a = [clock(10, 10), clock(10 + jump, 10), clock(10.1 + jump, 10)]
    b = [clock(10, 10), clock(10.1, 10), clock(10.1 + jump, 10)]
    ours = run_events(client, stage, [*interleave(a[:2], b[:2]), ("b", b[2]), ("a", a[2])])
    np.testing.assert_allclose(ours.stamps, np.r_[a[0].data[:, 0], a[2].data[:, 0]])
    assert not (ours.data if stage == "difference" else np.diff(ours.data)).any()
    assert ours.replies[2].offset_jump == pytest.approx(jump - 0.1)
    assert len(notices(ours, "rows_unpaired")) == 2


def test_other_grids_are_refused_until_a_tolerance_allows_them(client):
    with client.open("inputs a, b; (a, b) | merge") as session:
        session.process(clock(0, 10), input="a")
        with pytest.raises(axdsp.Error, match="fall at different times"):
            session.process(clock(0.004, 10), input="b")
        assert not session.update("merge", tolerance=0.005).resets
        assert session.process(clock(0.004, 10), input="b").outputs["output"][0].data.shape == (10, 2)


def test_overflow_is_an_error_that_loses_nothing(client):
    with client.open("inputs a, b; (a, b) | add(buffer_dur=0.2)") as session:
        session.process(clock(0, 20), input="a")
        with pytest.raises(axdsp.Error, match="30 rows ahead") as refusal:
            session.process(clock(0.2, 10), input="a")
        assert refusal.value.code == "RESOURCE_EXHAUSTED"
        assert len(session.process(clock(0, 30), input="b").outputs["output"][0].data) == 20


def test_overflow_may_be_a_reported_drop(client):
    events = [("a", clock(0, 20)), ("a", clock(0.2, 10)), ("b", clock(0, 30))]
    ours = run_events(client, "add(buffer_dur=0.2, on_overflow=drop)", events)
    assert "oldest 8 rows" in notices(ours, "rows_dropped")[0]
    np.testing.assert_allclose(ours.data[:, 0], 2 * np.arange(8, 30) / 100)


def test_branches_of_one_long_chunk_do_not_overflow(client):
    ours = run(client, "x = abs; (input, x) | difference(buffer_dur=0.1)", [clock(0, 5000)])
    assert ours.data.shape == (5000, 1)


def test_align_does_not_reset_as_its_keys_alternate(client):
    a, b = cut(clock(0, 100, key="left"), 10), cut(clock(0, 100, key="right"), 10)
    ours = run_events(client, "align_along_axis", interleave(a, b), "x, y")
    assert reasons(ours) == ["first", "first"]
    assert {chunk.key for chunk in Run(ours.replies, "y").chunks} == {"right"}


def test_align_never_gives_waiting_rows_new_labels(client):
    events = [("a", clock(0, 10)), ("a", clock(0.1, 10, prefix="new")), ("b", clock(0, 20))]
    ours = run_events(client, "align_along_axis", events, "x, y")
    assert len(notices(ours, "rows_dropped")) == 1
    assert ours.stamps[0] == pytest.approx(0.1)


@pytest.mark.parametrize("side", ["a", "b"])
def test_concat_follows_a_relabel_on_either_side(client, side):
    later = [(name, clock(0.1, 10, prefix="new" if name == side else "c")) for name in "ab"]
    ours = run_events(client, "concat", [("a", clock(0, 10)), ("b", clock(0, 10)), *later])
    assert reasons(ours)[2:] == ["labels"]
    assert list(ours.chunks[1].axes["ch"].data) == [
        f"{'new' if name == side else 'c'}0_{name}" for name in "ab"
    ]
    assert [chunk.chunk_dim for chunk in ours.chunks] == ["time", "time"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_both_sides_changing_rate_does_not_stall(client, order):
    later = [(name, clock(0.1, 10, rate=200.0)) for name in order]
    ours = run_events(client, "merge", [("a", clock(0, 10)), ("b", clock(0, 10)), *later])
    assert [chunk.axes["time"].gain for chunk in ours.chunks] == [0.01, 0.005]
    assert "rate" in reasons(ours)
    assert len(notices(ours, "input_forgotten")) == 1


def test_merge_joins_branches_of_unequal_delay_under_changing_attrs(client):
    text = """
        late = butterworth_zero_phase(order=2, cutoff=20) | binned_aggregate(bin_duration=0.02)
        prompt = binned_aggregate(bin_duration=0.02)
        (late, prompt) | merge | ewma
    """
    chunks = [replace(chunk, attrs={"number": i}) for i, chunk in enumerate(cut(noise(rows=600), 7))]
    ours = run(client, text, chunks)
    assert ours.reset_points() == [0]
    np.testing.assert_allclose(ours.stamps, 2.5 + 0.02 * np.arange(len(ours.stamps)))
    assert all(
        c.attrs == {"number": i} for i, reply in enumerate(ours.replies) for c in reply.outputs["output"]
    )


def test_columns_made_of_attrs_survive_a_snapshot(client):
    def send(session, start):
        for name in "ab":
            reply = session.process(replace(clock(start, 10), attrs={"device": name}), input=name)
            assert start == 0 or not reply.resets
        return reply.outputs["output"][0]

    with client.open("inputs a, b; (a, b) | concat | ewma") as session:
        send(session, 0)
        with client.restore(session.snapshot()) as restored:
            ours, unbroken = send(restored, 0.1), send(session, 0.1)
    assert list(ours.axes["ch"].data["device"]) == ["a", "b"]
    np.testing.assert_array_equal(ours.data, unbroken.data)


def test_other_coordinates_along_time_are_dropped_with_a_notice(client):
    message = clock(0, 10)
    flagged = replace(message, axes={**message.axes, "interpolated": labels("time", [True] * 10)})
    ours = run_events(client, "concat", [("a", flagged), ("b", message)])
    assert len(notices(ours, "coordinates_dropped")) == 1


def test_add_does_not_wrap(client):
    message = signal(np.full((4, 2), 30000, np.int16))
    assert (run_events(client, "add", [("a", message), ("b", message)]).data == 60000).all()


@pytest.mark.parametrize("options", [{}, {"gap_tolerance": 0.05}], ids=str)
def test_resample_goes_on_after_a_jump_back(client, options):
    chunks = [clock(start, 50, 500.0) for start in (20, 20.1, 10, 10.1, 10.2)]
    ours = run(client, "resample(resample_rate=100)", chunks, **options)
    expected = np.r_[20 + np.arange(20) / 100, 10 + np.arange(30) / 100]
    np.testing.assert_allclose(ours.stamps, expected)
    np.testing.assert_allclose(ours.data[:, 0], expected)
    assert ours.replies[2].offset_jump == pytest.approx(-10.2)


def test_resample_repeats_no_stamp_on_short_or_empty_chunks(client):
    ours = run(client, "resample(resample_rate=30, max_chunk_delay=0)", cut(clock(0, 100), (1, 0, 2)))
    np.testing.assert_allclose(ours.stamps, np.arange(30) / 30)
    np.testing.assert_allclose(ours.data[:, 0], ours.stamps, atol=1e-12)


def test_resample_follows_a_reference_that_restarts(client):
    starts = (20, 20.1, 10, 10.1, 10.2, 10.3)
    ours = run_events(
        client, "resample", interleave(*([clock(s, n, 10.0 * n) for s in starts] for n in (50, 5)))
    )
    np.testing.assert_allclose(ours.stamps, np.r_[20 + np.arange(10) / 50, 10.2 + np.arange(10) / 50])
    np.testing.assert_allclose(ours.data[:, 0], ours.stamps)
    assert len(notices(ours, "clock_restarted")) == 2


@pytest.mark.parametrize("position", [0, 11, 19])
def test_a_trigger_gives_one_epoch_whenever_it_comes(client, position):
    events = [("a", chunk) for chunk in cut(clock(0, 200), 10)]
    events.insert(position, ("b", axdsp.Trigger(1.0, (-0.2, 0.5))))
    ours = run_events(client, "sampler(buffer_dur=2)", events)
    assert len(ours.chunks) == 1
    np.testing.assert_allclose(ours.data[:, 0], np.arange(81, 151) / 100)
    assert reasons(ours) == ["first"]
    assert not ours.replies[position].resets


@pytest.mark.parametrize(
    ("later", "why"),
    [
        (clock(5, 100), "gap"),
        (clock(1, 100, prefix="new"), "before the oldest sample"),
    ],
)
def test_a_trigger_without_its_data_is_rejected(client, later, why):
    events = [("a", clock(0, 100)), ("b", axdsp.Trigger(0.9, (-0.2, 0.5))), ("a", later)]
    ours = run_events(client, "sampler(buffer_dur=2)", events)
    assert not ours.chunks
    assert [why in message for message in notices(ours, "trigger_rejected")] == [True]


@pytest.mark.parametrize("period", [None, (0.5, 0.2), (0, 3)])
def test_an_impossible_trigger_is_refused(client, period):
    with pytest.raises(axdsp.Error, match="period"):
        run_events(client, "sampler(buffer_dur=2)", [("b", axdsp.Trigger(1.0, period))])


def test_a_nan_stays_in_its_place_in_rolling_scaler(client):
    clean = noise()
    holed = replace(clean, data=clean.data.copy())
    holed.data[100, 0] = np.nan
    ours, unharmed = (
        run(client, "rolling_scaler(update_with_signal=true)", cut(m)).data for m in (holed, clean)
    )
    assert np.argwhere(~np.isfinite(ours)).tolist() == [[100, 0]]
    np.testing.assert_array_equal(ours[:, 1:], unharmed[:, 1:])


def test_rolling_scaler_fits_only_the_signals_channels(client):
    with pytest.raises(axdsp.Error, match="channels and labels of the signal"):
        run_events(client, "rolling_scaler", [("a", clock(0, 10)), ("b", clock(0, 10, prefix="other"))])


@pytest.mark.parametrize("rate", [30000.0, 192000.0])
def test_resample_keeps_its_precision_on_a_unix_clock(client, rate):
    """Each sample is its own index. A time near 1.7e9 s is rounded to 0.24 microseconds, and no more is lost
    than a few of those."""
    ramp = signal(np.arange(3000.0)[:, None], rate, offset=1.7e9)
    ours = run(client, f"resample(resample_rate={rate / 1.37})", cut(ramp, 100))
    assert not notices(ours, "rows_dropped")
    assert len(ours.data) >= 2189
    assert np.abs(ours.data[:, 0] - 1.37 * np.arange(len(ours.data))).max() < 1.3e-6 * rate
