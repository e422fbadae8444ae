"""Failover on real networks: hosts that vanish, and links that lose and delay packets."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import axdsp
from support import paths
from support.network import BALANCER, Network
from support.samples import LOW_PASS, essence, noise

pytestmark = pytest.mark.slow

PORT = 7420


@pytest.fixture
def network():
    with Network() as made:
        yield made


@pytest.fixture
def serve_on(start_server):
    def serve(host, *flags):
        with host.entered():
            return start_server("--insecure", "--listen", f"tcp://{host.address}:{PORT}", *flags)

    return serve


def vanish(near, kind, urls, find_host):
    """What vanishing.py reports when the host of its session is cut off."""
    command = near.command(sys.executable, Path(__file__).with_name("vanishing.py"), kind, *urls)
    environment = os.environ | {"PYTHONPATH": f"{paths.PYTHON_SOURCE}:{Path(__file__).parents[1]}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as program:
        try:
            find_host(program.stdout.readline()).partition()
            return json.loads(program.communicate("\n", timeout=60)[0])
        finally:
            program.kill()


@pytest.mark.parametrize(("kind", "scheme"), [("blocking", "tcp"), ("asyncio", "tcp"), ("blocking", "grpc")])
def test_a_session_leaves_a_host_that_vanished(network, serve_on, kind, scheme):
    near, hosts = network.add_host(), [network.add_host() for _ in "ab"]
    for host in hosts:
        serve_on(host)
    urls = [f"{scheme}://{host.address}:{PORT}" for host in hosts]
    report = vanish(near, kind, urls, lambda line: hosts[urls.index(line.strip())])
    assert report["recoveries"] == ["restored"]


def test_a_balancer_that_still_offers_the_vanished_host(network, serve_on):
    near, hosts = network.add_host(), [network.add_host() for _ in "ab"]
    for host in hosts:
        serve_on(host)
    # The greeting goes to the first and the session to the second, where its first new attempt goes too.
    near.balance([hosts[0], hosts[1], hosts[1]])
    report = vanish(near, "blocking", [f"tcp://{BALANCER}:{PORT}"], lambda _: hosts[1])
    assert report["recoveries"] == ["restored"]


def test_a_host_that_vanishes_during_a_slow_request(network, serve_on):
    near, hosts = network.add_host(), [network.add_host() for _ in "ab"]
    servers = [serve_on(host) for host in hosts]
    with near.entered(), axdsp.connect([server.url for server in servers], timeout=1000) as client:
        session = client.open(LOW_PASS)
        servers[0].freeze()
        session.submit(noise(0))
        time.sleep(0.3)  # The host acknowledges the chunk, so only a probe can miss it.
        hosts[0].partition()
        (recovery,) = session.receive().recoveries
    servers[0].kill()
    assert (recovery.kind, recovery.address) == ("restored", servers[1].url)


@pytest.mark.parametrize("rows", [20, 1 << 17], ids=["waiting for a reply", "waiting to send"])
def test_a_slow_server_on_a_healthy_host_is_waited_for(start_server, rows):
    servers = [start_server() for _ in "ab"]
    chunk = axdsp.AxisArray.from_samples(np.ones((rows, 4)), 1000)
    with axdsp.connect([server.url for server in servers]) as client, client.open("abs") as session:
        servers[0].freeze()
        threading.Timer(3.5, servers[0].thaw).start()
        assert not any(reply.recoveries for reply in session.stream([chunk] * 6))


def test_loss_delay_and_a_short_partition_change_no_bit(client, network, serve_on):
    near = network.add_host(delay=0.005, jitter=0.002, loss=0.02)
    hosts = [network.add_host() for _ in "ab"]
    urls = [serve_on(host).url for host in hosts]
    chunks = [noise(i, rows=100) for i in range(200)]
    failover = axdsp.Failover(deadline=120, replay_requests=30)
    with near.entered(), axdsp.connect(urls, failover=failover) as ours, ours.open(LOW_PASS) as session:
        started = time.monotonic()
        replies = [session.process(chunk) for chunk in chunks[:10]]
        assert time.monotonic() - started > 10 * 2 * 0.003, "the link must delay"
        replies += session.stream(chunks[10:100])
        near.partition()
        threading.Timer(3, near.heal).start()
        replies += session.stream(chunks[100:])
    assert replies[100].recoveries
    with client.open(LOW_PASS) as session:
        assert list(map(essence, replies)) == list(map(essence, session.stream(chunks)))
