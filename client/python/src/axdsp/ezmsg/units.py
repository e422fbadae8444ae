"""A transformer and a Unit, each of which stands in for a run of ezmsg-sigproc stages."""

import asyncio
import math
from collections.abc import AsyncIterator
from typing import Any, cast

import ezmsg.core as ez
from ezmsg.baseproc import BaseTransformer
from ezmsg.util.messages.axisarray import AxisArray

from axdsp._bridging import Event, log_event
from axdsp._transport.runtimes import AsyncioRuntime, BlockingRuntime, run_to_end
from axdsp.array import Chunk
from axdsp.config import Failover
from axdsp.errors import Error, invalid
from axdsp.ezmsg.arrays import Converter
from axdsp.ezmsg.runner import AxdspSettings, Runner
from axdsp.results import Notice

__all__ = ["AxdspSettings", "AxdspTransformer", "AxdspUnit"]

Publication = tuple[ez.OutputStream, Any]


class AxdspTransformer(BaseTransformer[AxdspSettings, AxisArray, AxisArray | list[AxisArray] | None]):
    """Calling it gives the output, None if there is none yet, or a list if there are several.

    It connects on first use, so until then it can be pickled. Resets and notices go to the logger "axdsp".
    """

    _runner: Runner | None = None

    def _start(self) -> Runner:
        runner = Runner(BlockingRuntime(), self.settings, log_event, Failover().deadline, lambda _: None)
        self._runner, self._converter = run_to_end(runner.start()), Converter()
        return runner

    def _process(self, message: AxisArray) -> AxisArray | list[AxisArray] | None:
        runner = self._runner or self._start()
        runner.check_signal_output()
        outputs = []
        for reply in run_to_end(runner.process(message, runner.signal_input)):
            for chunk in reply.outputs[runner.signal_output]:
                outputs.append(self._converter.convert(chunk))
        return outputs[0] if len(outputs) == 1 else outputs or None

    def process(self, message: Chunk, *, input: str | None = None) -> dict[str, list[Any]]:
        """For a pipeline with several inputs or outputs: the messages of each output."""
        runner = self._runner or self._start()
        replies = run_to_end(runner.process(message, input or runner.signal_input))
        return {
            name: [self._converter.convert(chunk) for reply in replies for chunk in reply.outputs[name]]
            for name in runner.outputs
        }

    def update_settings(self, new_settings: AxdspSettings) -> None:
        """If only arrays or the settings in a list of stages differ, the stages keep what state they can."""
        if self._runner:
            self._runner = run_to_end(self._runner.reconfigured(new_settings))
        self.settings = new_settings

    def close(self) -> None:
        if self._runner:
            run_to_end(self._runner.close())
            self._runner = None


class _InputTask:
    """The subscriber of an added port. It is no closure, since a Unit may be pickled."""

    def __init__(self, port: str) -> None:
        self.__name__ = f"on_{port.lower()}"
        self._port = port

    def __call__(self, unit: "AxdspUnit", message: Chunk) -> AsyncIterator[Publication]:
        return unit._on_input(self._port, message)


class AxdspUnit(ez.Unit):
    """Publishes what the pipeline makes of its inputs, and waits out any outage of its server.

    An input called `marks` has the port INPUT_MARKS, and an output called `power` has OUTPUT_POWER. Such a
    port is made when it is first named. OUTPUT_EVENTS publishes each axdsp.Reset, Remap and Notice.
    """

    SETTINGS = AxdspSettings  # type: ignore[assignment]

    INPUT_SIGNAL = ez.InputStream(AxisArray)
    INPUT_SETTINGS = ez.InputStream(AxdspSettings)
    OUTPUT_SIGNAL = ez.OutputStream(AxisArray)
    OUTPUT_EVENTS = ez.OutputStream(object)

    _runner: Runner | None = None

    def __getattr__(self, port: str) -> Any:
        if not (port.startswith(("INPUT_", "OUTPUT_")) and port.isupper()) or self._runner:
            raise AttributeError(f"{type(self).__name__} has no attribute {port!r}")
        stream = ez.InputStream(object) if port.startswith("INPUT_") else ez.OutputStream(object)
        stream._set_name(port)
        if self._location is not None:
            stream._set_location([*self.location, self.name])
        if isinstance(stream, ez.InputStream):
            task = _InputTask(port)
            self.tasks[task.__name__] = ez.subscriber(stream)(task)
        self.streams[port] = stream
        setattr(self, port, stream)
        return stream

    async def initialize(self) -> None:
        self._turn = asyncio.Lock()
        self._events: list[Event] = []
        self._converter = Converter()
        settings = cast("AxdspSettings", self.SETTINGS)
        self._adopt(
            await Runner(AsyncioRuntime(), settings, self._report, math.inf, self._check_ports).start()
        )

    async def shutdown(self) -> None:
        if self._runner:
            await self._runner.close()

    def _report(self, event: Event) -> None:
        log_event(event)
        self._events.append(event)

    def _ports_of(self, prefix: str, names: list[str]) -> dict[str, str]:
        """The name for each port. One that would clash with a port of the class ends in an underscore."""
        ports: dict[str, str] = {}
        for name in names:
            port = prefix + name.upper()
            while port in ports or port in AxdspUnit.__streams__:
                port += "_"
            ports[port] = name
        return ports

    def _check_ports(self, runner: Runner) -> None:
        known = self._ports_of("INPUT_", runner.inputs) | self._ports_of("OUTPUT_", runner.outputs)
        added = self.streams.keys() - type(self).__streams__.keys()
        if unknown := sorted(added - known.keys()):
            message = f"the pipeline has no port {unknown[0]}; its inputs are {runner.inputs}"
            raise invalid("bad_option", f"{message}, and its outputs {runner.outputs}")
        if not any(port.startswith("OUTPUT_") for port in self.streams.keys() & known.keys()):
            runner.check_signal_output()

    def _adopt(self, runner: Runner) -> None:
        self._runner = runner
        self._inputs = self._ports_of("INPUT_", runner.inputs) | {"INPUT_SIGNAL": runner.signal_input}
        outputs = self._ports_of("OUTPUT_", runner.outputs) | {"OUTPUT_SIGNAL": runner.signal_output}
        self._outputs = [
            (cast("ez.OutputStream", self.streams[port]), name)
            for port, name in outputs.items()
            if port in self.streams and name in runner.outputs
        ]

    def _take_events(self) -> list[Publication]:
        events, self._events = self._events, []
        return [(self.OUTPUT_EVENTS, event) for event in events]

    @ez.subscriber(INPUT_SETTINGS)
    @ez.publisher(OUTPUT_EVENTS)
    async def on_settings(self, settings: AxdspSettings) -> AsyncIterator[Publication]:
        async with self._turn:
            assert self._runner
            try:
                self._adopt(await self._runner.reconfigured(settings))
            except Error as error:
                message = f"the new settings were refused, and the old ones stay: {error}"
                self._report(Notice("settings_refused", "", message, {"reason": error.reason}))
            else:
                self.apply_settings(settings)
            for publication in self._take_events():
                yield publication

    @ez.subscriber(INPUT_SIGNAL)
    @ez.publisher(OUTPUT_SIGNAL)
    @ez.publisher(OUTPUT_EVENTS)
    async def on_signal(self, message: AxisArray) -> AsyncIterator[Publication]:
        async for publication in self._on_input("INPUT_SIGNAL", message):
            yield publication

    async def _on_input(self, port: str, message: Chunk) -> AsyncIterator[Publication]:
        # Publishing within the turn keeps the outputs of several inputs in order.
        async with self._turn:
            assert self._runner
            replies = []
            try:
                replies = await self._runner.process(message, self._inputs[port])
            except Error as error:
                text = f"a message on {port} was refused: {error}"
                self._report(Notice("chunk_refused", "", text, {"reason": error.reason}))
            for publication in self._take_events():
                yield publication
            for reply in replies:
                for stream, name in self._outputs:
                    for chunk in reply.outputs[name]:
                        yield stream, self._converter.convert(chunk)
