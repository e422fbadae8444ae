"""The client of this process's own engine."""

from __future__ import annotations

import functools
import os
import re
import secrets
import threading
import time
import weakref
from collections.abc import Mapping
from importlib.util import find_spec

from google.protobuf.message import Message

from axdsp._codec.values import decode_named, encode_named
from axdsp._core.client import ClientCore
from axdsp._core.plugins import Plugins
from axdsp._core.session import SessionCore
from axdsp._embedded.session import ADDRESS, EmbeddedSession, query
from axdsp._transport import forks
from axdsp._transport.link import Runtime
from axdsp.config import Token
from axdsp.errors import Error
from axdsp.v1 import array_pb2, service_pb2

_UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}

# Any client in the process may resume a session. A detached one is kept until its idle timeout.
_holders: weakref.WeakValueDictionary[str, EmbeddedSession] = weakref.WeakValueDictionary()
_detached: dict[EmbeddedSession, float] = {}


def is_installed() -> bool:
    return find_spec("_axdsp") is not None


def _keep_detached(session: EmbeddedSession) -> None:
    _detached[session] = time.monotonic() + session.opened.options.idle_timeout


def _expire_detached() -> None:
    for session, deadline in _detached.copy().items():
        if deadline < time.monotonic() and _detached.pop(session, 0):
            _holders.pop(session.opened.session_id, None)
            session.native.close()


def _as_number(limit: object) -> object:
    """A size may be written as for a server's flag, such as "2GiB"."""
    if isinstance(limit, str) and (size := re.fullmatch(r"(\d+(?:\.\d+)?)(?:([KMG])(?:iB)?|B)?", limit)):
        return float(size[1]) * _UNITS.get(size[2], 1)
    return limit


class EmbeddedClient(ClientCore):
    """Its sessions share its limits, and may outlive it if it is dropped unclosed."""

    _is_embedded = True

    def __init__(self, runtime: Runtime, limits: Mapping[str, object], plugins: Plugins) -> None:
        if not is_installed():
            raise Error(
                "UNIMPLEMENTED",
                "no_native_module",
                "embedded sessions need the whole package, and this is the remote-only client. On Linux, run "
                "`pip install .` at the root of axdsp's source, or install the wheel from `./dev wheel`",
            )
        import _axdsp

        numbers = encode_named({name: _as_number(value) for name, value in limits.items()}, "the limit")
        texts = (
            b"".join(os.fsencode(text) + b"\0" for text in each) for each in (plugins.files, plugins.options)
        )
        host = _axdsp.start_host(array_pb2.ValueMap(entries=numbers).SerializeToString(), *texts)
        self._new_native = functools.partial(_axdsp.Session, host)
        self._runtime = runtime
        info = query(self._new_native(), "get_server_info", service_pb2.GetServerInfoRequest())
        self._max_sessions = int(decode_named(info.get_server_info.limits)["max-sessions"])
        self._sessions: weakref.WeakSet[EmbeddedSession] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._is_closed = False
        forks.watch(self)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()  # The thread that held it is not in this process.

    @property
    def addresses(self) -> list[str]:
        return [ADDRESS]

    def set_token(self, token: Token) -> None:
        """Nobody asks for one."""

    async def _call(self, kind: str, request: Message) -> service_pb2.StreamResponse:
        self._check_open()
        return query(self._new_native(), kind, request)

    async def _open(self, request: service_pb2.OpenRequest, threads: int) -> SessionCore:
        self._check_open()
        _expire_detached()
        native = self._new_native()
        native.set_threads(threads)
        opened = query(native, "open", request).open
        opened.session_id = secrets.token_hex(16)
        return self._add(EmbeddedSession(native, opened, self._runtime, _keep_detached))

    async def _restore(self, snapshot: bytes, threads: int) -> SessionCore:
        part = service_pb2.SnapshotPart(data=bytes(snapshot), total_size=len(snapshot))
        return await self._open(service_pb2.OpenRequest(restore=part), threads)

    async def resume(self, session_id: str) -> SessionCore:
        self._check_open()
        _expire_detached()
        holder = _holders.get(session_id)
        if not holder or (holder.ended and holder not in _detached):
            reason = "session_closed" if holder else "unknown_session"
            raise Error("NOT_FOUND", reason, "this process holds no open session with that id")
        opened = service_pb2.OpenResponse()
        opened.CopyFrom(holder.opened)
        opened.ClearField("notices")
        session = self._add(EmbeddedSession(holder.native, opened, self._runtime, _keep_detached), holder)
        holder.ended = holder.ended or Error(
            "ABORTED", "stale_epoch", "another client has resumed the session"
        )
        _detached.pop(holder, None)
        return session

    async def close(self) -> None:
        with self._lock:
            self._is_closed = True
            sessions = list(self._sessions)
        for session in sessions:
            session.end()

    def _check_open(self) -> None:
        if self._is_closed:
            raise Error("FAILED_PRECONDITION", "closed", "the client is closed")

    def _add(self, session: EmbeddedSession, replaced: EmbeddedSession | None = None) -> EmbeddedSession:
        with self._lock:
            self._check_open()
            if len(self._sessions) >= self._max_sessions:
                live = [each for each in self._sessions if not each.ended and each is not replaced]
                if len(live) >= self._max_sessions:
                    message = f"{len(live)} sessions are open, which is the limit max_sessions"
                    raise Error("RESOURCE_EXHAUSTED", "session_limit", message)
            self._sessions.add(session)
        _holders[session.opened.session_id] = session
        return session
