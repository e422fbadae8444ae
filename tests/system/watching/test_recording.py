"""axdsp record and replay, and their files as the stock mcap package reads them."""

import json
import random
import resource
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.reader import NonSeekingReader, make_reader

import axdsp
from support.paths import CLI
from support.processes import freeze
from support.server import wait_until


def chunk(index, labels="abcd", rows=10):
    data = np.random.default_rng(index).normal(size=(rows, len(labels)))
    axes = {
        "time": axdsp.LinearAxis(gain=0.001, offset=index * rows / 1000),
        "ch": axdsp.CoordinateAxis(np.array(list(labels)), dims=["ch"]),
    }
    return axdsp.AxisArray(data, dims=["time", "ch"], axes=axes)


def run(*arguments):
    return subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, timeout=60)


@pytest.fixture
def record():
    """record(path, urls, *flags) gives a recorder of "rig" that has subscribed."""
    started = []

    def start(path, urls, *flags, **options):
        command = [CLI, "record", "rig", "-o", path, "--server", urls, *map(str, flags)]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        assert started[-1].stderr.readline().startswith("recording")
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def messages(path):
    """The topics and items, decoded with nothing but the schema in the file."""
    with open(path, "rb") as file:
        found = list(make_reader(file).iter_messages(log_time_order=False))
    if not found:
        return []
    pool = descriptor_pool.DescriptorPool()
    for each in descriptor_pb2.FileDescriptorSet.FromString(found[0][0].data).file:
        pool.Add(each)
    item = message_factory.GetMessageClass(pool.FindMessageTypeByName(found[0][0].name))
    return [(channel.topic, item.FromString(message.data)) for _, channel, message in found]


def sequences(path):
    return [item.sequence for topic, item in messages(path) if topic == "request"]


def so_far(recorder, path):
    """A copy of a running recorder's file as of one moment. Read while it grows, its trailer may be gone."""
    freeze(recorder)
    copy = shutil.copyfile(path, path.with_suffix(".copy"))
    recorder.send_signal(signal.SIGCONT)
    return copy


def test_a_recording_begun_midway_replays_and_names_a_damaged_request(start_server, record, tmp_path):
    server, path = start_server(), tmp_path / "day.mcap"
    with (
        axdsp.connect(server.url) as client,
        client.open("butterworth_filter(order=4, cutoff=90)", name="rig") as session,
    ):
        session.process(chunk(0))
        recorder = record(path, server.url, "--outputs")
        replies = [session.process(chunk(index)) for index in range(1, 6)]
        secret = session.id
    assert recorder.wait() == 0
    found = messages(path)
    assert [topic for topic, _ in found] == ["state", *["request"] * 5, "end"]
    assert found[2][1].request.process.chunk.dense == chunk(2).data.tobytes()
    assert (
        found[2][1].reply.process.outputs[0].chunks[0].dense == replies[1].outputs["output"][0].data.tobytes()
    )
    assert secret.encode() not in path.read_bytes()
    assert "verified 5 requests" in run("replay", path, "--verify", "--server", server.url).stdout
    assert "exists already" in run("record", "rig", "-o", path, "--server", server.url).stderr
    assert "replayed 5 requests" in run("replay", path, "--realtime", "--server", server.url).stdout

    content = bytearray(path.read_bytes())
    content[content.index(chunk(3).data.tobytes()) + 3] ^= 1
    path.write_bytes(content)
    failed = run("replay", path, "--verify")
    assert failed.returncode == 1 and "request 4 differs" in failed.stderr
    second = found[2][1].time.to_bytes(8, "little")
    content[content.index(second * 2) - 15] = 0x90  # Request 3 becomes a record that readers skip.
    path.write_bytes(content)
    assert "request 3 is missing" in run("replay", path, "--verify").stderr
    path.write_bytes(content[: content.index(second)])
    assert "ends too early" in run("replay", path).stderr


def test_run_reads_the_recorded_input_by_label(start_server, record, tmp_path):
    server, path = start_server(), tmp_path / "day.mcap"
    recorder = record(path, server.url)
    with (
        axdsp.connect(server.url) as client,
        client.open("inputs a, b; (a, b) | sampler(buffer_dur=1, period=[0, 0.005])", name="rig") as session,
    ):
        session.process(chunk(0), input="a")
        session.process(axdsp.Trigger(timestamp=0.012, value="go"), input="b")
        session.process(chunk(1, "bacd"), input="a")
    assert recorder.wait() == 0
    assert "verified 3 requests" in run("replay", path, "--verify").stdout
    assert json.loads(run("info", path, "--json").stdout)["events"] == [
        {"time": 0.012, "duration": 0, "label": "go"}
    ]
    done = run("run", path, "-p", "abs", "-o", tmp_path / "out.npy")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npy"), np.abs(np.concatenate([chunk(0).data, chunk(1).data[:, [1, 0, 2, 3]]]))
    )


def test_updates_a_fit_a_swap_and_a_killed_server_replay_bit_for_bit(start_server, record, tmp_path):
    servers, path = {each.url: each for each in (start_server(), start_server())}, tmp_path / "day.mcap"
    pipeline = "inputs a, b; low = a | butterworth_filter(order=4, cutoff=90); (low, b) | ridge"
    with (
        axdsp.connect(list(servers), failover=True) as client,
        client.open(pipeline, name="rig", on_layout_change="remap") as session,
    ):
        recorder = record(path, ",".join(servers))
        for index in range(5):
            session.process(chunk(index), input="a")
            session.process(chunk(index, "xy"), input="b")
        assert session.fit("ridge").rows == 50
        session.update("low", cutoff=40)
        assert session.process(chunk(5, "badc"), input="a").outputs["output"][0].data.any()
        wait_until(lambda: len(sequences(so_far(recorder, path))) == 13, "the recorder to catch up")
        servers[session.address].kill()
        session.process(chunk(6, "badc"), input="a")
        wait_until(lambda: client.sessions("rig")[0].subscribers, "the recorder to follow")
        for index in range(7, 15):
            session.process(chunk(index, "badc"), input="a")
    assert recorder.wait() == 0
    missing = sum(item.dropped for topic, item in messages(path) if topic == "hole")
    assert missing <= 1 and sequences(path) == [*range(1, 14), *range(14 + missing, 23)]
    assert (
        f"{22 - missing} requests in 2 stretches, with {missing} holes: every bit"
        in run("replay", path, "--verify").stdout
    )


def test_a_new_session_in_place_of_a_lost_one_is_marked(start_server, record, tmp_path):
    first, second, path = start_server(), start_server(), tmp_path / "day.mcap"
    with axdsp.connect(first.url) as client, client.open("abs", name="rig") as session:
        recorder = record(path, f"{first.url},{second.url}")
        session.process(chunk(0))
        wait_until(lambda: sequences(so_far(recorder, path)), "the recorder to catch up")
        assert "verified 1 requests" in run("replay", path, "--verify").stdout
        first.kill()
    with axdsp.connect(second.url) as client, client.open("abs", name="rig") as session:
        wait_until(lambda: client.sessions("rig")[0].subscribers, "the recorder to follow")
        session.process(chunk(1))
    assert recorder.wait() == 0
    assert [topic for topic, _ in messages(path)] == ["state", "request", "hole", "state", "request", "end"]


def test_a_recorder_that_falls_behind_marks_the_hole_and_starts_again(start_server, record, tmp_path):
    server, path = start_server(), tmp_path / "day.mcap"
    recorder = record(path, server.url, "--queue-bytes", "16KiB")
    with axdsp.connect(server.url) as client, client.open("ewma", name="rig") as session:
        freeze(recorder)
        for index in range(100):
            session.process(chunk(index))
        recorder.send_signal(signal.SIGCONT)
        wait_until(
            lambda: (
                session.process(chunk(session.sequence))
                and [t for t, _ in messages(so_far(recorder, path))].count("state") > 1
            ),
            "a new state",
        )
        sent = session.sequence
    assert recorder.wait() == 0
    missing = sum(item.dropped for topic, item in messages(path) if topic == "hole")
    assert missing > 30 and len(set(sequences(path))) == sent - missing
    assert run("replay", path, "--verify").returncode == 0


def test_a_full_disk_ends_the_recording_and_not_the_session(start_server, record, tmp_path):
    server, path = start_server(), tmp_path / "day.mcap"
    recorder = record(
        path, server.url, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    )
    with axdsp.connect(server.url) as client, client.open("abs", name="rig") as session:
        for index in range(40):
            session.process(chunk(index, rows=500))
        assert recorder.wait() == 1 and "cannot write" in recorder.stderr.read()
        session.process(chunk(40, rows=500))
    assert 5 < len(sequences(path)) < 20
    assert run("replay", path, "--verify").returncode == 0


@pytest.mark.slow
def test_a_hundred_killed_recorders_leave_a_hundred_readable_files(start_server, record, tmp_path):
    server, pause, stop = start_server(), random.Random(1), threading.Event()

    def stream():
        with axdsp.connect(server.url) as client, client.open("ewma", name="rig") as session:
            while not stop.wait(0.0005):
                session.process(chunk(session.sequence, rows=1000))

    sender = threading.Thread(target=stream)
    sender.start()
    try:
        for index in range(100):
            path = tmp_path / f"{index}.mcap"
            recorder, empty = record(path, server.url), path.stat().st_size
            if index % 10:
                wait_until(lambda: path.stat().st_size > empty + 100_000, "some requests")  # noqa: B023
            time.sleep(pause.uniform(0, 0.02))
            recorder.kill()
            recorder.wait()
            found = sequences(path)
            assert found == list(range(found[0], found[-1] + 1)) if found else index % 10 == 0
            with open(path, "rb") as file:
                assert len(list(NonSeekingReader(file).iter_messages(topics=["request"]))) == len(found)
            assert run("replay", path, "--verify").returncode == 0
            path.unlink()
    finally:
        stop.set()
        sender.join()
