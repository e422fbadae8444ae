"""Keeps newer calls and options from a server that lacks them, since it would ignore a field unseen."""

from __future__ import annotations

from collections.abc import Collection

from axdsp._core.connection import Connection
from axdsp.errors import Error
from axdsp.v1.pipeline_pb2 import BREAK_POLICY_REMAP, SessionOptions
from axdsp.v1.service_pb2 import GetServerInfoRequest, GetServerInfoResponse, StreamRequest

# The first release knows this option, but lists nothing and lacks the value.
_REMAP = "on_layout_change"
_CALLS = StreamRequest.DESCRIPTOR.fields_by_name
_SPELLINGS = {_REMAP: 'on_layout_change="remap"', "channels": "state with channels"}


def needs_of(options: SessionOptions) -> set[str]:
    needs = {_REMAP: options.on_layout_change == BREAK_POLICY_REMAP, "name": bool(options.name)}
    return {name for name, is_needed in needs.items() if is_needed}


async def server_info(connection: Connection) -> GetServerInfoResponse:
    """Asks once on each connection: another may lead to another replica."""
    if connection.server_info is None:
        response = await connection.call("get_server_info", GetServerInfoRequest())
        connection.server_info = response.get_server_info
    return connection.server_info


async def require(connection: Connection, names: Collection[str]) -> None:
    for name in sorted(names):
        info = await server_info(connection)
        if name not in info.calls and name not in info.options:
            reason = "unknown_call" if name in _CALLS else "unknown_option"
            message = f"{connection.endpoint.url} runs axdsp {info.version}, which lacks"
            raise Error("UNIMPLEMENTED", reason, f"{message} {_SPELLINGS.get(name, name)}")
