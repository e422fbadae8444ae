"""The running averages, quantisers and denormalize, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.denormalize import DenormalizeTransformer
from ezmsg.sigproc.detrend import DetrendTransformer
from ezmsg.sigproc.digitize import DigitizeTransformer
from ezmsg.sigproc.ewma import EWMATransformer
from ezmsg.sigproc.quantize import QuantizeTransformer
from ezmsg.sigproc.scaler import AdaptiveStandardScalerTransformer

from support.parity import Run, assert_close, check, stage
from support.streams import FORMS, Form, cut, noise, signal, take

RUNNING = {
    "ewma": EWMATransformer,
    "detrend": DetrendTransformer,
    "adaptive_standard_scaler": AdaptiveStandardScalerTransformer,
}

# The reference takes the variance as a difference of two means. For the first sample, whose score is 0, that
# leaves a rounding error of which it takes the root. The fault tests hold ours to 1e-12 of the definition.
SCALER_TOLERANCE = 1e-7

every_running_stage = pytest.mark.parametrize("name", RUNNING)


def compare(client, name, chunks, **settings):
    is_loose = name == "adaptive_standard_scaler" and chunks[0].data.dtype == "float64"
    tolerance = SCALER_TOLERANCE if is_loose else None
    return check(client, stage(name, **settings), RUNNING[name](**settings), chunks, tolerance=tolerance)


@every_running_stage
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_running_stages(client, name, form):
    compare(client, name, cut(noise(form)))
    compare(client, name, cut(noise(form, ch=37, mean=1), [0, 90, 1]), time_constant=0.004, axis="time")


@pytest.mark.parametrize("name", ["ewma", "detrend"])
def test_complex_samples(client, name):
    compare(client, name, cut(noise(Form("complex128"))), time_constant=0.05)


@every_running_stage
@pytest.mark.parametrize("reset_on_resume", [False, True])
def test_freezing_and_passthrough(client, name, reset_on_resume):
    """One sample a chunk, since in a longer one the reference adapts even while it is frozen."""
    changes = {
        20: {"accumulate": False},
        30: {"accumulate": True},
        40: {"passthrough": True},
        50: {"passthrough": False},
    }
    settings = {"time_constant": 0.03, "reset_on_resume": reset_on_resume}
    reference = RUNNING[name](**settings)
    replies, expected = [], []
    with client.open(stage(name, **settings)) as session:
        for i, chunk in enumerate(cut(noise(rows=70), 1)):
            if i in changes:
                session.update(name, **changes[i])
                reference.update_settings(replace(reference.settings, **changes[i]))
            replies.append(session.process(chunk))
            expected.append(reference(chunk).data)
    assert_close(Run(replies).data, np.concatenate(expected), SCALER_TOLERANCE if "scaler" in name else None)


@pytest.mark.parametrize("loaded_first", [True, False])
def test_calibration_from_the_reference(client, loaded_first):
    """The recipe of the manual."""
    message = noise(rows=400, mean=3)
    reference = AdaptiveStandardScalerTransformer(time_constant=0.5)
    reference(take(message, 0, 200))
    first, second = reference.state.samps_ewma.state, reference.state.vars_sq_ewma.state
    weight = 1 - (1 - first.alpha) ** first.n_seen
    mean, square = (state.zi.ravel() / (1 - state.alpha) / weight for state in (first, second))
    blocks = {"mean": mean, "variance": square - mean**2, "weight": np.full_like(mean, weight)}

    rest = cut(take(message, 200, 400))
    with client.open("adaptive_standard_scaler(time_constant=0.5)") as session:
        if not loaded_first:
            session.process(take(noise(seed=9), 0, 200))
        session.load_state("adaptive_standard_scaler", blocks)
        ours = Run([session.process(chunk) for chunk in rest])
    assert_close(ours.data, np.concatenate([reference(chunk).data for chunk in rest]))


@pytest.mark.parametrize("recording", ["ecog_lfp", "eeg_biosemi", "emg", "ecg"])
@every_running_stage
def test_recordings(client, recordings, recording, name):
    source = recordings[recording]
    # The first NaN of the ecg is at 3106. The reference's variance does not survive a large offset.
    data = source.data[:3000] - source.data[0] * (name == "adaptive_standard_scaler")
    compare(client, name, cut(signal(data, source.rate), 333), time_constant=0.5)


@pytest.mark.parametrize("bits", [1, 2, 8, 9, 16, 17, 32, 33, 53])
def test_quantize(client, bits):
    for form in FORMS:
        span = 1500 if form.dtype == "int16" else 1.5
        settings = {"min_val": -span, "max_val": span / 2, "bits": bits}
        check(
            client, stage("quantize", **settings), QuantizeTransformer(**settings), cut(noise(form, rows=52))
        )


def test_quantize_rounds_halves_to_even(client):
    halves = signal(np.arange(-2, 258, 0.5)[:, None])
    check(client, "quantize(max_val=255)", QuantizeTransformer(max_val=255), [halves])


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
def test_digitize(client, dtype):
    for form in FORMS:
        span = 1500 if form.dtype == "int16" else 1.5
        settings = {"min_val": -span, "max_val": span / 3, "dtype": dtype}
        check(
            client, stage("digitize", **settings), DigitizeTransformer(**settings), cut(noise(form, rows=52))
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": 0},
        {"seed": 2**63 - 1},
        {"distribution": "normal", "seed": 3, "low_rate": 5, "high_rate": 20},
        {"distribution": "constant", "low_rate": 1, "high_rate": 4},
    ],
    ids=str,
)
def test_denormalize(client, settings):
    for form in [*FORMS[:5], Form("float32", ("time", "feat", "ch"))]:
        check(
            client,
            stage("denormalize", **settings),
            DenormalizeTransformer(**settings),
            cut(noise(form, rows=52)),
        )


def test_normal_baselines_follow_numpy_through_rejections(client):
    """So many draws take every branch of the ziggurat, and one wrong turn would shift all that follow."""
    settings = {"distribution": "normal", "seed": 11}
    message = replace(signal(np.zeros((1, 60000))), axes={})
    check(client, stage("denormalize", **settings), DenormalizeTransformer(**settings), [message])
