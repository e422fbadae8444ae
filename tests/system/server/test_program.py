"""The program: flags, variables, safe defaults, and the ways that it stops."""

import os
import re
import signal
import stat
import subprocess

import pytest

from support.frames import FrameClient
from support.paths import ROOT, SERVER
from support.raw import RawClient
from support.server import DEADLINE, clean_environment, wait_until
from support.sessions import Session, accepted, data_of, every_call, opening, piece, refused, restoring
from support.tokens import Issuer, new_snapshot_key, write_key_file

# Reserved for documentation. A missing key file stops the server before it could try to listen there.
OUTSIDE = "192.0.2.1:0"


def run(*flags, env=None):
    command = [SERVER, *map(str, flags)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=DEADLINE, env=clean_environment(env)
    )


def limits_of(client):
    limits = client.ok(get_server_info={}).limits
    return {limit.name: getattr(limit.value, limit.value.WhichOneof("kind")) for limit in limits}


def test_version(raw):
    assert run("--version").stdout == f"axdsp-server {raw.ok(get_server_info={}).version}\n"


def test_the_manual_has_every_flag_with_its_default():
    manual = (ROOT / "docs" / "server.md").read_text()
    rows = dict(re.findall(r"^\| `(--[a-z-]+)[^`]*` \| ([^|]*?) ?\|", manual, re.MULTILINE))
    explained = re.findall(r"^  (--[a-z-]+)(.*(?:\n {3,}.*)*)", run("--help").stdout, re.MULTILINE)
    flags = {
        flag: "".join(re.findall(r"The default is (\S+)\.$", " ".join(text.split())))
        for flag, text in explained
        if flag not in ("--help", "--version")
    }
    assert len(flags) > 30
    assert rows.keys() == flags.keys()
    assert {flag: rows[flag] for flag in flags if flags[flag]} == {f: f"`{d}`" for f, d in flags.items() if d}


def test_the_default_limits(raw):
    limits = limits_of(raw)
    names = ["max-message-bytes", "max-stages", "max-pipeline-bytes", "max-session-memory", "max-sessions"]
    assert [limits[name] for name in names] == [128 << 20, 128, 64 << 10, 256 << 20, 1024]
    assert 0 < limits["max-memory"] < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def test_a_flag_overrides_its_variable(start_server, dial, tmp_path):
    env = {"AXDSP_MAX_STAGES": 5, "AXDSP_MAX_SESSIONS": 6, "AXDSP_MAX_MEMORY": "1.5GiB", "AXDSP_WORKERS": ""}
    server = start_server(
        "--max-stages=7", env=env | {"AXDSP_LISTEN": f"tcp://127.0.0.1:0,ipc://{tmp_path}/s"}
    )
    limits = limits_of(dial(server))
    assert (limits["max-stages"], limits["max-sessions"], limits["max-memory"]) == (7, 6, 3 << 29)
    wait_until(lambda: len(server.urls) == 2, "both listeners")


def test_workers_follow_the_usable_cpus(start_server, dial):
    # The server inherits this thread's mask. A preexec_fn would run grpcio's fork handlers, which can abort.
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(usable)})
    try:
        server = start_server()
    finally:
        os.sched_setaffinity(0, usable)
    assert dial(server).ok(get_server_info={}).workers == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-sesions", "3"], "did you mean --max-sessions"),
        (["stray"], "stray"),
        (["--workers"], "--workers needs a value"),
        (["--workers", "0"], "from 1 to 1024"),
        (["--workers", "1.5"], "whole number"),
        (["--max-memory", "3 bananas"], "MiB"),
        (["--drain-timeout", "nan"], "--drain-timeout"),
        (["--simd", "mmx"], "auto"),
        (["--log-level", "loud"], "debug|info"),
        (["--insecure=maybe"], "true"),
        (["--listen", "http://127.0.0.1:0"], "tcp://"),
        (["--listen", "tls+tcp://127.0.0.1:0"], "--tls-cert"),
        (["--tls-cert", "a", "--tls-key", "b"], "protect nothing"),
    ],
    ids=str,
)
def test_a_usage_error(flags, words):
    result = run(*flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_bad_variable_is_named():
    assert "AXDSP_MAX_STAGES" in run(env={"AXDSP_MAX_STAGES": "many"}).stderr


TLS = ["--tls-cert", "c", "--tls-key", "k"]


@pytest.mark.parametrize(
    ("flags", "is_allowed"),
    [
        (["--listen", f"tcp://{OUTSIDE}"], False),
        (["--listen", "tcp://0.0.0.0:0"], False),
        (["--listen", "tcp://:0"], False),
        (["--listen", "tcp://[::]:0"], False),
        (["--listen", "tcp://127.0.0.1.invalid:0"], False),
        (["--listen", f"tcp://{OUTSIDE}", "--token-key", "t"], False),
        (["--listen", f"tls+tcp://{OUTSIDE}", *TLS], False),
        (["--listen", f"tls+tcp://{OUTSIDE}", *TLS, "--token-key", "t"], True),
        (["--listen", f"tls+tcp://{OUTSIDE}", *TLS, "--tls-client-ca", "a"], True),
        (["--listen", f"tcp://{OUTSIDE}", "--insecure"], True),
        (["--listen", "tcp://[::1]:0", "--listen", "tcp://localhost:0"], True),
    ],
    ids=str,
)
def test_beyond_loopback_it_needs_tls_and_authentication(tmp_path, flags, is_allowed):
    result = run("--snapshot-key", tmp_path / "absent", *flags)
    assert (result.returncode, result.stdout) == (1 if is_allowed else 2, "")
    assert ("key file" if is_allowed else "--insecure") in result.stderr


@pytest.mark.parametrize(
    ("line", "mode", "words"),
    [
        (new_snapshot_key(), 0o644, "chmod 600"),
        (new_snapshot_key()[:-4], 0o600, "line 1 holds a damaged key"),
        (Issuer().public_key, 0o600, "holds a public key for tokens"),
        ("hunter2hunter2", 0o600, "axdsp keygen"),
        ("# a comment alone", 0o600, "holds no key"),
    ],
    ids=["open", "damaged", "wrong kind", "no key", "empty"],
)
def test_a_bad_key_file_stops_the_start_and_is_not_quoted(tmp_path, line, mode, words):
    path = write_key_file(tmp_path / "key", line)
    path.chmod(mode)
    result = run("--listen", "tcp://127.0.0.1:0", "--snapshot-key", path)
    assert result.returncode == 1
    assert words in result.stderr
    assert line[-12:] not in result.stderr


@pytest.mark.parametrize("has_neighbour", [False, True])
def test_exit_on_eof_leaves_nothing_of_its_own(start_server, dial, tmp_path_factory, has_neighbour):
    directory = tmp_path_factory.mktemp("s")
    if has_neighbour:
        (directory / "other").touch()
    server = start_server("--listen", f"ipc://{directory}/s", "--exit-on-eof", stdin=subprocess.PIPE)
    assert stat.S_IMODE((directory / "s").stat().st_mode) & 0o077 == 0
    server.process.send_signal(signal.SIGINT)
    Session.open(dial(server)).run([0])
    server.process.stdin.close()
    assert server.process.wait(DEADLINE) == 0
    assert os.listdir(directory) == ["other"] if has_neighbour else not directory.exists()


def draining(start_server, *flags):
    """A server that drains, and its one session, which has run two pieces."""
    server = start_server(*flags)
    session = Session.open(RawClient(server.url))
    session.run(range(2))
    server.drain()
    return server, session


def test_a_draining_server_refuses_changes_and_hands_sessions_over(start_server, raw, unbroken):
    server, session = draining(start_server, "--drain-timeout", "3600")
    with session.client:
        wait_until(lambda: accepted(session.ask("ping")).draining, "the drain")
        calls, snapshot = every_call(session), session.snapshot()
        for call in ["process", "update", "reset", "load_state"]:
            assert refused(session.change(call, **calls[call]), "UNAVAILABLE", "draining").next_sequence == 3
        refused(session.ask("process", 4, chunk=piece(3)), "UNAVAILABLE", "draining")
        for request in (opening(), restoring(snapshot)):
            refused(session.client.call(open=request), "UNAVAILABLE", "draining")
        assert data_of(session.ask("process", 2, chunk=piece(1))) == unbroken[1]
        assert Session.restore(raw, snapshot).run([2]) == unbroken[2:3]
        # The server stops on this close, and pynng forgets an unread reply when its connection ends.
        with FrameClient(server.url) as last:
            Session(last, session.resume()).close()
        assert server.process.wait(DEADLINE) == 0


def test_a_drain_ends_once_no_client_is_connected(start_server):
    server, session = draining(start_server, "--drain-timeout", "3600")
    session.client.close()
    assert server.process.wait(DEADLINE) == 0


def test_a_drain_ends_at_its_timeout(start_server):
    server, session = draining(start_server, "--drain-timeout", "0.1")
    with session.client:
        assert server.process.wait(DEADLINE) == 0
