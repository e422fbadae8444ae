"""Replicas behind a real HAProxy and under a real Prometheus, each with its shipped configuration."""

import contextlib

import numpy as np
import pytest

from support.deployment import connect, copy_deploy, make_keys, need, query, running, sh
from support.metrics import metric
from support.parity import Run, run
from support.paths import CLI
from support.server import wait_until
from support.streams import cut, noise

pytestmark = pytest.mark.slow
PIPELINE = "common_rereference | butterworth_filter(order=4, cuton=70, cutoff=170) | pow | ewma"
SESSIONS = 20


@pytest.fixture
def site(tmp_path, start_server):
    """The ports, the keys, and a function that starts replica 0 or 1."""
    need("haproxy", "prometheus")
    deploy, ports = copy_deploy(tmp_path)
    keys = make_keys(tmp_path / "keys")

    def start(number):
        data, admin = (ports[f"74{3 + number}{digit}"] for digit in "01")
        files = {
            "tls-cert": "tls.crt",
            "tls-key": "tls.key",
            "token-key": "token.key.pub",
            "snapshot-key": "snapshot.key",
        }
        flags = [f"--{flag}={keys / 'server' / name}" for flag, name in files.items()]
        return start_server(f"--listen=tls+tcp://127.0.0.1:{data}", f"--admin=127.0.0.1:{admin}", *flags)

    replicas = [start(0), start(1)]
    log = tmp_path / "haproxy.log"
    with running(log, "haproxy", "-db", "-f", deploy / "haproxy/haproxy.cfg"):
        health = [
            CLI,
            "health",
            f"--server=tls+tcp://127.0.0.1:{ports['7420']}",
            f"--tls-ca={keys}/client/ca.pem",
        ]
        wait_until(lambda: sh(*health, check=False).returncode == 0, "HAProxy")
        yield deploy, ports, keys, replicas, start, log


def is_up(log, name):
    """What HAProxy last said of a replica."""
    states = [line for line in log.read_text().splitlines() if f"replicas/{name} is " in line]
    return not states or " is UP" in states[-1]


@pytest.mark.parametrize("scheme", ["tls+tcp", "grpcs"])
def test_a_rolling_restart_loses_nothing(site, client, scheme):
    _, ports, keys, replicas, start, log = site
    streams = [cut(noise(rows=20000, seed=number), 10) for number in range(SESSIONS)]
    replies = [[] for _ in streams]

    def step():
        for session, chunks, answered in zip(sessions, streams, replies, strict=True):
            if len(answered) < len(chunks):
                answered.append(session.process(chunks[len(answered)]))
            else:
                session.ping()
        return True

    with contextlib.ExitStack() as cleanup:
        url = f"{scheme}://127.0.0.1:{ports['7420']}"
        clients = [cleanup.enter_context(connect(url, keys, failover=True)) for _ in streams]
        sessions = [cleanup.enter_context(each.open(PIPELINE)) for each in clients]
        assert all(metric(replica, "axdsp_sessions") >= SESSIONS / 4 for replica in replicas)
        for number, name in enumerate("ab"):
            step()
            replicas[number].drain()
            wait_until(
                lambda n=number: step() and replicas[n].process.poll() is not None, "a replica to stop"
            )
            wait_until(lambda name=name: step() and not is_up(log, name), "HAProxy to miss it")
            replicas[number] = start(number)
            wait_until(lambda name=name: step() and is_up(log, name), "HAProxy to find it again")
        step()

    for chunks, answered in zip(streams, replies, strict=True):
        assert any(event.kind == "restored" for reply in answered for event in reply.recoveries)
        assert Run(answered).reset_points() == [0]
        np.testing.assert_array_equal(Run(answered).data, run(client, PIPELINE, chunks[: len(answered)]).data)


def test_prometheus_scrapes_what_was_done(site, tmp_path):
    deploy, ports, keys, *_ = site
    flags = [f"--config.file={deploy}/prometheus/prometheus.yaml", f"--storage.tsdb.path={tmp_path}/metrics"]
    with running(tmp_path / "log", "prometheus", *flags, f"--web.listen-address=127.0.0.1:{ports['9090']}"):
        with connect(f"tls+tcp://127.0.0.1:{ports['7420']}", keys) as balanced:
            run(balanced, "ewma", [*cut(noise(rows=70), 10), noise(ch=6)])
        wait_until(lambda: query(ports["9090"], "sum(axdsp_chunks_total)") == 8, "the chunks to be counted")
        assert query(ports["9090"], 'sum(axdsp_resets_total{reason="shape"})') == 1
        wait_until(lambda: query(ports["9090"], 'sum(up{job="axdsp"})') == 2, "both replicas to be scraped")
