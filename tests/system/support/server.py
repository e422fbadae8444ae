"""A real axdsp-server process for a test."""

import os
import re
import signal
import subprocess
import time

import pytest

from support.paths import SERVER
from support.processes import freeze

DEADLINE = 60
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def wait_until(condition, what, deadline=DEADLINE):
    """Polls until condition() is true, and returns its value."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        if time.monotonic() > end:
            pytest.fail(f"waited {deadline} s for {what}")
        time.sleep(0.002)
    return value


def clean_environment(extra=None):
    """This process's environment without the variables that configure axdsp, but for its instruction set."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("AXDSP_") or k == "AXDSP_SIMD"}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


class Server:
    """Runs the server and waits until it listens.

    It listens on tcp://127.0.0.1:0 unless the flags or the environment name an address. `url` is the first
    of `urls`, `address` its HOST:PORT, and `log` what the server has written to standard error. With
    listener="--lane", every --listen becomes a lane.
    """

    def __init__(self, directory, *flags, env=None, program=SERVER, listener="--listen", **popen_arguments):
        flags = [str(flag) for flag in flags]
        listeners = sum(flag.partition("=")[0] in ("--listen", "--lane") for flag in flags)
        if not listeners and "AXDSP_LISTEN" not in (env or {}):
            flags += ["--listen", "tcp://127.0.0.1:0"]
        flags = [re.sub("^--listen", listener, flag) for flag in flags]
        self.log_path = directory / "server.log"
        self._output_path = directory / "server.out"
        self._killed = False
        # Files rather than pipes, so that a talkative server never blocks.
        with self._output_path.open("wb") as output, self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [program, *flags], stdout=output, stderr=log, env=clean_environment(env), **popen_arguments
            )
        self.pid = self.process.pid
        try:
            wait_until(lambda: self._is_ready(max(listeners, 1)), "the server to listen")
        except BaseException:
            self.kill()
            raise

    def _is_ready(self, listeners):
        if len(self.urls) >= listeners:
            return True
        if self.process.poll() is not None:
            pytest.fail(f"the server exited with {self.process.returncode} before it listened:\n{self.log}")
        return False

    def _announced(self, what):
        return re.findall(rf"^{what} on (.+)\n", self._output_path.read_text(), re.MULTILINE)

    @property
    def urls(self):
        return self._announced("listening")

    @property
    def url(self):
        return self.urls[0]

    @property
    def admin_url(self):
        return next(iter(self._announced("admin")), None)

    @property
    def address(self):
        return self.url.partition("://")[2]

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    @property
    def grpc_url(self):
        return ("grpcs://" if self.url.startswith("tls") else "grpc://") + self.address

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def kill(self):
        """Ends it with SIGKILL, which then does not count as a crash."""
        self._killed = self._killed or self.process.poll() is None
        self.process.kill()
        self.process.wait()

    def freeze(self):
        freeze(self.process)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def drain(self):
        """Sends SIGTERM and returns at once."""
        self.process.terminate()

    def stop(self):
        """Ends it in order, and fails the test if it crashed, hung or made a sanitizer report."""
        end = time.monotonic() + DEADLINE
        # A second signal cuts the drain short, which sessions that a test left open would prolong.
        while self.process.poll() is None and time.monotonic() < end:
            self.process.terminate()
            try:
                self.process.wait(0.1)
            except subprocess.TimeoutExpired:
                continue
        if self.process.poll() is None:
            self.kill()
            pytest.fail(f"the server ignored SIGTERM for {DEADLINE} s:\n{self.log[-8000:]}")
        self.check()

    def check(self):
        """Fails the test if the server has crashed or made a sanitizer report."""
        status = self.process.poll()
        if status and not (self._killed and status == -signal.SIGKILL):
            pytest.fail(f"the server ended with status {status}:\n{self.log[-8000:]}")
        if report := SANITIZER_REPORT.search(log := self.log):
            pytest.fail(f"the server made a sanitizer report:\n{log[report.start() :][:8000]}")
