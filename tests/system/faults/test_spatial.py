"""Inputs that damage a common average or a matrix elsewhere, and the right result for each."""

import numpy as np
import pytest
from scipy.linalg import block_diag

import axdsp
from support.parity import assert_close, run, stage
from support.streams import Form, cut, noise, signal, with_channel_map

STATISTICS = {"mean": np.mean, "median": np.median}


@pytest.mark.parametrize("mode", STATISTICS)
def test_an_integer_sum_does_not_wrap(client, mode):
    result = run(client, stage("common_rereference", mode=mode), [signal(np.full((10, 384), 100, np.int16))])
    assert result.data.dtype == np.float32
    assert not result.data.any()


def test_integer_weights_and_scales_do_not_wrap(client):
    message = signal(np.array([[30000, 30000]], np.int16))
    assert run(client, "affine_transform(weights=[[2], [2]])", [message]).data.tolist() == [[120000]]
    assert run(client, "linear_transform(scale=2, offset=1)", [message]).data.tolist() == [[60001, 60001]]


@pytest.mark.parametrize("mode", STATISTICS)
@pytest.mark.parametrize("include_current", [True, False])
def test_a_reference_uses_the_finite_channels(client, mode, include_current):
    message = noise(Form("float32"), 40, ch=70)
    data = message.data
    data[3, 0], data[4, 69], data[10:20, 33], data[30, 1:], data[31] = np.nan, np.inf, np.nan, np.nan, np.nan
    result = run(
        client, stage("common_rereference", mode=mode, include_current=include_current), cut(message)
    )
    expected = data.astype(float)
    for row in expected:
        finite = row[np.isfinite(row)]
        if len(finite) > (not include_current):
            row[:] = (row - STATISTICS[mode](finite)) * len(finite) / (len(finite) - (not include_current))
    assert_close(result.data, expected)


@pytest.mark.parametrize(
    "text", ["common_rereference(channel_groups=bank)", "affine_transform(weights=car, channel_groups=bank)"]
)
@pytest.mark.parametrize("level", [0, 2055])
def test_a_nan_leaves_other_groups_and_rows_bit_identical(client, text, level):
    message = with_channel_map(noise(Form("float32"), 60, mean=level, ch=12))
    clean = run(client, text, [message]).data
    message.data[7, 5] = np.nan
    damaged = run(client, text, [message]).data
    assert np.isnan(damaged[7, 5])
    damaged[7, 4:8] = clean[7, 4:8]
    np.testing.assert_array_equal(damaged, clean)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_matrix_spreads_non_finite_values_only_through_its_weights(client, dtype):
    data = np.array([[1, np.nan, 3], [np.inf, 2, 3], [1, 2, 3]], dtype)
    text = "affine_transform(weights=[[1, -1, 0, 0], [0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 7]])"
    expected = [[4, np.nan, np.nan, 7], [np.inf, -np.inf, 2, 7], [4, 1, 2, 7]]
    np.testing.assert_array_equal(run(client, text, [signal(data)]).data, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_wide_matrix_does_the_same(client, dtype):
    random = np.random.default_rng(0)
    weights = random.standard_normal((70, 150)) * (random.random((70, 150)) < 0.5)
    data = noise(Form(dtype), 60, mean=100, ch=70).data
    data[random.integers(0, 60, 40), random.integers(0, 70, 40)] = [np.nan, np.inf, -np.inf, np.inf] * 10
    with np.errstate(invalid="ignore"):
        expected = np.where(weights != 0, data[:, :, None] * weights, 0).sum(axis=1)
    assert_close(
        run(client, "affine_transform(weights=w)", [signal(data)], arrays={"w": weights}).data, expected
    )


@pytest.mark.parametrize(("dtype", "decades"), [("float32", 30), ("float64", 300)])
def test_coordinates_are_right_at_every_magnitude(client, dtype, decades):
    random = np.random.default_rng(0)
    scales = 10 ** random.uniform(-decades, decades, (2000, 1))
    edges = [[0, 0], [-1, 0], [0, -1], [1, 1], [np.inf, 1], [np.nan, 1]]
    points = np.vstack([random.standard_normal((2000, 2)) * scales, edges]).astype(dtype)
    x, y = points.astype(float).T
    close = 4 * np.finfo(dtype).eps
    polar = run(client, "coordinate_spaces", [signal(points)]).data
    np.testing.assert_allclose(polar, np.stack([np.hypot(x, y), np.arctan2(y, x)], axis=1), close)
    angles = (random.standard_normal(2000) * 10 ** random.uniform(-3, 9, 2000)).astype(dtype)
    result = run(client, "coordinate_spaces(mode=pol2cart)", [signal(np.stack([angles**0, angles], axis=1))])
    turned = np.exp(1j * angles.astype(float))
    np.testing.assert_allclose(result.data, np.stack([turned.real, turned.imag], axis=1), 0, close)


@pytest.mark.parametrize("mode", STATISTICS)
@pytest.mark.parametrize("bad", ["[1, 40, 41]", "[c1, 40, c41]", "marked"])
def test_bad_channels_are_left_out_but_still_rereferenced(client, mode, bad):
    message = noise(ch=50)
    message.data[:, [1, 40, 41]] *= 1e3
    text = f"common_rereference(mode={mode}, bad_channels={bad})"
    result = run(client, text, cut(message), arrays={"marked": np.array([1, 40, 41])})
    good = np.delete(message.data, [1, 40, 41], axis=1)
    assert_close(result.data, message.data - STATISTICS[mode](good, axis=1, keepdims=True), 1e-14)


def test_a_group_of_only_bad_channels_is_unchanged_with_a_notice(client):
    message = noise(ch=4)
    result = run(
        client, "common_rereference(channel_groups=[[0, 1], [2, 3]], bad_channels=[0, 1])", [message]
    )
    np.testing.assert_array_equal(result.data[:, :2], message.data[:, :2])
    assert [notice.kind for notice in result.replies[0].notices] == ["no_reference"]


def test_weights_and_bad_channels_change_without_a_reset(client):
    first, second = cut(noise(ch=2), 150)
    with client.open("common_rereference | affine_transform(weights=[[1, 0], [0, 1]])") as session:
        session.process(first)
        assert not session.update("affine_transform", weights=np.array([[0.0, 2], [2, 0]])).resets
        assert not session.update("common_rereference", bad_channels=[1]).resets
        reply = session.process(second)
    assert not reply.resets
    assert_close(reply.outputs["output"][0].data, 2 * (second.data - second.data[:, :1])[:, ::-1])


@pytest.mark.parametrize("channels", [3, 64, 384])
def test_float32_keeps_its_precision_under_a_large_level(client, channels):
    levels = np.repeat([20550.0, -900.0], channels)
    data = (noise(rows=30, ch=2 * channels).data + levels).astype(np.float32)
    groups = np.arange(2 * channels).reshape(2, -1)
    average = block_diag(*[np.eye(channels) - 1 / channels] * 2)
    dense = block_diag(*np.random.default_rng(0).standard_normal((2, channels, channels)))
    arrays = {
        "groups": groups,
        "average": average,
        "centred": np.vstack([dense, -levels @ dense]),
        "shift": -levels / 3,
    }
    for text, expected in {
        "common_rereference(channel_groups=groups)": data @ average,
        "affine_transform(weights=average)": data @ average,
        "affine_transform(weights=centred)": (data - levels) @ dense,
        "linear_transform(scale=0.3333333333333333, offset=shift)": (data - levels) / 3,
    }.items():
        assert_close(run(client, text, [signal(data)], arrays=arrays).data, expected)


def test_a_large_channel_does_not_disturb_a_small_one_that_it_has_no_weight_for(client):
    data = np.array([[1e9, 2e9, 3e9, 1e-9]], np.float32)
    text = "affine_transform(weights=[[1, 0], [1, 0], [1, 0], [1, 1]])"
    assert run(client, text, [signal(data)]).data[0, 1] == data[0, 3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("common_rereference(mode=average)", "mode"),
        ("common_rereference(channel_groups=shank)", '"shank".*label, bank, x, number'),
        ("common_rereference(channel_groups=[[0, 1], [1, 2]])", "channel 1 twice"),
        ("common_rereference(channel_groups=[[0, 5]])", "channel_groups holds 5"),
        ("common_rereference(channel_groups=[bank, [0]])", "channel_groups"),
        ("common_rereference(bad_channels=[0.5])", "bad_channels holds 0.5"),
        ("common_rereference(bad_channels=[Z1])", '"Z1"'),
        ("aggregate(axis=ch) | common_rereference", "no dimension of channels"),
        ('affine_transform(weights="weights.csv")', "files are never opened"),
        ("affine_transform(weights=[1, 2, 3, 4, 5])", "must be a matrix"),
        ("affine_transform(weights=[[1, 2], [3]])", "weights"),
        ("affine_transform(weights=[[1], [2]])", "2 x 1.*5 channels"),
        ("affine_transform(weights=broken)", r"weights\[0\]\[1\] is nan"),
        ("linear_transform(scale=[1, 2])", "scale"),
        ("linear_transform(axis=time, offset=[1, 2])", "chunk dimension"),
        ("coordinate_spaces", "5 entries"),
    ],
)
def test_misleading_settings_are_refused(client, text, words):
    with pytest.raises(axdsp.Error, match=words) as refusal:
        run(client, text, [with_channel_map(noise())], arrays={"broken": np.array([[0, np.nan]])})
    assert refusal.value.code == "INVALID_ARGUMENT"
