"""A server whose allocations a test can fail, through server/failing_malloc.c."""

import mmap
import os

from support.paths import BUILD_DIR

COUNTDOWN, LIVE = 0, 1


def start_starvable(start_server, directory, *flags, preload=""):
    """Returns the server, and the shim's counters, which COUNTDOWN and LIVE index."""
    path = directory / "control"
    path.write_bytes(bytes(16))
    with path.open("r+b") as file:
        control = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    env = {
        "LD_PRELOAD": f"{BUILD_DIR}/tests/system/server/failing_malloc.so {preload}",
        "FAILING_MALLOC": path,
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    server = start_server(*flags, env=env)
    assert control[LIVE] > 0, "the shim was not loaded"
    return server, control
