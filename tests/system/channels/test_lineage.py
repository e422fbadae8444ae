"""A change of channels resets whatever was made of them, and nothing else."""

import numpy as np
import pytest
import scipy.signal

import axdsp
from support.channels import HIGH_PASS, chunk, data_of, noise, reset_stages

HIDERS = [
    "affine_transform(weights=[[1, 2], [3, 4], [5, 6]])",
    "aggregate(axis=ch, operation=max)",
    'slicer(selection="1")',
    "aggregate(axis=ch) | abs | downsample(factor=2) | scale(scale=2)",
    'common_rereference | slicer(selection="A")',
    "window(window_dur=0.02, window_shift=0.02, zero_pad_until=none)"
    " | aggregate(axis=ch) | aggregate(axis=time)",
]


@pytest.mark.parametrize("policy", ["reset", "remap"])
@pytest.mark.parametrize("front", HIDERS)
def test_a_swap_resets_the_filter_behind_a_stage_that_hides_it(client, front, policy):
    if policy == "remap" and "common_rereference" in front:
        front = "aggregate(axis=ch, operation=min)"
    quiet = chunk(noise(200, 3, 1) * 0.01, "AXC", start=200)
    with client.open(f"{front} | {HIGH_PASS}", on_layout_change=policy) as session:
        session.process(chunk(noise(200, 3) + np.array([50, -20, 5]), "ABC"))
        reply = session.process(quiet)
    with client.open(f"{front} | {HIGH_PASS}") as fresh:
        np.testing.assert_array_equal(data_of(reply), data_of(fresh.process(quiet)))
    (reset,) = [each for each in reply.resets if each.stage == "butterworth_filter"]
    assert reset.reason == "labels"
    assert '"B" became "X"' in reset.detail


def test_a_swap_on_either_input_reaches_a_filter_behind_a_sum(client):
    text = f"inputs a, b; y = b | aggregate(axis=ch); x = a | aggregate(axis=ch); (x, y) | add | {HIGH_PASS}"
    with client.open(text) as session:
        for name in "ab":
            session.process(chunk(noise(50, 2), "AB"), input=name)
        reply = session.process(chunk(noise(50, 2), "AX", start=50), input="b")
    assert '"B" became "X"' in next(
        each.detail for each in reply.resets if each.stage == "butterworth_filter"
    )


def test_the_second_input_of_a_difference_counts_though_its_labels_are_dropped(client):
    with client.open(f"inputs a, b; (a, b) | difference | {HIGH_PASS}") as session:
        session.process(chunk(noise(50, 2), "AB"), input="a")
        session.process(chunk(noise(50, 2), "CD"), input="b")
        assert "butterworth_filter" in reset_stages(session.process(chunk(noise(50, 2), "CX", 50), input="b"))


@pytest.mark.parametrize(
    ("front", "later"),
    [
        ('slicer(selection="A,B")', "ABX"),
        ('slicer(selection="0")', "AXY"),
        ('slicer(selection="A,B") | aggregate(axis=ch)', "AXB"),
        ("affine_transform(weights=[[1], [2], [3]], channels=[A, B, C])", "CAB"),
        ("affine_transform(weights=[[1], [2]], channels=[A, B])", "BXA"),
        ("linear_transform(scale=[1, 2, 3], channels=[A, B, C])", "BCA"),
    ],
)
def test_a_change_that_does_not_reach_the_filter_leaves_it_alone(client, front, later):
    first, second = noise(100, 3), noise(100, 3, 1)
    moved = np.stack([second[:, "ABC".index(label)] if label in "ABC" else first[:, 0] for label in later], 1)
    with client.open(front) as alone, client.open(f"{front} | {HIGH_PASS}") as session:
        before = data_of(session.process(chunk(first, "ABC")))
        reply = session.process(chunk(moved, later, start=100))
        whole = data_of(alone.process(chunk(np.concatenate([first, second]), "ABC")))
    sos = scipy.signal.butter(4, 1, "highpass", fs=1000, output="sos")
    start = np.multiply.outer(scipy.signal.sosfilt_zi(sos), whole[0])
    expected, _ = scipy.signal.sosfilt(sos, whole, axis=0, zi=start)
    np.testing.assert_allclose(np.concatenate([before, data_of(reply)]), expected, atol=1e-9)
    assert "butterworth_filter" not in reset_stages(reply)


def test_a_phase_is_kept_behind_a_stage_that_hides_the_swap(client):
    with client.open("aggregate(axis=ch) | downsample(factor=4)") as session:
        session.process(chunk(noise(6, 2), "AB"))
        reply = session.process(chunk(noise(6, 2), "AX", start=6))
    assert reply.outputs["output"][0].axes["time"].offset == pytest.approx(0.008)
    assert not reply.resets


def test_the_hash_in_the_reply_is_the_inputs_own(client):
    given = chunk(noise(5, 2), "AB")
    with client.open(f"aggregate(axis=ch) | {HIGH_PASS}") as session:
        assert session.process(given).layout_hash == axdsp.layout_hash(given)


@pytest.mark.parametrize(
    "weights",
    [np.eye(3)[:, :2], np.eye(3)[:, [0, 2]], np.c_[np.eye(3), np.zeros(3)], np.ones((3, 2))],
    ids=range(4),
)
def test_affine_transform_keeps_the_labels_that_ezmsg_keeps(client, weights):
    from ezmsg.sigproc.affinetransform import AffineTransformTransformer

    from axdsp.ezmsg import to_ezmsg

    given = chunk(noise(4, 3), "ABC")
    expected = AffineTransformTransformer(weights=weights)(to_ezmsg(given)).axes["ch"].data.tolist()
    with client.open("affine_transform(weights=w)", {"w": weights}) as session:
        axis = session.process(given).outputs["output"][0].axes.get("ch")
    assert (axis.data.tolist() if axis else []) == expected


def test_channels_that_a_linear_axis_numbers_have_a_lineage_too(client):
    first, second = chunk(noise(50, 4)), chunk(noise(50, 4), start=50)
    first.axes["ch"], second.axes["ch"] = axdsp.LinearAxis(1, 0), axdsp.LinearAxis(1, 64)
    with client.open(f"aggregate(axis=ch) | {HIGH_PASS}") as session:
        session.process(first)
        assert "butterworth_filter" in reset_stages(session.process(second))
