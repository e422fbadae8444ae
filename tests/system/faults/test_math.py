"""Right answers from the arithmetic and aggregate stages where other software gives wrong ones."""

from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.parity import run
from support.streams import Form, cut, labels, noise, signal


def column(client, pipeline, values, dtype):
    return run(client, pipeline, [signal(np.array(values, dtype)[:, None])]).data[:, 0]


def notices(result):
    return [(i, notice.kind) for i, reply in enumerate(result.replies) for notice in reply.notices]


@pytest.mark.parametrize(
    ("pipeline", "values", "expected"),
    [
        ("abs", [-32768], [32768]),
        ("pow(exponent=2)", [200], [40000]),
        ("diff", [-30000, 30000], [0, 60000]),
        ("scale(scale=2)", [30000], [60000]),
        ("const_add(value=10000)", [30000], [40000]),
        ("const_difference(value=10000)", [-30000], [-40000]),
        ("binned_aggregate(bin_duration=0.002, operation=sum)", [30000, 30000], [60000]),
        ("log(base=2, clip_zero=true)", [0, -5, 8], [-126, -126, 3]),
    ],
)
def test_integers_do_not_wrap(client, pipeline, values, expected):
    actual = column(client, pipeline, values, "int16")
    assert actual.dtype == "float32"
    np.testing.assert_allclose(actual, expected, rtol=2e-7)


def test_sum_of_many_integer_channels(client):
    message = signal(np.full((3, 384), 100, "int16"))
    assert run(client, "aggregate(axis=ch, operation=sum)", [message]).data.tolist() == [38400] * 3


@pytest.mark.parametrize("to", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_conversion_saturates(client, dtype, to):
    limits = np.iinfo(to)
    values = [40000, -40000, 3e9, 1e30, -1e30, -1.9, 1.9, -0.5] * 2
    expected = [min(max(int(value), limits.min), limits.max) for value in values]
    actual = column(client, f"as_array(dtype={to})", [np.nan, np.inf, *values, np.nan], dtype)
    assert actual.tolist() == [0, limits.max, *expected, 0]


def test_a_constant_keeps_its_digits_in_float32(client):
    assert column(client, "const_add(value=-16777216.25)", [16777216], "float32").tolist() == [-0.25]


def test_sums_and_deviations_on_a_large_offset(client):
    message = noise(Form("float32"), rows=30000, mean=1e5)
    wide = message.data.astype("float64")
    result = run(client, "binned_aggregate(bin_duration=30, operation=[mean, std])", cut(message, 7000))
    np.testing.assert_allclose(result.data[0], np.stack([wide.mean(0), wide.std(0)], -1), rtol=1e-7)


@pytest.mark.parametrize(
    "pipeline", ["diff", "binned_aggregate(bin_duration=0.004, operation=[mean, median])"]
)
def test_a_lost_sample_stays_in_its_channel(client, pipeline):
    message = noise(rows=100)
    damaged = replace(message, data=message.data.copy())
    damaged.data[50, 0] = np.nan
    clean, actual = (run(client, pipeline, cut(stream)).data for stream in (message, damaged))
    lost = np.isnan(actual)
    assert lost.sum() == lost[:, 0].sum() == 2
    np.testing.assert_array_equal(actual[~lost], clean[~lost])


@pytest.mark.parametrize(
    ("rate", "duration", "samples"),
    [(100, 0.29, 29), (999.9998, 0.02, 20), (1200, 0.01, 12), (30000, 0.0011, 33)],
)
@pytest.mark.parametrize("fractional", ["true", "false"])
def test_a_count_that_is_nearly_whole_is_whole(client, rate, duration, samples, fractional):
    pipeline = f"binned_aggregate(bin_duration={duration}, operation=sum, fractional={fractional})"
    result = run(client, pipeline, cut(signal(np.ones((samples * 20, 1)), rate)))
    assert result.data[:, 0].tolist() == [samples] * 20
    np.testing.assert_allclose(result.stamps, np.arange(20) * samples / rate, atol=1e-12)


def test_stamps_follow_a_drifting_clock_for_an_hour(client):
    chunks = (signal(np.ones((1000, 1), "int8"), offset=i * 1.000012) for i in range(3600))
    with client.open("binned_aggregate(bin_duration=1)") as session:
        replies = list(session.stream(chunks))
    assert replies[-1].outputs["output"][0].axes["time"].offset == pytest.approx(3599.043188, abs=1e-9)
    assert not any(reply.resets for reply in replies[1:])


@pytest.mark.parametrize("operation", ["mean", "median"])
@pytest.mark.parametrize("channels", [2, 3])
def test_a_relabel_keeps_the_grid_and_drops_the_mixed_bin(client, operation, channels):
    before = signal(np.full((25, 2), 1000.0))
    after = signal(np.ones((25, channels)), offset=0.025, prefix="new")
    result = run(
        client, f"binned_aggregate(bin_duration=0.01, operation={operation})", [before, *cut(after, 3)]
    )
    np.testing.assert_allclose(result.stamps, [0, 0.01, 0.03, 0.04], atol=1e-12)
    assert [value for chunk in result.chunks for value in chunk.data[:, 0]] == [1000, 1000, 1, 1]
    assert [i for i, kind in notices(result) if kind == "bin_dropped"] == [1]
    assert result.reset_points() == [0]


def test_a_relabel_between_bins_drops_nothing(client):
    chunks = [signal(np.ones((20, 2))), signal(np.ones((20, 2)), offset=0.02, prefix="new")]
    result = run(client, "binned_aggregate(bin_duration=0.01)", chunks)
    assert (len(result.data), notices(result)) == (4, [])


@pytest.mark.parametrize("operation", ["sum", "median"])
def test_an_open_bin_survives_a_wider_dtype(client, operation):
    chunks = [signal(np.full((3, 1), 2, "int16")), signal(np.full((7, 1), 2.5), offset=0.003)]
    result = run(client, f"binned_aggregate(bin_duration=0.01, operation={operation})", chunks)
    assert result.data.tolist() == [[23.5 if operation == "sum" else 2.5]]


def test_the_time_of_a_peak_is_not_rounded_to_float32(client):
    message = signal(np.array([[0], [0], [5], [0]], "float32"), offset=1.7e9)
    result = run(client, "binned_aggregate(bin_duration=0.004, operation=argmax)", [message])
    assert result.data[0, 0] == pytest.approx(1.7e9 + 0.002, abs=1e-6)


@pytest.mark.parametrize(
    ("pipeline", "is_kept"),
    [
        ("pow", True),
        ("diff", True),
        ("aggregate(axis=ch)", True),
        ('ranged_aggregate(bands=[["c0", "c1"]])', True),
        ("threshold_crossing", True),
        ("aggregate(axis=time)", False),
        ("binned_aggregate(bin_duration=0.005)", False),
    ],
)
def test_a_flag_for_each_sample_stays_only_with_its_sample(client, pipeline, is_kept):
    message = noise(rows=10)
    flags = labels("time", np.arange(10) % 3 == 0)
    [chunk] = run(client, pipeline, [replace(message, axes={**message.axes, "filled": flags})]).chunks
    assert ("filled" in chunk.axes) == is_kept
    assert not is_kept or chunk.axes["filled"].data.tolist() == flags.data.tolist()


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("log(base=1)", "base"),
        ("clip(min=2, max=1)", "min"),
        ("diff(axis=ch)", "axis"),
        ("aggregate(axis=freq)", "freq"),
        ("aggregate(axis=ch, operation=argmax)", "one number for each"),
        ("ranged_aggregate(bands=[1, 2])", "pairs"),
        ("ranged_aggregate(axis=feat, bands=[[100, 200]])", "from 10 to 14"),
        ('ranged_aggregate(axis=feat, bands=[["a", "b"]])', "no list of labels"),
        ('ranged_aggregate(bands=[["x", "z"]])', "no label"),
        ("binned_aggregate(operation=[mean, mode])", "operation is mode"),
        ("binned_aggregate(operation=[])", "operation"),
        ("binned_aggregate(operation=[mean], newaxis=ch)", "newaxis"),
        ("binned_aggregate(bin_duration=1e-9)", "bin_duration"),
        ("as_array(dtype=complex64) | aggregate(axis=ch, operation=max)", "real samples"),
        ("signal_injector(frequency=1, time_dim=ch)", "time_dim"),
        ("quantize(max_val=0)", "max_val"),
        ("digitize(min_val=1, max_val=-1)", "max_val"),
        ("denormalize(low_rate=50)", "low_rate"),
        ("aggregate(axis=ch) | denormalize", '"ch"'),
        ("aggregate(axis=time) | ewma", "chunk dimension"),
        ("threshold_crossing(threshold=[1, 2])", "threshold has 2 values"),
        ("threshold_crossing(align_on_peak=true, max_peak_dur=0.001)", "max_peak_dur"),
        ("compare(level=[1, 2, 3, 4, 5])", "level has 5 values"),
    ],
)
def test_refusals_name_the_cause(client, pipeline, cause):
    with pytest.raises(axdsp.Error, match=cause) as refusal:
        run(client, pipeline, [noise(Form("float64", ("time", "ch", "feat")), rows=4)])
    assert refusal.value.code == "INVALID_ARGUMENT"
