"""Right answers from the event stages where the reference gives wrong ones, or has no such setting."""

from dataclasses import replace

import numpy as np
import pytest

from support.parity import Run, run, stage
from support.streams import Form, cut, noise, signal


def event_rows(client, values, rate=1000.0, **settings):
    message = signal(np.array(values, float)[:, None], rate)
    return np.flatnonzero(run(client, stage("threshold_crossing", **settings), cut(message, 3)).data).tolist()


@pytest.mark.parametrize("dims", [("time",), ("ch", "time", "feat"), ("time", "bank", "ch", "feat")], ids=str)
def test_any_rank(client, dims):
    message = noise(Form("float32", dims))
    by_rows = np.moveaxis(message.data, dims.index("time"), 0)
    pipeline = "threshold_crossing(threshold=1, refrac_dur=0.005)"
    flat = run(client, pipeline, cut(signal(by_rows.reshape(len(by_rows), -1)))).data
    assert flat.any()
    np.testing.assert_array_equal(run(client, pipeline, cut(message)).data, flat.reshape(by_rows.shape))


@pytest.mark.parametrize(
    ("dims", "shape"), [(("time", "ch"), (5,)), (("time", "ch", "feat"), (5, 1))], ids=str
)
@pytest.mark.parametrize("options", [{}, {"return_peak_val": True, "max_peak_dur": 0.005}], ids=str)
def test_a_threshold_for_each_channel(client, dims, shape, options):
    chunks = cut(noise(Form("float32", dims)))
    thresholds = np.array([-1.5, 0.5, -0.2, 2, 0])
    together = run(
        client, stage("threshold_crossing", threshold=thresholds.reshape(shape), **options), chunks
    ).data
    for channel, threshold in enumerate(thresholds):
        alone = run(client, stage("threshold_crossing", threshold=threshold, **options), chunks).data
        rows = min(len(together), len(alone))
        assert rows > 295
        np.testing.assert_array_equal(together[:rows, channel], alone[:rows, channel])


def test_a_new_threshold_keeps_the_refractory_period(client):
    with client.open("threshold_crossing(threshold=5, refrac_dur=0.004)") as session:
        replies = [session.process(signal([[0.0], [6], [0]]))]
        assert not session.update("threshold_crossing", threshold=np.array([1.0])).resets
        replies.append(session.process(signal([[2.0], [0], [0], [2]], offset=0.003)))
    assert np.flatnonzero(Run(replies).data).tolist() == [1, 6]


def test_a_refractory_period_that_is_nearly_whole(client):
    values = np.zeros((2, 40))
    values[0, [1, 30]] = values[1, [1, 31]] = 1
    found = [event_rows(client, row, 100, threshold=1, refrac_dur=0.29) for row in values]
    assert found == [[1], [1, 31]]


def test_a_long_crossing_does_not_stall_the_output(client):
    values = [0, *[2] * 20, 0, 2, 3, 2, 0, *[2] * 4, 0]
    assert event_rows(client, values, threshold=1, max_peak_dur=0.004, align_on_peak=True) == [23]


def test_a_lost_sample_is_no_event(client):
    assert event_rows(client, [0, np.nan, 0, -4, 0, np.nan, np.nan, 0]) == [3]


def test_auto_scale_outlives_a_lost_sample(client):
    message = noise(ch=1)
    message.data[100], message.data[200] = np.nan, 50
    result = run(client, "threshold_crossing(threshold=5, auto_scale_tau=1)", cut(message))
    assert np.flatnonzero(result.data).tolist() == [200]


def test_refractory_keeps_each_value_with_its_event(client):
    data = np.zeros((12, 2))
    data[[0, 2, 6], 1] = 1, 2, 3
    data[[1, 3, 5, 9], 0] = -0.0, 4, 5, 6
    actual = run(client, "refractory(dur=0.003)", cut(signal(data), 5)).data
    assert [actual[[3, 9], 0].tolist(), actual[[0, 6], 1].tolist(), np.count_nonzero(actual)] == [
        [4, 6],
        [1, 3],
        4,
    ]


def test_rate_works_along_time_wherever_it_is(client):
    message = noise(Form("float64", ("ch", "feat", "time")), rows=100)
    flags = message.data > 1
    result = run(client, "rate(bin_duration=0.05)", cut(replace(message, data=flags)))
    np.testing.assert_allclose(result.data, flags.reshape(5, 3, 2, 50).sum(-1) / 0.05)
