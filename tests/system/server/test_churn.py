"""Sessions open, stream, resume, move, expire and close at once, and then the server stops under them.

Under ThreadSanitizer this is the test for races; in any build it checks every reply.
"""

import contextlib
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.frames import FrameClient, encode
from support.metrics import ADMIN, get, metric, wait_for_metric
from support.server import DEADLINE, wait_until
from support.sessions import Session, data_of, opening, piece
from support.tokens import Bearer, Issuer, new_snapshot_key, write_key_file

PIECES = [piece(index) for index in range(12)]


def live_one_life(url, token, generator, unbroken):
    with contextlib.ExitStack() as cleanup:

        def connect():
            return Bearer(cleanup.enter_context(FrameClient(url)), token)

        def send_and_vanish(**request):
            with FrameClient(url) as client:
                client.socket.sendall(client.frame(encode(**request)))

        session = Session.open(connect(), window=4)
        for message, expected in zip(PIECES, unbroken, strict=False):
            event = generator.randrange(8)
            if event == 0:
                session = Session(connect(), session.resume())
            elif event == 1:
                moved = Session.restore(connect(), session.snapshot())
                send_and_vanish(close={"header": session.header(token=token)})
                session.close()
                session = moved
            elif event == 2:
                brief = Session.open(session.client, idle_timeout=0.001)
                assert brief.process(message).error.reason in ("", "session_expired")
            elif event == 3:
                # This races with the same request below: whichever comes second is a repeat.
                send_and_vanish(
                    process={"header": session.header(session.next_sequence, token=token), "chunk": message}
                )
                session.process(message)
                session.next_sequence -= 1
            assert data_of(session.process(message)) == expected
        session.close()


@pytest.fixture
def crowded(start_server, tmp_path):
    """A server with every lock in use, and tokens for it."""
    issuer = Issuer()
    server = start_server(
        *ADMIN,
        *("--workers", 4, "--token-key", write_key_file(tmp_path / "public", issuer.public_key)),
        *("--snapshot-key", write_key_file(tmp_path / "local", new_snapshot_key())),
    )
    return server, [issuer.token(f"subject {number % 3}") for number in range(6)]


@pytest.mark.parametrize("lives", [4, pytest.param(60, marks=pytest.mark.slow)])
def test_churn(crowded, unbroken, lives):
    server, tokens = crowded

    def live(seed):
        generator = random.Random(seed)
        for _ in range(lives):
            live_one_life(server.url, tokens[seed], generator, unbroken)

    def disturb():
        server.process.send_signal(signal.SIGHUP)
        assert get(server, "/")[0] == 200
        return all(future.done() for future in futures)

    with ThreadPoolExecutor(len(tokens)) as pool:
        futures = [pool.submit(live, seed) for seed in range(len(tokens))]
        wait_until(disturb, "the clients to finish", deadline=500)
    for future in futures:
        future.result()
    wait_for_metric(server, "axdsp_sessions", 0)
    wait_for_metric(server, "axdsp_queue_depth", 0)


def test_stopping_in_the_midst_of_it(crowded):
    server, tokens = crowded

    def flood(token):
        with contextlib.suppress(EOFError, OSError), FrameClient(server.url) as client:
            while (response := Bearer(client, token).call(open=opening(window=64))).HasField("open"):
                session = Session(client, response)
                requests = [encode(process={"header": session.header(), "chunk": m}) for m in PIECES * 3]
                requests += [
                    encode(**{call: {"header": session.header()}}) for call in ("snapshot", "close", "reset")
                ]
                client.socket.sendall(b"".join(map(client.frame, requests)))
                for _ in requests:
                    client.receive()

    with ThreadPoolExecutor(len(tokens)) as pool:
        floods = pool.map(flood, tokens)
        try:
            wait_until(lambda: metric(server, "axdsp_chunks_total") > 500, "traffic")
        finally:
            server.process.send_signal(signal.SIGINT)
        assert server.process.wait(DEADLINE) == 0
        list(floods)
