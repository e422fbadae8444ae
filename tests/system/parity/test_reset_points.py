"""Where every Core stage resets, on a stream of changing layouts and on one of windows."""

import numpy as np
import pytest
from ezmsg.sigproc.ewma import EWMATransformer

import axdsp
from support.parity import run, run_reference
from support.streams import changing_stream, windowed_stream

WINDOW = "window_dur=0.08, window_shift=0.04"

# Stages whose state is keyed on the whole layout.
BY_LAYOUT = [
    "adaptive_standard_scaler",
    "affine_transform(weights=car, axis=ch)",
    "butterworth_filter(order=2, cutoff=10)",
    "butterworth_zero_phase(order=2, cutoff=30)",
    "chebyshev_filter(order=2, ripple_tol=1, Wn=10)",
    "comb_filter(fundamental_freq=10, num_harmonics=2)",
    "common_rereference(axis=ch)",
    "detrend",
    "diff",
    "ewma",
    "filter(coefs={b=[1, -1], a=[1]})",
    "fir_filter(order=9, cutoff=10)",
    "flatten",
    "gaussian_smoothing_filter(sigma=0.02)",
    "linear_transform(scale=2)",
    'ranged_aggregate(axis=ch, bands=[["a", "z"]])',
    'slicer(selection="0:2", axis=ch)',
    "transpose(axes=[ch])",
    f"window(newaxis=epoch, {WINDOW})",
]
# The same, but they work only along `time`.
ALONG_TIME = [
    f"band_power(spectrogram_settings={{{WINDOW}}}, bands=[[10, 30]])",
    "rate",
    "rms_band_power(bandpass={order=2, cuton=10, cutoff=30})",
    f"spectrogram({WINDOW})",
    "threshold_crossing(threshold=0.5)",
]
# Stages that keep their phase through a change of channels.
BY_RATE = ["binned_aggregate(bin_duration=0.05)", "downsample(factor=3)"]
STATELESS = [
    "abs",
    "aggregate(axis=ch)",
    "as_array(dtype=float32)",
    "clip(min=0)",
    "compare",
    "const_add(value=1)",
    "const_difference(value=1)",
    "log",
    "modify_axis(name_map={ch=channel})",
    "pow",
    "scale(scale=2)",
]

EVERY_CHANGE = [0, 3, 5, 6, 7, 8]
REASONS = {0: "first", 3: "labels", 5: "shape", 6: "rate", 7: "key", 8: "dims"}


def test_the_streams_reset_the_reference_where_expected():
    assert run_reference(EWMATransformer(), changing_stream())[1] == EVERY_CHANGE[1:]
    assert run_reference(EWMATransformer(), windowed_stream())[1] == [3, 5]
    assert run_reference(EWMATransformer(), windowed_stream(None))[1] == [1, 2, 3, 4, 5]
    assert run_reference(EWMATransformer(), windowed_stream(None, advancing=False))[1] == [1, 2, 3]


@pytest.mark.parametrize("pipeline", [*BY_LAYOUT, *ALONG_TIME, "decimate(factor=2)"])
def test_every_change_of_layout_resets(client, pipeline):
    result = run(client, pipeline, changing_stream())
    assert result.reset_points() == EVERY_CHANGE
    assert {i: result.replies[i].resets[0].reason for i in EVERY_CHANGE} == REASONS


@pytest.mark.parametrize("pipeline", BY_LAYOUT + ALONG_TIME)
def test_a_reset_stage_is_a_fresh_one(client, pipeline):
    stream = changing_stream()
    continued = run(client, pipeline, stream[:5])
    continued.replies = continued.replies[3:]
    np.testing.assert_array_equal(continued.data, run(client, pipeline, stream[3:5]).data)


@pytest.mark.parametrize("pipeline", BY_RATE)
def test_only_rate_and_key_move_the_phase(client, pipeline):
    assert run(client, pipeline, changing_stream()).reset_points() == [0, 6, 7]


def test_decimate_keeps_its_phase_while_its_filter_resets(client):
    result = run(client, "decimate(factor=5)", changing_stream()[:6])
    np.testing.assert_allclose(np.diff(result.stamps), 0.05)


@pytest.mark.parametrize(
    ("jitter", "points"), [(True, [0, 1, 2, 3, 5, 6, 7, 8, 9]), (False, [0, 3, 5, 6, 7, 8, 9])]
)
def test_spectrum_also_resets_on_the_length(client, jitter, points):
    assert run(client, "spectrum(axis=time)", changing_stream(jitter)).reset_points() == points


@pytest.mark.parametrize("pipeline", STATELESS)
def test_stateless_stages_never_reset(client, pipeline):
    for stream in (changing_stream(), windowed_stream(), windowed_stream(None)):
        assert run(client, pipeline, stream).reset_points() == []


@pytest.mark.parametrize("pipeline", BY_LAYOUT + BY_RATE)
@pytest.mark.parametrize(
    ("chunk_dim", "advancing", "points"),
    [("win", True, [0, 3, 5]), (None, True, [0, 1, 2, 3, 4, 5]), (None, False, [0, 1, 2, 3])],
)
def test_after_a_window(client, pipeline, chunk_dim, advancing, points):
    result = run(client, pipeline, windowed_stream(chunk_dim, advancing))
    assert result.reset_points() == ([0] if pipeline in BY_RATE else points)


@pytest.mark.parametrize("pipeline", ALONG_TIME)
def test_stages_along_time_refuse_windows(client, pipeline):
    with pytest.raises(axdsp.Error, match="time") as refusal:
        run(client, pipeline, windowed_stream())
    assert refusal.value.code == "INVALID_ARGUMENT"
