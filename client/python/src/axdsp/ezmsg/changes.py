"""Finds the updates that turn a running pipeline into another, if any can."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from axdsp._codec.pipeline_text import Word, read_stages
from axdsp._codec.values import encode_value
from axdsp._core.session import Updates
from axdsp.pipeline import Pipeline, PipelineLike, Stage

# The type of each setting of each processor.
SettingTypes = Mapping[str, Mapping[str, str]]


def _with_arrays(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_arrays(item, arrays) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_arrays(item, arrays) for item in value]
    return arrays.get(value, value) if isinstance(value, Word) else value


def _resolved(stage: Stage, arrays: Mapping[str, Any], types: SettingTypes) -> dict[str, Any]:
    """Its settings as the engine reads them: where text is expected, a word names no array."""
    settings = dict(stage.settings)
    for name, value in settings.items():
        kind = types.get(stage.processor, {}).get(name)
        if kind not in ("choice", "text") and not (kind == "labels" and isinstance(value, list)):
            settings[name] = _with_arrays(value, arrays)
    return settings


def _differ(old: object, new: object) -> bool:
    """Unlike !=, this copes with arrays at any depth."""
    return encode_value(old, "a setting") != encode_value(new, "a setting")


def _frame(pipeline: PipelineLike) -> object:
    """What no update can change."""
    if isinstance(pipeline, str):
        return pipeline
    graph = pipeline if isinstance(pipeline, Pipeline) else Pipeline(pipeline)
    stages = [dataclasses.replace(stage, settings=dict.fromkeys(stage.settings)) for stage in graph.stages]
    return dataclasses.replace(graph, stages=stages)


def _settings_of(
    pipeline: PipelineLike, arrays: Mapping[str, Any] | None, types: SettingTypes
) -> list[dict[str, Any]]:
    if isinstance(pipeline, str):
        return [_resolved(stage, arrays or {}, types) for stage in read_stages(pipeline)]
    return [
        dict(stage.settings) for stage in (pipeline.stages if isinstance(pipeline, Pipeline) else pipeline)
    ]


def updates_between(
    old: PipelineLike,
    old_arrays: Mapping[str, Any] | None,
    new: PipelineLike,
    new_arrays: Mapping[str, Any] | None,
    stage_names: Sequence[str],
    types: SettingTypes,
) -> Updates | None:
    """The changed settings of each stage, or None if more has changed than an update can express."""
    if _frame(old) != _frame(new) or not (old_arrays or {}).keys() <= (new_arrays or {}).keys():
        return None
    if isinstance(new, str) and not _differ(old_arrays, new_arrays):
        return {}
    before, after = _settings_of(old, old_arrays, types), _settings_of(new, new_arrays, types)
    if len(after) != len(stage_names):
        return None
    changes = {
        stage: {name: value for name, value in settings.items() if _differ(earlier[name], value)}
        for stage, earlier, settings in zip(stage_names, before, after, strict=True)
    }
    return {stage: settings for stage, settings in changes.items() if settings}
