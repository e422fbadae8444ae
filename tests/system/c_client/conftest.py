"""Fixtures that run the C programs of this folder."""

import contextlib
import subprocess

import pytest

from support import paths
from support.server import DEADLINE, clean_environment

PROGRAMS = paths.BUILD_DIR / "tests/system/c_client"


class Stream:
    """The program of stream.c. `replies`, `events` and `errors` hold its lines, split into words."""

    def __init__(self, *addresses, env=None, **settings):
        arguments = [f"address={a}" for a in addresses] + [
            f"{name}={value}" for name, value in settings.items()
        ]
        self.process = subprocess.Popen(
            [PROGRAMS / "stream", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=clean_environment(env),
        )
        self.replies, self.events, self.errors, self.ids = [], [], [], []
        self.killed = False
        self.connect_error = self.wait()

    def start(self, command):
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()

    def wait(self):
        """Returns the command's error as "CODE reason pending message", or None."""
        lists = {"reply": self.replies, "event": self.events, "error": self.errors, "id": self.ids}
        errors_before = len(self.errors)
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, "the program ended"
            kind, *words = line.split()
            lists[kind].append(words)
        return " ".join(self.errors[-1]) if len(self.errors) > errors_before else None

    def attempt(self, command):
        self.start(command)
        return self.wait()

    def do(self, *commands):
        assert self.connect_error is None
        for command in commands:
            assert self.attempt(command) is None, command
        return self

    def kill(self):
        self.killed = True
        self.process.kill()

    def end(self):
        self.process.stdin.close()
        try:
            assert self.process.wait(DEADLINE) == 0 or self.killed
        finally:
            self.process.kill()
            self.process.stdout.close()


@pytest.fixture
def programs():
    return PROGRAMS


@pytest.fixture
def stream():
    """stream(*addresses, **settings) gives a connected Stream, which must end cleanly after the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*addresses, **settings):
            running = Stream(*addresses, **settings)
            cleanup.callback(running.end)
            return running

        yield start


@pytest.fixture
def unbroken(server, stream):
    """unbroken(count, **settings) gives the replies of a run that nothing disturbs."""
    return lambda count, **settings: (
        stream(server.url, **settings).do("open", f"run {count}", "close").replies
    )
