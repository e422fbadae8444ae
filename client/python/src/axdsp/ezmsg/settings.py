"""Turns the settings of ezmsg-sigproc and ezmsg-event into stages."""

from __future__ import annotations

import dataclasses
import enum
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from axdsp.errors import invalid
from axdsp.pipeline import Stage

# By the name of the settings class, less its "Settings".
_PROCESSORS = {
    "Abs": "abs",
    "Activation": "activation",
    "AdaptiveLatticeNotchFilter": "adaptive_lattice_notch_filter",
    "AdaptiveLNC": "adaptive_lnc",
    "AdaptiveStandardScaler": "adaptive_standard_scaler",
    "AffineTransform": "affine_transform",
    "Aggregate": "aggregate",
    "AlignAlongAxis": "align_along_axis",
    "Anscombe": "anscombe",
    "AsArray": "as_array",
    "BandPower": "band_power",
    "BinnedAggregate": "binned_aggregate",
    "BinnedEventAggregator": "binned_event_aggregator",
    "ButterworthFilter": "butterworth_filter",
    "ButterworthZeroPhase": "butterworth_zero_phase",
    "ChebyshevFilter": "chebyshev_filter",
    "Clip": "clip",
    "CombFilter": "comb_filter",
    "CommonRereference": "common_rereference",
    "Concat": "concat",
    "ConstAdd": "const_add",
    "ConstDifference": "const_difference",
    "CoordinateSpaces": "coordinate_spaces",
    "CWT": "cwt",
    "Decimate": "decimate",
    "Denormalize": "denormalize",
    "Diff": "diff",
    "Digitize": "digitize",
    "Downsample": "downsample",
    "EventRate": "rate",
    "EWMA": "ewma",
    "ExtractAxis": "extract_axis_data",
    "FBCCA": "fbcca",
    "Filter": "filter",
    "Filterbank": "filterbank",
    "FilterbankDesign": "filterbank_design",
    "FIRFilter": "fir_filter",
    "FIRHilbertFilter": "fir_hilbert_filter",
    "Flatten": "flatten",
    "GaussianSmoothing": "gaussian_smoothing_filter",
    "InverseAnscombe": "inverse_anscombe",
    "Invert": "invert",
    "KaiserFilter": "kaiser_filter",
    "LinearTransform": "linear_transform",
    "Log": "log",
    "Merge": "merge",
    "ModifyAxis": "modify_axis",
    "ParksMcClellanFIR": "parks_mcclellan_fir",
    "Pow": "pow",
    "Quantize": "quantize",
    "RangedAggregate": "ranged_aggregate",
    "Refractory": "refractory",
    "Resample": "resample",
    "ResampleConcat": "resample_concat",
    "RMSBandPower": "rms_band_power",
    "RollingScaler": "rolling_scaler",
    "Sampler": "sampler",
    "Scale": "scale",
    "SignalInjector": "signal_injector",
    "Slicer": "slicer",
    "Spectrogram": "spectrogram",
    "Spectrum": "spectrum",
    "SquareLawBandPower": "square_law_band_power",
    "StreamingFBCCA": "streaming_fbcca",
    "Threshold": "threshold_crossing",
    "Transpose": "transpose",
    "Window": "window",
}

# Transformers and Units that borrow the settings class of another. None has no counterpart.
_BORROWERS = {
    "ButterworthBackwardFilterTransformer": None,
    "ChebyForDecimate": "anti_alias_filter",
    "ChebyForDecimateTransformer": "anti_alias_filter",
    "DetrendTransformer": "detrend",
    "DetrendUnit": "detrend",
    "FIRHilbertEnvelopeTransformer": "fir_hilbert_envelope",
    "FIRHilbertEnvelopeUnit": "fir_hilbert_envelope",
}

# These tune how Python computes, and not what.
_IGNORED = {
    "auto_coerce_backend",
    "backend",
    "buffer_update_strategy",
    "fir_fft_min_taps",
    "kernel",
    "materialize",
    "mlx_cache_limit_mb",
    "mlx_metal_chunk_sizes",
    "thread_min_bytes",
    "use_fast_sosfilt",
    "use_mlx_metal",
}


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        # A value is a word, as log_expit is for LOGEXPIT, or else a caption.
        return value.value if re.fullmatch(r"[a-z0-9_]+", str(value.value)) else value.name.lower()
    if type(value).__module__.startswith("pywt."):
        return value.name
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name not in _IGNORED]
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.dtype | type):
        return np.dtype(value).name
    return "..." if value is Ellipsis else value


def _is_from_ezmsg(instance: object) -> bool:
    """A subclass from elsewhere may compute anything."""
    return type(instance).__module__.startswith("ezmsg.")


def _processor_for(source: object, settings: object) -> str:
    name = type(source).__name__
    processor = _BORROWERS.get(name, _PROCESSORS.get(type(settings).__name__.removesuffix("Settings")))
    if not processor or not _is_from_ezmsg(source) or not _is_from_ezmsg(settings):
        raise invalid("no_counterpart", f"{type(source).__module__}.{name} has no counterpart in axdsp")
    return processor


def _filter_of_decimate(values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A Chebyshev filter that passes data through where decimating would keep over half of the rows."""
    edge = values["Wn"]
    if edge is None or (not values["wn_hz"] and round(0.8 / edge) < 2):
        return "anti_alias_filter", {"factor": 1}
    if not values["wn_hz"]:
        return "chebyshev_filter", values
    design = {"order": 8, "ripple_tol": 0.05, "btype": "lowpass", "cheby_type": "cheby1", "analog": False}
    if any(values[name] != value for name, value in design.items()):
        message = "ChebyForDecimate with an edge in Hz has no counterpart unless it has Decimate's own design"
        raise invalid("no_counterpart", f"{message}; use ChebyshevFilterSettings, which always filters")
    return "anti_alias_filter", {"target_rate": edge / 0.4, "axis": values["axis"]}


def stage_from_settings(source: object, *, name: str = "", inputs: Sequence[str] = ()) -> Stage:
    """The stage for a settings object, or for a transformer or Unit that holds one.

    Detrend and FIRHilbertEnvelope have no settings class of their own, so give their transformer or Unit.
    """
    settings = source
    if not dataclasses.is_dataclass(source):
        settings = getattr(source, "settings", None) or getattr(source, "SETTINGS", None)
    values = _plain(settings)
    if type(source).__name__ == "Rate" and _is_from_ezmsg(source):  # It keeps its base class's settings.
        return Stage("rate", {field: values[field] for field in ("bin_duration", "fractional")}, name, inputs)
    processor = _processor_for(source, settings)
    if processor == "anti_alias_filter":
        return Stage(*_filter_of_decimate(values), name, inputs)
    if isinstance(getattr(settings, "coefs", None), tuple) and len(parts := values["coefs"]) in (1, 2):
        # SciPy's designs give (b, a), and ezmsg also takes (sections,).
        values["coefs"] = parts[0] if len(parts) == 1 else {"b": parts[0], "a": parts[1]}
    if values.get("reference_reset_after_chunks") == math.inf:
        values["reference_reset_after_chunks"] = None
    weights = values.get("weights")
    if isinstance(weights, str | os.PathLike) and weights not in ("car", "identity", "passthrough"):
        # The server opens no paths.
        values["weights"] = np.loadtxt(os.path.expanduser(weights), delimiter=",", ndmin=2)
    return Stage(processor, values, name, inputs)


def pipeline_from_settings(sources: Iterable[object]) -> list[Stage]:
    """A chain with a stage for each settings object, transformer or Unit. A Stage is taken as it is."""
    return [source if isinstance(source, Stage) else stage_from_settings(source) for source in sources]
