"""Seeded combinations of settings, dtype, layout, rate and cut, for each stage with one input.

The stage comes from the reference's own settings object, as it does for a user of the Python package.
"""

import importlib
import random
from dataclasses import replace

import numpy as np
import pytest
from ezmsg.event.peak import OutputFormat
from ezmsg.sigproc.activation import ActivationFunction
from ezmsg.sigproc.adaptive_lnc import CancelMethod
from ezmsg.sigproc.aggregate import AggregationFunction
from ezmsg.sigproc.butterworthfilter import ButterworthFilterSettings
from ezmsg.sigproc.downsample import DownsampleSettings
from ezmsg.sigproc.filter import FilterCoefficients
from ezmsg.sigproc.kaiser import KaiserFilterSettings
from ezmsg.sigproc.spectrogram import SpectrogramSettings
from ezmsg.sigproc.spectrum import SpectralOutput, SpectralTransform, WindowFunction

from axdsp.ezmsg import pipeline_from_settings
from support.parity import assert_close, assert_same_description, dense, run, run_reference
from support.streams import UNEVEN, Form, cut, labels, noise, with_channel_map

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

INF = float("inf")
FLAG = [False, True]
SOS = {"coef_type": ["sos"]}
OPERATIONS = [each for each in AggregationFunction if each.name not in ("NONE", "ARGMIN", "ARGMAX")]
CORNERS = {"order": [1, 2, 3, 4, 7], "cuton": [None, 5, 20, 40.5], "cutoff": [None, 10, 30, 45], **SOS}
BANDS = [ButterworthFilterSettings(order=order, cuton=10, cutoff=40, coef_type="sos") for order in (1, 4)]
HILBERT = {"order": [20, 51], "f_lo": [8, 12], "f_hi": [None, 30], "trans_lo": [4], "trans_hi": [5, 9]}
RUNNING = {"time_constant": [0.01, 0.1, 100], "reset_on_resume": FLAG}
BINS = {"bin_duration": [0.02, 0.0333, 0.1], "fractional": FLAG}
SPECTRAL = {"window": [*WindowFunction], "transform": [*SpectralTransform], "output": [*SpectralOutput]}
FRAMES = {"window_dur": [0.1, 0.0625], "window_shift": [None, 0.03125, 0.15]}
ANCHORS = ["beginning", "middle", "end"]
WEIGHTS = np.random.default_rng(0).standard_normal((5, 5))

# By the reference's class: the values that each setting is drawn from.
CHOICES = {
    "filter.FilterTransformer": {
        "coefs": [
            FilterCoefficients(np.array(b, float), np.array(a, float))
            for b, a in [([1, 2, 1], [4]), ([0, 0, 1], [1, 0.2, 0.1]), ([1, -1], [1, -0.995])]
        ]
    },
    "butterworthfilter.ButterworthFilterTransformer": CORNERS,
    "butterworthzerophase.ButterworthZeroPhaseTransformer": {
        **CORNERS,
        "cutoff": [10, 30, 45],
        "settle_cutoff": [0.01, 0.1],
        "max_pad_duration": [0.01, 0.1],
    },
    "cheby.ChebyshevFilterTransformer": {
        "order": [1, 2, 5],
        "ripple_tol": [0.5, 20],
        ("btype", "Wn"): [("low", 20), ("high", 20), ("band", (10, 30)), ("stop", (10, 30))],
        "cheby_type": ["cheby1", "cheby2"],
        **SOS,
    },
    "combfilter.CombFilterTransformer": {
        "fundamental_freq": [10, 12.5, 60],
        "num_harmonics": [1, 3, 7],
        "q_factor": [10, 100],
        "quality_scaling": ["constant", "proportional"],
        **SOS,
    },
    "firfilter.FIRFilterTransformer": {
        "order": [9, 21, 71],
        "cutoff": [20, [10, 30], [5, 10, 30]],
        "width": [None, 5],
        "window": ["hann", "flattop", ("tukey", 0.3), ("gaussian", 3), 5.0],
        "pass_zero": FLAG,
        "scale": FLAG,
    },
    "gaussiansmoothing.GaussianSmoothingFilterTransformer": {
        "sigma": [0.01, 0.031],
        "width": [1, 4, 6],
        "kernel_size": [None, 2, 7, 30],
        "causal": FLAG,
    },
    "kaiser.KaiserFilterTransformer": {
        "cutoff": [20, [10, 30]],
        "ripple": [20, 60],
        "width": [10, 30.5],
        "pass_zero": FLAG,
    },
    "fir_pmc.ParksMcClellanFIRTransformer": {
        "order": [10, 21, 50],
        "cuton": [None, 15],
        "cutoff": [25, 38],
        "transition": [4, 10],
        "weight_pass": [1, 3],
    },
    "fir_hilbert.FIRHilbertFilterTransformer": {**HILBERT, "norm_freq": [None, 20]},
    "fir_hilbert.FIRHilbertEnvelopeTransformer": HILBERT,
    "wavelets.CWTTransformer": {
        "frequencies": [[30.0], [20, 45]],
        "wavelet": ["morl", "mexh", "gaus1", "cgau3", "shan1-1", "fbsp2-1-1", "cmor2-1.5"],
    },
    "filterbank.FilterbankTransformer": {
        "kernels": [[np.ones(1)], [np.hanning(9), np.hanning(4)]],
        "new_axis": ["kernel", "band"],
    },
    "filterbankdesign.FilterbankDesignTransformer": {
        "filters": [[KaiserFilterSettings(cutoff=edge, ripple=30, width=15)] * 2 for edge in (20, [10, 30])]
    },
    "adaptive_lnc.AdaptiveLNCTransformer": {
        "line_freq": [15, 20],
        "num_harmonics": [1, 3],
        "freq_time_constant": [None, 0.5, INF],
        "max_freq_deviation": [None, 0, 2, INF],
        "cancel_method": [CancelMethod.NOTCH],
    },
    "downsample.DownsampleTransformer": {"target_rate": [None, 33, 50], "factor": [None, None, 3]},
    "window.WindowTransformer": {
        **FRAMES,
        "newaxis": [None, "epoch"],
        "zero_pad_until": ["full", "input", "shift", "none"],
        "anchor": ANCHORS,
    },
    "spectrum.SpectrumTransformer": {
        **SPECTRAL,
        "axis": ["time"],
        "out_axis": [None, "f"],
        "norm": [None, "forward", "ortho"],
        "do_fftshift": FLAG,
    },
    "spectrogram.SpectrogramTransformer": {**SPECTRAL, **FRAMES, "window_anchor": ANCHORS},
    "bandpower.BandPowerTransformer": {
        "spectrogram_settings": [SpectrogramSettings(window_dur=0.125, window_shift=s) for s in (0.05, 0.2)],
        "bands": [None, [(5, 40)], [(0, 20), (10, INF)]],
        "aggregation": OPERATIONS,
    },
    "singlebandpow.RMSBandPowerTransformer": {
        "bandpass": BANDS,
        "bin_duration": [0.05, 0.125],
        "apply_sqrt": FLAG,
    },
    "singlebandpow.SquareLawBandPowerTransformer": {
        "bandpass": BANDS,
        "lowpass": [ButterworthFilterSettings(order=2, cutoff=5, coef_type="sos")],
        "downsample": [DownsampleSettings(), DownsampleSettings(factor=3)],
    },
    "slicer.SlicerTransformer": {
        "axis": ["ch"],
        "selection": ["0", "-1", "+1", "1:", "0,0", "::2", "0:2,1", "-1,0", "2:0:-1", "1:3:"],
        "order": ["axis", "selection"],
    },
    "flatten.FlattenTransformer": {
        "sample_axis": [None, "sample"],
        "flatten_axes": [None, ("ch",)],
        "output_axis": ["ch", "feature"],
        "label_separator": ["/", ""],
    },
    "transpose.TransposeTransformer": {"axes": [("ch",), (1,), (..., "time")], "order": [None, "C", "F"]},
    "affinetransform.CommonRereferenceTransformer": {
        "mode": ["mean", "median"],
        "axis": ["ch"],
        "include_current": FLAG,
        "channel_groups": [None, [[0]], [[0, 1], [2, 3, 4]], [[4, 0, 2]]],
    },
    "affinetransform.AffineTransformTransformer": {
        "weights": [WEIGHTS, np.eye(5, dtype=int)[::-1], np.diag([1.0, 2, 0, 1, 1]), "car"],
        "axis": ["ch"],
        "right_multiply": FLAG,
    },
    "linear.LinearTransformTransformer": {
        "scale": [2, [3], [1, 2, 3, 4, 5]],
        "offset": [0, -1.5, [5, 4, 3, 2, 1]],
        "axis": ["ch"],
    },
    "aggregate.AggregateTransformer": {"axis": ["time"], "operation": OPERATIONS},
    "binned_aggregate.BinnedAggregateTransformer": {
        **BINS,
        "operation": [*OPERATIONS, tuple(OPERATIONS[:3])],
    },
    "diff.DiffTransformer": {"scale_by_fs": FLAG},
    "ewma.EWMATransformer": RUNNING,
    "detrend.DetrendTransformer": RUNNING,
    "scaler.AdaptiveStandardScalerTransformer": RUNNING,
    "math.pow.PowTransformer": {"exponent": [1, 2, 4, 0.5, 3.3]},
    "math.log.LogTransformer": {"base": [2, np.e, 10]},
    "math.scale.ScaleTransformer": {"scale": [-3, 1e-6]},
    "math.add.ConstAddTransformer": {"value": [0.1, 1e3]},
    "math.difference.ConstDifferenceTransformer": {"value": [0.1, 1e3], "subtrahend": FLAG},
    "math.clip.ClipTransformer": {"min": [None, -1, -INF], "max": [0.5, INF]},
    "activation.ActivationTransformer": {"function": [*ActivationFunction]},
    "quantize.QuantizeTransformer": {"min_val": [0, -2], "max_val": [2, 1000], "bits": [1, 12, 32, 40]},
    "digitize.DigitizeTransformer": {"min_val": [-2], "max_val": [2, 1000], "dtype": ["int16", "int32"]},
    "signalinjector.SignalInjectorTransformer": {
        "frequency": [7, 50],
        "amplitude": [1, 3],
        "mixing_seed": [1],
    },
    "event.binned.BinnedEventAggregator": {**BINS, "scale_output": FLAG, "scale_by_value": FLAG},
    "event.peak.ThresholdCrossingTransformer": {
        "threshold": [-1, 0.5, 1],
        "refrac_dur": [0, 0.001, 0.03125],
        "auto_scale_tau": [0, 0.1],
        "output_format": [*OutputFormat],
    },
}


def draw_reference(name, generator):
    module, _, kind = name.rpartition(".")
    package = "ezmsg" if module.startswith("event.") else "ezmsg.sigproc"
    settings = {}
    for names, values in CHOICES[name].items():
        value = generator.choice(values)
        settings |= dict(zip(names, value, strict=True)) if isinstance(names, tuple) else {names: value}
    return getattr(importlib.import_module(f"{package}.{module}"), kind)(**settings)


def draw_chunks(name, generator):
    layouts = [("time", "ch"), ("ch", "time"), ("time", "ch", "feat"), ("feat", "ch", "time")]
    form = Form(
        generator.choice(["float64", "float32", "int16", "int32"]),
        # The reference finds events in two dimensions only.
        generator.choice(layouts[:2] if name.startswith("event.peak") else layouts),
    )
    # At these rates, no duration above is within rounding of a whole number of samples without being one.
    message = noise(form, 200, generator.choice([128.0, 256.0]), seed=generator.randrange(100))
    numbered = replace(message, axes={**message.axes, "ch": labels("ch", range(10, 15))})
    message = generator.choice([message, numbered, with_channel_map(message)])
    return cut(message, 50 if name.startswith("spectrum") else generator.choice([50, UNEVEN]))


@pytest.mark.parametrize("name", CHOICES)
def test_random_combinations(client, name):
    for seed in range(8):
        generator = random.Random(f"{name} {seed}")
        reference, chunks = draw_reference(name, generator), draw_chunks(name, generator)
        ours = run(client, pipeline_from_settings([reference]), chunks).chunks
        theirs = [message for messages in run_reference(reference, chunks)[0] for message in messages]
        # The reference's banks lose these, and its scaler's first score is the root of a rounding error.
        ignore = ["attrs", "chunk_dim"] if name.startswith(("wavelets", "filterbank")) else []
        is_loose = name.startswith("scaler") and ours[0].data.dtype == "float64"
        try:
            assert theirs
            for actual, expected in zip(ours, theirs, strict=True):
                assert_same_description(actual, expected, ignore)
            joined = [np.concatenate([dense(each.data).ravel() for each in side]) for side in (ours, theirs)]
            assert_close(*joined, 1e-7 if is_loose else None)
        except AssertionError as failure:
            raise AssertionError(f"seed {seed}, {reference.settings}: {failure}") from failure
