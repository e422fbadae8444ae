"""The stages that mix channels, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.affinetransform import AffineTransformTransformer, CommonRereferenceTransformer
from ezmsg.sigproc.coordinatespaces import CoordinateMode, CoordinateSpacesTransformer
from ezmsg.sigproc.linear import LinearTransformTransformer
from scipy.linalg import block_diag

from support.parity import assert_close, check, run, stage
from support.streams import FORMS, Form, cut, labels, noise, signal, with_channel_map

COMPLEX = Form("complex64", ("time", "ch"))


def check_rereference(client, chunks, **settings):
    return check(
        client, stage("common_rereference", **settings), CommonRereferenceTransformer(**settings), chunks
    )


def check_affine(client, weights, chunks, ignore=(), **settings):
    text = stage("affine_transform", **settings).replace("(", "(weights=w, " if settings else "(weights=w")
    reference = AffineTransformTransformer(weights=weights, **settings)
    return check(client, text, reference, chunks, arrays={"w": weights}, ignore=ignore)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("mode", ["mean", "median"])
@pytest.mark.parametrize("axis", [None, "ch"])
def test_rereference_in_every_form(client, form, mode, axis):
    check_rereference(client, cut(noise(form)), mode=mode, axis=axis)


@pytest.mark.parametrize("mode", ["mean", "median", "passthrough"])
@pytest.mark.parametrize("include_current", [True, False])
@pytest.mark.parametrize("groups", [None, "bank", ["bank", "x"], [[0, 5, 2], [7], [], [8, 9]], []], ids=str)
def test_rereference_settings(client, mode, include_current, groups):
    chunks = cut(with_channel_map(noise(ch=12)))
    check_rereference(client, chunks, mode=mode, include_current=include_current, channel_groups=groups)


@pytest.mark.parametrize("seed", range(12))
def test_rereference_of_random_groups_with_ties(client, seed):
    random = np.random.default_rng(seed)
    channels = int(random.integers(2, 300))
    membership = random.integers(0, seed % 4 + 2, channels)
    if seed % 2:
        membership.sort()
    groups = [np.flatnonzero(membership == group).tolist() for group in range(1, 5)]
    data = random.integers(-(3**seed), 3**seed + 1, (60, channels)).astype(
        ["float32", "float64"][seed % 3 > 0]
    )
    for mode in ("mean", "median"):
        settings = {"mode": mode, "include_current": seed % 5 > 1, "channel_groups": groups}
        check_rereference(client, cut(signal(data)), **settings)


def test_rereference_of_complex_data_and_along_time(client):
    check_rereference(client, cut(noise(COMPLEX)))
    check_rereference(client, cut(noise(), 50), axis="time")


@pytest.mark.parametrize("name", ["ecog_lfp", "eeg_biosemi"])
@pytest.mark.parametrize("mode", ["mean", "median"])
def test_rereference_of_recordings(client, recordings, name, mode):
    recording = recordings[name]
    check_rereference(client, cut(signal(recording.data[:2000], recording.rate), 500), mode=mode)


@pytest.mark.parametrize("form", [*FORMS, COMPLEX], ids=str)
def test_affine_in_every_form(client, form):
    check_affine(client, np.random.default_rng(0).standard_normal((5, 5)), cut(noise(form)), axis="ch")


@pytest.mark.parametrize("right_multiply", [True, False])
@pytest.mark.parametrize("shape", [(5, 5), (6, 5), (5, 2), (6, 9)], ids=str)
def test_affine_shapes(client, shape, right_multiply):
    weights = np.random.default_rng(1).standard_normal(shape)
    weights = weights if right_multiply else weights.T
    result = check_affine(client, weights, cut(noise()), ["ch"], right_multiply=right_multiply)
    if shape[1] == 5:
        assert result.chunks[0].axes["ch"].data.tolist() == ["c0", "c1", "c2", "c3", "c4"]
    else:
        assert "ch" not in result.chunks[0].axes


@pytest.mark.parametrize("weights", ["car", "identity", "passthrough", None])
@pytest.mark.parametrize("groups", [None, "bank", [[0, 1, 4], [2, 9]]], ids=str)
def test_affine_named_weights(client, weights, groups):
    settings = {"weights": weights, "channel_groups": groups}
    chunks = cut(with_channel_map(noise(ch=12)))
    check(client, stage("affine_transform", **settings), AffineTransformTransformer(**settings), chunks)


def test_affine_along_time(client):
    check_affine(client, np.random.default_rng(2).standard_normal((50, 50)), cut(noise(), 50), axis="time")


@pytest.mark.parametrize("seed", range(40))
def test_affine_equals_numpy_at_any_size_and_structure(client, seed):
    random = np.random.default_rng(seed)
    blocks = [
        random.standard_normal(random.integers(1, 160 // (1 + seed % 5), 2)) for _ in range(1 + seed % 5)
    ]
    weights = block_diag(*blocks)
    if seed % 3 == 1:
        weights = random.permutation(random.permutation(weights), axis=1)
    if seed % 4 == 3:
        weights[:, ::7] = 0
    bias = random.standard_normal(weights.shape[1]) * (seed % 2)
    data = random.standard_normal((130, len(weights))) + 30 * (seed % 7 > 3)
    data = data.astype("float32" if seed < 25 else "float64")
    arrays = {"w": np.vstack([weights, bias]) if seed % 2 else weights}
    result = run(client, "affine_transform(weights=w)", cut(signal(data), (1, 5, 6, 9, 100)), arrays=arrays)
    assert_close(result.data, data @ weights + bias)


@pytest.mark.parametrize("form", [*FORMS, COMPLEX], ids=str)
def test_linear_transform_in_every_form(client, form):
    settings = {"scale": [1.0, -2.0, 0.5, 3.0, 0.1], "offset": [0.0, 1.0, 2.0, 3.0, -4.0], "axis": "ch"}
    check(
        client,
        stage("linear_transform", **settings),
        LinearTransformTransformer(**settings),
        cut(noise(form)),
    )


@pytest.mark.parametrize(
    ("dims", "settings"),
    [
        (("time", "ch"), {}),
        (("time", "ch"), {"scale": 2.5, "offset": [1.0], "axis": "time"}),
        (("time", "ch", "feat"), {"scale": [1.0, 2.0, 3.0], "offset": -1.0}),
        (("time", "ch", "feat"), {"offset": np.arange(15.0).reshape(5, 3)}),
        (("ch", "time", "feat"), {"scale": np.arange(5.0).reshape(5, 1, 1)}),
    ],
)
def test_linear_transform_broadcasts(client, dims, settings):
    chunks = cut(noise(Form("float64", dims)))
    check(client, stage("linear_transform", **settings), LinearTransformTransformer(**settings), chunks)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("mode", CoordinateMode)
def test_coordinate_spaces(client, form, mode):
    message = noise(form, ch=2)
    message = replace(message, axes={**message.axes, "ch": labels("ch", "ab", unit="m")})
    reference = CoordinateSpacesTransformer(mode=mode, axis="ch")
    check(client, stage("coordinate_spaces", mode=mode, axis="ch"), reference, cut(message))
