"""Replicas behind a real HAProxy or nginx, and under a real Prometheus, as deploy/ configures them."""

import contextlib

import grpc
import numpy as np
import pytest

from axdsp.v1 import service_pb2
from support import traffic
from support.deployment import connect, copy_deploy, make_keys, need, query, running, sh
from support.metrics import metric
from support.parity import Run, run
from support.paths import CLI
from support.server import wait_until
from support.streams import cut, noise
from support.stubs import StreamCall, channel_to, signal_stub

pytestmark = pytest.mark.slow
PIPELINE = "common_rereference | butterworth_filter(order=4, cuton=70, cutoff=170) | pow | ewma"
SESSIONS = 20


@pytest.fixture
def replicated(tmp_path, start_server):
    """The copy of deploy/, its ports and keys, two replicas, and a function that starts replica 0 or 1."""
    deploy, ports = copy_deploy(tmp_path)
    keys = make_keys(deploy / "keys")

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

    return deploy, ports, keys, [start(0), start(1)], start


@pytest.fixture
def site(replicated, tmp_path):
    need("haproxy", "prometheus")
    deploy, ports, keys, replicas, start = replicated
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


@pytest.fixture
def behind_nginx(replicated, tmp_path):
    """A stock channel to nginx, and the metadata of its calls."""
    need("nginx")
    deploy, ports, keys, *_ = replicated
    settings = f"daemon off; master_process off; pid {tmp_path}/nginx.pid;"
    trust = grpc.ssl_channel_credentials((keys / "client/ca.pem").read_bytes())
    token = (keys / "client/token").read_text().strip()
    with (
        running(
            tmp_path / "nginx.log", "nginx", "-e", "stderr", "-c", deploy / "nginx/nginx.conf", "-g", settings
        ),
        channel_to(f"tcp://127.0.0.1:{ports['7420']}", trust) as channel,
    ):
        grpc.channel_ready_future(channel).result(60)
        yield channel, [("authorization", f"Bearer {token}")]


def test_nginx_passes_a_long_stream_and_a_large_message(behind_nginx):
    channel, metadata = behind_nginx
    with StreamCall(channel, metadata=metadata) as call:
        for rows in [2000] * 100 + [1_000_000]:
            traffic.assert_echoes(call, rows)


def test_nginx_keeps_unary_calls_on_their_sessions_replica(behind_nginx):
    channel, metadata = behind_nginx
    stub, data = signal_stub(channel), traffic.noise(10)
    opened = stub.Open(service_pb2.OpenRequest(pipeline={"text": ""}), metadata=metadata)
    request = service_pb2.ProcessRequest(**traffic.process(opened, data))
    for _ in range(1100):  # by default, nginx ends a connection after 1,000
        assert traffic.output_of(stub.Process(request, metadata=metadata)) == data.tobytes()


@pytest.mark.parametrize("blow", ["drain", "kill"])
@pytest.mark.usefixtures("behind_nginx")
def test_a_session_fails_over_behind_nginx(replicated, client, blow):
    _, ports, keys, replicas, _ = replicated
    chunks = cut(noise(rows=400), 10)
    with connect(f"grpcs://127.0.0.1:{ports['7420']}", keys, failover=True) as balanced:
        session = balanced.open(PIPELINE)
        replies = [session.process(each) for each in chunks[:20]]
        (holder,) = (replica for replica in replicas if metric(replica, "axdsp_sessions"))
        getattr(holder, blow)()
        wait_until(lambda: blow == "kill" or "draining" in holder.log, "the drain")
        replies += [session.process(each) for each in chunks[20:]]
    assert any(event.kind == "restored" for reply in replies for event in reply.recoveries)
    np.testing.assert_array_equal(Run(replies).data, run(client, PIPELINE, chunks).data)
