"""The exchanges that start a session on a connection, and that take its snapshot."""

from __future__ import annotations

import secrets

from axdsp._core.connection import Connection
from axdsp.v1.service_pb2 import Header, OpenRequest, OpenResponse, Resume, SnapshotPart, SnapshotRequest

# Room for a request's header, token and framing beside a part of a snapshot.
_ENVELOPE_BYTES = 4096 + 256


def new_open_id() -> bytes:
    return secrets.token_bytes(16)


def header_of(opened: OpenResponse) -> Header:
    return Header(session_id=opened.session_id, epoch=opened.epoch)


async def resume(connection: Connection, header: Header, open_id: bytes) -> OpenResponse:
    """With an epoch in the header, it is refused if another client has taken the session over."""
    return (await connection.call("open", OpenRequest(open_id=open_id, resume=Resume()), header)).open


async def restore(connection: Connection, snapshot: bytes, max_message_bytes: int) -> OpenResponse:
    open_id = new_open_id()
    size = max(max_message_bytes - _ENVELOPE_BYTES, max_message_bytes // 2)
    for offset in range(0, max(len(snapshot), 1), size):
        part = SnapshotPart(data=snapshot[offset : offset + size], offset=offset, total_size=len(snapshot))
        response = await connection.call("open", OpenRequest(open_id=open_id, restore=part))
    return response.open


async def take_snapshot(connection: Connection, opened: OpenResponse) -> tuple[bytes, int]:
    """A snapshot, and the number that a session restored from it expects first."""
    first = (await connection.call("snapshot", SnapshotRequest(), header_of(opened))).snapshot
    parts = [first.part.data]
    received = len(parts[0])
    while received < first.part.total_size:
        request = SnapshotRequest(offset=received, snapshot_id=first.snapshot_id)
        parts.append((await connection.call("snapshot", request, header_of(opened))).snapshot.part.data)
        if not parts[-1]:
            raise connection.endpoint.lost("the snapshot ended early")
        received += len(parts[-1])
    return b"".join(parts), first.next_sequence
