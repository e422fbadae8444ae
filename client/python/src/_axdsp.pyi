"""The native module, built from client/python/native. Its calls raise axdsp.Error for a refusal."""

from typing import Any

from axdsp.array import Chunk
from axdsp.results import Reply

def start_host(limits: bytes, plugins: bytes, plugin_options: bytes, /) -> object:
    """What the sessions of one client share. `limits` is a ValueMap, and the others are NUL-ended texts."""

class Session:
    """Until a call opens it, it answers the calls that need no session."""

    sequence: int
    reply: Reply | None

    def __new__(cls, host: object, /) -> Session: ...
    def process(self, chunk: Chunk, input_name: str | None, /) -> Reply | None:
        """None means that nothing has happened, since the chunk is unusual and must be encoded for `call`."""

    def call(self, number: int, request: bytes, /) -> Any:
        """Takes the request in this field of StreamRequest. Gives a Reply, or else StreamResponse's bytes."""

    def set_threads(self, threads: int, /) -> None: ...
    def close(self) -> None: ...
