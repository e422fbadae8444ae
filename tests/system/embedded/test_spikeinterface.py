"""A pipeline as a SpikeInterface recording, against SciPy and SpikeInterface's own steps."""

import numpy as np
import pytest

import axdsp

pytestmark = pytest.mark.slow
RATE, ROWS = 30000, 45001
RANGES = [(0, 1), (0, 900), (17, 18), (4001, 9000), (9000, 9000)]


@pytest.fixture(scope="module")
def recording():
    """Two segments of counts that drift around an offset, on a probe of two shanks."""
    import probeinterface
    from spikeinterface.core import NumpyRecording

    random = np.random.default_rng(0)
    segments = [
        random.normal(0, 40, (rows, 16)) + random.normal(0, 3, (rows, 16)).cumsum(0) for rows in (ROWS, 9500)
    ]
    made = NumpyRecording([(each + 5000).astype(np.int16) for each in segments], RATE, t_starts=[0, 10])
    probe = probeinterface.generate_multi_shank(2, num_columns=1, num_contact_per_column=8)
    probe.set_device_channel_indices(np.arange(16))
    made = made.set_probe(probe) or made
    made.set_channel_gains(0.5)
    made.set_channel_offsets(-2500.0)
    made.set_property("inter_sample_shift", np.arange(16) % 4 / 4)
    return made


def ranges_of(rows):
    return [*RANGES, (rows - 300, rows), (0, rows)]


def assert_any_range_gives(ours, expected, segment=0):
    assert (ours.get_num_samples(segment), ours.get_num_channels()) == expected.shape
    for start, stop in ranges_of(len(expected)):
        traces = ours.get_traces(segment, start, stop)
        assert traces.dtype == ours.get_dtype()
        np.testing.assert_allclose(traces, expected[start:stop], rtol=0, atol=2e-5 * expected.std())


@pytest.mark.parametrize("segment", [0, 1])
def test_any_range_equals_scipy_on_the_whole(recording, segment):
    from scipy import signal

    ours = axdsp.spikeinterface.preprocess(
        recording, "filtfilt(order=5, cuton=300) | common_rereference(mode=median)"
    )
    sos = signal.butter(5, 300, "high", fs=RATE, output="sos")
    filtered = signal.sosfiltfilt(sos, recording.get_traces(segment).astype(float), axis=0)
    assert_any_range_gives(ours, filtered - np.median(filtered, axis=1, keepdims=True), segment)
    assert ours.is_filtered() and ours.get_times(segment)[0] == 10 * segment
    np.testing.assert_array_equal(ours.get_traces(0, 5, 9, return_in_uV=True), ours.get_traces(0, 5, 9) / 2)


@pytest.mark.parametrize(
    "pipeline",
    [
        "butterworth_filter(order=4, cuton=30)",
        "fir_filter(order=101, cutoff=3000) | ewma(time_constant=0.002)",
        "decimate(target_rate=7500)",
        "filtfilt(order=3, cuton=300) | spatial_highpass",
        "filtfilt(order=3, cuton=300) | phase_shift | common_rereference(radius=[10, 100])",
    ],
)
def test_any_range_equals_one_run_over_the_whole(recording, pipeline):
    columns = [*recording.get_channel_locations().T, np.arange(16) // 8, np.arange(16) % 4 / 4]
    channels = np.rec.fromarrays(columns, names="x,y,shank,sample_shift")
    whole = axdsp.AxisArray.from_samples(recording.get_traces(0) - np.float32(5000), RATE, labels=channels)
    assert_any_range_gives(
        axdsp.spikeinterface.preprocess(recording, pipeline), axdsp.apply(pipeline, whole).data
    )


def test_the_remaining_channels_keep_their_probe(recording):
    ours = axdsp.spikeinterface.preprocess(recording, 'slicer(selection="6:10") | downsample(factor=3)')
    assert (ours.channel_ids.tolist(), ours.sampling_frequency) == ([6, 7, 8, 9], RATE / 3)
    np.testing.assert_array_equal(ours.get_probe().contact_positions, recording.get_channel_locations()[6:10])
    np.testing.assert_array_equal(
        ours.get_traces(1, 3, 9, [9, 7]), recording.get_traces(1)[9:27:3, [9, 7]] - 5000
    )
    np.testing.assert_allclose(ours.get_times(1), recording.get_times(1)[::3])


@pytest.mark.filterwarnings("ignore:The extractor is not serializable")
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_worker_processes_save_it(recording, tmp_path, context):
    from spikeinterface.core import load

    stored = recording.save(folder=tmp_path / "raw", progress_bar=False)
    ours = axdsp.spikeinterface.preprocess(
        stored, "filtfilt(order=3, cuton=300) | scale(scale=w)", {"w": 2.0}
    )
    ours.dump_to_json(tmp_path / "steps.json")
    options = {"n_jobs": 2, "chunk_size": 7000, "mp_context": context, "progress_bar": False}
    saved = load(tmp_path / "steps.json").save(folder=tmp_path / "clean", **options)
    assert saved.has_probe()
    assert_any_range_gives(saved, ours.get_traces(0))


@pytest.mark.parametrize(
    ("pipeline", "reason"),
    [
        ("adaptive_lnc", "unbounded_memory"),
        ("repair_channels", "unbounded_memory"),
        ("butterworth_zero_phase(order=2, cuton=300)", "unbounded_memory"),
        ("window(window_dur=0.1, window_shift=0.1)", "bad_pipeline"),
        ("aggregate(axis=ch)", "bad_pipeline"),
    ],
)
def test_a_pipeline_that_cannot_be_lazy_is_refused(recording, pipeline, reason):
    with pytest.raises(axdsp.Error) as caught:
        axdsp.spikeinterface.preprocess(recording, pipeline)
    assert caught.value.reason == reason
