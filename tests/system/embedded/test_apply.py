"""axdsp.apply, against SciPy and NumPy on the whole recording."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

import axdsp
from axdsp import AxisArray, CoordinateAxis, LinearAxis, Trigger
from support import paths
from support.server import clean_environment

RATE = 1000
# Several pieces long.
SAMPLES = np.random.default_rng(0).standard_normal((50_001, 4))


def test_a_recordings_own_codes_give_triggers_and_epochs():
    coded = SAMPLES.copy()
    coded[:, 3] = np.arange(len(coded)) % 20_000 == 100
    text = "t = find_triggers(channel=3); cut = (input, t) | epochs(start=0, end=0.01); outputs t, cut"
    results = axdsp.apply(text, coded, RATE)
    np.testing.assert_allclose([trigger.timestamp for trigger in results["t"]], [0.1, 20.1, 40.1])
    np.testing.assert_array_equal(results["cut"].data[:, 0], coded[100::20_000])


def test_no_row_stays_behind():
    expected = signal.sosfiltfilt(signal.butter(4, [1, 30], "band", fs=RATE, output="sos"), SAMPLES, axis=0)
    result = axdsp.apply("filtfilt(order=4, cuton=1, cutoff=30)", SAMPLES, RATE)
    assert (result.dims, result.axes["time"]) == (["time", "ch"], LinearAxis(1 / RATE, 0, "s"))
    np.testing.assert_allclose(result.data, expected, rtol=0, atol=1e-5 * expected.std(), strict=True)


def test_several_outputs_come_by_name():
    text = "mix = input | affine_transform(weights=w); slow = mix | downsample(factor=7); outputs mix, slow"
    weights = np.arange(8.0).reshape(4, 2)
    results = axdsp.apply(text, SAMPLES, RATE, {"w": weights})
    np.testing.assert_allclose(results["mix"].data, SAMPLES @ weights, atol=1e-12)
    np.testing.assert_array_equal(results["slow"].data, results["mix"].data[::7])
    assert results["slow"].axes["time"].gain == pytest.approx(0.007)


def test_an_axis_array_keeps_its_description():
    times = np.cumsum(np.abs(SAMPLES[:, 0]))
    axes = {"ch": CoordinateAxis(list("abcd"), ["ch"]), "time": CoordinateAxis(times, ["time"], "s")}
    given = AxisArray(SAMPLES.T, ["ch", "time"], axes, {"subject": 7}, "left")
    result = axdsp.apply("abs", given)
    assert (result.dims, result.axes, result.attrs, result.key) == (given.dims, axes, given.attrs, "left")
    np.testing.assert_array_equal(result.data, np.abs(given.data))
    result.data[0, 0] = 0


def test_inputs_of_a_dict_advance_together():
    pair = {"a": SAMPLES, "b": SAMPLES[::-1].astype(np.float32)}
    result = axdsp.apply("inputs a, b; (a, b) | add", pair, RATE)
    np.testing.assert_array_equal(result.data, pair["a"] + pair["b"])


def test_epochs_are_cut_across_the_ends_of_pieces():
    moments = np.arange(300, 49_000, 173)
    events = [Trigger(sample / RATE, value="ab"[sample % 2]) for sample in moments[::-1].tolist()]
    text = "inputs events, eeg; (eeg, events) | epochs(start=-0.2, end=0.8)"
    result = axdsp.apply(text, {"eeg": SAMPLES, "events": events}, RATE)
    np.testing.assert_array_equal(result.data, SAMPLES[moments[:, None] + np.arange(-200, 801)])
    assert result.axes["label"].data.tolist() == ["ab"[sample % 2] for sample in moments]


def test_rows_that_do_not_follow_each_other_have_their_own_times(caplog):
    text = "inputs eeg, events; (eeg, events) | sampler(buffer_dur=20, period=[0, 0.002])"
    result = axdsp.apply(text, {"eeg": SAMPLES, "events": [Trigger(1), Trigger(40), Trigger(99)]}, RATE)
    rows = np.rint(result.axes["time"].data * RATE).astype(int)
    assert rows.tolist() == [1001, 1002, 40_001, 40_002]
    np.testing.assert_array_equal(result.data, SAMPLES[rows])
    assert "sampler" in caplog.text


def test_a_stage_that_reduces_a_chunk_gets_the_whole_recording():
    result = axdsp.apply("aggregate(axis=time, operation=mean)", SAMPLES, RATE)
    assert result.dims == ["ch"]
    np.testing.assert_allclose(result.data, SAMPLES.mean(axis=0), strict=True)


@pytest.mark.parametrize(("rows", "pipeline"), [(0, "abs"), (5, "binned_aggregate(bin_duration=1)")])
def test_an_output_of_nothing_has_its_shape(rows, pipeline):
    assert axdsp.apply(pipeline, SAMPLES[:rows], RATE).data.shape == (0, 4)


@pytest.mark.parametrize(
    ("pipeline", "data", "rate", "cause"),
    [
        ("abs", SAMPLES, None, "needs its rate"),
        ("abs", SAMPLES, 0, "must be positive"),
        ("abs", np.ones((2, 2, 2)), RATE, "must be .time, ch."),
        ("abs", np.ma.array(SAMPLES), RATE, "mask"),
        ("abs", AxisArray.from_samples(SAMPLES, RATE), 500, "has another"),
        ("inputs a, b; (a, b) | add", SAMPLES, RATE, "dict with each"),
    ],
)
def test_a_mistake_is_named(pipeline, data, rate, cause):
    with pytest.raises(axdsp.Error, match=cause):
        axdsp.apply(pipeline, data, rate)


@pytest.mark.slow
def test_memory_grows_by_the_result_alone():
    # Not ru_maxrss, which starts at the peak of the parent, and so depends on the tests that ran before.
    program = """
import pathlib, numpy, axdsp
def peak(): return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
before, samples = peak(), numpy.broadcast_to(1.0, (2**21, 64))
result = axdsp.apply("filtfilt(order=2, cutoff=50) | downsample(factor=4)", samples, 1000)
print((peak() - before) / result.data.nbytes)
"""
    environment = clean_environment({"PYTHONPATH": paths.PYTHON_PATH})
    assert float(subprocess.check_output([sys.executable, "-c", program], env=environment)) < 1.25
