"""Subscribers, through the Python client and bare stubs."""

import asyncio
import contextlib
import json
import os
import subprocess
import threading

import numpy as np
import pytest
import scipy.signal

import axdsp
from axdsp.v1 import service_pb2
from support import raw
from support.metrics import ADMIN, metric
from support.paths import CLI
from support.raw import RawClient
from support.server import wait_until
from support.tokens import Issuer, write_key_file

RATE = 1000.0
PIPELINE = "low = butterworth_filter(order=2, cutoff=100)\n"
PIPELINE += "low | scale(scale=3) | abs | log | abs | downsample(factor=2)"


def chunk(index, rows=10, labels="abcd"):
    data = np.random.default_rng(index).normal(size=(rows, len(labels)))
    axes = {
        "time": axdsp.LinearAxis(gain=1 / RATE, offset=index * rows / RATE),
        "ch": axdsp.CoordinateAxis(np.array(list(labels)), dims=["ch"]),
    }
    return axdsp.AxisArray(data, dims=["time", "ch"], axes=axes)


def joined(items):
    return np.concatenate([each.data for item in items for each in item.chunks])


@pytest.fixture
def name():
    return "rig " + os.urandom(4).hex()


@pytest.fixture(params=["url", "grpc_url"])
def remote(server, request):
    with axdsp.connect(getattr(server, request.param)) as connected:
        yield connected


def test_any_stage_can_be_read_from_before_the_session_to_its_end(remote, name):
    # Chunks so large that the engine lends their buffers again.
    sent = [chunk(index, rows=2000) for index in range(3)]
    readers = {stage: remote.subscribe(name, stage) for stage in ["input", "low", "scale", "output"]}
    assert not readers["low"].is_live
    with remote.open(PIPELINE, name=name) as session:
        outputs = [session.process(each).outputs["output"][0].data for each in sent]
    items = {stage: list(reader) for stage, reader in readers.items()}
    signal = np.concatenate([each.data for each in sent])
    np.testing.assert_array_equal(joined(items["input"]), signal)
    np.testing.assert_array_equal(joined(items["output"]), np.concatenate(outputs))
    np.testing.assert_array_equal(joined(items["scale"]), 3 * joined(items["low"]))
    low = scipy.signal.sosfilt(scipy.signal.butter(2, 100, fs=RATE, output="sos"), signal, axis=0)
    np.testing.assert_allclose(joined(items["low"])[200:], low[200:], atol=1e-9)
    assert [(i.sequence, i.starts, i.ended, i.dropped) for i in items["low"]] == [
        (1, True, "", 0),
        (2, False, "", 0),
        (3, False, "", 0),
        (3, False, "closed", 0),
    ]
    assert ("low", "first") in [(reset.stage, reset.reason) for reset in items["low"][0].resets]
    assert items["low"][1].offset == 2.0


def test_a_refused_request_is_never_seen(remote, name):
    with (
        remote.open("abs", name=name, non_finite="reject") as session,
        remote.subscribe(name, "input") as reader,
    ):
        bad = chunk(0)
        bad.data[3, 1] = np.nan
        with pytest.raises(axdsp.Error):
            session.process(bad)
        assert reader.receive(0) is None
        session.process(chunk(0))
        np.testing.assert_array_equal(reader.receive().chunks[0].data, chunk(0).data)


@pytest.mark.parametrize("listener_flag", ["--listen", "--lane"])
def test_a_held_request_is_answered_by_the_next_chunk(start_server, listener_flag):
    running = start_server(listener_flag, "tcp://127.0.0.1:0")
    with (
        axdsp.connect(running.urls[-1]) as client,
        client.open("abs", name="rig") as session,
        client.subscribe("rig") as reader,
    ):
        assert reader.receive(0.01) is None
        sender = threading.Timer(0.05, session.process, [chunk(0)])
        sender.start()
        assert reader.receive().sequence == 1
        sender.join()


@pytest.mark.parametrize("pipeline", [None, "abs"])
def test_a_slow_reader_loses_the_oldest_and_is_told_how_many(remote, name, pipeline):
    with remote.subscribe(name, "input", queue_bytes=32 << 10, pipeline=pipeline) as reader:
        with remote.open("abs", name=name) as session:
            for index in range(200):
                session.process(chunk(index))
        items = list(reader)
    lost = items[0].dropped
    assert 100 < lost < 200 and not any(item.dropped for item in items[1:])
    expected = np.concatenate([chunk(index).data for index in range(lost, 200)])
    np.testing.assert_array_equal(joined(items), np.abs(expected) if pipeline else expected)
    assert list(items[0].chunks[0].axes["ch"].data) == list("abcd")


def test_a_subscription_has_a_pipeline_of_its_own(remote, name):
    with remote.subscribe(name, "input", pipeline="downsample(factor=25)") as reader:
        with remote.open("abs", name=name) as session:
            for index in range(20):
                session.process(chunk(index))
        np.testing.assert_array_equal(
            joined(reader), np.concatenate([chunk(i).data for i in range(20)])[::25]
        )


@pytest.mark.parametrize(("keys", "max_streams"), [("xyxyxy", 2), ("xxyyzz", 1)])
def test_that_pipeline_keeps_each_key_apart(start_server, keys, max_streams):
    data = np.random.default_rng(0).normal(size=(6, 10, 2))
    with (
        axdsp.connect(start_server("--max-streams", "2").url) as client,
        client.subscribe("rig", "input", pipeline="downsample(factor=7)") as reader,
    ):
        with client.open("abs", name="rig", max_streams=max_streams) as session:
            for index, key in enumerate(keys):
                offset = keys[:index].count(key) * 10 / RATE
                session.process(axdsp.AxisArray.from_samples(data[index], RATE, offset=offset, key=key))
        chunks = [each for item in reader for each in item.chunks]
    for key in set(keys):
        sent = np.concatenate(data[[each == key for each in keys]])
        np.testing.assert_array_equal(np.concatenate([c.data for c in chunks if c.key == key]), sent[::7])


def test_mistakes_are_named_and_never_reach_the_session(remote, name):
    early = remote.subscribe(name, "lwo")
    with remote.open(PIPELINE, name=name) as session:
        with pytest.raises(axdsp.Error, match='did you mean "low"'):
            early.receive()
        with pytest.raises(axdsp.Error, match="no stage, input or output"):
            remote.subscribe(name, "nothing")
        unfit = remote.subscribe(name, pipeline="butterworth_filter(order=2, cutoff=900)")
        session.process(chunk(0))
        with pytest.raises(axdsp.Error, match="the subscription's pipeline"):
            unfit.receive()
        session.process(chunk(1))
    with pytest.raises(axdsp.Error, match="control character"):
        remote.open("", name="a\nb")


def test_the_newest_session_has_the_name(remote, name):
    with (
        remote.open("", name=name) as older,
        remote.subscribe(name) as reader,
        remote.open("", name=name) as newer,
    ):
        assert [notice.kind for notice in newer.notices] == ["name_taken"]
        older.process(chunk(0))
        newer.process(chunk(1))
        assert reader.receive().ended == "replaced"
        np.testing.assert_array_equal(reader.receive().chunks[0].data, chunk(1).data)


def test_sessions_are_listed_with_their_graph(server, remote, name):
    with remote.open(PIPELINE, name=name) as session:
        session.process(chunk(0))
        (listed,) = remote.sessions(name)
        printed = subprocess.run(
            [CLI, "sessions", name, "--server", server.url, "--json"], capture_output=True, check=True
        )
    assert (listed.chunks, listed.inputs, listed.outputs) == (1, ["input"], {"output": "output"})
    assert [stage.sample_rate for stage in listed.stages] == [1000] * 5 + [500]
    assert listed.stages[1].inputs == ["low"] and listed.stages[0].compute_seconds > 0
    assert [stage["name"] for stage in json.loads(printed.stdout)[0]["stages"]] == [
        s.name for s in listed.stages
    ]
    assert remote.sessions(name) == []


def test_asyncio(server, name):
    async def main():
        async with axdsp.aio.connect(server.url) as client, client.subscribe(name, "input") as reader:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(reader.receive(), 0.02)
            async with client.open("abs", name=name) as session:
                await session.process(chunk(0))
            return [item async for item in reader]

    np.testing.assert_array_equal(joined(asyncio.run(main())), chunk(0).data)


def test_bare_stubs_may_ask_again_from_a_position(server, remote, name):
    def ask(position, **fields):
        return bare.call(
            subscribe=service_pb2.SubscribeRequest(subscription_id=identity, position=position, **fields)
        )

    identity = os.urandom(16)
    with RawClient(server.url) as bare, remote.open("", name=name) as session:
        assert ask(0, name=name).subscribe.live
        session.process(chunk(0))
        first = ask(0).subscribe
        session.process(chunk(1))
        assert ask(0).subscribe == first
        np.testing.assert_array_equal(raw.samples(ask(1).subscribe.items[0].chunks[0]), chunk(1).data)
        assert ask(0).error.reason == "bad_position"
        ask(2, cancel=True)
        assert ask(2).error.reason == "unknown_subscription"


def test_only_the_subject_sees_its_sessions_within_its_limit(start_server, tmp_path):
    issuer = Issuer()
    running = start_server(
        "--token-key",
        write_key_file(tmp_path / "keys", issuer.public_key),
        "--max-subscriptions-per-subject",
        1,
    )
    with (
        axdsp.connect(running.url, token=issuer.token("alice")) as alice,
        axdsp.connect(running.url, token=issuer.token("bob")) as bob,
        alice.open("", name="rig") as session,
        alice.subscribe("rig") as own,
        bob.subscribe("rig") as other,
    ):
        session.process(chunk(0))
        assert own.receive().sequence == 1
        assert other.receive(0) is None and not other.is_live and bob.sessions() == []
        with pytest.raises(axdsp.Error, match="max-subscriptions-per-subject"):
            alice.subscribe("rig")


def test_a_subscriber_follows_a_failover_and_sees_each_request_once(start_server):
    servers = {each.url: each for each in (start_server(*ADMIN), start_server(*ADMIN))}
    with axdsp.connect(list(servers), failover=True) as client, client.open("abs", name="rig") as session:
        reader = client.subscribe("rig", "input")
        for index in range(5):
            session.process(chunk(index))
        items = [reader.receive() for _ in range(5)]
        servers.pop(session.address).kill()
        (survivor,) = servers.values()

        def has_moved():
            assert reader.receive(0.01) is None
            return metric(survivor, "axdsp_subscriptions")

        wait_until(has_moved, "the reader to reach the other server")
        for index in range(5, 8):
            session.process(chunk(index))
        items += [reader.receive() for _ in range(3)]
        reader.close()
    assert [(item.sequence, item.dropped) for item in items] == [(n, 0) for n in range(1, 9)]
    assert [item.starts for item in items].count(True) == 2


def test_a_held_request_does_not_keep_the_server_from_stopping(start_server):
    running = start_server()
    with RawClient(running.url) as bare, axdsp.connect(running.url) as client:
        request = service_pb2.SubscribeRequest(subscription_id=os.urandom(16), name="rig", wait=20)
        answers = []

        def ask():
            with contextlib.suppress(Exception):
                answers.append(bare.call(subscribe=request))

        with client.open("", name="rig"):
            threading.Thread(target=ask, daemon=True).start()
            wait_until(lambda: client.sessions()[0].subscribers, "the subscription")
            assert not answers
            running.stop()


def test_an_embedded_session_keeps_its_name_for_a_server(remote, name):
    with axdsp.connect("embedded") as embedded, embedded.open("abs", name=name) as session:
        with pytest.raises(axdsp.Error, match="UNIMPLEMENTED"):
            embedded.subscribe(name)
        with remote.restore(session.snapshot()):
            assert len(remote.sessions(name)) == 1
