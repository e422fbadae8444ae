"""The log's formats, levels and rate limit."""

import fcntl
import json
import re
import subprocess
from datetime import datetime

from support.frames import FrameClient, dial, read_to_end
from support.metrics import ADMIN, metric
from support.paths import SERVER
from support.raw import RawClient, header
from support.server import clean_environment, wait_until
from support.traffic import assert_echoes, open_session

HOSTILE = 'a"b\\c\n2030-01-01T00:00:00.000Z error forged: \x1b[2J\x9b\u2028é'


def log_of_hostile_text(*flags):
    """The text reaches the log as part of an address that is refused."""
    command = [SERVER, f"--listen=ipc:///absent/{HOSTILE}", *flags]
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=60).stderr


def test_a_json_line_is_an_object_that_keeps_any_text():
    (event,) = map(json.loads, log_of_hostile_text("--log-format=json").splitlines())
    assert event.keys() == {"time", "level", "event", "message"}
    assert datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%S.%f%z").year > 2020
    assert (event["level"], event["event"]) == ("error", "start_failed")
    assert HOSTILE in event["message"]


def test_no_text_can_forge_a_line_or_drive_a_terminal():
    (line,) = log_of_hostile_text().splitlines()
    assert re.match(r"\S+Z error start_failed: .*forged", line)
    assert line.isprintable()


def test_a_session_is_logged_but_never_by_its_id(start_server):
    running = start_server("--log-level=debug")
    with RawClient(running.url) as client:
        opened = open_session(client)
        for _ in range(2):
            client.call(process={"header": header(opened)})
            client.call(close={"header": header(opened)})
    running.stop()
    assert "session_closed" in running.log
    assert opened.session_id[:8] not in running.log


def knock(url):
    with dial(url) as connection:
        connection.sendall(b"nonsense")
        connection.shutdown(1)
        read_to_end(connection)


def test_lower_levels_are_left_out(start_server):
    running = start_server("--log-level=warning")
    knock(running.url)
    running.stop()
    assert [line.split()[1:3] for line in running.log.splitlines()] == [["warning", "connection_dropped:"]]


def test_the_rate_limit_accounts_for_every_line(start_server):
    running = start_server(*ADMIN, "--log-format=json", "--log-rate=2")

    def knock_until_a_line_reports_others():
        knock(running.url)
        return "suppressed" in running.log.splitlines()[-1]

    wait_until(knock_until_a_line_reports_others, "a line that counts suppressed ones")
    events = [
        event for event in map(json.loads, running.log.splitlines()) if event["event"] == "connection_dropped"
    ]
    suppressed = sum(event.get("suppressed", 0) for event in events)
    assert suppressed == metric(running, "axdsp_log_lines_suppressed_total")
    assert suppressed + len(events) == metric(running, "axdsp_connections_dropped_total", cause="protocol")


def test_a_log_that_nobody_reads_does_not_stall_the_server():
    command = [SERVER, "--listen=tcp://127.0.0.1:0", "--log-rate=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), text=True, **pipes) as process:
        try:
            fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
            url = process.stdout.readline().split()[-1]
            for _ in range(200):
                knock(url)
            with FrameClient(url) as client:
                assert_echoes(client)
        finally:
            process.kill()
