"""Sizes liblsl's buffers, whose defaults hold six minutes of any stream."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

_BUFFER_BYTES = 64 << 20
_FEWEST_SECONDS, _MOST_SECONDS = 2, 30
_IRREGULAR_UNIT = 100  # liblsl counts the buffer of an irregular stream in so many samples.
_MOST_IRREGULAR_UNITS = 360

# liblsl reads the first of these that exists, after the file that LSLAPICFG names.
_CONFIGURATIONS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
_RESERVES = (b"InletBufferReserveMs", b"OutletBufferReserveMs")


def buffer_length(rate: float, sample_bytes: int) -> int:
    """For an inlet's max_buflen or an outlet's max_buffered."""
    units = int(_BUFFER_BYTES / (max(sample_bytes, 1) * (rate or _IRREGULAR_UNIT)))
    return max(_FEWEST_SECONDS, min(units, _MOST_SECONDS if rate else _MOST_IRREGULAR_UNITS))


@contextlib.contextmanager
def small_reserves() -> Iterator[None]:
    """Keeps liblsl from setting 5 s of every stream aside, which only its configuration file can do.

    liblsl must first be used within this. It reads a copy of the user's file, whose own values stay.
    """
    candidates = (Path(name).expanduser() for name in (os.environ.get("LSLAPICFG", ""), *_CONFIGURATIONS))
    given = next((path.read_bytes() for path in candidates if path.is_file()), b"")
    added = b"".join(b"%s = 100\n" % key for key in _RESERVES if key not in given)
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, "lsl_api.cfg")
        copy.write_bytes(given + b"\n[tuning]\n" + added)
        os.environ["LSLAPICFG"] = str(copy)
        yield
