"""A snapshot and the requests since: all that is needed to rebuild a session on another server."""

from __future__ import annotations

from axdsp._codec.chunks import ChunkDecoder
from axdsp._core import opening
from axdsp._core.connection import Connection, accepted
from axdsp.config import Failover
from axdsp.v1.service_pb2 import CloseSessionRequest, OpenResponse

# A larger snapshot cannot lie unread in a socket while the caller is idle.
_SMALL_SNAPSHOT_BYTES = 128 << 10


class ReplayLog:
    """Holds only requests that were accepted, so their numbers run on from the snapshot's with no gap."""

    def __init__(self, limits: Failover, snapshot: bytes) -> None:
        self._limits = limits
        self._snapshot = snapshot
        self._requests: list[tuple[str, bytes]] = []
        # The last log's. Freed all at once, their pages would go back to the system and fault again.
        self._stale: list[tuple[str, bytes]] = []
        self._bytes = 0
        # Whether to ask for the next snapshot between two requests, with no wait. It is tried once.
        self.may_overlap = False

    def __len__(self) -> int:
        return len(self._requests)

    def append(self, kind: str, body: bytes) -> None:
        self._requests.append((kind, body))
        if self._stale:
            self._stale.pop()
        self._bytes += len(body)

    def is_full(self, under_way: int = 0) -> bool:
        """Whether a snapshot is due, counting that many requests that are not yet here."""
        count, limits = len(self) + under_way, self._limits
        return count > 0 and (self._bytes >= limits.replay_bytes or count >= limits.replay_requests)

    def restarted(self, snapshot: bytes) -> ReplayLog:
        log = ReplayLog(self._limits, snapshot)
        # Only a session that has run something shows the size of its state.
        log.may_overlap = bool(self._requests) and len(snapshot) <= _SMALL_SNAPSHOT_BYTES
        log._stale = self._requests.copy()
        return log

    async def rebuild(
        self, connection: Connection, max_message_bytes: int
    ) -> tuple[OpenResponse, ChunkDecoder]:
        """Makes a new session that has run every request here, and a decoder for its further replies."""
        opened = await opening.restore(connection, self._snapshot, max_message_bytes)
        decoder = ChunkDecoder(opened.output_layouts)
        sent = 0
        for answered, (kind, _) in enumerate(self._requests):
            while sent < min(len(self), answered + opened.options.window):
                header = opening.header_of(opened)
                header.sequence = opened.next_sequence + sent
                header.acknowledged = opened.next_sequence + answered - 1
                await connection.send(self._requests[sent][0], header, self._requests[sent][1])
                sent += 1
            response = await connection.receive(kind)
            if response.HasField("error"):
                # The half-built session would otherwise hold up its server's drain.
                for later, _ in self._requests[answered + 1 : sent]:
                    await connection.receive(later)
                await connection.call("close", CloseSessionRequest(), opening.header_of(opened))
            decoder.skip(accepted(response).process)
        return opened, decoder
