"""Under remap, the offline and probe stages carry each channel's state to its new place."""

import numpy as np
import pytest

import axdsp
from support.parity import Run, stage
from support.probes import channel_map, plant_spikes
from support.whole import chunks_of, notices_of

TABLE = channel_map(12)
ORDER = np.random.default_rng(1).permutation(12)
EPOCHS = (
    "marks = input | find_triggers(channel=AP0, threshold=15); (input, marks) | epochs(start=-0.1, end=0.1)"
)


def spiking():
    data = 8 * np.random.default_rng(0).standard_normal((1500, 12))
    plant_spikes(data, TABLE, range(45, 1450, 50), np.arange(29) % 12)
    return data


def streamed(pipeline, before, after, change=700):
    """The channels `before` become `after` at the row `change`."""
    data = spiking()
    chunks = [
        *chunks_of(data[:change, before], 1000, 100, labels=TABLE[before]),
        *chunks_of(data[change:, after], 1000, 100, labels=TABLE[after], offset=change / 1000),
    ]
    with axdsp.open(pipeline, on_layout_change="remap") as session:
        return Run([*map(session.process, chunks), session.finish()])


def channel(run, label):
    return np.concatenate(
        [chunk.data[..., list(chunk.axes["ch"].data["label"]).index(label)] for chunk in run.chunks]
    )


def assert_undisturbed(pipeline, before, after, change=700):
    changed, unbroken = streamed(pipeline, before, after, change), streamed(pipeline, before, before)
    assert not [reset for reply in changed.replies[1:-1] for reset in reply.resets]
    for label in TABLE["label"][np.intersect1d(before, after)]:
        assert np.any(channel(unbroken, label))
        np.testing.assert_array_equal(channel(changed, label), channel(unbroken, label))


@pytest.mark.parametrize(
    "pipeline",
    [
        "filtfilt(cuton=50)",
        "phase_shift",
        "welch(window_dur=0.064, average_dur=0.3)",
        "detect_peaks(radius=0, threshold=4)",
        EPOCHS,
        EPOCHS + " | average",
    ],
)
@pytest.mark.parametrize("change", [200, 700])
def test_channels_come_go_and_move(pipeline, change):
    assert_undisturbed(pipeline, np.arange(10), ORDER[ORDER != 3], change)


@pytest.mark.parametrize("pipeline", ["spatial_highpass", "detect_peaks(threshold=4, exclude_dur=0.01)"])
def test_stages_that_mix_neighbours_follow_a_reorder(pipeline):
    assert_undisturbed(pipeline, ORDER, ORDER[::-1])


def test_a_waiting_snippet_is_cut_from_its_own_channel():
    pipeline = "peaks = input | detect_peaks(noise=8, threshold=8); (input, peaks) | snippets(end=0.03)"
    changed, unbroken = streamed(pipeline, np.arange(12), ORDER), streamed(pipeline, ORDER, ORDER)
    assert len(changed.data) == 29
    np.testing.assert_array_equal(changed.data, unbroken.data)


@pytest.mark.parametrize(
    ("processor", "values"),
    [
        ("phase_shift", {"shifts": TABLE["sample_shift"].tolist()}),
        ("detect_peaks", {"noise": list(range(4, 16))}),
        ("place_channels", {"positions": [[0, i] for i in range(12)]}),
    ],
)
def test_values_go_by_labels_or_say_that_they_do_not(processor, values):
    bound = stage(processor, **values, channels=TABLE["label"].tolist())
    changed, unbroken = streamed(bound, np.arange(12), ORDER), streamed(bound, np.arange(12), np.arange(12))
    np.testing.assert_array_equal(changed.data, unbroken.data)
    assert not notices_of(changed, "bound_by_position")
    assert notices_of(streamed(stage(processor, **values), np.arange(12), ORDER), "bound_by_position")
