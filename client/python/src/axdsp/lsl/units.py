"""Works out the unit of a pipeline's outputs from those of its inputs. Where in doubt, there is none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from axdsp._codec.pipeline_text import read_lines
from axdsp.pipeline import Stage

_KEEPING = {
    *("abs", "as_array", "clip", "const_add", "const_difference", "detrend", "ewma"),
    *("adaptive_lnc", "anti_alias_filter", "comb_filter", "decimate", "filter", "filterbank_design"),
    *("butterworth_filter", "butterworth_zero_phase", "chebyshev_filter", "gaussian_smoothing_filter"),
    *("fir_filter", "fir_hilbert_envelope", "kaiser_filter", "parks_mcclellan_fir"),
    *("common_rereference", "rereference", "downsample", "flatten", "modify_axis", "slicer", "transpose"),
    *("filtfilt", "phase_shift", "place_channels", "repair_channels", "align_along_axis"),
    *("window", "resample", "sampler", "add", "difference", "concat", "merge", "resample_concat"),
}
# Those whose further inputs are part of their output.
_JOINING = {"add", "difference", "concat", "merge", "resample_concat"}
# Those whose second output is their second input's rows.
_HANDING_ON = {"align_along_axis", "resample"}
_AGGREGATES = {"aggregate", "binned_aggregate", "ranged_aggregate"}
_KEEPING_OPERATIONS = {"max", "min", "mean", "median", "std", "sum"}
_FIXED_UNITS = {"rate": "Hz", "adaptive_standard_scaler": "normalized", "rolling_scaler": "normalized"}


@dataclass(frozen=True)
class Channel:
    """As an LSL stream describes it. What is not known is empty."""

    label: str = ""
    unit: str = ""
    type: str = ""


@dataclass(frozen=True)
class Origin:
    """The inputs that a signal is made of. Its unit is a power of theirs, or is named, or is unknown."""

    inputs: frozenset[str]
    unit: float | str | None = 1.0

    def describe(self, labels: Sequence[str], inputs: Mapping[str, Sequence[Channel]]) -> list[Channel]:
        """A channel takes after the input channels of its label, or else after all."""
        sources = [channel for name in self.inputs for channel in inputs[name]]
        by_label: dict[str, list[Channel]] = {}
        for channel in sources:
            by_label.setdefault(channel.label, []).append(channel)
        common = self._taking_after(sources)
        return [
            replace(self._taking_after(by_label[label]) if label in by_label else common, label=label)
            for label in labels
        ]

    def _taking_after(self, sources: Sequence[Channel]) -> Channel:
        units, types = {channel.unit for channel in sources}, {channel.type for channel in sources}
        unit = units.pop() if len(units) == 1 else ""
        if not isinstance(self.unit, float):
            unit = self.unit or ""
        elif unit and self.unit != 1:
            unit = f"{unit}^{self.unit:g}" if unit.isalpha() else f"({unit})^{self.unit:g}"
        return Channel("", unit, types.pop() if len(types) == 1 else "")


def _power_of(stage: Stage) -> float | None:
    """To which the stage raises its input's unit."""
    settings = stage.settings
    if stage.processor in _AGGREGATES:
        given = settings.get("operation", "mean")
        operations = {name.removeprefix("nan") for name in (given if isinstance(given, list) else [given])}
        return 1.0 if operations <= _KEEPING_OPERATIONS else None
    if stage.processor == "pow":
        return float(settings.get("exponent", 2))
    if stage.processor == "rms_band_power":
        return 1.0 if settings.get("apply_sqrt", True) else 2.0
    if stage.processor == "diff":
        return None if settings.get("scale_by_fs") else 1.0
    return 2.0 if stage.processor == "square_law_band_power" else 1.0 if stage.processor in _KEEPING else None


def _after(stage: Stage, sources: Sequence[Origin]) -> Origin:
    if stage.processor in _KEEPING - _JOINING or stage.processor in _FIXED_UNITS:
        sources = sources[:1]
    inputs, units = frozenset().union(*(s.inputs for s in sources)), {source.unit for source in sources}
    unit, power = units.pop() if len(units) == 1 else None, _power_of(stage)
    if power is None or unit is None:
        return Origin(inputs, _FIXED_UNITS.get(stage.processor))
    return Origin(inputs, unit * power if isinstance(unit, float) else unit if power == 1 else None)


def _second_output(stage: Stage, sources: Sequence[Origin]) -> Origin:
    if stage.processor in _HANDING_ON:
        return sources[-1]
    return Origin(frozenset().union(*(source.inputs for source in sources)), None)


def trace_origins(text: str, inputs: Sequence[str]) -> dict[str, Origin]:
    """Of each signal that has a name, which includes every output."""
    origins = {name: Origin(frozenset([name])) for name in inputs}
    for line in read_lines(text):
        signals = [origins[name] for name in line.sources]
        for stage in line.stages:
            sources = signals if stage is line.stages[0] else signals[:1]
            signals = [_after(stage, sources), _second_output(stage, sources)]
        origins.update(zip(line.names, signals, strict=False))
    return {"output": origins[inputs[0]]} | origins
