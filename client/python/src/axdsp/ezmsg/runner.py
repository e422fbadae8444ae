"""The settings of the transformer and the Unit, and the session that follows them."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ezmsg.core as ez

from axdsp._bridging import Event, LastingSession, Recipe
from axdsp._core import connecting
from axdsp._core.session import Updates
from axdsp._transport.link import Runtime
from axdsp.array import Chunk
from axdsp.config import Failover, Tls, Token
from axdsp.errors import Error, invalid
from axdsp.ezmsg.changes import SettingTypes, updates_between
from axdsp.ezmsg.settings import pipeline_from_settings
from axdsp.pipeline import Options, Pipeline
from axdsp.results import Notice, Reply

# A change to any of these needs a new session.
_FIXED_FIELDS = ("output", "options", "address", "token", "tls", "failover", "limits")


class AxdspSettings(ez.Settings):
    """What to run, and where.

    Attributes:
        pipeline: Text, a Pipeline, or a list of the settings of the stages to replace.
        arrays: The values that bare words in the text refer to.
        output: The output that counts as the signal. None means the only one, or the one called "signal".
        options: The session's options.
        address: As for `axdsp.connect`, like token, tls, failover and limits. With None the pipeline runs in
            this process, or with the remote-only package on a private server.
    """

    pipeline: str | Pipeline | Sequence[object] = ""
    arrays: Mapping[str, Any] | None = None
    output: str | None = None
    options: Options | None = None
    address: str | Sequence[str] | None = None
    token: Token | None = None
    tls: Tls | None = None
    failover: Failover | bool | None = None
    limits: Mapping[str, object] | None = None


def _recipe_for(runtime: Runtime, settings: AxdspSettings) -> Recipe:
    address = connecting.local_address() if settings.address is None else settings.address
    connect = functools.partial(
        connecting.connect,
        runtime,
        address,
        settings.token,
        settings.tls,
        settings.failover,
        limits=settings.limits,
    )
    given = settings.pipeline
    pipeline = given if isinstance(given, str | Pipeline) else pipeline_from_settings(given)
    # Copies, so that an array that is edited in place and sent again counts as changed.
    arrays = copy.deepcopy(dict(settings.arrays or {}))
    return Recipe(connect, copy.deepcopy(pipeline), arrays, settings.options or {})


class Runner:
    """`check` may refuse a new runner before it replaces the old."""

    def __init__(
        self,
        runtime: Runtime,
        settings: AxdspSettings,
        report: Callable[[Event], None],
        patience: float,
        check: Callable[[Runner], None],
    ) -> None:
        self._runtime = runtime
        self._settings = settings
        self._check = check
        self._lasting = LastingSession(runtime, _recipe_for(runtime, settings), report, patience)
        self._types: SettingTypes = {}
        self._deferred: tuple[Recipe, Updates] | None = None

    async def start(self) -> Runner:
        await self._lasting.start()
        opened = self._lasting.session.opened
        self.inputs, self.outputs = list(opened.inputs), list(opened.outputs)
        self.signal_input = "signal" if "signal" in self.inputs else self.inputs[0]
        self.signal_output = self._settings.output or (
            self.outputs[0] if len(self.outputs) == 1 else "signal"
        )
        try:
            if self._settings.output:
                self.check_signal_output()
            self._check(self)
            if self._settings.arrays:  # Now, since new arrays may come during an outage.
                catalogue = await self._lasting.client.processors()
                self._types = {each.name: {s.name: s.type for s in each.settings} for each in catalogue}
        except BaseException:
            await self.close()
            raise
        return self

    def check_signal_output(self) -> None:
        if self.signal_output not in self.outputs:
            message = f"output is {self._settings.output!r}; it must be one of {self.outputs}"
            raise invalid("bad_option", message)

    async def close(self) -> None:
        await self._lasting.close()

    async def process(self, message: Chunk, input_name: str) -> list[Reply]:
        try:
            return await self._lasting.process(message, input_name)
        except Error as error:
            if not self._deferred or error.still_pending:
                raise
        recipe, updates = self._deferred
        replies = await self._lasting.process(message, input_name, updates)
        self._lasting.recipe, self._deferred = recipe, None
        return replies

    async def reconfigured(self, settings: AxdspSettings) -> Runner:
        """This runner, updated in place if possible, or else its successor. A refusal changes nothing."""
        lasting, updates = self._lasting, None
        old, new = lasting.recipe, _recipe_for(self._runtime, settings)
        if all(getattr(self._settings, name) == getattr(settings, name) for name in _FIXED_FIELDS):
            stages = lasting.session.opened.stages
            updates = updates_between(old.pipeline, old.arrays, new.pipeline, new.arrays, stages, self._types)
        if updates is None:
            successor = await Runner(
                self._runtime, settings, lasting.report, lasting.patience, self._check
            ).start()
            await self.close()
            successor._lasting.report_fresh_start(
                "settings", "every stage reset: the new settings need a new session"
            )
            return successor
        await self._update(new, updates)
        self._settings = settings
        return self

    async def _update(self, recipe: Recipe, updates: Updates) -> None:
        lasting = self._lasting
        try:
            await lasting.update(recipe, updates)
            self._deferred = None
        except Error as refusal:
            if not recipe.arrays:
                raise
            # Arrays that are sound in themselves may be meant for channels that have yet to come.
            await lasting.client.check(recipe.pipeline, None, recipe.arrays, **recipe.options)
            self._deferred = recipe, updates
            message = f"the new arrays wait for a chunk that the old ones do not fit: {refusal.message}"
            lasting.report(Notice("settings_deferred", "", message))
