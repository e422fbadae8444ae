"""libaxdsp while connections and servers are lost: each reply once, with the bits of an unbroken run."""

import random
import time

import pytest

from support.network import BALANCER, Network
from support.raw import RawClient
from support.relay import Relay
from support.server import DEADLINE, wait_until
from support.tokens import new_snapshot_key, write_key_file

NONE, RESUME, FAILOVER = 1, 2, 3


class Replicas:
    """Two servers that share a snapshot key, on addresses that outlast them."""

    def __init__(self, start_server, directory, *flags):
        key = write_key_file(directory / "key", new_snapshot_key())
        self.urls = [f"ipc://{directory}/{name}" for name in "ab"]
        self._start = lambda url: start_server("--listen", url, "--snapshot-key", key, *flags)
        self.servers = {url: self._start(url) for url in self.urls}

    def holder_of(self, client):
        return self.servers[client.events[-1][1] if client.events else self.urls[0]]

    def restart(self, server):
        server.stop()
        self.servers[server.url] = self._start(server.url)


@pytest.fixture
def replicas(start_server, tmp_path_factory):
    return lambda *flags: Replicas(start_server, tmp_path_factory.mktemp("r"), *flags)


@pytest.mark.parametrize("blows", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_random_kills_restarts_and_drains(replicas, stream, unbroken, blows):
    chance = random.Random(blows)
    pair = replicas()
    client = stream(*pair.urls, replay_bytes=4000, window=8).do("open")
    steps = 0
    for _ in range(blows):
        blow = chance.choice(["kill", "kill both", "drain"])
        victims = list(pair.servers.values()) if blow == "kill both" else [pair.holder_of(client)]
        before, after = chance.randint(1, 300), chance.randint(1, 20)
        client.start(f"send {before}")
        time.sleep(chance.uniform(0, 0.005))
        for victim in victims:
            if blow == "drain":
                victim.drain()
                wait_until(lambda victim=victim: "draining" in victim.log, "the drain to begin")
            else:
                victim.kill()
        if blow == "kill both":
            pair.restart(victims.pop(chance.randrange(2)))
        assert client.wait() is None
        client.do(f"run {after}")
        steps += before + after
        for victim in victims:
            pair.restart(victim)
    assert sum(kind == "restored" for kind, *_ in client.events) >= blows
    assert client.replies == unbroken(steps)


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize("recovery", [RESUME, FAILOVER])
def test_a_cut_at_every_byte(start_server, stream, recovery, direction):
    server, other = (start_server("--max-sessions", 100_000) for _ in range(2))
    with Relay(server.port) as relay:
        client = stream(f"tcp://127.0.0.1:{relay.port}", recovery=recovery, channels=1, rows=2, period=4)
        expected = list(client.do("open", "run 5", "close").replies)
        for position in range(100_000):
            client.replies.clear()
            relay.target = server.port
            relay.cut_after(position, direction, then_target=other.port if recovery == FAILOVER else None)
            assert client.do("open", "run 5", "close").replies == expected, position
            if not relay.has_cut:
                break
    assert 500 < position < 99_999
    assert {kind for kind, *_ in client.events} == {"restored" if recovery == FAILOVER else "resumed"}


def test_a_lost_reply_is_fetched_by_a_resume(server, stream, unbroken):
    with Relay(server.port) as relay:
        client = stream(f"tcp://127.0.0.1:{relay.port}").do("open", "run 3")
        relay.cut_after(100, "down")
        assert client.do("run 20", "close").replies == unbroken(23)
    assert [kind for kind, *_ in client.events] == ["resumed"]


def test_snapshots_that_fail_stop_the_log_from_growing(start_server, stream):
    url = start_server("--max-message-bytes", "8KiB").url
    # The first snapshot, of a session without state, is smaller than the later ones.
    client = stream(url, recovery=FAILOVER, channels=256, rows=1, replay_bytes=20_000, max_reply_bytes=12_000)
    assert client.do("open").attempt("run 1000").startswith("RESOURCE_EXHAUSTED replay_limit")
    assert 10 < len(client.replies) < 100


def test_a_drain_needs_no_replay_and_frees_the_server(replicas, stream, unbroken):
    pair = replicas("--drain-timeout", 3600)
    client = stream(*pair.urls).do("open", "run 30")
    old = pair.holder_of(client)
    old.drain()
    wait_until(lambda: "draining" in old.log, "the drain to begin")
    assert client.do("run 30").replies == unbroken(60)
    assert [event[:4] for event in client.events] == [["restored", pair.urls[1], "0", "draining"]]
    assert old.process.wait(DEADLINE) == 0


def test_snapshots_travel_in_parts_and_bound_the_replay(replicas, stream, unbroken):
    pair = replicas("--max-message-bytes", "8KiB")
    shape = {"channels": 256, "rows": 1}
    client = stream(*pair.urls, replay_bytes=10_000, window=1, **shape).do("open", "run 205")
    pair.holder_of(client).kill()
    assert client.do("run 20").replies == unbroken(225, **shape)
    ((_, _, replayed, *_),) = client.events
    assert int(replayed) < 30


def test_a_server_that_hangs_is_left(replicas, stream, unbroken):
    pair = replicas()
    client = stream(*pair.urls, timeout=2).do("open", "run 10")
    frozen = pair.holder_of(client)
    frozen.freeze()
    assert client.do("run 10").replies == unbroken(20)
    frozen.kill()


@pytest.mark.slow
def test_a_frozen_replica_is_not_tried_first_again(start_server, stream, tmp_path_factory):
    frozen_url, *urls = (f"ipc://{tmp_path_factory.mktemp('r')}/socket" for _ in range(3))
    frozen, middle, last = (start_server("--listen", url) for url in (frozen_url, *urls))
    frozen.freeze()
    client = stream(frozen_url, *urls, timeout=2).do("open", "run 3")
    middle.kill()
    client.do("run 3")
    start_server("--listen", urls[0])
    # It is next in turn, and would take the session, but the client cannot know that.
    frozen.thaw()
    last.kill()
    assert [event[1] for event in client.do("run 3").events] == [urls[1], urls[0]]


@pytest.mark.slow
@pytest.mark.parametrize("is_balanced", [False, True])
@pytest.mark.parametrize("is_waiting", [False, True], ids=["before a request", "during a request"])
def test_a_host_that_vanishes_is_left(start_server, stream, unbroken, is_balanced, is_waiting):
    with Network() as network:
        near, hosts, servers = network.add_host(), [network.add_host() for _ in "ab"], []
        for host in hosts:
            with host.entered():
                servers.append(start_server("--insecure", "--listen", f"tcp://{host.address}:7420"))
        # The client's own connection, the session's, and its first new attempt all go to the first host.
        near.balance([hosts[0]] * 3 + [hosts[1]] * 3)
        urls = [f"tcp://{BALANCER}:7420"] if is_balanced else [server.url for server in servers]
        with near.entered():
            client = stream(*urls, recovery=FAILOVER, timeout=1000).do("open", "run 10")
        if is_waiting:
            servers[0].freeze()
            client.do("send 1")
            time.sleep(0.3)  # The host acknowledges the chunk, so only a probe can miss it.
        hosts[0].partition()
        assert client.do(f"run {10 - is_waiting}").replies == unbroken(20)
        assert [(event[0], event[3]) for event in client.events] == [("restored", "host_lost")]
        servers[0].kill()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 256], ids=["waiting for a reply", "waiting to send"])
def test_a_slow_server_on_a_healthy_host_is_waited_for(start_server, stream, rows):
    servers = [start_server() for _ in "ab"]
    client = stream(*(server.url for server in servers), channels=256, rows=rows, window=64).do("open")
    servers[0].freeze()
    client.start("run 64")
    time.sleep(3.5)
    servers[0].thaw()
    assert (client.wait(), client.events) == (None, [])


def test_after_a_timeout_the_reply_can_still_be_had(start_server, stream, unbroken):
    server = start_server()
    client = stream(server.url, timeout=2).do("open", "run 3")
    server.freeze()
    error = client.attempt("run 1")
    server.thaw()
    assert error.startswith("DEADLINE_EXCEEDED timeout 1")
    assert client.do("collect", "run 2").replies == unbroken(6)


@pytest.mark.parametrize(
    ("recovery", "error"), [(NONE, "UNAVAILABLE connection_lost"), (RESUME, "NOT_FOUND")]
)
def test_without_failover_a_lost_session_is_an_error(replicas, stream, recovery, error):
    pair = replicas()
    client = stream(pair.urls[0], recovery=recovery).do("open", "run 3")
    server = pair.holder_of(client)
    server.kill()
    pair.restart(server)
    for _ in range(2):
        assert client.attempt("run 1").startswith(error)
    assert len(client.replies) == 3


def test_recovery_gives_up_in_time_and_can_be_tried_again(replicas, stream, unbroken):
    pair = replicas()
    client = stream(*pair.urls, recovery_timeout=3).do("open", "run 25")
    for server in pair.servers.values():
        server.kill()
    assert "could not be recovered" in client.attempt("run 2")
    pair.restart(pair.servers[pair.urls[1]])
    assert client.do("collect", "run 3").replies == unbroken(30)


def test_a_replica_with_another_key_is_an_error(replicas, stream):
    ours, theirs = replicas(), replicas()
    client = stream(ours.urls[0], theirs.urls[0]).do("open", "run 3")
    ours.holder_of(client).kill()
    assert "snapshot_foreign_key" in client.attempt("run 1")


@pytest.mark.parametrize("flaw", ["another key", "--max-stages=1", "--max-session-memory=64KiB"])
def test_a_replica_that_cannot_restore_is_passed_over(start_server, stream, unbroken, tmp_path, flaw):
    if flaw == "another key":
        flaw = f"--snapshot-key={write_key_file(tmp_path / 'key', new_snapshot_key())}"
    servers = [start_server(), start_server(flaw), start_server()]
    client = stream(*(server.url for server in servers), channels=256, rows=128).do("open", "run 3")
    servers[0].kill()
    assert client.do("run 3").replies == unbroken(6, channels=256, rows=128)
    assert [event[:2] for event in client.events] == [["restored", servers[2].url]]


def test_keeping_alive_moves_an_idle_session_off_a_draining_server(replicas, stream, unbroken):
    pair = replicas("--drain-timeout", 3600)
    client = stream(*pair.urls).do("open", "run 3", "ping")
    old = pair.holder_of(client)
    old.drain()
    wait_until(lambda: "draining" in old.log, "the drain to begin")
    assert [event[:4] for event in client.do("ping").events] == [["restored", pair.urls[1], "0", "draining"]]
    assert old.process.wait(DEADLINE) == 0
    assert client.do("run 3").replies == unbroken(6)


def test_a_fenced_holder_does_not_take_the_session_back(server, stream):
    with Relay(server.port) as relay, RawClient(server.url) as rival:
        client = stream(f"tcp://127.0.0.1:{relay.port}", recovery=FAILOVER).do("open", "run 3", "id")
        header = {"session_id": client.ids[0][0]}
        header["epoch"] = rival.ok(open={"header": header, "resume": {}}).epoch
        relay.cut_after(0, "up")
        assert client.attempt("run 1").startswith("ABORTED stale_epoch")
        assert rival.ok(ping={"header": header}).next_sequence == 4
        rival.ok(close={"header": header})
