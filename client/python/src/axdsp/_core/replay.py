"""A snapshot and the requests since: all that is needed to rebuild a session on another server."""

from __future__ import annotations

from axdsp._codec.chunks import ChunkDecoder
from axdsp._core import opening
from axdsp._core.connection import Connection, accepted
from axdsp.config import Failover
from axdsp.v1.service_pb2 import CloseSessionRequest, OpenResponse

# A larger snapshot cannot lie unread in a socket while the caller is idle.
_SMALL_SNAPSHOT_BYTES = 128 << 10

# The default limits grow with the snapshot, so that snapshots cost each chunk the same whatever their size.
_LEAST_LOG_BYTES = 8 << 20
_LOG_TO_SNAPSHOT_RATIO = 8
_BYTES_PER_REQUEST = 16 << 10


class ReplayLog:
    """Holds the requests that were accepted since the snapshot, whose first has the number `first`."""

    def __init__(self, limits: Failover, snapshot: bytes, first: int) -> None:
        self._limits = limits
        self._snapshot = snapshot
        self._first = first
        size = max(_LEAST_LOG_BYTES, _LOG_TO_SNAPSHOT_RATIO * len(snapshot))
        self._most_bytes = size if limits.replay_bytes is None else limits.replay_bytes
        count = limits.replay_requests
        self._most_requests = max(1, size // _BYTES_PER_REQUEST if count is None else count)
        self._requests: dict[int, tuple[str, bytes]] = {}
        # The last log's. Freed all at once, their pages would go back to the system and fault again.
        self._stale: list[tuple[str, bytes]] = []
        self._bytes = 0
        # Whether to ask for the next snapshot between two requests, with no wait. It is tried once.
        self.may_overlap = False

    def append(self, sequence: int, kind: str, body: bytes) -> None:
        """May be repeated for a request, since an interruption can come before it counts as answered."""
        self._requests[sequence] = kind, body
        if self._stale:
            self._stale.pop()
        self._bytes += len(body)

    def count_up_to(self, answered: int) -> int:
        return answered + 1 - self._first

    def is_full(self, under_way: int = 0) -> bool:
        """Whether a snapshot is due, counting that many requests that are not yet here."""
        count = len(self._requests) + under_way
        return count >= self._most_requests or (count > 0 and self._bytes >= self._most_bytes)

    def restarted(self, snapshot: bytes, first: int) -> ReplayLog:
        log = ReplayLog(self._limits, snapshot, first)
        # Only a session that has run something shows the size of its state.
        log.may_overlap = bool(self._requests) and len(snapshot) <= _SMALL_SNAPSHOT_BYTES
        log._stale = list(self._requests.values())
        return log

    async def rebuild(
        self, connection: Connection, max_message_bytes: int, last: int
    ) -> tuple[OpenResponse, ChunkDecoder]:
        """Makes a session that has run the requests up to `last`, and a decoder for its further replies."""
        opened = await opening.restore(connection, self._snapshot, max_message_bytes)
        decoder = ChunkDecoder(opened.output_layouts)
        requests = [self._requests[sequence] for sequence in range(self._first, last + 1)]
        sent = 0
        for answered, (kind, _) in enumerate(requests):
            while sent < min(len(requests), answered + opened.options.window):
                header = opening.header_of(opened)
                header.sequence = opened.next_sequence + sent
                header.acknowledged = opened.next_sequence + answered - 1
                await connection.send(requests[sent][0], header, requests[sent][1])
                sent += 1
            response = await connection.receive(kind)
            if response.HasField("error"):
                # The half-built session would otherwise hold up its server's drain.
                for later, _ in requests[answered + 1 : sent]:
                    await connection.receive(later)
                await connection.call("close", CloseSessionRequest(), opening.header_of(opened))
            decoder.skip(accepted(response).finish if kind == "finish" else accepted(response).process)
        return opened, decoder
