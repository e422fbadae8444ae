"""Health checks, metrics and alert rules."""

import contextlib
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from support.frames import FrameClient, dial, encode, read_to_end
from support.metrics import ADMIN, get, metric, wait_for_metric
from support.paths import ROOT
from support.raw import RawClient, header
from support.server import wait_until
from support.stubs import StreamCall, channel_to
from support.traffic import FILTER, noise, open_session, process

RULES = ROOT / "deploy/prometheus"
needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


@pytest.fixture
def running(start_server):
    return start_server(*ADMIN, "--drain-timeout", 600)


def cause_counts(running):
    """Two sessions, one closed; 7 chunks, one of them repeated; one relabel; one error."""
    with RawClient(running.url) as nng, channel_to(running.url) as channel, StreamCall(channel) as stream:
        kept, closed = open_session(nng, FILTER), open_session(stream, FILTER)
        for sequence, labels in [(1, "abcd"), (2, "abcd"), (3, "abdc"), (3, "abdc")]:
            nng.ok(process=process(kept, noise(10), sequence, labels=list(labels)))
        for _ in range(4):
            stream.call(process=process(closed, noise(10)))
        stream.call(close={"header": header(closed)})
        stream.call(process=process(closed, noise(10)))


def test_readiness_falls_on_sigterm_and_health_does_not(running):
    with RawClient(running.url) as client:
        open_session(client)
        assert [get(running, path)[0] for path in ("/healthz", "/readyz")] == [200, 200]
        running.drain()
        wait_until(lambda: get(running, "/readyz")[0] == 503, "the server to turn not ready")
        assert (get(running, "/healthz")[0], metric(running, "axdsp_ready")) == (200, 0)


def test_other_paths_and_methods(running):
    assert get(running, "/absent")[0] == 404
    assert get(running, "/metrics", "DELETE")[0] == 405
    assert get(running, "/healthz", "HEAD")[::2] == (200, "")


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nHost: "], ids=["silent", "partial"])
def test_an_admin_connection_has_a_deadline_and_counts_in_no_metric(start_server, sent):
    running = start_server(*ADMIN, "--handshake-timeout", 0.3)
    with dial(running.admin_url) as connection:
        connection.sendall(sent)
        assert read_to_end(connection) == b""

    def scrape():
        # A scrape has the same deadline, and is dropped if it misses that.
        with contextlib.suppress(OSError):
            drops = metric(running, "axdsp_connections_dropped_total", cause="deadline")
            return drops, metric(running, "axdsp_received_bytes_total")

    assert wait_until(scrape, "a scrape") == (0, 0)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET /healthz?verbose HTTP/1.0\r\n\r\n", 200),
        (b"GET /metrics/ HTTP/1.1\nCookie: " + b"x" * 9000 + b"\n\n", 200),
        (b"GET / HTTP/1.1\r\nCookie: " + b"x" * 40_000, 431),
        (b"\0\xff\xfe\0\r\n\r\n", 400),
    ],
    ids=["query", "long", "endless", "junk"],
)
def test_an_odd_request_to_the_admin_port(running, sent, status):
    with dial(running.admin_url) as connection:
        connection.sendall(sent)
        assert read_to_end(connection).startswith(b"HTTP/1.1 %d " % status)


def test_an_open_admin_connection_does_not_spoil_the_exit(running):
    with dial(running.admin_url) as silent, dial(running.admin_url) as partial:
        partial.sendall(b"GET /metrics HTTP/1.1\r\n")
        get(running, "/healthz")
        running.stop()
        assert (running.process.returncode, silent.recv(1)) == (0, b"")


def test_the_counts_are_those_that_were_caused(running):
    cause_counts(running)
    expected = [
        ("axdsp_sessions", {}, 1),
        ("axdsp_session_events_total", {"event": "opened"}, 2),
        ("axdsp_session_events_total", {"event": "closed"}, 1),
        ("axdsp_chunks_total", {}, 7),
        ("axdsp_repeats_total", {}, 1),
        ("axdsp_requests_total", {"transport": "nng"}, 5),
        ("axdsp_requests_total", {"transport": "grpc"}, 7),
        ("axdsp_resets_total", {"reason": "first"}, 2),
        ("axdsp_resets_total", {"reason": "labels"}, 1),
        ("axdsp_errors_total", {"code": "NOT_FOUND"}, 1),
        ("axdsp_request_duration_seconds_count", {}, 12),
        ("axdsp_compute_duration_seconds_bucket", {"le": "+Inf"}, 7),
        ("axdsp_connections_accepted_total", {}, 2),
        ("axdsp_queue_depth", {}, 0),
    ]
    assert [(name, labels, metric(running, name, **labels)) for name, labels, _ in expected] == expected
    assert metric(running, "axdsp_processor_seconds_total", processor="butterworth_filter") > 0
    assert metric(running, "axdsp_processor_seconds_total", processor="pow") == 0


def test_bytes_are_counted_exactly(running):
    with FrameClient(running.url) as client:
        sent = client.frame(encode(get_server_info={}))
        client.socket.sendall(sent)
        response = client.receive()[1]
    wait_for_metric(running, "axdsp_received_bytes_total", 8 + len(sent))
    wait_for_metric(running, "axdsp_sent_bytes_total", 8 + 12 + response.ByteSize())


def series_of(running):
    return [line.rpartition(" ")[0] for line in get(running, "/metrics")[2].splitlines() if line[0] != "#"]


def test_no_client_can_add_a_series(running):
    before = series_of(running)
    cause_counts(running)
    assert series_of(running) == before


def test_the_rules_and_the_manual_name_the_metrics_that_exist(running):
    families = set(re.findall(r"^# TYPE (\w+)", get(running, "/metrics")[2], re.MULTILINE))
    in_rules = re.findall(r"axdsp_\w+", (RULES / "alerts.yaml").read_text())
    assert {name.removesuffix("_bucket") for name in in_rules} <= families
    assert (
        set(re.findall(r"`((?:axdsp|process)_\w+)`", (ROOT / "docs/monitoring.md").read_text())) == families
    )


@needs_prometheus
def test_promtool_accepts_the_metrics_and_the_rules(running):
    cause_counts(running)
    subprocess.run(["promtool", "check", "metrics"], input=get(running, "/metrics")[2], text=True, check=True)
    subprocess.run(["promtool", "check", "rules", RULES / "alerts.yaml"], check=True)
    subprocess.run(["promtool", "test", "rules", RULES / "alerts_test.yaml"], check=True)


@needs_prometheus
@pytest.mark.slow
def test_a_real_prometheus_scrapes_the_counts(running, tmp_path):
    cause_counts(running)
    job = {
        "job_name": "axdsp",
        "scrape_interval": "200ms",
        "static_configs": [{"targets": [running.admin_url[7:]]}],
    }
    (tmp_path / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job]}))
    command = [
        "prometheus",
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]
    log = tmp_path / "log"

    def query(address, expression):
        """Empty before the first scrape, and after one that has timed out."""
        page = get(SimpleNamespace(admin_url=f"http://{address}"), f"/api/v1/query?query={expression}")[2]
        return [float(each["value"][1]) for each in json.loads(page)["data"]["result"]]

    with log.open("w") as output, subprocess.Popen(command, cwd=tmp_path, stderr=output) as prometheus:
        try:
            wait_until(lambda: "ready to receive" in log.read_text(), "Prometheus to start")
            listening = re.compile(r'"Listening on".* address=(\S+)\s')
            address = wait_until(lambda: listening.search(log.read_text()), "Prometheus's port")[1]
            assert wait_until(lambda: query(address, "axdsp_chunks_total"), "a scrape") == [7]
            assert wait_until(lambda: query(address, "sum(axdsp_resets_total)"), "a scrape") == [3]
        finally:
            prometheus.kill()
