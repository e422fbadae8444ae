"""Every processor in the engine, beside its counterpart in the reference, on 256 channels of float32."""

import importlib
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sparse
from ezmsg.baseproc.util.message import SampleTriggerMessage
from ezmsg.event.rate import EventRateSettings
from ezmsg.sigproc.aggregate import AggregationFunction
from ezmsg.sigproc.butterworthfilter import ButterworthFilterSettings
from ezmsg.sigproc.downsample import DownsampleSettings, DownsampleTransformer
from ezmsg.sigproc.filter import FilterCoefficients
from ezmsg.sigproc.kaiser import KaiserFilterSettings
from ezmsg.sigproc.spectrogram import SpectrogramSettings
from ezmsg.util.messages.axisarray import AxisArray

import axdsp
from axdsp.ezmsg import stage_from_settings
from measure import Figure, calls, race
from native import Engine
from programs import serving
from support.streams import Form
from workloads import REFERENCE, Lap, noise_lap, result_of, without_loop

CHANNELS = 256
# The reference has none of these.
OURS_ALONE = {"compare", "divide", "expr", "multiply", "softmax"}
OURS_ALONE |= {"average", "epochs", "filtfilt", "find_triggers", "rereference", "welch"}
OURS_ALONE |= {
    "detect_peaks",
    "phase_shift",
    "place_channels",
    "repair_channels",
    "snippets",
    "spatial_highpass",
}
OURS_ALONE |= {"covariance", "csp", "decide", "kalman", "lda", "lrr", "mdm", "pca", "ridge", "tangent_space"}
OURS_ALONE |= {"whiten"}
# Nearly all of the reference's time for these is one BLAS call.
BLAS = {"affine_transform"}


def _stacked(rows, dim, axis):
    """One window or spectrum in each chunk."""
    chunks = []
    for number, step in enumerate(noise_lap(CHANNELS, 1000, rows).steps):
        axes = {"win": AxisArray.TimeAxis(10, number / 10), dim: axis, "ch": step[""].axes["ch"]}
        chunks.append(AxisArray(step[""].data[None], ["win", dim, "ch"], axes=axes, stream_dim="win"))
    return Lap.of(chunks)


def _paired(second):
    lap = noise_lap(CHANNELS, 1000, 40)
    return Lap([{"a": step[""], "b": second(step[""])} for step in lap.steps], lap.seconds)


def _with_data(lap, change):
    return lap.map(lambda chunk: replace(chunk, data=change(chunk.data)))


# The usual chunks.
SPIKES = noise_lap(CHANNELS)
FIELD = noise_lap(CHANNELS, 1000, 40)
POSITIVE = _with_data(FIELD, lambda data: np.abs(data) + np.float32(1.5))
EVENTS = _with_data(SPIKES, lambda data: sparse.COO.from_numpy(data > 3))
POINTS = noise_lap(CHANNELS, 1000, 40, Form("float32", ("time", "ch", "feat")), feat=2)
WINDOWS = _stacked(500, "time", AxisArray.TimeAxis(1000))
SPECTRA = _stacked(251, "freq", AxisArray.LinearAxis(unit="Hz", gain=2.0, offset=0.0))
PAIRS = _paired(lambda chunk: replace(chunk, data=-chunk.data, key="s2"))
TRIGGERED = _paired(lambda chunk: SampleTriggerMessage(chunk.axes["time"].offset + 0.0105))


@dataclass
class Case:
    """`path` names the reference's class within ezmsg.sigproc, or within ezmsg after a dot."""

    path: str
    settings: dict[str, Any] = field(default_factory=dict)
    lap: Lap = FIELD
    drive: Any = lambda processor, message: processor(message)
    text: str = ""  # our pipeline, where it does not follow from the reference's settings

    def reference(self):
        module, _, name = self.path.rpartition(".")
        module = importlib.import_module(("ezmsg" if module[0] == "." else "ezmsg.sigproc.") + module)
        if name.endswith(("Processor", "ModifyAxisTransformer")) and (
            kind := getattr(module, re.sub("Processor|Transformer", "Settings", name), None)
        ):
            return getattr(module, name)(settings=kind(**self.settings))
        return getattr(module, name)(**self.settings)


def _queued(processor, a, b):
    processor.push_a(a)
    processor.push_b(b)
    return result_of(processor.__acall__())


def _aligned(processor, a, b):
    return processor(a), processor.push_b(b)


def _resampled(processor, a, b):
    processor.push_reference(a)
    processor.push_signal(b)
    return next(processor)


def _two(processor, outputs="output"):
    return f"inputs a, b; {outputs} = (a, b) | {processor}"


SOS = {"coef_type": "sos"}
GAMMA = ButterworthFilterSettings(order=4, cuton=70, cutoff=170, **SOS)
SMOOTH = ButterworthFilterSettings(order=4, cutoff=10, **SOS)
SLIDING = {"window_dur": 0.5, "window_shift": 0.04}
HILBERT = {"order": 100, "f_lo": 20, "trans_lo": 20, "f_hi": 200, "trans_hi": 30}
SSVEP = {"time_dim": "time", "ch_dim": "ch", "freqs": [12, 15, 20], "harmonics": 2}
BANDS = [(18, 30), (70, 170)]
RANDOM = np.random.default_rng(0)
KAISER = [KaiserFilterSettings(cutoff=cutoff, ripple=40, width=40) for cutoff in (50, 100)]
DECIMATOR = {"order": 8, "ripple_tol": 0.05, "Wn": 0.2, "wn_hz": False, **SOS}


DOWNSAMPLER = DownsampleTransformer(factor=4)


def _decimated(processor, message):
    return DOWNSAMPLER(processor(message))


CASES = {
    "abs": Case("math.abs.AbsTransformer"),
    "activation": Case("activation.ActivationTransformer", {"function": "sigmoid"}),
    "adaptive_lattice_notch_filter": Case("adaptive_lattice_notch.AdaptiveLatticeNotchFilterTransformer"),
    "adaptive_lnc": Case("adaptive_lnc.AdaptiveLNCTransformer", {"line_freq": 50, "num_harmonics": 3}),
    "adaptive_standard_scaler": Case("scaler.AdaptiveStandardScalerTransformer", {"time_constant": 5}),
    "add": Case("math.add.AddProcessor", {}, PAIRS, _queued, _two("add")),
    "affine_transform": Case(
        "affinetransform.AffineTransformTransformer",
        {"weights": RANDOM.standard_normal((CHANNELS, CHANNELS), np.float32)},
        SPIKES,
    ),
    "aggregate": Case("aggregate.AggregateTransformer", {"axis": "time"}, WINDOWS),
    "align_along_axis": Case(
        "align.AlignAlongAxisProcessor", {}, PAIRS, _aligned, _two("align_along_axis", "x, y")
    ),
    "anscombe": Case("math.anscombe.AnscombeTransformer", {}, POSITIVE),
    "anti_alias_filter": Case(
        "decimate.ChebyForDecimateTransformer", DECIMATOR, text="anti_alias_filter(factor=4)"
    ),
    "as_array": Case("asarray.AsArrayTransformer", {"dtype": "float64"}),
    "band_power": Case(
        "bandpower.BandPowerTransformer",
        {"bands": BANDS, "spectrogram_settings": SpectrogramSettings(**SLIDING)},
    ),
    "binned_aggregate": Case(
        "binned_aggregate.BinnedAggregateTransformer",
        {"bin_duration": 0.02, "operation": AggregationFunction.MEAN},
        SPIKES,
    ),
    "binned_event_aggregator": Case(".event.binned.BinnedEventAggregator", {"bin_duration": 0.02}, EVENTS),
    "butterworth_filter": Case("butterworthfilter.ButterworthFilterTransformer", {"settings": GAMMA}),
    "butterworth_zero_phase": Case(
        "butterworthzerophase.ButterworthZeroPhaseTransformer",
        {"order": 4, "cuton": 250, "max_pad_duration": 0.004, **SOS},
        SPIKES,
    ),
    "chebyshev_filter": Case(
        "cheby.ChebyshevFilterTransformer", {"order": 4, "ripple_tol": 1, "Wn": 100, **SOS}
    ),
    "clip": Case("math.clip.ClipTransformer", {"min": -1, "max": 1}),
    "comb_filter": Case(
        "combfilter.CombFilterTransformer", {"fundamental_freq": 50, "num_harmonics": 3, **SOS}
    ),
    "common_rereference": Case("affinetransform.CommonRereferenceTransformer", {}, SPIKES),
    "concat": Case("concat.ConcatProcessor", {}, PAIRS, _queued, _two("concat")),
    "const_add": Case("math.add.ConstAddTransformer", {"value": 0.01}),
    "const_difference": Case("math.difference.ConstDifferenceTransformer", {"value": 1.0}),
    "coordinate_spaces": Case("coordinatespaces.CoordinateSpacesTransformer", {"axis": "feat"}, POINTS),
    "cwt": Case("wavelets.CWTTransformer", {"wavelet": "morl", "frequencies": [40.0, 80.0, 160.0]}),
    "decimate": Case(
        "decimate.ChebyForDecimateTransformer", DECIMATOR, FIELD, _decimated, "decimate(factor=4)"
    ),
    "denormalize": Case("denormalize.DenormalizeTransformer"),
    "detrend": Case("detrend.DetrendTransformer", {"time_constant": 1}),
    "diff": Case("diff.DiffTransformer"),
    "difference": Case("math.difference.DifferenceProcessor", {}, PAIRS, _queued, _two("difference")),
    "digitize": Case("digitize.DigitizeTransformer", {"min_val": -3, "max_val": 3}),
    "downsample": Case("downsample.DownsampleTransformer", {"factor": 4}),
    "ewma": Case("ewma.EWMATransformer", {"time_constant": 1}),
    "extract_axis_data": Case("extract_axis.ExtractAxisData", {"axis": "time"}),
    "fbcca": Case("fbcca.FBCCATransformer", SSVEP, WINDOWS),
    "filter": Case(
        "filter.FilterTransformer", {"coefs": FilterCoefficients(np.array([1, -1.0]), np.array([1, -0.9]))}
    ),
    "filterbank": Case(
        "filterbank.FilterbankTransformer", {"kernels": list(RANDOM.standard_normal((3, 33)))}
    ),
    "filterbank_design": Case("filterbankdesign.FilterbankDesignTransformer", {"filters": KAISER}),
    "fir_filter": Case("firfilter.FIRFilterTransformer", {"order": 65, "cutoff": 40}),
    "fir_hilbert_envelope": Case("fir_hilbert.FIRHilbertEnvelopeTransformer", HILBERT),
    "fir_hilbert_filter": Case("fir_hilbert.FIRHilbertFilterTransformer", HILBERT),
    "flatten": Case("flatten.FlattenTransformer", {}, SPECTRA),
    "gaussian_smoothing_filter": Case(
        "gaussiansmoothing.GaussianSmoothingFilterTransformer", {"sigma": 0.005}
    ),
    "inverse_anscombe": Case("math.anscombe.InverseAnscombeTransformer", {}, POSITIVE),
    "invert": Case("math.invert.InvertTransformer", {}, POSITIVE),
    "kaiser_filter": Case("kaiser.KaiserFilterTransformer", {"settings": KAISER[1]}),
    "linear_transform": Case(
        "linear.LinearTransformTransformer",
        {"axis": "ch", "scale": np.linspace(1, 2, CHANNELS), "offset": 1.0},
    ),
    "log": Case("math.log.LogTransformer", {}, POSITIVE),
    "merge": Case("merge.MergeProcessor", {}, PAIRS, _aligned, _two("merge")),
    "modify_axis": Case(".util.messages.modify.ModifyAxisTransformer", {"name_map": {"ch": "electrode"}}),
    "parks_mcclellan_fir": Case(
        "fir_pmc.ParksMcClellanFIRTransformer", {"order": 60, "cutoff": 100, "transition": 40}
    ),
    "pow": Case("math.pow.PowTransformer", {"exponent": 2}, SPIKES),
    "quantize": Case("quantize.QuantizeTransformer", {"min_val": -3, "max_val": 3, "bits": 8}),
    "ranged_aggregate": Case(
        "aggregate.RangedAggregateTransformer", {"axis": "freq", "bands": BANDS}, SPECTRA
    ),
    "rate": Case(".event.rate.Rate", {"settings": EventRateSettings(bin_duration=0.02)}, EVENTS),
    "refractory": Case(".event.refractory.RefractoryTransformer", {"dur": 0.001}, EVENTS),
    "resample": Case(
        "resample.ResampleProcessor",
        {"resample_rate": 441},
        drive=lambda processor, message: processor.send(message),
    ),
    "resample_concat": Case(
        "resampleconcat.ResampleConcatProcessor", {}, PAIRS, _resampled, _two("resample_concat")
    ),
    "rms_band_power": Case(
        "singlebandpow.RMSBandPowerTransformer", {"bandpass": GAMMA, "bin_duration": 0.02}
    ),
    "rolling_scaler": Case(
        "rollingscaler.RollingScalerProcessor", {"k_samples": 20, "update_with_signal": True}
    ),
    "sampler": Case(
        "sampler.SamplerTransformer",
        {"buffer_dur": 1, "period": (-0.01, 0.09)},
        TRIGGERED,
        lambda processor, chunk, trigger: (processor(chunk), processor(trigger)),
        _two("sampler(buffer_dur=1, period=[-0.01, 0.09])"),
    ),
    "scale": Case("math.scale.ScaleTransformer", {"scale": 0.25}),
    "signal_injector": Case("signalinjector.SignalInjectorTransformer", {"frequency": 10, "mixing_seed": 1}),
    "slicer": Case("slicer.SlicerTransformer", {"axis": "ch", "selection": "32:96"}),
    "spectrogram": Case("spectrogram.SpectrogramTransformer", SLIDING),
    "spectrum": Case("spectrum.SpectrumTransformer", {"axis": "time"}, WINDOWS),
    "square_law_band_power": Case(
        "singlebandpow.SquareLawBandPowerTransformer",
        {"bandpass": GAMMA, "lowpass": SMOOTH, "downsample": DownsampleSettings(target_rate=50)},
    ),
    "streaming_fbcca": Case(
        "fbcca.StreamingFBCCATransformer", SSVEP | {"window_dur": 1, "window_shift": 0.4}
    ),
    "threshold_crossing": Case(".event.peak.ThresholdCrossingTransformer", {"threshold": -3.5}, SPIKES),
    "transpose": Case("transpose.TransposeTransformer", {"axes": ("ch", "time"), "order": "C"}),
    "window": Case("window.WindowTransformer", SLIDING | {"newaxis": "win", "zero_pad_until": "shift"}),
}


def compare(name):
    case = CASES[name]
    processor = case.reference()
    count = 4 if name == "fbcca" else 100
    reference = without_loop(processor)
    theirs = calls(lambda step: case.drive(reference, *step), case.lap.all_steps(), count)
    ours = Engine(case.text or [stage_from_settings(processor)], case.lap).steps(3 * count)
    (row,) = race(name, ours, {REFERENCE: (theirs, 1)}, "mean")
    return replace(row, target=5) if row.theirs.mean > 10 and name not in BLAS else row


def run(*names):
    with serving() as server, axdsp.connect(server.url) as client:
        missing = {processor.name for processor in client.processors()} - OURS_ALONE - set(CASES)
    if missing:
        raise RuntimeError(f"no case measures {sorted(missing)}")
    rows = []
    for name in names or CASES:
        rows.append(compare(name))
        yield rows[-1]
    yield Figure("the processors' median", float(np.median([row.ratio for row in rows])), "times")
