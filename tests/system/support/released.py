"""The released commit, built from git into ./build-released, for tests of what it promised."""

import fcntl
import subprocess
import sys

import pytest

from support.deployment import sh
from support.paths import ROOT

COMMIT = "c071de90f146125e7786c365c5c2d2adbd2372aa"
FOLDER = ROOT / "build-released" / COMMIT[:7]
SOURCE, BUILD = FOLDER / "source", FOLDER / "build"
SERVER = BUILD / "server/axdsp-server"
CLI = BUILD / "client/cli/axdsp"
EXAMPLE = BUILD / "client/examples/relabel"


def build():
    """Builds it once, however many processes ask. Skips the test where git lacks the commit."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (FOLDER / "built").exists():
            return
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs a clone with the released commit, {COMMIT}")
        SOURCE.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", SOURCE], input=archive.stdout, check=True)
        sh(sys.executable, SOURCE / "client/python/stubs.py")
        sh("meson", "setup", BUILD, SOURCE, "-Dtests=disabled")
        sh("ninja", "-C", BUILD, *(program.relative_to(BUILD) for program in (SERVER, CLI, EXAMPLE)))
        (FOLDER / "built").touch()
