"""Fixtures that run the real axdsp program in a test's own folder."""

import json
import os
import subprocess

import numpy as np
import pytest

from support.paths import CLI


class Program:
    """axdsp, run in `folder` with none of the caller's AXDSP_ variables."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("AXDSP_")}

    def __call__(self, *words, status=0, stdin=b"", **options):
        """Runs to the end and checks the exit status. The result's stderr is text; stdout stays bytes."""
        command = [CLI, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, input=stdin, capture_output=True, **options
        )
        done.stderr = done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def start(self, *words, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([CLI, *map(str, words)], cwd=self.folder, env=self.env, **pipes | options)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def read(self, *words, **options):
        """What the readers make of a file: the arrays of the .npz that an empty pipeline writes."""
        summary = self.json("run", *words, "-p", "", "-o", "read.npz", **options)
        with np.load(self.folder / "read.npz") as archive:
            return {
                **archive,
                "summary": summary,
                "notes": " ".join(n["message"] for n in summary["notices"]),
            }

    def refusal(self, *words, **options):
        """The message for a file that cannot be read, which must leave no output."""
        message = self("run", *words, "-p", "", "-o", "refused.npy", status=1, **options).stderr
        assert not (self.folder / "refused.npy").exists()
        return message


@pytest.fixture
def private(tmp_path):
    """The program with no address, so that it needs no server."""
    return Program(tmp_path)


@pytest.fixture
def axdsp(tmp_path, server):
    """The program with the shared server."""
    program = Program(tmp_path)
    program.env["AXDSP_SERVER"] = server.url
    return program


@pytest.fixture
def noise():
    """500 rows of 3 channels."""
    return np.random.default_rng(1).standard_normal((500, 3))
