"""The messages that are not chunks: pipelines, options, state and descriptions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from axdsp import results
from axdsp._codec.layouts import ReplyLayout
from axdsp._codec.values import decode_named, decode_tensor, encode_named, encode_tensor
from axdsp.array import AxisArray
from axdsp.errors import invalid
from axdsp.pipeline import Options, Pipeline, PipelineLike, Stage
from axdsp.v1 import array_pb2, pipeline_pb2, service_pb2

# The options that are choices, each with the prefix of its names in the schema.
_POLICIES = {
    "on_layout_change": ("BREAK_POLICY_", ("reset", "reject", "remap")),
    "on_gap": ("BREAK_POLICY_", ("reset", "reject")),
    "non_finite": ("NON_FINITE_POLICY_", ("pass", "hold", "reject")),
}


def _encode_stage(stage: Stage) -> pipeline_pb2.Stage:
    if not isinstance(stage, Stage):
        raise invalid("bad_pipeline", f"a pipeline is text or a list of axdsp.Stage, but it holds {stage!r}")
    return pipeline_pb2.Stage(
        name=stage.name,
        processor=stage.processor,
        settings=encode_named(stage.settings, f"{stage.processor}'s setting"),
        inputs=stage.inputs,
        outputs=stage.outputs,
        bypass=stage.bypass,
    )


def encode_pipeline(pipeline: PipelineLike, arrays: Mapping[str, Any] | None) -> pipeline_pb2.Pipeline:
    named = encode_named(arrays or {}, "array")
    if isinstance(pipeline, str):
        return pipeline_pb2.Pipeline(text=pipeline, arrays=named)
    graph = pipeline if isinstance(pipeline, Pipeline) else Pipeline(pipeline)
    return pipeline_pb2.Pipeline(
        stages=[_encode_stage(stage) for stage in graph.stages],
        inputs=graph.inputs,
        outputs=[pipeline_pb2.PipelineOutput(name=n, signal=signal) for n, signal in graph.outputs.items()],
        arrays=named,
    )


def encode_options(options: Mapping[str, Any]) -> pipeline_pb2.SessionOptions:
    message = pipeline_pb2.SessionOptions()
    for name, value in options.items():
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise invalid("bad_option", f"there is no option {name!r}; the options are {known}")
        if name == "threads":  # It stays in this process.
            continue
        if name in _POLICIES:
            prefix, choices = _POLICIES[name]
            if value not in choices:
                raise invalid("bad_option", f"{name} is {value!r}; it must be one of {', '.join(choices)}")
            value = prefix + value.upper()
        elif name == "streaming_dims" and isinstance(value, str):
            value = [value]
        try:
            message.MergeFrom(pipeline_pb2.SessionOptions(**{name: value}))
        except (TypeError, ValueError) as error:
            raise invalid("bad_option", f"{name} cannot be {value!r}: {error}") from None
    return message


def encode_updates(
    settings: Mapping[str, Mapping[str, Any]], bypass: Mapping[str, bool] | None = None
) -> list[service_pb2.StageUpdate]:
    bypass = bypass or {}
    for stage, values in settings.items():
        if not isinstance(values, Mapping):
            raise invalid("bad_setting", f"the changes to {stage!r} must be a dict of settings by name")
    return [
        service_pb2.StageUpdate(
            stage=stage,
            settings=encode_named(settings.get(stage, {}), f"{stage}'s setting"),
            bypass=bypass.get(stage),
        )
        for stage in dict.fromkeys([*settings, *bypass])
    ]


def encode_state(state: results.StageState | Mapping[str, Any]) -> pipeline_pb2.StageState:
    if not isinstance(state, results.StageState):
        state = results.StageState(dict(state))
    return pipeline_pb2.StageState(
        processor=state.processor,
        state_version=state.state_version,
        layout_hash=state.layout_hash,
        channels=[str(label) for label in state.channels],
        outputs=[str(name) for name in state.outputs],
        blocks=[
            pipeline_pb2.StateBlock(name=name, value=encode_tensor(value, f"block {name!r}"))
            for name, value in state.blocks.items()
        ],
    )


def decode_state(state: pipeline_pb2.StageState) -> results.StageState:
    blocks = {block.name: decode_tensor(block.value) for block in state.blocks}
    return results.StageState(
        blocks,
        state.processor,
        state.state_version,
        state.layout_hash,
        list(state.channels),
        list(state.outputs),
    )


def decode_notices(notices: Iterable[service_pb2.Notice]) -> list[results.Notice]:
    return [results.Notice(n.kind, n.stage, n.message, decode_named(n.values)) for n in notices]


def _decode_template(layout: array_pb2.Layout) -> AxisArray | None:
    """The layout of triggers is empty, and so is one that is absent."""
    return ReplyLayout(layout).template() if layout.dtype else None


def _decode_stage_report(stage: pipeline_pb2.StageReport) -> results.StageReport:
    return results.StageReport(
        name=stage.name,
        processor=stage.processor,
        settings=decode_named(stage.settings),
        outputs=[_decode_template(layout) for layout in stage.outputs],
        facts=decode_named(stage.facts),
        delay=stage.delay,
        chunk_sensitive=stage.chunk_sensitive,
    )


def decode_report(report: service_pb2.CheckResponse) -> results.PipelineReport:
    return results.PipelineReport(
        stages=[_decode_stage_report(stage) for stage in report.stages],
        inputs=list(report.inputs),
        outputs={output.name: _decode_template(output.layout) for output in report.outputs},
        notices=decode_notices(report.notices),
    )


def _decode_setting(setting: pipeline_pb2.SettingInfo) -> results.SettingInfo:
    return results.SettingInfo(
        name=setting.name,
        type=setting.type,
        default=setting.default_value or None,
        min=setting.min if setting.HasField("min") else None,
        max=setting.max if setting.HasField("max") else None,
        choices=list(setting.choices),
        unit=setting.unit,
        help=setting.help,
        live=setting.live,
        nullable=setting.nullable,
    )


def decode_processor(processor: pipeline_pb2.ProcessorInfo) -> results.ProcessorInfo:
    return results.ProcessorInfo(
        name=processor.name,
        family=processor.family,
        summary=processor.summary,
        details=processor.details,
        settings=[_decode_setting(setting) for setting in processor.settings],
        min_inputs=processor.min_inputs,
        max_inputs=processor.max_inputs,
        max_outputs=processor.max_outputs,
        chunking=processor.chunking,
        examples=list(processor.examples),
        stateless=processor.stateless,
        state_version=processor.state_version,
    )


def decode_server_info(info: service_pb2.GetServerInfoResponse) -> results.ServerInfo:
    return results.ServerInfo(
        info.version,
        info.numerics_id,
        info.simd,
        info.workers,
        decode_named(info.limits),
        list(info.calls),
        list(info.options),
    )
