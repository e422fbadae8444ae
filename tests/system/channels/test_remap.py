"""Under on_layout_change="remap", state goes with the labels."""

import numpy as np
import pytest

import axdsp
from support.channels import HIGH_PASS, chunk, data_of, kinds_of, noise, reset_stages
from support.cursor import Cursor
from support.probes import background, channel_map

STARTERS = [
    HIGH_PASS,
    "filter(coefs={b=[1, 2, 3, 2, 1], a=[1, -0.5, 0.3, -0.1]})",
    "fir_filter(order=31, cutoff=50)",
    "diff",
    "ewma",
    "adaptive_standard_scaler",
    "adaptive_lattice_notch_filter",
    "adaptive_lnc(line_freq=50, freq_time_constant=none)",
    "threshold_crossing(threshold=5, refrac_dur=0.004)",
    "threshold_crossing(threshold=1, auto_scale_tau=0.1)",
    "binned_aggregate(bin_duration=0.01, operation=median)",
]


@pytest.mark.parametrize("stage", STARTERS)
def test_a_new_channel_starts_as_in_a_fresh_session(client, stage):
    data = noise(300, 3) + 5
    data[100, 2] = 9
    with client.open(stage, on_layout_change="remap") as session, client.open(stage) as fresh:
        session.process(chunk(data[:100, :2], "AB"))
        # A layout with no rows, and a snapshot, come before its first sample.
        announced = session.process(chunk(data[:0], "BAX", 100))
        with client.restore(session.snapshot()) as restored:
            reply = restored.process(chunk(data[100:], "BAX", 100))
        np.testing.assert_array_equal(
            data_of(reply)[:, 2], data_of(fresh.process(chunk(data[100:], "BAX", 100)))[:, 2]
        )
    assert [(each.kept, each.added, each.removed) for each in announced.remaps] == [(["B", "A"], ["X"], [])]
    assert not announced.resets


@pytest.mark.parametrize("operation", ["mean", "max", "median", "nanmean"])
def test_a_channel_that_joins_within_a_bin_counts_as_having_had_its_first_value(client, operation):
    data = noise(10, 2) - 100
    data[:4, 1] = data[4, 1]
    with client.open(
        f"binned_aggregate(bin_duration=0.01, operation={operation})", on_layout_change="remap"
    ) as session:
        session.process(chunk(data[:4, :1], "A"))
        reply = session.process(chunk(data[4:], "AX", 4))
    np.testing.assert_allclose(data_of(reply)[0], getattr(np, operation)(data, axis=0))


def test_unplugging_an_array_leaves_the_others_undisturbed_behind_their_averages(client):
    table = np.array(
        [(f"{bank}{i}", bank) for bank in "wxyz" for i in range(4)], [("label", "U2"), ("bank", "U1")]
    )
    data, text = noise(400, 16), f"common_rereference(channel_groups=bank) | {HIGH_PASS}"
    left = table["bank"] != "x"

    def message(first, columns):
        return axdsp.AxisArray.from_samples(
            data[first : first + 200, columns], 1000, offset=first / 1000, labels=table[columns]
        )

    with client.open(text, on_layout_change="remap") as session, client.open(text) as unbroken:
        for each in (session, unbroken):
            each.process(message(0, slice(None)))
        reply = session.process(message(200, left))
        np.testing.assert_array_equal(
            data_of(reply), data_of(unbroken.process(message(200, slice(None))))[:, left]
        )
    assert not reply.resets
    assert reply.remaps[0].removed == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize(
    ("before", "after", "rate", "words"),
    [
        (None, None, 1000, "have no labels"),
        ("ABC", "AAB", 1000, "a label is repeated"),
        ("ABC", "AB", 500, "rate"),
    ],
)
def test_where_it_is_impossible_the_stage_resets_and_says_why(client, before, after, rate, words):
    with client.open(HIGH_PASS, on_layout_change="remap") as session:
        session.process(chunk(noise(50, 3), before))
        reply = session.process(chunk(noise(50, len(after or "AB")), after, 50, rate))
    assert reset_stages(reply) == ["butterworth_filter"]
    assert words in reply.resets[0].detail
    assert not reply.remaps


def test_held_values_follow_their_channels(client):
    with client.open("abs", on_layout_change="remap", non_finite="hold") as session:
        session.process(chunk([[1.0, 2.0]], "AB"))
        assert data_of(session.process(chunk(np.full((1, 3), np.nan), "BXA", 1))).tolist() == [[2, 0, 1]]


FEATURES = """
common_rereference | butterworth_filter(order=4, cuton=250) | threshold_crossing(threshold=-4.5)
| binned_aggregate(bin_duration=0.02, operation=sum) | ewma(time_constant=0.06)
| adaptive_standard_scaler(time_constant=100)
"""


def test_a_decoder_survives_a_swap_of_banks(client):
    """256 channels at 30 kHz, with cosine-tuned spikes, through features, a frozen scaler and weights."""
    cursor = Cursor(channels=256)
    with client.open(FEATURES) as training:
        bins = [cursor.step() for _ in range(300)]
        for raw, _ in bins[:100]:
            training.process(raw)
        training.update("adaptive_standard_scaler", accumulate=False)
        features = np.concatenate([data_of(training.process(raw)) for raw, _ in bins[100:]])
        calibration = training.calibration()
    intent = np.array([velocity for _, velocity in bins[100:]])
    weights = np.linalg.solve(features.T @ features + 300 * np.eye(256), features.T @ intent)
    decoder = (
        FEATURES.replace("=100)", "=100, accumulate=false)") + "| affine_transform(weights=w, channels=names)"
    )
    trial = [cursor.step() for _ in range(100)]
    intent, swapped = np.array([velocity for _, velocity in trial]), np.roll(np.arange(256), 128)

    def score(swap_at):
        with client.open(
            decoder, {"w": weights, "names": cursor.labels}, on_layout_change="remap"
        ) as session:
            session.load_calibration(calibration)
            chunks = [
                raw if i < swap_at else cursor.reordered(raw, swapped) for i, (raw, _) in enumerate(trial)
            ]
            decoded = np.concatenate([data_of(session.process(raw)) for raw in chunks])
        return 1 - np.square(decoded - intent)[10:].sum() / np.square(intent - intent.mean(axis=0))[10:].sum()

    steady = score(swap_at=len(trial))
    assert steady > 0.8
    assert score(swap_at=30) == pytest.approx(steady, abs=0.01)


@pytest.mark.parametrize("stage", ["add", "difference", "multiply", "concat(axis=side)"])
@pytest.mark.parametrize("is_bound", [False, True])
def test_two_inputs_that_reorder_in_turn_are_noticed_or_bound(client, stage, is_bound):
    order = "linear_transform(channels=[A, B, C])" if is_bound else "abs"
    text = f"inputs a, b; p = a | {order}; q = b | {order}; (p, q) | {stage} | {HIGH_PASS}"
    with client.open(text, on_layout_change="remap") as session:
        for name in "ab":
            session.process(chunk(noise(50, 3), "ABC"), input=name)
        first, second = (session.process(chunk(noise(50, 3), "CAB", 50), input=name) for name in "ab")
    assert (kinds_of(first), kinds_of(second)) == ([] if is_bound else ["order_differs"], [])
    assert reset_stages(second) == ([] if is_bound else ["butterworth_filter"])


def test_joined_channels_need_no_common_order(client):
    with client.open("inputs a, b; (a, b) | concat(axis=ch)") as session:
        session.process(chunk(noise(5, 2), "AB"), input="a")
        assert not session.process(chunk(noise(5, 2), "BA"), input="b").notices


def test_rows_that_mix_channels_go_although_calibration_follows_them(client):
    table = channel_map(32)
    data = background(200, table)
    with client.open("repair_channels", on_layout_change="remap") as session:
        session.process(axdsp.AxisArray.from_samples(data, 30000, labels=table))
        reply = session.process(axdsp.AxisArray.from_samples(data[:7, ::-1], 30000, labels=table[::-1]))
        assert len(session.read_state("repair_channels").blocks["block"]) == 7
    assert "it mixes channels" in reply.resets[0].detail


def test_state_that_is_loaded_reaches_a_channel_that_has_just_joined(client):
    data = noise(20, 3)
    with client.open("diff") as source, client.open("diff", on_layout_change="remap") as session:
        source.process(chunk(data[:10], "ABC"))
        session.process(chunk(data[:10, :2], "AB"))
        session.process(chunk(data[:0], "ABC", 10))
        session.load_state("diff", source.read_state("diff"))
        np.testing.assert_array_equal(
            data_of(session.process(chunk(data[10:], "ABC", 10))), np.diff(data, axis=0)[9:]
        )


def test_a_refused_chunk_leaves_nothing_in_a_channel_that_has_just_joined(client):
    text = "inputs a, b; steps = a | diff; (steps, b) | add(buffer_dur=0.02)"
    with client.open(text, on_layout_change="remap") as session:
        session.process(chunk(noise(10, 2), "AB"), input="a")
        session.process(chunk(noise(0, 3), "ABC", 10), input="a")
        before = session.read_state("steps").blocks["last"].copy()
        with pytest.raises(axdsp.Error, match="rows ahead"):
            session.process(chunk(noise(100, 3), "ABC", 10), input="a")
        np.testing.assert_array_equal(session.read_state("steps").blocks["last"], before)


@pytest.mark.parametrize(
    "stage", ['expr(formula="x * sin(60 * t)")', "ranged_aggregate(axis=time, bands=[[0, 0.015]])"]
)
def test_a_clock_that_all_channels_share_goes_on(client, stage):
    data = noise(20, 3)
    with client.open(stage, on_layout_change="remap") as session, client.open(stage) as unbroken:
        for each in (session, unbroken):
            each.process(chunk(data[:10], "ABC"))
        reply = session.process(chunk(data[10:, :0:-1], "CB", 10))
        expected = data_of(unbroken.process(chunk(data[10:], "ABC", 10)))
    assert not reply.resets
    np.testing.assert_array_equal(data_of(reply), expected[:, :0:-1])
