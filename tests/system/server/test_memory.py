"""Large messages fit by default, their senders pay for them, and a full server keeps its streams going."""

import bisect
import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from google.protobuf.internal.encoder import _VarintBytes

import axdsp
from axdsp.v1 import service_pb2
from support.filling import BUFFER, EPOCH, fill_with_state, signal
from support.frames import FrameClient, encode
from support.metrics import ADMIN, metric
from support.plugins import plugin
from support.raw import RawClient, chunk
from support.samples import essence
from support.server import wait_until
from support.sessions import Session, accepted, data_of, opening, refused
from support.tokens import Issuer, new_snapshot_key, write_key_file
from support.traffic import FILTER, noise

MIB = 1 << 20


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["url", "grpc_url"])
def test_weights_of_2048_by_2048_can_be_sent(start_server, scheme):
    weights, data = np.random.default_rng(0).standard_normal((2048, 2048)), noise(2, 2048).astype(float)
    with axdsp.connect(getattr(start_server(), scheme)) as client:
        output = (
            client.open("affine_transform(weights=w)", {"w": weights})
            .process(signal(data))
            .outputs["output"][0]
        )
    np.testing.assert_allclose(output.data, data @ weights, atol=1e-9)


def test_an_output_over_16_mib_arrives(raw):
    session = Session.open(raw, "window(window_dur=0.6, window_shift=0.6, zero_pad_until=none)")
    data = noise(18_000, 256)
    parts = [chunk(part, rate=30_000, offset=n / 5) for n, part in enumerate(np.split(data, 3))]
    assert b"".join(data_of(session.process(part)) for part in parts) == data.tobytes()
    session.close()


def fill(client):
    """Opens sessions, of every size, until none fits."""
    for channels in (20_000, 1000, 10):
        message = chunk(np.empty((0, channels), np.float32))
        while (response := client.call(open=opening())).HasField("open"):
            if (response := Session(client, response).process(message)).HasField("error"):
                break
        refused(response, "RESOURCE_EXHAUSTED", "memory_limit", "--max-memory")


@pytest.mark.parametrize("rows", [10, pytest.param(10_000, marks=pytest.mark.slow)], ids=["10 kB", "10 MB"])
def test_a_full_server_serves_a_young_stream(start_server, dial, rows):
    """The larger chunk alone is more than the eighth of the memory that sessions cannot have."""
    running = start_server("--max-memory", "80MiB", "--max-sessions", 100_000)
    message = chunk(noise(rows, 256))
    session = Session.open(dial(running), FILTER, window=8)

    def send():
        number = session.next_sequence
        acknowledged = number - 1 if rows > 10 else 0
        session.next_sequence += 1
        header = session.header(number, acknowledged=acknowledged)
        accepted(session.client.call(process={"header": header, "chunk": message}))

    send()
    fill(dial(running))
    for _ in range(9):
        send()
    if rows == 10:
        session.snapshot()
    session.close()


@pytest.mark.slow
def test_a_full_server_makes_a_burst_wait_rather_than_refusing_it(start_server, dial):
    running = start_server("--max-memory", "32MiB", "--max-sessions", 100_000, "--max-pending-bytes", "1GiB")
    message = chunk(noise(1000, 256))
    with FrameClient(running.url) as client, ThreadPoolExecutor() as pool:
        session = Session.open(client, " | ".join([FILTER] * 30))
        accepted(session.process(message))
        fill(dial(running))
        frames = [
            client.frame(encode(process={"header": session.header(n), "chunk": message}))
            for n in range(2, 40)
        ]
        sending = pool.submit(client.socket.sendall, b"".join(frames))
        for _ in frames:
            accepted(client.receive()[1])
        sending.result()


def test_a_full_server_has_room_for_a_window_that_ends_later(start_server, dial):
    running = start_server("--max-memory", "64MiB", "--max-sessions", 100_000)
    session = Session.open(dial(running), "window(window_dur=10, window_shift=10, zero_pad_until=none)")
    data = noise(10_000, 256)
    first, *rest = (chunk(part, offset=n / 2) for n, part in enumerate(np.split(data, 20)))
    accepted(session.process(first))
    fill(dial(running))
    assert b"".join(data_of(session.process(part)) for part in rest) == data.tobytes()


BATCH = "window(window_dur=8, window_shift=8, zero_pad_until=none, batch_windows=true)"
WINDOW = "window(window_dur=8, window_shift=8, zero_pad_until=none)"
GIVING_BLOCKS = {
    "batches": BATCH,
    "a filter behind batches": f"{BATCH} | fir_filter(order=31, cutoff=40) | downsample(factor=1000)",
    "a spectrum behind a window": f"{WINDOW} | spectrum | abs | aggregate(axis=freq)",
    "a median behind a padded window": "window(window_dur=8, window_shift=8)"
    " | aggregate(axis=ch, operation=median) | aggregate(axis=time)",
    "a covariance": f"{WINDOW} | covariance",
    "filtfilt": "filtfilt(order=2, cuton=2) | as_array(dtype=float64)",
    "welch": "welch(window_dur=8, average_dur=8) | aggregate(axis=freq)",
    "an epoch": EPOCH,
    "a plug-in's batches": "batches(length=8000)",
    "a plug-in's scratch": "batches(length=200, scratch=20000000)",
    "a refit": "a = input | abs; (input, a) | concat(axis=ch) | whiten(refit_every=8)",
}


@pytest.mark.parametrize("text", GIVING_BLOCKS.values(), ids=GIVING_BLOCKS)
def test_a_full_server_has_room_for_a_block_that_comes_later(start_server, text):
    """Each needs about 8 MB or more at once, and a full server has 6 MB to spare."""
    running = start_server("--max-memory", "64MiB", "--plugin", plugin("assorted"))
    chunks = [signal(part, offset=n / 10) for n, part in enumerate(np.split(noise(12_000, 256), 120))]
    with (
        axdsp.connect(running.url) as client,
        client.open(text) as session,
        axdsp.open(text, plugins=[plugin("assorted")]) as unlimited,
    ):
        name = session.inputs[0]
        for each in (session, unlimited):
            each.process(chunks[0], input=name)
            if "t" in session.inputs:
                each.process(axdsp.Trigger(0.5), input="t")
        others = list(fill_with_state(client))
        assert others
        for each in chunks[1:]:
            assert essence(session.process(each, input=name)) == essence(unlimited.process(each, input=name))


@pytest.mark.parametrize("is_embedded", [False, True], ids=["served", "embedded"])
def test_a_session_of_over_half_its_limit_can_be_rebuilt(start_server, is_embedded):
    url = start_server("--max-session-memory", "8MiB").url
    with (
        axdsp.connect("embedded", limits={"max_session_memory": "8MiB"})
        if is_embedded
        else axdsp.connect(url) as client,
        client.open(BUFFER.format(5) + " | abs", gap_tolerance=0.01) as session,
    ):
        session.process(signal(noise(100, 256)), input="s")
        reply = session.process(signal(noise(100, 256), offset=9), input="s")
        assert [reset.reason for reset in reply.resets] == ["gap"]
        session.update("sampler", buffer_dur=6)
        with pytest.raises(axdsp.Error, match="--max-session-memory"):
            session.update("sampler", buffer_dur=7.5)
        assert session.process(signal(noise(100, 257), offset=9.1), input="s").resets
        assert session.finish().resets


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        (BATCH, ["--max-message-bytes", "4MiB"], "message_too_large"),
        ("filtfilt(order=2, cuton=2)", ["--max-message-bytes", "2MiB"], "message_too_large"),
        (
            f"{BATCH} | cwt(scales=[2, 3, 4, 5, 6, 7], wavelet=morl)",
            ["--max-memory", "64MiB"],
            "memory_limit",
        ),
        (
            f"{BATCH} | cwt(scales=[2, 3, 4, 5, 6, 7], wavelet=morl)",
            ["--max-session-memory", "14MiB"],
            "memory_limit",
        ),
    ],
)
def test_a_block_that_could_never_fit_is_refused_with_the_first_chunk(
    start_server, dial, text, flags, reason
):
    session = Session.open(dial(start_server(*flags)), text)
    refused(session.process(chunk(noise(10, 256))), "RESOURCE_EXHAUSTED", reason, flags[0])


@pytest.mark.parametrize(
    ("flags", "reason"),
    [(["--max-message-bytes", "8MiB"], "message_too_large"), (["--max-memory", "32MiB"], "memory_limit")],
)
def test_a_window_that_could_never_leave_is_refused_with_the_first_chunk(start_server, dial, flags, reason):
    session = Session.open(
        dial(start_server(*flags)), "window(window_dur=10, window_shift=10, zero_pad_until=none)"
    )
    refused(session.process(chunk(noise(10, 256))), "RESOURCE_EXHAUSTED", reason, flags[0])


def test_a_first_chunk_is_refused_if_its_successors_would_not_fit(start_server, dial):
    session = Session.open(dial(start_server("--max-memory", "32MiB")), "abs")
    refused(session.process(chunk(noise(2 << 18))), "RESOURCE_EXHAUSTED", "memory_limit", "--max-memory")
    accepted(session.process(chunk(noise(1000))))


def test_a_restored_stream_is_not_judged_as_a_new_one(start_server):
    """Its first chunk gave no window, and so needed less working memory than the later ones."""
    chunks = [signal(noise(20, 2048), offset=n / 50) for n in range(4)]
    with axdsp.connect(start_server("--max-session-memory", "1MiB").url) as client:
        session = client.open("window(window_dur=0.04, window_shift=0.02, zero_pad_until=none) | abs")
        for each in chunks[:3]:
            session.process(each)
        restored = client.restore(session.snapshot())
        windows = [each.process(chunks[3]).outputs["output"][0].data for each in (session, restored)]
    np.testing.assert_array_equal(*windows)


ROWS, WIDEST = 79, 2048
# These gather rows or labels as they come. In the last one's example, rows wait for a slower input.
GROWS_WITH_DATA = {"average", "csp", "lda", "mdm", "tangent_space", "resample_concat"}


def feed(session, data, indices):
    labels = [f"c{n}" for n in range(data.shape[1])]
    for index in indices:
        start = index * ROWS / 1000
        rows = axdsp.AxisArray.from_samples(
            data[index % 4 * ROWS :][:ROWS], 1000, offset=start, labels=labels
        )
        for name in session.inputs:
            session.process(axdsp.Trigger(start) if name == "triggers" else rows, input=name)


def widest_accepted(client, text, data):
    """The most channels for which the first chunk of each input is accepted."""

    def is_refused(channels):
        try:
            with client.open(text) as session:
                feed(session, data[:, :channels], [0])
        except axdsp.Error as error:
            assert error.reason != "memory_limit" or "--max-session-memory" in str(error)
            return True
        return False

    return 3 if is_refused(4) else bisect.bisect(range(WIDEST), False, lo=5, key=is_refused) - 1


@pytest.mark.slow
def test_the_widest_stream_that_is_accepted_runs_restores_and_finishes(start_server):
    data, failures = np.random.default_rng(0).standard_normal((4 * ROWS, WIDEST)), []
    with axdsp.connect(start_server("--max-session-memory", "1MiB").url) as client:
        for text in (each.examples[0] for each in client.processors() if each.name not in GROWS_WITH_DATA):
            widest = data[:, : widest_accepted(client, text, data)]
            try:
                with client.open(text) as session:
                    feed(session, widest, range(20))
                    with client.restore(session.snapshot()) as restored:
                        feed(restored, widest, range(20, 24))
                        restored.finish()
                    session.reset()
            except axdsp.Error as error:
                failures.append(f"{text} on {widest.shape[1]} channels: {error}")
    assert not failures, "\n".join(failures)


def test_a_session_that_has_filled_its_limit_restores(start_server):
    with axdsp.connect(start_server("--max-session-memory", "1MiB").url) as client:
        for channels in range(200, 240, 8):
            session = client.open("inputs a, b; (a, b) | add")
            session.process(signal(noise(1, channels)), input="b")
            with pytest.raises(axdsp.Error, match="--max-session-memory"):
                for n in range(100):
                    session.process(signal(noise(20, channels), offset=n / 50), input="a")
            restored = client.restore(session.snapshot())
            assert restored.process(signal(noise(1, channels), offset=0.001), input="b").outputs["output"]


@pytest.mark.parametrize("rows", [1, 7, 50])
def test_a_queue_that_is_refused_can_still_be_emptied(start_server, rows):
    data, sent = noise(10_000, 64), 0
    with axdsp.connect(start_server("--max-session-memory", "1MiB").url) as client:
        session = client.open("inputs a, b; (a, b) | add(buffer_dur=100)")
        with pytest.raises(axdsp.Error, match="--max-session-memory"):
            while True:
                session.process(signal(data[sent : sent + rows], offset=sent / 1000), input="a")
                sent += rows
        (output,) = session.process(signal(data[:500]), input="b").outputs["output"]
        np.testing.assert_array_equal(output.data, 2 * data[:500])
        session.process(signal(data[sent : sent + rows], offset=sent / 1000), input="a")


def test_a_refused_update_leaves_no_memory_behind(start_server):
    """The stage that it would have shrunk comes back, so the queues must not have grown into its room."""
    text = "inputs a, b, t; e = (a, t) | sampler(buffer_dur=11); x = (a, b) | add; y = (a, b) | difference"
    with axdsp.connect(start_server("--max-session-memory", "16MiB").url) as client:
        session = client.open(text)
        session.process(signal(noise(1, 256), offset=-0.001), input="b")
        session.process(signal(noise(10, 256)), input="a")
        with pytest.raises(axdsp.Error, match="--max-session-memory"):
            session.process(
                signal(noise(9000, 256), offset=0.01), input="a", updates={"e": {"buffer_dur": 0.1}}
            )
        session.process(signal(noise(10, 256), offset=0.01), input="a")
        session.update("e", buffer_dur=10)


def test_many_refits_in_a_chunk_share_their_memory(start_server):
    """Each takes 2.6 MB, and a request may have 16."""
    with axdsp.connect(start_server("--max-session-memory", "16MiB").url) as client:
        session, data = client.open("whiten(refit_every=0.01)"), noise(400, 256)
        session.process(signal(data[:300]))
        assert session.process(signal(data[300:], offset=0.3)).outputs["output"]


def test_a_queue_that_goes_on_growing_restores_again_and_again(start_server):
    with axdsp.connect(start_server("--max-session-memory", "1MiB").url) as client:
        session, sent = client.open("inputs a, b; (a, b) | add(buffer_dur=100)"), 0
        session.process(signal(noise(1, 64)), input="b")
        for _ in range(12):
            with pytest.raises(axdsp.Error, match="--max-session-memory"):
                while True:
                    session.process(signal(noise(10, 64), offset=sent / 1000), input="a")
                    sent += 10
            session = client.restore(session.snapshot())
        (output,) = session.process(signal(noise(10, 64), offset=0.001), input="b").outputs["output"]
        assert output.data.shape == (10, 64)


@pytest.fixture
def shared(start_server, tmp_path):
    """A server of 64 MiB with 16 for each subject, and the issuer of its tokens."""
    issuer = Issuer()
    key = write_key_file(tmp_path / "key", issuer.public_key)
    limits = "--max-memory", "64MiB", "--max-subject-memory", "16MiB"
    return start_server(*ADMIN, "--token-key", key, *limits), issuer


def large_ping(token, size):
    """A ping with an unknown field, number 2047, of this size."""
    head = service_pb2.PingRequest(header={"token": token}).SerializeToString()
    body = head + b"\xfa\x7f" + _VarintBytes(size) + bytes(size)
    return b"\x42" + _VarintBytes(len(body)) + body


def test_a_message_past_its_subjects_limit_is_refused(shared):
    running, issuer = shared
    with RawClient(running.url) as client:
        response = client.exchange(large_ping(issuer.token("ann"), 20 * MIB))
        refused(response, "RESOURCE_EXHAUSTED", "memory_limit", "--max-subject-memory")
        accepted(client.exchange(large_ping(issuer.token("ann"), 10 * MIB)))


@pytest.mark.parametrize("has_token", [True, False], ids=["a subject", "strangers"])
def test_unfinished_messages_do_not_crowd_out_another_subject(shared, has_token):
    running, issuer = shared
    body = large_ping(issuer.token("ann") if has_token else "", 6 * MIB)
    with contextlib.ExitStack() as stack:
        for _ in range(12):
            client = stack.enter_context(FrameClient(running.url))
            client.socket.sendall(client.frame(body)[: 1 * MIB])
        wait_until(lambda: metric(running, "axdsp_received_bytes_total") >= 12 * MIB, "the starts to be read")
        assert metric(running, "axdsp_memory_bytes") < 20 * MIB
        with RawClient(running.url) as other:
            accepted(other.exchange(large_ping(issuer.token("bob"), 10 * MIB)))
    wait_until(lambda: metric(running, "axdsp_memory_bytes") < MIB, "the messages to be refunded")


@pytest.mark.slow
@pytest.mark.parametrize("part", ["1MiB", "128MiB"], ids=["in parts", "whole"])
def test_a_session_near_its_limit_restores_under_that_limit(start_server, tmp_path, part):
    key = write_key_file(tmp_path / "key", new_snapshot_key())
    flags = "--max-session-memory", "32MiB", "--snapshot-key", key, "--max-message-bytes", part
    data = noise(500, 256)
    with axdsp.connect(start_server(*flags).url) as first, axdsp.connect(start_server(*flags).url) as second:
        session = first.open(BUFFER.format(24))
        for n in range(60):
            session.process(signal(data, offset=n / 2), input="s")
        snapshot = session.snapshot()
        assert len(snapshot) > 23 * MIB
        restored = second.restore(snapshot)
        restored.process(signal(data, offset=30), input="s")
