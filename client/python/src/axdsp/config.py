"""How a client secures its connections and survives failures."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

# A bearer token, or a function that gives the current one. The function is called for every request.
Token = str | Callable[[], str]


@dataclass(frozen=True)
class Tls:
    """PEM files for tls+tcp:// and grpcs://. The server's certificate and name are always verified.

    Attributes:
        ca: The authorities to trust. None means the default ones.
        cert: A client certificate, for servers that ask for one.
        key: Its private key, unless `cert` holds that too.
        server_name: The name to expect in the certificate. None means the host of the address.
    """

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None
    server_name: str | None = None


@dataclass(frozen=True)
class Failover:
    """Each session keeps a snapshot and the requests since, so that it can go on at another server.

    Attributes:
        deadline: Seconds for which to look for a working server before raising.
        replay_bytes: A new snapshot is taken once the kept requests reach this size. None means 8 MiB, or
            eight times the last snapshot if that is more.
        replay_requests: Or once they reach this number. None means 512 for each MiB of the last snapshot,
            and at least 512. Lower limits shorten the pause, and cost more snapshots.
    """

    deadline: float = 30.0
    replay_bytes: int | None = None
    replay_requests: int | None = None
