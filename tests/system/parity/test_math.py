"""The stages that work sample by sample, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.activation import ActivationTransformer
from ezmsg.sigproc.asarray import AsArrayTransformer
from ezmsg.sigproc.diff import DiffTransformer
from ezmsg.sigproc.math.abs import AbsTransformer
from ezmsg.sigproc.math.add import ConstAddTransformer
from ezmsg.sigproc.math.anscombe import AnscombeTransformer, InverseAnscombeTransformer
from ezmsg.sigproc.math.clip import ClipTransformer
from ezmsg.sigproc.math.difference import ConstDifferenceTransformer
from ezmsg.sigproc.math.invert import InvertTransformer
from ezmsg.sigproc.math.log import LogTransformer
from ezmsg.sigproc.math.pow import PowTransformer
from ezmsg.sigproc.math.scale import ScaleTransformer
from ezmsg.sigproc.signalinjector import SignalInjectorTransformer

from support.parity import assert_close, check, run, run_reference, stage
from support.streams import FORMS, Form, cut, labels, noise, signal

REFERENCES = {
    "abs": AbsTransformer,
    "activation": ActivationTransformer,
    "anscombe": AnscombeTransformer,
    "clip": ClipTransformer,
    "const_add": ConstAddTransformer,
    "const_difference": ConstDifferenceTransformer,
    "diff": DiffTransformer,
    "inverse_anscombe": InverseAnscombeTransformer,
    "invert": InvertTransformer,
    "log": LogTransformer,
    "pow": PowTransformer,
    "scale": ScaleTransformer,
    "signal_injector": SignalInjectorTransformer,
}

FOR_COMPLEX_TOO = [
    ("abs", {}),
    ("pow", {}),
    ("pow", {"exponent": 0.5}),
    ("pow", {"exponent": -1}),
    ("pow", {"exponent": 0}),
    ("pow", {"exponent": 3}),
    ("pow", {"exponent": -2}),
    ("pow", {"exponent": 1.7}),
    ("log", {}),
    ("log", {"base": 0.5}),
    ("scale", {}),
    ("scale", {"scale": -0.37}),
    ("const_add", {"value": 0.01}),
    ("const_difference", {"value": 1.5}),
    ("const_difference", {"value": 1.5, "subtrahend": False}),
    ("invert", {}),
]
POINTWISE = [
    *FOR_COMPLEX_TOO,
    ("clip", {"min": -0.3}),
    ("clip", {"max": 0.7}),
    ("clip", {"min": -0.3, "max": 0.7}),
    ("anscombe", {}),
    *[("inverse_anscombe", {"method": method}) for method in ("exact", "asymptotic", "algebraic")],
    *[("activation", {"function": function}) for function in ("sigmoid", "expit", "logit", "log_expit")],
]
ALONG_TIME = [("diff", {}), ("diff", {"scale_by_fs": True, "axis": "time"})]
INJECTORS = [
    ("signal_injector", {"frequency": 12.5, "mixing_seed": 0}),
    ("signal_injector", {"frequency": 60, "amplitude": 300, "mixing_seed": 2**40 + 7}),
]


def cases(settings):
    return pytest.mark.parametrize(("name", "settings"), settings, ids=[stage(n, **s) for n, s in settings])


def compare(client, name, settings, chunks, **options):
    return check(client, stage(name, **settings), REFERENCES[name](**settings), chunks, **options)


@cases(POINTWISE + ALONG_TIME + INJECTORS)
def test_every_form(client, name, settings):
    for form in FORMS:
        compare(client, name, settings, cut(noise(form, rows=52)))


@cases(FOR_COMPLEX_TOO + ALONG_TIME)
def test_complex_samples(client, name, settings):
    for dtype in ("complex64", "complex128"):
        compare(client, name, settings, cut(noise(Form(dtype), rows=52)))


@cases([*POINTWISE, *[("pow", {"exponent": exponent}) for exponent in (101, -0.3, 3.9, 4.1)]])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_value_across_the_range(client, name, settings, dtype):
    """An error relative to the RMS would hide all but the largest results, so each is judged alone."""
    limits = np.finfo(dtype)
    magnitudes = np.geomspace(float(limits.tiny) * 8, float(limits.max) / 8, 1500)
    values = np.r_[magnitudes, -magnitudes, np.linspace(-40, 40, 997), 0, 1, -1, np.inf, -np.inf, np.nan]
    message = signal(values.astype(dtype)[:, None])
    [[expected]], _ = run_reference(REFERENCES[name](**settings), [message])
    with np.errstate(over="ignore"):
        rounded = expected.data.astype(dtype)
    actual = run(client, stage(name, **settings), [message]).data
    # The exact inverse cancels near its root, and a fractional power multiplies a logarithm's error.
    floor = 1e-14 if name == "inverse_anscombe" else 4 * limits.tiny
    ulps = 2000 if (name, dtype) == ("pow", "float64") else 4
    np.testing.assert_allclose(actual, rounded, rtol=ulps * limits.eps, atol=floor)


def test_magnitude_neither_overflows_nor_underflows(client):
    values = np.array([3e200 + 4e200j, 3e-200 - 4e-200j, 0, complex(np.inf, np.nan), 3 + 4j] * 5)
    actual = run(client, "abs", [signal(values[:, None])]).data
    np.testing.assert_allclose(actual[:, 0], np.abs(values), rtol=1e-15)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_log_floor_follows_the_dtype(client, dtype):
    chunks = cut(noise(Form(dtype)))
    compare(client, "log", {"clip_zero": True}, chunks, widened=False)


@pytest.mark.parametrize(
    ("name", "settings"), [("activation", {"function": "none"}), ("signal_injector", {})]
)
def test_defaults_that_pass_data_on(client, name, settings):
    check(client, name, REFERENCES[name](**settings), cut(noise(Form("int16"))), dtype="int16")


def test_irregular_times(client):
    message = noise()
    times = labels("time", np.cumsum(np.random.default_rng(1).uniform(0.001, 0.003, 300)), unit="s")
    chunks = cut(replace(message, axes={**message.axes, "time": times}))
    compare(client, "diff", {"scale_by_fs": True}, chunks)
    # The reference's injector takes regular times only.
    wave = np.sin(2 * np.pi * 9 * times.data)[:, None] * np.random.default_rng(0).uniform(-1, 1, 5)
    assert_close(run(client, "signal_injector(frequency=9)", chunks).data, message.data + wave)


@pytest.mark.parametrize(
    "dtype", [None, "float32", "float64", "complex64", "int16", "int32", "int64", "bool"]
)
def test_as_array(client, dtype):
    for form in FORMS:
        check(
            client,
            stage("as_array", dtype=dtype),
            AsArrayTransformer(dtype=dtype),
            cut(noise(form, rows=52)),
            dtype=dtype or form.dtype,
            widened=False,
            tolerance=0,
        )


@pytest.mark.parametrize("recording", ["ecog_lfp", "eeg_biosemi", "emg", "ecg"])
def test_recordings(client, recordings, recording):
    source = recordings[recording]
    reference = [DiffTransformer(), PowTransformer(), ConstAddTransformer(value=1), LogTransformer()]
    check(
        client, "diff | pow | const_add(value=1) | log", reference, cut(signal(source.data, source.rate), 997)
    )
