"""connect() with no address."""

import asyncio
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import axdsp
from support import paths
from support.processes import children, has_ended
from support.samples import LOW_PASS, noise, refused
from support.server import wait_until


@pytest.fixture(autouse=True)
def _use_the_built_server(monkeypatch):
    monkeypatch.setenv("AXDSP_SERVER_PROGRAM", str(paths.SERVER))


def test_it_is_private_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv("AXDSP_TOKEN_KEY", "/no/such/key")
    before = children(os.getpid())
    with axdsp.connect() as client:
        (pid,) = children(os.getpid()) - before
        directory = Path(client.addresses[0].removeprefix("ipc://")).parent
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
        assert client.open(LOW_PASS).process(noise(0)).sequence == 1
    assert has_ended(pid)
    assert not directory.exists()


def test_it_is_found_on_the_path_under_asyncio(monkeypatch):
    monkeypatch.delenv("AXDSP_SERVER_PROGRAM")
    monkeypatch.setenv("PATH", str(paths.SERVER.parent))

    async def main():
        async with axdsp.aio.connect() as client, client.open(LOW_PASS) as session:
            return await session.process(noise(0))

    assert asyncio.run(main()).sequence == 1


def test_it_ends_when_its_parent_is_killed(tmp_path):
    script = "import axdsp; client = axdsp.connect(); print(flush=True); input()"
    environment = os.environ | {"PYTHONPATH": str(paths.PYTHON_SOURCE), "TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as parent:
        parent.stdout.readline()
        (pid,) = children(parent.pid)
        parent.kill()
    wait_until(lambda: has_ended(pid), "the private server to end")


def test_its_death_is_reported():
    before = children(os.getpid())
    with axdsp.connect() as client, client.open(LOW_PASS) as session:
        (pid,) = children(os.getpid()) - before
        os.kill(pid, signal.SIGKILL)
        with refused("UNAVAILABLE", "private server ended with status -9"):
            session.process(noise(0))


def test_a_failure_to_start_is_reported(monkeypatch):
    monkeypatch.setenv("AXDSP_SIMD", "nonsense")
    with refused("UNAVAILABLE", "nonsense"):
        axdsp.connect()


def test_without_the_program_it_says_how_to_get_one(monkeypatch, tmp_path):
    monkeypatch.delenv("AXDSP_SERVER_PROGRAM")
    monkeypatch.setenv("PATH", str(tmp_path))
    with refused("UNAVAILABLE", "dev install"):
        axdsp.connect()


def test_its_limits_can_be_set():
    with axdsp.connect(limits={"max_session_memory": "1GiB", "max-work": 3e10, "max_stages": 1}) as client:
        limits = client.server_info().limits
        assert (limits["max-session-memory"], limits["max-work"]) == (1 << 30, 3e10)
        with refused("RESOURCE_EXHAUSTED", "stages"):
            client.open("abs | abs")


@pytest.mark.parametrize("limits", [{"listen": "ipc://other"}, {"max_nonsense": 1}, {"max_stages": "many"}])
def test_a_wrong_limit_is_refused_by_name(limits):
    with refused("INVALID_ARGUMENT", next(iter(limits)).replace("_", ".")):
        axdsp.connect(limits=limits)


def test_a_running_servers_limits_cannot_be_set(server):
    with refused("INVALID_ARGUMENT", "flags set them"):
        axdsp.connect(server.url, limits={"max_stages": 1})
