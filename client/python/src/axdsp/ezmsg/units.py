"""A transformer and a Unit, each of which stands in for a run of ezmsg-sigproc stages."""

import asyncio
import dataclasses
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, cast

import ezmsg.core as ez
from ezmsg.baseproc import BaseTransformer
from ezmsg.util.messages.axisarray import AxisArray

from axdsp._codec.values import encode_value
from axdsp._core.client import ClientCore
from axdsp._core.connecting import connect
from axdsp._core.session import SessionCore
from axdsp._events import log_events
from axdsp._transport.link import Runtime
from axdsp._transport.runtimes import AsyncioRuntime, BlockingRuntime, run_to_end
from axdsp.config import Failover, Tls, Token
from axdsp.errors import Error, invalid
from axdsp.ezmsg.arrays import to_ezmsg
from axdsp.ezmsg.settings import pipeline_from_settings
from axdsp.pipeline import Options, Pipeline, PipelineLike, Stage

_log = logging.getLogger("axdsp")


class AxdspSettings(ez.Settings):
    """What to run, and where.

    Attributes:
        pipeline: Text, a Pipeline, or a list of the settings of the stages to replace.
        arrays: The values that bare words in the text refer to.
        output: The output to publish. None means the only one.
        options: The session's options.
        address: As for `axdsp.connect`, like token, tls and failover. None starts a private server.
    """

    pipeline: str | Pipeline | Sequence[object] = ""
    arrays: Mapping[str, Any] | None = None
    output: str | None = None
    options: Options | None = None
    address: str | Sequence[str] | None = None
    token: Token | None = None
    tls: Tls | None = None
    failover: Failover | bool | None = None


def _pipeline_of(settings: AxdspSettings) -> PipelineLike:
    pipeline = settings.pipeline
    return pipeline if isinstance(pipeline, str | Pipeline) else pipeline_from_settings(pipeline)


def _differ(old: object, new: object) -> bool:
    """Unlike !=, this copes with arrays at any depth."""
    return encode_value(old, "a setting") != encode_value(new, "a setting")


def _changes(old: AxdspSettings, new: AxdspSettings) -> list[dict[str, Any]] | None:
    """The changed settings of each stage, or None if more has changed than an update can express."""
    fixed = ("output", "options", "address", "token", "tls", "failover")
    if any(getattr(old, name) != getattr(new, name) for name in fixed) or _differ(old.arrays, new.arrays):
        return None
    before, after = _pipeline_of(old), _pipeline_of(new)
    if not (isinstance(before, list) and isinstance(after, list)):
        return None if _differ(before, after) else []

    def frame(stages: list[Stage]) -> list[Stage]:
        return [dataclasses.replace(stage, settings=dict.fromkeys(stage.settings)) for stage in stages]

    if frame(before) != frame(after):
        return None
    return [
        {name: value for name, value in stage.settings.items() if _differ(earlier.settings[name], value)}
        for earlier, stage in zip(before, after, strict=True)
    ]


class _Runner:
    """A client and its one session."""

    def __init__(self, settings: AxdspSettings, client: ClientCore, session: SessionCore) -> None:
        self._settings = settings
        self._client = client
        self._session = session
        outputs = list(session.opened.outputs)
        self._output = settings.output or (outputs[0] if len(outputs) == 1 else "")
        if self._output not in outputs:
            raise invalid("bad_option", f"output is {settings.output!r}; it must be one of {outputs}")

    @classmethod
    async def start(cls, runtime: Runtime, settings: AxdspSettings) -> "_Runner":
        pipeline = _pipeline_of(settings)
        client = await connect(runtime, settings.address, settings.token, settings.tls, settings.failover)
        try:
            options: Options = settings.options or {}
            return cls(settings, client, await client.open(pipeline, settings.arrays, **options))
        except BaseException:
            await client.close()
            raise

    async def process(self, message: AxisArray) -> list[AxisArray]:
        reply = await self._session.process(message)
        log_events(reply)
        return [to_ezmsg(chunk) for chunk in reply.outputs[self._output]]

    async def reconfigured(self, settings: AxdspSettings) -> "_Runner":
        """This runner, updated in place if possible, or else its successor. A refusal changes nothing."""
        changes = _changes(self._settings, settings)
        if changes is None:
            successor = await _Runner.start(self._client._dialer.runtime, settings)
            await self.close()
            _log.warning("every stage reset: the new settings need a new session")
            return successor
        if any(changes):
            stages = self._session.opened.stages
            updates = {stage: change for stage, change in zip(stages, changes, strict=True) if change}
            log_events(await self._session.update_many(updates))
        self._settings = settings
        return self

    async def close(self) -> None:
        await self._client.close()


class AxdspTransformer(BaseTransformer[AxdspSettings, AxisArray, AxisArray | list[AxisArray] | None]):
    """Calling it gives the output, None if there is none yet, or a list if there are several.

    It connects on first use, so until then it can be pickled. Resets and notices go to the logger "axdsp".
    """

    _runner: _Runner | None = None

    def _process(self, message: AxisArray) -> AxisArray | list[AxisArray] | None:
        if not self._runner:
            self._runner = run_to_end(_Runner.start(BlockingRuntime(), self.settings))
        outputs = run_to_end(self._runner.process(message))
        return outputs[0] if len(outputs) == 1 else outputs or None

    def update_settings(self, new_settings: AxdspSettings) -> None:
        """If only settings in a list of stages differ, the stages keep what state they can."""
        if self._runner:
            self._runner = run_to_end(self._runner.reconfigured(new_settings))
        self.settings = new_settings

    def close(self) -> None:
        if self._runner:
            run_to_end(self._runner.close())
            self._runner = None


class AxdspUnit(ez.Unit):
    """Publishes what the pipeline makes of its input, and never blocks the event loop."""

    SETTINGS = AxdspSettings  # type: ignore[assignment]

    INPUT_SIGNAL = ez.InputStream(AxisArray)
    INPUT_SETTINGS = ez.InputStream(AxdspSettings)
    OUTPUT_SIGNAL = ez.OutputStream(AxisArray)

    _runner: _Runner | None = None

    async def initialize(self) -> None:
        self._turn = asyncio.Lock()
        self._runner = await _Runner.start(AsyncioRuntime(), cast("AxdspSettings", self.SETTINGS))

    async def shutdown(self) -> None:
        if self._runner:
            await self._runner.close()

    @ez.subscriber(INPUT_SETTINGS)
    async def on_settings(self, settings: AxdspSettings) -> None:
        async with self._turn:
            assert self._runner
            try:
                self._runner = await self._runner.reconfigured(settings)
            except Error as error:
                # Raising would end this task, and later settings would go unheard.
                _log.error("the new settings were refused, and the old ones stay: %s", error)
            else:
                self.apply_settings(settings)

    @ez.subscriber(INPUT_SIGNAL)
    @ez.publisher(OUTPUT_SIGNAL)
    async def on_signal(self, message: AxisArray) -> AsyncIterator[tuple[ez.OutputStream, AxisArray]]:
        async with self._turn:
            assert self._runner
            outputs = await self._runner.process(message)
        for output in outputs:
            yield self.OUTPUT_SIGNAL, output
