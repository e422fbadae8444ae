"""Tokens from an independent library: who is let in, and what one subject can see of another."""

import json
import signal
import time
from datetime import datetime, timedelta, timezone

import grpc
import pytest

from support.metrics import ADMIN, get
from support.raw import chunk
from support.server import Server, wait_until
from support.sessions import Session, accepted, every_call, opening, piece, refused, restoring
from support.stubs import StreamCall, channel_to, signal_stub
from support.tokens import Bearer, Issuer, in_seconds, write_key_file
from support.traffic import noise

ISSUER = Issuer()
SESSIONLESS = {"check", "list_processors", "get_server_info"}


def altered(token):
    return token[:20] + ("A" if token[20] != "A" else "B") + token[21:]


BAD_TOKENS = {
    "none": ("", "token_missing"),
    "expired": (ISSUER.token(exp=in_seconds(-1)), "token_expired"),
    "altered": (altered(ISSUER.token()), "token_signature"),
    "wrong audience": (ISSUER.token(aud="billing"), "token_audience"),
    "foreign key": (Issuer().token(), "token_signature"),
    "not yet valid": (ISSUER.token(nbf=in_seconds(3600)), "token_not_yet_valid"),
    "no subject": (ISSUER.token(None), "token_claims"),
    "no audience": (ISSUER.token(aud=None), "token_claims"),
    "no expiry": (ISSUER.token(exp=None), "token_claims"),
    "no JSON": (ISSUER.sign("alice"), "token_claims"),
    "another version": (ISSUER.token().replace("v4", "v2", 1), "token_malformed"),
    "huge": ("v4.public." + "A" * 5000, "token_malformed"),
}


@pytest.fixture(scope="module")
def key_file(tmp_path_factory):
    return write_key_file(tmp_path_factory.mktemp("keys") / "token.pub", ISSUER.public_key)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, key_file):
    running = Server(
        tmp_path_factory.mktemp("server"), *ADMIN, "--token-key", key_file, "--log-level", "debug"
    )
    yield running
    running.stop()


@pytest.fixture
def alices(guarded, dial):
    session = Session.open(Bearer(dial(guarded), ISSUER.token()))
    session.run([0])
    return session


def requests_on(session):
    """Every kind of request, as (call, fields), with a header for the session."""
    calls = [(call, fields | {"header": session.header(2)}) for call, fields in every_call(session).items()]
    return [*calls, ("open", restoring(session.snapshot()))]


@pytest.mark.parametrize("transport", ["nng", "grpc"])
@pytest.mark.parametrize("name", BAD_TOKENS)
def test_every_call_refuses_every_bad_token(guarded, dial, alices, transport, name):
    token, reason = BAD_TOKENS[name]
    before = alices.snapshot()
    metadata = [("authorization", f"Bearer {token}")] if token else []
    with channel_to(guarded.url) as channel, StreamCall(channel, metadata=metadata) as stream:
        client = stream if transport == "grpc" else Bearer(dial(guarded), token)
        for call, fields in [*requests_on(alices), ("open", opening()), ("ping", {})]:
            assert refused(client.call(**{call: fields}), "UNAUTHENTICATED", reason).next_sequence == 0
    assert alices.snapshot() == before


def test_to_someone_else_a_session_and_its_snapshots_do_not_exist(guarded, dial, alices):
    bob, before = Bearer(dial(guarded), ISSUER.token("bob")), alices.snapshot()
    absent = bob.call(reset={"header": {"session_id": "0" * 32, "sequence": 2}})
    *on_session, restore = requests_on(alices)
    for call, fields in on_session:
        response = bob.call(**{call: fields})
        assert response.WhichOneof("response") == call if call in SESSIONLESS else response == absent
    refused(bob.call(open=restore[1]), "NOT_FOUND", "snapshot_foreign_subject")
    assert alices.snapshot() == before
    Session.restore(alices.client, before)
    alices.close()
    assert bob.call(reset={"header": alices.header(2)}) == absent


def test_an_open_id_belongs_to_its_subject(guarded, dial):
    request, raw = opening(), dial(guarded)
    ids = [accepted(Bearer(raw, ISSUER.token(name)).call(open=request)).session_id for name in "aba"]
    assert ids[0] == ids[2] != ids[1]


def test_a_token_stays_in_force_on_its_connection_until_another_comes(guarded, dial, alices):
    raw, ping = dial(guarded), {"header": alices.header()}
    accepted(Bearer(raw, ISSUER.token()).call(ping={}))
    raw.ok(ping=ping)
    refused(dial(guarded).call(ping=ping), "UNAUTHENTICATED", "token_missing")
    accepted(Bearer(raw, ISSUER.token("bob")).call(ping={}))
    refused(raw.call(ping=ping), "NOT_FOUND", "unknown_session")
    Bearer(raw, "junk").call(ping={})
    refused(raw.call(ping={}), "UNAUTHENTICATED", "token_malformed")


def test_unary_calls_each_need_their_own_token(guarded):
    with channel_to(guarded.url) as channel:
        stub = signal_stub(channel)
        assert stub.Open(opening(), metadata=[("authorization", f"Bearer {ISSUER.token()}")]).session_id
        with pytest.raises(grpc.RpcError) as caught:
            stub.Open(opening())
    assert caught.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_expiry_comes_before_the_reply_cache_and_a_new_token_mends_it(guarded, dial, alices, unbroken):
    reply, raw = alices.process(piece(1)), dial(guarded)
    repeat = {"header": alices.header(2), "chunk": piece(1)}
    Bearer(raw, ISSUER.token(exp=in_seconds(0.3))).call(ping={})
    while (response := raw.call(process=repeat)) == reply:
        time.sleep(0.02)
    refused(response, "UNAUTHENTICATED", "token_expired")
    assert Bearer(raw, ISSUER.token()).call(process=repeat) == reply
    assert alices.run([2]) == unbroken[2:3]


@pytest.mark.parametrize("hours", [-11.5, 0, 9])
def test_expiry_is_read_in_any_time_zone(guarded, dial, hours):
    raw, now = dial(guarded), datetime.now(timezone(timedelta(hours=hours)))
    future, past = (ISSUER.token(exp=(now + timedelta(minutes=m)).isoformat()) for m in (20, -1))
    accepted(Bearer(raw, future).call(ping={}))
    refused(Bearer(raw, past).call(ping={}), "UNAUTHENTICATED", "token_expired")


def test_a_footer_is_signed_and_other_claims_are_ignored(guarded, dial):
    claims = json.dumps({"sub": "zoë", "aud": "axdsp", "exp": in_seconds(600), "roles": ["a", {"b": 1}]})
    raw, token = dial(guarded), ISSUER.sign(claims, footer=b'{"kid":"one"}')
    accepted(Bearer(raw, token).call(ping={}))
    refused(Bearer(raw, token.rpartition(".")[0]).call(ping={}), "UNAUTHENTICATED", "token_signature")


def test_health_is_open_and_no_secret_is_shown(guarded, alices):
    assert get(guarded, "/healthz")[0] == 200
    with channel_to(guarded.url) as channel:
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"
    alices.ask("reset", stage="absent")
    shown = guarded.log + get(guarded, "/")[2] + get(guarded, "/metrics")[2]
    assert "butterworth_filter" in shown
    assert alices.opened.session_id not in shown
    assert "v4.public" not in shown


def test_keys_rotate_on_sighup_and_a_withdrawn_one_stops_at_once(start_server, dial, tmp_path, key_file):
    old, new, path = Issuer(), Issuer(), tmp_path / "rotating.pub"
    flags = ["--token-key", key_file, "--token-key", write_key_file(path, old.public_key)]
    server = start_server(*flags, "--token-audience", "lab")
    raw, token = dial(server), old.token(aud="lab")
    session = Session(raw, Bearer(raw, token).call(open=opening()))
    renewed = Bearer(dial(server), new.token(aud="lab"))
    refused(renewed.call(ping={}), "UNAUTHENTICATED", "token_signature")

    write_key_file(path, "# rotated", "", new.public_key)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in server.log, "the reload")
    for client in (raw, Bearer(dial(server), token)):
        refused(client.call(ping={"header": session.header()}), "UNAUTHENTICATED", "token_signature")
    for client in (renewed, Bearer(raw, ISSUER.token(aud="lab"))):
        accepted(client.call(ping={"header": session.header()}))


def test_one_subject_cannot_take_all_sessions_or_memory(start_server, dial, key_file):
    limits = ["--max-sessions-per-subject", "2", "--max-subject-memory", "1MiB"]
    server = start_server("--token-key", key_file, *limits)
    alice, bob = (Bearer(dial(server), ISSUER.token(name)) for name in ("alice", "bob"))
    first, second = Session.open(alice, "ewma"), Session.open(alice, "ewma")
    refused(alice.call(open=opening()), "RESOURCE_EXHAUSTED", "session_limit", "--max-sessions-per-subject")

    def widen(session):
        layout = {"dims": ["time", "ch"], "shape": [0, 20_000], "dtype": "D_TYPE_FLOAT32"}
        axes = [{"name": "time", "linear": {"gain": 0.001}}]
        return session.process({"layout": layout | {"axes": axes}, "dense": b""})

    accepted(widen(first))
    refused(widen(second), "RESOURCE_EXHAUSTED", "memory_limit", "--max-subject-memory")
    accepted(widen(Session.open(bob, "ewma")))
    first.close()
    accepted(widen(second))
    Session.open(alice)


def test_one_subject_cannot_take_all_connections(start_server, dial, key_file):
    server = start_server("--token-key", key_file, "--max-connections-per-subject", "2")
    token = ISSUER.token()
    metadata = [("authorization", f"Bearer {token}")]
    third = Bearer(dial(server), token)
    second = dial(server)
    with (
        channel_to(server.url) as channel,
        StreamCall(channel, metadata=metadata) as one,
        StreamCall(channel, metadata=metadata) as two,
    ):
        for client in (one, two, Bearer(second, token)):
            accepted(client.call(ping={}))
        refused(third.call(ping={}), "RESOURCE_EXHAUSTED", "connection_limit")
        accepted(Bearer(dial(server), ISSUER.token("bob")).call(ping={}))
        second.close()
        wait_until(lambda: third.call(ping={}).HasField("ping"), "the closed connection to be given back")


def test_one_subjects_unacknowledged_replies_leave_room_for_the_others(start_server, dial, key_file):
    server = start_server("--token-key", key_file, "--max-memory", "32MiB")
    message, counts = chunk(noise(10_000)), []
    for name in ("alice", "bob"):
        session = Session.open(Bearer(dial(server), ISSUER.token(name)), "", window=1000)
        while not (response := session.process(message)).HasField("error"):
            pass
        counts.append(refused(response, "RESOURCE_EXHAUSTED", "memory_limit").next_sequence)
    assert counts[1] > counts[0] / 2 > 40
