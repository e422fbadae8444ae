"""From events to averages, beside MNE: find_triggers, rereference, epochs and average."""

from dataclasses import replace

import mne
import numpy as np
import pytest
import scipy.stats

import axdsp
from support.parity import Run, stage
from support.whole import chunks_of, notices_of, row_axis, run_whole, worst_error

mne.set_log_level("ERROR")
LABELS = ["Fp1", "F7", "Cz", "M1", "M2"]
CUT = "inputs eeg, events; (eeg, events) | "


def made_up(rate, seconds=30, count=40):
    """Samples, and events of three kinds. The first and the last are too near an end."""
    generator = np.random.default_rng(2)
    data = 50 + generator.standard_normal((int(rate * seconds), len(LABELS)))
    times = np.linspace(0.05, seconds - 0.2, count) + generator.uniform(0, 0.1, count)
    times[1::4] = (np.floor(times[1::4] * rate) + 0.5) / rate  # halfway between two samples
    return data, list(zip(times, generator.choice(["left", "right", "rest"], count).tolist(), strict=True))


def raw_of(data, rate, kinds="eeg"):
    return mne.io.RawArray(data.T.copy(), mne.create_info(LABELS[: data.shape[1]], rate, kinds))


def mne_epochs(data, rate, events, start, end, **options):
    kinds = {"left": 1, "right": 2, "rest": 3}
    table = np.array([[np.round(time * rate), 0, kinds[label]] for time, label in events], int)
    return mne.Epochs(
        raw_of(data, rate), table, kinds, start, end, preload=True, **{"baseline": None} | options
    )


@pytest.mark.parametrize(
    ("rate", "start", "end", "baseline"),
    [
        (160, -0.2, 0.8, (-0.2, 0)),
        (256, -0.2, 0.8, (-0.2, 0)),
        (250, -0.25, 0.25, (None, -0.05)),
        (500.5, -0.3, -0.1, (None, None)),
        (49, 0.1, 0.5, None),
        (100, 0, 0, None),
    ],
)
@pytest.mark.parametrize("lag", [-5, 0.99])
def test_epochs_have_mnes_samples(rate, start, end, baseline, lag):
    data, events = made_up(rate)
    expected = mne_epochs(data, rate, events, start, end, baseline=baseline)
    settings = stage("epochs", start=start, end=end, baseline=baseline and list(baseline))
    ours = run_whole(CUT + settings, data, rate, (37, 1, 200), labels=LABELS, events=events, lag=lag)
    first, time = ours.chunks[0], ours.chunks[0].axes["time"]
    assert (first.dims, first.chunk_dim) == (["epoch", "time", "ch"], "epoch")
    np.testing.assert_allclose(ours.data, expected.get_data().transpose(0, 2, 1), rtol=0, atol=1e-12)
    np.testing.assert_allclose(
        time.offset + time.gain * np.arange(ours.data.shape[1]), expected.times, atol=1e-12
    )
    assert list(zip(row_axis(ours, "epoch"), row_axis(ours, "label"), strict=True)) == [
        events[i] for i in expected.selection
    ]
    assert len(notices_of(ours, "trigger_rejected")) == len(events) - len(expected)


def test_rejected_epochs_are_mnes_and_are_reported():
    data, events = made_up(200)
    data[[1000, 3100, 4444], [0, 2, 2]] += 30
    expected = mne_epochs(data, 200, events, -0.2, 0.6, reject={"eeg": 20})
    ours = run_whole(CUT + "epochs(start=-0.2, end=0.6, reject=20)", data, 200, labels=LABELS, events=events)
    np.testing.assert_array_equal(ours.data, expected.get_data().transpose(0, 2, 1))
    spoilt = [(events[i][0], log[0]) for i, log in enumerate(expected.drop_log) if set(log) & set(LABELS)]
    assert len(spoilt) >= 3
    assert [(n.values["time"], n.values["channel"]) for n in notices_of(ours, "epoch_rejected")] == spoilt


def test_triggers_may_come_in_any_order_but_not_too_late():
    ramp = np.arange(1000.0)[:, None]
    events = [(7, 1), (3, 2.0), (5, None), (4, 1.5)]
    ours = run_whole(CUT + "epochs(start=0, end=0.1)", ramp, 100, 10, events=events, lag=-100)
    assert (list(ours.data[:, 0, 0]), list(row_axis(ours, "label"))) == (
        [300, 400, 500, 700],
        ["2", "1.5", "", "1"],
    )
    late = run_whole(CUT + "epochs(start=0, end=0.1, late=0.5)", ramp, 100, 1, events=events[:1], lag=0.6)
    assert (late.chunks, len(notices_of(late, "trigger_rejected"))) == ([], 1)


@pytest.mark.parametrize(("jump", "tolerance", "firsts"), [(5, 0, [50, 150]), (0.02, 0.03, [50, 93, 150])])
def test_an_epoch_never_spans_a_gap(jump, tolerance, firsts):
    before, after = chunks_of(np.arange(200.0)[:, None], 100, 100)
    after = replace(after, axes=after.axes | {"time": replace(after.axes["time"], offset=1 + jump)})
    with axdsp.open(CUT + f"epochs(start=0, end=0.1, tolerance={tolerance})") as session:
        sent = [("events", axdsp.Trigger(time)) for time in (0.5, 0.95, 1.5 + jump)] + [
            ("eeg", before),
            ("eeg", after),
        ]
        ours = Run([session.process(message, input=name) for name, message in sent])
    assert list(ours.data[:, 0, 0]) == firsts
    assert len(notices_of(ours, "trigger_rejected")) == 3 - len(firsts)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("start=1, end=0", "must not be after"),
        ("start=0, end=1, baseline=[-0.2, 0]", "within the epoch"),
        ("start=0, end=1, baseline=0.2", r"\[from, to\]"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(axdsp.Error, match=message):
        run_whole(f"{CUT}epochs({settings})", np.zeros((10, 2)), 100)


@pytest.mark.parametrize("later", ["spectrum", "flatten", "aggregate(axis=time)", "spectrum | flatten"])
def test_later_stages_keep_the_labels(later):
    data, events = made_up(100)
    ours = run_whole(f"{CUT}epochs(start=-0.2, end=0.5) | {later}", data, 100, labels=LABELS, events=events)
    assert list(zip(row_axis(ours, "epoch"), row_axis(ours, "label"), strict=True)) == events[1:-1]


@pytest.mark.parametrize("lengths", [30, 100000])
def test_averages_and_errors_are_mnes(lengths):
    data, events = made_up(160)
    expected = mne_epochs(data, 160, events, -0.2, 0.8)
    pipeline = "inputs eeg, events; output, error = (eeg, events) | epochs(start=-0.2, end=0.8) | average"
    ours = run_whole(pipeline, data, 160, lengths, events=events)
    (means,), (errors,) = ours.chunks, ours.replies[-1].outputs["error"]
    assert list(means.axes["label"].data) == list(errors.axes["label"].data) == ["left", "rest", "right"]
    for row, label in enumerate(means.axes["label"].data):
        assert means.axes["count"].data[row] == len(expected[label])
        np.testing.assert_allclose(means.data[row].T, expected[label].average().data, rtol=1e-12)
        np.testing.assert_allclose(errors.data[row].T, expected[label].standard_error().data, rtol=1e-9)


def test_a_running_average_gives_each_change_for_many_labels():
    data = np.random.default_rng(3).standard_normal((400, 2))
    codes = np.random.default_rng(4).integers(1, 13, 399)
    pipeline = """inputs eeg, events
                  output, error = (eeg, events) | epochs(start=0, end=0) | average(running=true, ddof=1)"""
    ours = run_whole(pipeline, data, 1, (1, 3), events=list(enumerate(codes.tolist())))
    so_far = [data[: i + 1][codes[: i + 1] == code].mean(0) for i, code in enumerate(codes)]
    np.testing.assert_allclose(ours.data[:399, 0], so_far)
    assert list(row_axis(ours, "label")) == [str(code) for code in [*codes, *range(1, 13)]]
    errors = [scipy.stats.sem(data[:399][codes == code]) for code in range(1, 13)]
    np.testing.assert_allclose(ours.replies[-1].outputs["error"][0].data[:, 0], errors)


@pytest.mark.slow
def test_a_real_evoked_response_is_mnes(recordings):
    raw = mne.io.read_raw_edf(recordings.directory / "motor_imagery_edf" / "S001R04.edf", preload=True)
    pipeline = """inputs eeg, events; clean = eeg | filtfilt(order=4, cuton=1, cutoff=30)
                  (clean, events) | epochs(start=-0.2, end=0.8, baseline=[-0.2, 0]) | average"""
    events = list(zip(raw.annotations.onset, raw.annotations.description.tolist(), strict=True))
    (ours,) = run_whole(pipeline, raw.get_data().T, 160, events=events).chunks
    raw.filter(1, 30, method="iir")
    expected = mne.Epochs(raw, *mne.events_from_annotations(raw), -0.2, 0.8, baseline=(-0.2, 0), preload=True)
    for row, label in enumerate(["T0", "T1", "T2"]):
        assert (ours.axes["label"].data[row], ours.axes["count"].data[row]) == (label, len(expected[label]))
        # MNE extends the recording further than SciPy does, which shows in the first and last epochs.
        assert worst_error(ours.data[row].T, expected[label].average().data) < 2e-3


def found_triggers(data, settings):
    """The row and the label of each, as an epoch of one sample shows them."""
    pipeline = f"marks = input | find_triggers({settings}); (input, marks) | epochs(start=0, end=0)"
    ours = run_whole(pipeline, data, 100, (7, 1, 30), labels=LABELS[: data.shape[1]])
    return list(zip(np.round(100 * row_axis(ours, "epoch")), row_axis(ours, "label"), strict=True))


@pytest.mark.parametrize("mask", [None, 255])
def test_codes_give_mnes_events(mask):
    codes = np.random.default_rng(5).choice([0, 0, 1, 2, 7, 256, 258], 80).repeat(5)
    data = np.c_[np.ones(400), np.r_[3, 3, codes[2:]]].astype(np.int32)
    raw = raw_of(data.astype(float), 100, ["eeg", "stim"])
    expected = mne.find_events(raw, "F7", consecutive=True, mask=mask)
    assert found_triggers(data, f"channel=F7, mask={mask or 'none'}") == [
        (at, str(code)) for at, _, code in expected
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", [(2, "rising"), (4, "rising"), (9, "rising")]),
        (", edge=falling, value=off", [(1, "off"), (3, "off"), (7, "off")]),
        (", edge=both, refractory_dur=0.03", [(1, "falling"), (4, "rising"), (7, "falling")]),
    ],
)
def test_edges(settings, expected):
    data = np.array([5, 0, 5, 0, 5, np.nan, 5, 1, 0, 2.5])[:, None]
    assert found_triggers(data, "threshold=2.5" + settings) == expected


def test_find_triggers_needs_one_channel():
    with pytest.raises(axdsp.Error, match="channel="):
        found_triggers(np.zeros((5, 2)), "threshold=1")


def test_sampler_warns_of_its_leak():
    ours = run_whole(
        CUT + "sampler(buffer_dur=2, period=[0, 0.1]) | ewma(time_constant=1)", np.ones((300, 1)), 100, 50
    )
    assert len(notices_of(ours, "epochs_run_together")) == 1


@pytest.mark.parametrize("to", ["[M1, M2]", '"M[12]"', "[3, M2]"])
def test_a_new_reference_is_mnes(to):
    data, _ = made_up(100, 2)
    expected = raw_of(data, 100).set_eeg_reference(["M1", "M2"]).get_data().T
    np.testing.assert_allclose(
        run_whole(f"rereference(to={to})", data, 100, labels=LABELS).data, expected, atol=1e-12
    )


def test_bipolar_pairs_are_mnes():
    data, _ = made_up(100, 2)
    expected = mne.set_bipolar_reference(raw_of(data, 100), ["Fp1", "F7"], ["F7", "Cz"]).pick(
        ["Fp1-F7", "F7-Cz"]
    )
    ours = run_whole("rereference(pairs=[[Fp1, F7], [F7, Cz]])", data, 100, labels=LABELS)
    assert list(ours.chunks[0].axes["ch"].data) == expected.ch_names
    np.testing.assert_allclose(ours.data, expected.get_data().T, atol=1e-12)


def test_bad_channels_takes_patterns():
    data, _ = made_up(100, 2)
    ours = run_whole('common_rereference(bad_channels=["M.", Cz])', data, 100, labels=LABELS).data
    np.testing.assert_allclose(ours, data - data[:, :2].mean(1, keepdims=True), atol=1e-12)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("rereference(to=[A1])", '"A1", which is no label'),
        ("rereference(pairs=[[Cz, Pz]])", '"Pz", which is no label'),
        ("rereference(to=[])", "empty"),
        ("rereference", "needs one of"),
        ('common_rereference(bad_channels=["EOG.*"])', "matches none"),
    ],
)
def test_a_missing_reference_is_refused_by_name(pipeline, message):
    with pytest.raises(axdsp.Error, match=message):
        run_whole(pipeline, np.zeros((3, 5)), 100, labels=LABELS)
