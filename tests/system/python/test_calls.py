"""What is particular to the Python client's calls. tests/system/conformance has what all clients share."""

import pickle
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axdsp
from support.samples import LOW_PASS, essence, noise, only, refused
from support.server import wait_until


def test_check_takes_a_stage_that_gives_triggers(client):
    text = "t = find_triggers(channel=0); cut = (input, t) | epochs(start=0, end=0.01); outputs t, cut"
    report = client.check(text, noise(0))
    assert (report.stages[0].outputs, report.outputs["t"]) == ([None], None)
    assert report.outputs["cut"].data.shape[-1] == 3


def test_updates_bypass_and_reset(either_client):
    chunk = noise(0)
    with either_client.open("scale(scale=2) | const_add(value=1)") as session:
        session.update("scale", scale=3)
        np.testing.assert_array_equal(only(session.process(chunk)).data, chunk.data * 3 + 1)
        session.bypass("scale")
        np.testing.assert_array_equal(only(session.process(chunk)).data, chunk.data + 1)
        with refused("INVALID_ARGUMENT", "nonsense"):
            session.update_many({"const_add": {"value": 7}, "scale": {"nonsense": 1}})
        session.update_many({"scale": {"scale": np.float32(4)}}, bypass={"scale": False})
        np.testing.assert_array_equal(only(session.process(chunk)).data, chunk.data * 4 + 1)
    with either_client.open(LOW_PASS) as session:
        first = only(session.process(chunk)).data
        assert [reset.reason for reset in session.reset("butterworth_filter").resets] == ["requested"]
        np.testing.assert_array_equal(only(session.process(chunk)).data, first)


def test_stage_objects_and_named_arrays(client):
    chunk, weights = noise(0), np.arange(6.0).reshape(3, 2)
    graph = axdsp.Pipeline(
        [
            axdsp.Stage("affine_transform", {"weights": weights}, name="mixed", inputs=["raw"]),
            axdsp.Stage("abs", inputs=["raw"]),
        ],
        inputs=["raw"],
        outputs={"product": "mixed", "size": "abs"},
    )
    with client.open(graph) as session, client.open("affine_transform(weights=w)", {"w": weights}) as named:
        reply = session.process(chunk)
        np.testing.assert_allclose(only(reply, "product").data, chunk.data @ weights, atol=1e-14)
        np.testing.assert_array_equal(only(reply, "size").data, abs(chunk.data))
        np.testing.assert_array_equal(only(named.process(chunk)).data, only(reply, "product").data)


def test_an_output_may_hand_on_triggers(client):
    triggers = [axdsp.Trigger(0.0, (-0.01, 0.02), {"side": "left"}), axdsp.Trigger()]
    with client.open("") as session:
        assert [only(reply) for reply in session.stream(triggers)] == triggers


def test_state_moves_between_sessions(either_client):
    with either_client.open("ewma") as teacher, either_client.open("ewma") as pupil:
        teacher.process(noise(0))
        state = teacher.read_state("ewma")
        assert state.processor == "ewma"
        pupil.load_state("ewma", state)
        expected = only(teacher.process(noise(1))).data
        np.testing.assert_array_equal(only(pupil.process(noise(1))).data, expected)
        pupil.load_state("ewma", state.blocks)
        np.testing.assert_array_equal(only(pupil.process(noise(1))).data, expected)


def test_a_snapshot_larger_than_a_message_restores(start_server, scheme):
    small = start_server("--max-message-bytes", "8192")
    labels = [f"e{i}" for i in range(300)]
    with axdsp.connect(f"{scheme}://{small.address}") as client, client.open(LOW_PASS) as session:
        session.process(noise(0, 1, labels))
        saved = session.snapshot()
        assert len(saved) > 8192
        copy = client.restore(saved)
        assert copy.id != session.id
        assert essence(copy.process(noise(1, 1, labels))) == essence(session.process(noise(1, 1, labels)))
        with refused("DATA_LOSS"):
            client.restore(saved[:-1])
        with refused("RESOURCE_EXHAUSTED", "8192"):
            session.process(noise(2, 100, ["new", *labels]))
        assert session.process(noise(2, 1, ["new", *labels])).sequence == 3


def test_a_session_moves_between_transports_and_fences_its_old_holder(client, server):
    with client.open(LOW_PASS) as unbroken:
        expected = [essence(unbroken.process(noise(i))) for i in range(3)]
    with axdsp.connect(server.grpc_url) as other:
        first = client.open(LOW_PASS)
        replies = [first.process(noise(0))]
        second = other.resume(first.id)
        with refused("ABORTED"):
            first.process(noise(1))
        first.close()
        replies.append(second.process(noise(1)))
        session_id = second.detach()
    with client.resume(session_id) as third:
        replies.append(third.process(noise(2)))
    assert [essence(reply) for reply in replies] == expected


def test_closing_a_client_closes_its_sessions(client, url):
    with axdsp.connect(url) as brief:
        session = brief.open(LOW_PASS)
    with refused("FAILED_PRECONDITION", "closed"):
        session.process(noise(0))
    with refused("FAILED_PRECONDITION", "closed"):
        brief.open(LOW_PASS)
    with refused("NOT_FOUND"):
        client.resume(session.id)


def test_threads_share_a_client(either_client):
    def run(_):
        with either_client.open(LOW_PASS) as session:
            return [essence(session.process(noise(i))) for i in range(20)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [run(None)] * 4


@pytest.mark.parametrize(
    ("pipeline", "options", "words"),
    [
        ("buterworth_filter", {}, "butterworth_filter"),
        (["abs"], {}, "axdsp.Stage"),
        ("abs", {"on_gaps": "reset"}, "on_gap,"),
        ("abs", {"non_finite": "drop"}, "pass, hold, reject"),
        ("abs", {"max_streams": -1}, "max_streams"),
    ],
)
def test_a_bad_open_names_its_cause(client, pipeline, options, words):
    with refused("INVALID_ARGUMENT", words) as caught:
        client.open(pipeline, **options)
    assert pickle.loads(pickle.dumps(caught.value)).reason == caught.value.reason


@pytest.mark.parametrize("address", ["127.0.0.1:1", "http://127.0.0.1", "tcp://", "tcp://127.0.0.1:x", []])
def test_a_bad_address_is_refused(address):
    with refused("INVALID_ARGUMENT", "address"):
        axdsp.connect(address)


def test_an_absent_or_silent_server_is_an_error(scheme):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{ours.getsockname()[1]}"
        with refused("UNAVAILABLE", url):
            axdsp.connect(url)
        ours.listen()
        with refused("DEADLINE_EXCEEDED", url):
            axdsp.connect(url, timeout=0.1)


def test_an_expired_session_is_an_error(client):
    session = client.open(LOW_PASS, idle_timeout=0.2)
    assert session.idle_timeout == 0.2

    def has_expired():
        time.sleep(0.5)
        try:
            session.ping()
        except axdsp.Error as error:
            return error
        return None

    assert wait_until(has_expired, "the session to expire").code == "NOT_FOUND"
