"""A server of one's own: a child process on a private socket, which ends when its parent does."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from axdsp._transport import forks
from axdsp.errors import Error, invalid

_PROGRAM = "axdsp-server"
_VARIABLE = "AXDSP_SERVER_PROGRAM"
_BUNDLED = Path(__file__).parents[1] / "bin"
# A socket's whole path must fit about 100 bytes.
_MAX_DIRECTORY_BYTES = 70
_GRACE_SECONDS = 5
_USAGE_STATUS = 2


def find_program() -> str:
    if named := os.environ.get(_VARIABLE):
        if program := shutil.which(named):
            return program
        raise Error("UNAVAILABLE", "no_server_program", f"{_VARIABLE} names {named}, which is no program")
    if program := shutil.which(_PROGRAM, path=_BUNDLED) or shutil.which(_PROGRAM):
        return program
    raise Error(
        "UNAVAILABLE",
        "no_server_program",
        f"connect() without an address starts {_PROGRAM}, which is not on PATH. Install it with "
        f"`./dev install PREFIX` in a checkout of axdsp, or set {_VARIABLE} to it, or install a wheel that "
        'has the server inside. To use a running server, give its address: connect("tcp://HOST:7420")',
    )


def _stop(process: subprocess.Popen[bytes], directory: str, log: IO[bytes], owner: int) -> None:
    if os.getpid() != owner:  # A forked child is exiting.
        return
    try:
        process.communicate(timeout=_GRACE_SECONDS)  # Closes its input, which tells it to exit.
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
    log.close()
    shutil.rmtree(directory, ignore_errors=True)


def _flags_for(limits: Mapping[str, object]) -> list[str]:
    flags = []
    for given, value in limits.items():
        name = given.replace("_", "-")
        if not (name.startswith("max-") or name.endswith("-timeout") or name == "workers"):
            raise invalid("bad_option", f"there is no limit {given!r}; server_info().limits lists them")
        is_whole = isinstance(value, float) and value.is_integer()
        flags.append(f"--{name}={value:.0f}" if is_whole else f"--{name}={value}")
    return flags


class PrivateServer:
    def __init__(self, timeout: float, limits: Mapping[str, object], more_flags: list[str]) -> None:
        program, flags = find_program(), _flags_for(limits) + more_flags
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_DIRECTORY_BYTES
        directory = tempfile.mkdtemp(prefix="axdsp-", dir=None if is_short else "/tmp")
        self.url = f"ipc://{directory}/socket"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (_stop closes it)
        try:
            self._process = subprocess.Popen(
                [program, "--listen", self.url, "--exit-on-eof", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                # Variables meant for a shared server could open ports or demand tokens.
                env={k: v for k, v in os.environ.items() if not k.startswith("AXDSP_") or k == "AXDSP_SIMD"},
                # Ctrl-C at the terminal is for the parent to act on.
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            os.rmdir(directory)
            raise Error("UNAVAILABLE", "server_failed", f"cannot run {program}: {error}") from error
        self.stop = weakref.finalize(self, _stop, self._process, directory, self._log, os.getpid())
        self._is_inherited = False
        forks.watch(self)
        if not self._wait_until_listening(timeout):
            failure = self._describe_exit(self._process.wait())
            self.stop()
            is_misuse = flags and self._process.returncode == _USAGE_STATUS
            raise invalid("bad_option", failure.message) if is_misuse else failure

    def _after_fork(self) -> None:
        """The server ends when its input is closed everywhere, so a child must not hold that open."""
        self._is_inherited = True
        if self._process.stdin:
            self._process.stdin.close()

    def _wait_until_listening(self, timeout: float) -> bool:
        watchdog = threading.Timer(timeout, self._process.kill)
        watchdog.start()
        try:
            return any(line.startswith(b"listening on ") for line in self._process.stdout or ())
        finally:
            watchdog.cancel()

    def check(self) -> None:
        """Raises if the server has exited, since waiting for it is then of no use."""
        if not self._is_inherited and (status := self._process.poll()) is not None:
            raise self._describe_exit(status)

    def _describe_exit(self, status: int) -> Error:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        last_words = self._log.read().decode(errors="replace").strip()
        message = f"the private server ended with status {status}. {last_words}".strip()
        return Error("UNAVAILABLE", "server_failed", message)
