"""The loop between LSL inlets, a session and LSL outlets."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import logging
import math
import queue
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeout

from axdsp._bridging import LastingSession
from axdsp._codec.messages import encode_pipeline
from axdsp._transport.runtimes import run_to_end
from axdsp.array import AxisArray
from axdsp.errors import Error, invalid
from axdsp.lsl.inlets import POLL_SECONDS, Arrival, Inlet, SignalInlet, Wanted
from axdsp.lsl.outlets import Outlet, flatten_channels
from axdsp.lsl.stamps import GAP_SECONDS
from axdsp.lsl.units import Channel, trace_origins
from axdsp.results import Reply

_log = logging.getLogger("axdsp")

_SILENT_SECONDS = 10  # A machine that loses power closes no connection.


@dataclass(frozen=True)
class Choices:
    """What the command line says about the streams. `units` are by output."""

    wanted: Sequence[Wanted]
    prefix: str | None
    units: Mapping[str, str]
    dejitter: bool
    wait: float


def _assign(inputs: Sequence[str], wanted: Sequence[Wanted]) -> tuple[dict[str, Wanted], list[Wanted]]:
    """The streams that are given as INPUT=STREAM, and the others."""
    if len(wanted) != len(inputs):
        message = f"the pipeline's inputs are {', '.join(inputs)}, but the streams given number {len(wanted)}"
        hint = "give --name or --type for each signal, and --markers for each input of triggers"
        raise invalid("bad_pipeline", f"{message}; {hint}")
    assigned, others = {}, []
    for stream in wanted:
        name, sign, value = stream.value.partition("=")
        if sign and name in inputs and name not in assigned:
            assigned[name] = replace(stream, value=value)
        else:
            others.append(stream)
    return assigned, others


class Bridge:
    """Each inlet has a thread, which hands on what it reads. All else happens in the calling thread."""

    def __init__(self, session: LastingSession, choices: Choices) -> None:
        self._session, self._choices = session, choices
        self._recipe = session.recipe
        self._inputs = list(session.session.opened.inputs)
        if unknown := choices.units.keys() - session.session.opened.outputs:
            raise invalid("bad_option", f"--unit names {min(unknown)!r}, which is no output of the pipeline")
        self._outlets: dict[str, Outlet] = {}
        self._stop = threading.Event()
        # Short, so that a backlog stays in liblsl's buffers, where it is measured.
        self._arrivals: queue.Queue[tuple[str, Arrival | Inlet | Exception]] = queue.Queue(2)
        self._non_finite: dict[str, list[int]] = {}
        self._ahead: set[str] = set()

    def run(self) -> None:
        """Ends only by an exception, such as Ctrl-C."""
        streams = self._connect()
        self._inlets = {name: streams[name][1] for name in self._inputs}
        for inlet in self._inlets.values():
            inlet.open()
        self._publish()
        readers = [
            threading.Thread(target=self._read, args=(name, *streams.pop(name))) for name in self._inputs
        ]
        try:
            for reader in readers:
                reader.start()
            while True:
                self._take(*self._arrivals.get())
        finally:
            self._stop.set()

    def _open_inlet(self, wanted: Wanted, wait: float) -> Inlet:
        found = wanted.find(wait, self._stop)
        if wanted.is_markers:
            return Inlet(found)
        return SignalInlet(found, self._recipe.options.get("gap_tolerance"), self._choices.dejitter)

    def _connect(self) -> dict[str, tuple[Wanted, Inlet]]:
        """Signals go to the free inputs in order, and markers to those that the pipeline allows them."""
        assigned, others = _assign(self._inputs, self._choices.wanted)
        streams = {
            name: (each, self._open_inlet(each, self._choices.wait)) for name, each in assigned.items()
        }
        opened = [(each, self._open_inlet(each, self._choices.wait)) for each in others]
        signals, markers = ([pair for pair in opened if pair[0].is_markers == kind] for kind in (False, True))
        free, refusals = [name for name in self._inputs if name not in streams], []
        for chosen in itertools.combinations(free, len(signals)):
            order = [*chosen, *(name for name in free if name not in chosen)]
            streams.update(zip(order, signals + markers, strict=True))
            try:
                self._layouts({name: inlet for name, (_, inlet) in streams.items()})
            except Error as refusal:
                refusals.append(refusal)
            else:
                return streams
        raise refusals[0]

    def _layouts(self, inlets: Mapping[str, Inlet]) -> dict[str, AxisArray | None]:
        examples = {name: example for name, inlet in inlets.items() if (example := inlet.example())}
        recipe = self._recipe
        return run_to_end(self._session.client.check(recipe.pipeline, examples, recipe.arrays)).outputs

    def _publish(self) -> None:
        """Starts an outlet for each output that has none, or whose description has changed."""
        recipe, inlets = self._recipe, self._inlets
        encoded = encode_pipeline(recipe.pipeline, dict(sorted((recipe.arrays or {}).items())))
        made_by = hashlib.sha256(encoded.SerializeToString()).digest(), recipe.options, self._choices.dejitter
        origins = trace_origins(str(recipe.pipeline), self._inputs)
        first = next((inlet for inlet in inlets.values() if isinstance(inlet, SignalInlet)), None)
        prefix = self._choices.prefix or (first or inlets[self._inputs[0]]).name
        for name, layout in self._layouts(inlets).items():
            origin = origins[name]
            if name in self._choices.units:
                origin = replace(origin, unit=self._choices.units[name])
            source = next(inlets[each] for each in self._inputs if each in origin.inputs)
            kind, channels = source.type, source.channels
            if layout:
                known = {each: inlet.channels for each, inlet in inlets.items()}
                channels = flatten_channels(layout, functools.partial(origin.describe, inputs=known))
            elif all(isinstance(inlets[each], SignalInlet) for each in origin.inputs):
                kind, channels = "Markers", [Channel()]  # A stage has made triggers from signals.
            elif isinstance(source, SignalInlet):
                message = f"the layout of {name} is unknown; is a signal given with --markers?"
                raise invalid("bad_pipeline", message)
            provenance = name, made_by, [inlet.identity for inlet in inlets.values()]
            outlet = Outlet(f"{prefix}-{name}", kind, layout, channels, provenance)
            if name not in self._outlets or self._outlets[name].source_id != outlet.source_id:
                self._outlets[name] = outlet
                outlet.publish()
                print(f"publishing {outlet}", flush=True)

    def _take(self, name: str, item: Arrival | Inlet | Exception) -> None:
        if isinstance(item, Exception):
            raise item
        if isinstance(item, Inlet):
            self._inlets[name] = item
            self._publish()
            return
        chunk, input_time = item
        for reply in self._process(name, item):
            if isinstance(chunk, AxisArray):
                self._report(name, reply)
            for output, chunks in reply.outputs.items():
                for each in chunks:
                    self._outlets[output].push(each, input_time)

    def _process(self, name: str, arrival: Arrival) -> list[Reply]:
        try:
            replies = run_to_end(self._session.process(arrival[0], name))
        except Error as error:
            # One device may be away for a while, and the bridge must outlast that.
            if error.reason != "buffer_full":
                raise
            if name not in self._ahead:
                _log.warning("dropping samples of %r: %s", self._inlets[name].name, error.message)
            self._ahead.add(name)
            return []
        self._ahead.discard(name)
        return replies

    def _report(self, name: str, reply: Reply) -> None:
        stream = self._inlets[name].name
        if abs(reply.offset_jump) > GAP_SECONDS and self._recipe.options.get("gap_tolerance") is None:
            _log.warning("the stamps of %r jump by %.3f s; see --gap-tolerance", stream, reply.offset_jump)
        if (channels := reply.non_finite_channels) != self._non_finite.get(name, []):
            self._non_finite[name] = channels
            _log.warning("channels with NaN or infinity: %s, in %r", channels or "none", stream)

    # The rest runs in the inlets' threads.

    def _read(self, name: str, wanted: Wanted, inlet: Inlet) -> None:
        try:
            while True:
                with contextlib.suppress(LostError):
                    self._relay(name, inlet)
                if self._stop.is_set():
                    return
                _log.warning("lost the stream %r; waiting for it to return", inlet.name)
                inlet = self._await_return(wanted)
                self._hand_on(name, inlet)
        except Exception as error:
            self._hand_on(name, error)

    def _await_return(self, wanted: Wanted) -> Inlet:
        while True:
            with contextlib.suppress(LostError, LslTimeout):  # It may be gone again before it is open.
                inlet = self._open_inlet(wanted, math.inf)
                inlet.open()
                return inlet

    def _relay(self, name: str, inlet: Inlet) -> None:
        """Runs until the stream is lost."""
        heard = time.monotonic()
        while not self._stop.is_set():
            arrivals = inlet.pull()
            for arrival in arrivals:
                self._hand_on(name, arrival)
            if not arrivals and time.monotonic() - heard < _SILENT_SECONDS:
                continue
            if not arrivals and inlet.is_replaced():
                return
            heard = time.monotonic()

    def _hand_on(self, name: str, item: Arrival | Inlet | Exception) -> None:
        while not self._stop.is_set():
            with contextlib.suppress(queue.Full):
                return self._arrivals.put((name, item), timeout=POLL_SECONDS)
        return None
