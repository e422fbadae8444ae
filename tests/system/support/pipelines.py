"""The example pipelines, each with the stream that it is for and the same stages in the reference."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from ezmsg.event.peak import OutputFormat, ThresholdCrossingTransformer
from ezmsg.event.rate import EventRateSettings, Rate
from ezmsg.sigproc.affinetransform import AffineTransformTransformer, CommonRereferenceTransformer
from ezmsg.sigproc.aggregate import AggregateTransformer, AggregationFunction, RangedAggregateTransformer
from ezmsg.sigproc.bandpower import BandPowerTransformer
from ezmsg.sigproc.binned_aggregate import BinnedAggregateTransformer
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
from ezmsg.sigproc.butterworthzerophase import ButterworthZeroPhaseTransformer
from ezmsg.sigproc.decimate import ChebyForDecimateTransformer
from ezmsg.sigproc.downsample import DownsampleTransformer
from ezmsg.sigproc.fbcca import FBCCATransformer
from ezmsg.sigproc.filter import FilterCoefficients, FilterTransformer
from ezmsg.sigproc.filterbank import MinPhaseMode
from ezmsg.sigproc.linear import LinearTransformTransformer
from ezmsg.sigproc.math.abs import AbsTransformer
from ezmsg.sigproc.math.add import ConstAddTransformer
from ezmsg.sigproc.math.log import LogTransformer
from ezmsg.sigproc.math.pow import PowTransformer
from ezmsg.sigproc.merge import MergeProcessor, MergeSettings
from ezmsg.sigproc.scaler import AdaptiveStandardScalerTransformer
from ezmsg.sigproc.signalinjector import SignalInjectorTransformer
from ezmsg.sigproc.slicer import SlicerTransformer
from ezmsg.sigproc.spectrogram import SpectrogramSettings
from ezmsg.sigproc.spectrum import SpectrumTransformer
from ezmsg.sigproc.transpose import TransposeTransformer
from ezmsg.sigproc.wavelets import CWTTransformer
from ezmsg.sigproc.window import WindowTransformer
from ezmsg.util.messages.axisarray import AxisArray
from ezmsg.util.messages.modify import ModifyAxisSettings, ModifyAxisTransformer
from scipy.linalg import block_diag

from support.paths import ROOT
from support.streams import Form, cut, noise

DIRECTORY = ROOT / "examples" / "pipelines"
SUM, MEAN = AggregationFunction.SUM, AggregationFunction.MEAN

Steps = list[Callable[[AxisArray], Any]]


def _flow(steps: Steps, message: AxisArray | None) -> AxisArray | None:
    for step in steps:
        message = step(message)
        if message is None or 0 in message.data.shape:
            return None
    return message


def _butterworth(**settings: Any) -> ButterworthFilterTransformer:
    return ButterworthFilterTransformer(coef_type="sos", **settings)


def _window(name: str, duration: float, shift: float) -> WindowTransformer:
    return WindowTransformer(newaxis=name, window_dur=duration, window_shift=shift, zero_pad_until="shift")


def grid_weights(channels: int, grid: int) -> np.ndarray:
    """Subtracts from each channel the mean of its grid, less the grid's second channel."""
    good = (np.arange(grid) != 1) / (grid - 1)
    return block_diag(*[np.eye(grid) - good[:, None]] * (channels // grid))


def spike_counts(first: Any, inverse_rms: np.ndarray) -> Steps:
    """Bins of threshold crossings after the filter `first`."""
    return [
        first,
        LinearTransformTransformer(axis="ch", scale=inverse_rms),
        ThresholdCrossingTransformer(threshold=-4.5, refrac_dur=0.001, output_format=OutputFormat.DENSE),
        BinnedAggregateTransformer(bin_duration=0.02, operation=SUM),
    ]


def spike_features(reref: np.ndarray, inverse_rms: np.ndarray) -> Steps:
    zero_phase = ButterworthZeroPhaseTransformer(
        order=4, cuton=250, coef_type="sos", settle_cutoff=1e-4, max_pad_duration=0.004
    )
    counts = spike_counts(zero_phase, inverse_rms)
    power = [
        _butterworth(order=4, cuton=250),
        PowTransformer(exponent=2),
        BinnedAggregateTransformer(bin_duration=0.001, operation=MEAN),
        BinnedAggregateTransformer(bin_duration=0.02, operation=SUM),
    ]
    merge = MergeProcessor(MergeSettings(axis="ch", label_a="_tc", label_b="_sbp"))

    def join(message: AxisArray) -> list[AxisArray | None]:
        a, b = _flow(counts, message), _flow(power, message)
        return [None if a is None else merge(a), None if b is None else merge.push_b(b)]

    return [
        AffineTransformTransformer(axis="ch", weights=reref),
        join,
        lambda message: _cast(message, "float32"),
    ]


def _cast(message: AxisArray, dtype: str) -> AxisArray:
    return replace(message, data=message.data.astype(dtype))


def spike_rate(output_format: OutputFormat = OutputFormat.SPARSE) -> Steps:
    return [
        ThresholdCrossingTransformer(threshold=2.5, output_format=output_format),
        Rate(EventRateSettings(bin_duration=0.05)),
        LogTransformer(clip_zero=True),
    ]


def high_gamma(
    reref: np.ndarray, inverse_sd: np.ndarray, negative_z: np.ndarray, selection: str = "32:96"
) -> Steps:
    return [
        TransposeTransformer(axes=("time", "ch")),
        lambda message: _cast(message, "float64"),
        AffineTransformTransformer(axis="ch", weights=reref),
        SlicerTransformer(axis="ch", selection=selection),
        _butterworth(order=8, cuton=70, cutoff=170),
        _butterworth(order=8, cuton=122, cutoff=118),
        PowTransformer(exponent=2),
        _window("win", 0.05, 0.01),
        AggregateTransformer(axis="time", operation=MEAN),
        ModifyAxisTransformer(ModifyAxisSettings(name_map={"win": "time"})),
        ConstAddTransformer(value=0.01),
        LogTransformer(base=np.e),
        LinearTransformTransformer(axis="ch", scale=inverse_sd, offset=negative_z),
    ]


def _ecog(features: Callable[[AxisArray], Any]) -> Steps:
    return [
        SlicerTransformer(axis="ch", selection="2:"),
        _butterworth(order=4, cutoff=250),
        DownsampleTransformer(target_rate=500),
        CommonRereferenceTransformer(axis="ch"),
        features,
        AdaptiveStandardScalerTransformer(time_constant=20),
    ]


def ecog_band_power() -> Steps:
    windows = SpectrogramSettings(window_dur=0.5, window_shift=0.02, window_anchor="end")
    return _ecog(BandPowerTransformer(bands=[(18, 30), (70, 170)], spectrogram_settings=windows))


def ecog_wavelets() -> Steps:
    frequencies = np.geomspace(10, 200, 20).round(1)
    transform = CWTTransformer(wavelet="morl", frequencies=frequencies, min_phase=MinPhaseMode.HOMOMORPHIC)
    # The reference's transform loses the chunk dimension and the attrs.
    return _ecog(lambda message: replace(transform(message), stream_dim="time", attrs=message.attrs))


def eeg_classifier() -> Steps:
    return [
        SignalInjectorTransformer(),
        ChebyForDecimateTransformer(order=8, ripple_tol=0.05, Wn=0.4, wn_hz=False, coef_type="sos"),
        DownsampleTransformer(factor=2),
        _butterworth(order=3, cuton=5, cutoff=50),
        AdaptiveStandardScalerTransformer(time_constant=2),
    ]


def clean_eeg() -> Steps:
    return [
        _butterworth(order=3, cuton=1, cutoff=50),
        DownsampleTransformer(factor=2),
        CommonRereferenceTransformer(axis="ch"),
    ]


def eeg_bands() -> Steps:
    return [
        _window("window", 2, 0.5),
        SpectrumTransformer(axis="time"),
        RangedAggregateTransformer(axis="freq", bands=[(8, 13), (13, 30), (30, 50)]),
        _butterworth(order=2, cutoff=0.1),
    ]


def ssvep() -> Steps:
    return [
        _window("window", 4, 0.5),
        FBCCATransformer(time_dim="time", ch_dim="ch", freqs=[7, 9, 11], harmonics=2, softmax_beta=5),
    ]


def eeg_bands_ssvep() -> Steps:
    branches = eeg_bands(), ssvep()
    return [*clean_eeg(), lambda message: [_flow(branch, message) for branch in branches]]


def emg_envelope() -> Steps:
    return [
        _butterworth(order=3, cuton=62, cutoff=58),
        FilterTransformer(coefs=FilterCoefficients(b=np.array([1.0, -1.0]), a=np.array([1.0]))),
        AbsTransformer(),
        _butterworth(order=3, cutoff=10),
        DownsampleTransformer(factor=10),
        AggregateTransformer(axis="ch", operation=MEAN),
    ]


@dataclass(frozen=True)
class Example:
    """`reference(**arrays)` gives fresh steps to chain; the file has the same name as that function."""

    reference: Callable[..., Steps]
    channels: int
    rate: float
    rows: int
    form: Form = field(default_factory=Form)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return (DIRECTORY / f"{self.reference.__name__}.axdsp").read_text()

    def noise(self, seconds: float) -> Sequence[AxisArray]:
        """Chunks of the stream that the pipeline is for, from time 0."""
        return cut(
            noise(self.form, round(seconds * self.rate), self.rate, offset=0, ch=self.channels), self.rows
        )


# The scales make unit noise cross the threshold a few times in each channel and second.
EXAMPLES = {
    example.reference.__name__: example
    for example in (
        Example(
            spike_features,
            256,
            30000.0,
            30,
            Form("int16"),
            {"reref": grid_weights(256, 64), "inverse_rms": np.linspace(1.1e-3, 1.4e-3, 256)},
        ),
        Example(spike_rate, 128, 30000.0, 750),
        Example(
            high_gamma,
            128,
            1000.0,
            40,
            Form("float32", ("ch", "time")),
            {
                "reref": grid_weights(128, 64),
                "inverse_sd": np.linspace(1, 3, 64),
                "negative_z": np.linspace(2, 4, 64),
            },
        ),
        Example(ecog_band_power, 128, 2000.0, 40),
        Example(ecog_wavelets, 128, 2000.0, 40),
        Example(eeg_classifier, 8, 250.0, 50),
        Example(eeg_bands_ssvep, 8, 250.0, 10),
        Example(emg_envelope, 8, 250.0, 10),
    )
}
