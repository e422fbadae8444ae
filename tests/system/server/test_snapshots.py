"""Snapshots: what they hold, their frame as the manual gives it, keys, parts, and every way to be bad."""

import base64
import hashlib
import os
import random
import signal
import struct

import numpy as np
import pytest
import xxhash
from Cryptodome.Cipher import ChaCha20_Poly1305

from axdsp.v1 import snapshot_pb2
from support.raw import chunk
from support.server import wait_until
from support.sessions import Session, accepted, data_of, opening, piece, refused, restoring
from support.tokens import new_snapshot_key, write_key_file
from support.traffic import FILTER, noise

HEAD, TAIL = 80, 24


def reframed(snapshot, content=None, version=1):
    """The snapshot with other content or another version, and a length and checksum to match."""
    content = snapshot[HEAD:-TAIL] if content is None else content
    front = snapshot[:8] + struct.pack("<QI", HEAD + len(content) + TAIL, version) + snapshot[20:HEAD]
    body = front + content + snapshot[-TAIL:-8]
    return body + struct.pack("<Q", xxhash.xxh3_64_intdigest(body))


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1 << position % 8]) + data[position + 1 :]


def started(client, text=FILTER, **options):
    session = Session.open(client, text, **options)
    session.run(range(3))
    return session


def test_a_restored_session_continues_on_another_server(raw, start_server, dial, unbroken):
    original = started(raw)
    restored = Session.restore(dial(start_server()), original.snapshot())
    assert restored.opened.session_id != original.opened.session_id
    assert (restored.next_sequence, restored.opened.epoch, list(restored.opened.notices)) == (4, 1, [])
    assert restored.snapshot() == original.snapshot()
    refused(restored.ask("process", 3, chunk=piece(2)), "OUT_OF_RANGE", "reply_gone")
    assert restored.run([3, 4]) == original.run([3, 4]) == unbroken[3:5]


def test_it_holds_options_updates_streams_ids_offsets_and_held_values(raw):
    options = {"max_streams": 3, "non_finite": "NON_FINITE_POLICY_HOLD", "gap_tolerance": 0.1, "window": 5}
    original = Session.open(raw, f"{FILTER} | ewma", reply_layout_ids=True, idle_timeout=77, **options)
    for number, key in enumerate("ab", 1):
        accepted(original.process(piece(0, key=key, layout_id=number)))
    update = {"stage": "butterworth_filter", "settings": [{"name": "cutoff", "value": {"number": 90}}]}
    accepted(original.change("update", updates=[update]))
    state = accepted(original.ask("read_state", stage="ewma", key="a")).state
    accepted(original.change("load_state", stage="ewma", key="c", state=state))

    restored = Session.restore(raw, original.snapshot())
    assert restored.opened.options == original.opened.options
    assert [each.layout.key for each in restored.opened.output_layouts] == ["a", "b"]
    lost = np.full((20, 4), np.nan, np.float32).tobytes()
    for message in [
        {"layout_id": 1, "rows": 20, "offset": 0.05, "dense": lost},
        {"layout_id": 2, "rows": 20, "offset": 7, "dense": piece(1).dense},
        piece(0, key="c"),
    ]:
        given, expected = accepted(restored.process(message)), accepted(original.process(message))
        given.metadata.compute_nanos = expected.metadata.compute_nanos
        assert given == expected


def test_a_repeated_restore_makes_one_session(raw):
    request = restoring(started(raw).snapshot()) | {"open_id": os.urandom(16)}
    assert raw.ok(open=request) == raw.ok(open=request)


def test_a_snapshot_restores_on_every_instruction_set(start_server, dial):
    best = dial(start_server("--simd", "auto")).ok(get_server_info={}).simd
    levels = ["baseline", "avx2", "avx512"]
    clients = [
        dial(start_server("--simd", level)) for level in levels[: 1 + [*levels, "neon"].index(best) % 3]
    ]
    text = f"{FILTER} | adaptive_standard_scaler"
    for source in clients:
        original = started(source, text)
        snapshot, expected = original.snapshot(), b"".join(original.run([3, 4]))
        for target in clients:
            restored = Session.restore(target, snapshot)
            given = b"".join(restored.run([3, 4]))
            if restored.opened.numerics_id == original.opened.numerics_id:
                assert (given, list(restored.opened.notices)) == (expected, [])
            else:
                (notice,) = restored.opened.notices
                assert notice.kind == "numerics_changed"
                assert original.opened.numerics_id in notice.message
                np.testing.assert_allclose(
                    np.frombuffer(given, "f4"), np.frombuffer(expected, "f4"), atol=1e-5
                )


def test_every_truncation_and_every_altered_byte_is_refused(raw, unbroken):
    session = started(raw)
    snapshot = session.snapshot()
    for size in range(1, len(snapshot)):
        refused(raw.call(open=restoring(snapshot[:size])), "DATA_LOSS", "snapshot_truncated", "truncated")
    for position in range(16, len(snapshot)):
        refused(
            raw.call(open=restoring(flipped(snapshot, position))), "DATA_LOSS", "snapshot_altered", "altered"
        )
    refused(raw.call(open=restoring(snapshot + b"\0")), "DATA_LOSS", "snapshot_altered")
    for junk in [b"", b"\x93NUMPY" + bytes(200), flipped(snapshot, 3)]:
        refused(raw.call(open=restoring(junk)), "DATA_LOSS", "not_a_snapshot")
    assert session.run([3]) == Session.restore(raw, snapshot).run([3]) == unbroken[3:4]


def test_a_newer_format_is_refused_as_such(raw):
    snapshot = started(raw).snapshot()
    assert reframed(snapshot) == snapshot
    refused(raw.call(open=restoring(reframed(snapshot, version=2))), "FAILED_PRECONDITION", "snapshot_newer")


def stage_of(saved):
    return saved.chains[0].stages[0]


FORGERIES = {
    "no number": (lambda s: s.ClearField("next_sequence"), "DATA_LOSS"),
    "no pipeline": (lambda s: s.ClearField("pipeline"), "DATA_LOSS"),
    "no layouts": (lambda s: s.ClearField("layouts"), "DATA_LOSS"),
    "no stages": (lambda s: s.chains[0].ClearField("stages"), "DATA_LOSS"),
    "no state": (lambda s: stage_of(s).state.ClearField("blocks"), "DATA_LOSS"),
    "short state": (lambda s: stage_of(s).state.blocks[0].value.ClearField("data"), "DATA_LOSS"),
    "another stage": (lambda s: setattr(stage_of(s), "name", "ewma"), "DATA_LOSS"),
    "a stream too many": (lambda s: s.chains.append(s.chains[0]), "DATA_LOSS"),
    "an id out of range": (lambda s: s.request_layout_ids.add(layout_id=999, layout_number=1), "DATA_LOSS"),
    "newer state": (lambda s: setattr(stage_of(s).state, "state_version", 99), "FAILED_PRECONDITION"),
    "a window past the limit": (lambda s: setattr(s.options, "window", 10**9), "RESOURCE_EXHAUSTED"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_content_is_validated_behind_a_right_checksum(raw, name):
    forge, code = FORGERIES[name]
    snapshot = started(raw).snapshot()
    saved = snapshot_pb2.SavedSession.FromString(snapshot[HEAD:-TAIL])
    forge(saved)
    response = raw.call(open=restoring(reframed(snapshot, saved.SerializeToString())))
    refused(response, code, response.error.reason)


def test_mangled_content_is_refused_or_runs(raw):
    snapshot, generator = (
        started(raw, f"{FILTER} | fir_filter(order=8, cutoff=50)").snapshot(),
        random.Random(5),
    )
    content, outcomes = snapshot[HEAD:-TAIL], set()
    for _ in range(300):
        response = raw.call(
            open=restoring(reframed(snapshot, flipped(content, generator.randrange(len(content)))))
        )
        outcomes.add(response.WhichOneof("response"))
        if response.HasField("open"):
            session = Session(raw, response)
            session.process(piece(3))
            session.close()
    assert outcomes == {"open", "error"}


def subkey(key, number, size):
    """libsodium's crypto_kdf, with the context "snapshot"."""
    secret = base64.urlsafe_b64decode(key.removeprefix("k4.local.") + "=")
    salt = struct.pack("<Q", number)
    return hashlib.blake2b(digest_size=size, key=secret, salt=salt, person=b"snapshot").digest()


def test_a_sealed_snapshot(raw, start_server, dial, tmp_path, unbroken):
    key = new_snapshot_key()
    sealing = dial(start_server("--snapshot-key", write_key_file(tmp_path / "key", key)))
    foreign = dial(start_server("--snapshot-key", write_key_file(tmp_path / "other", new_snapshot_key())))
    session = started(sealing)
    sealed, plain = session.snapshot(), started(raw).snapshot()
    assert b"butterworth" not in sealed
    assert session.snapshot()[40:64] != sealed[40:64], "a nonce was used twice"

    assert sealed[24:40] == subkey(key, 1, 16)
    cipher = ChaCha20_Poly1305.new(key=subkey(key, 2, 32), nonce=sealed[40:64])
    cipher.update(sealed[:HEAD])
    assert cipher.decrypt_and_verify(sealed[HEAD:-TAIL], sealed[-TAIL:-8]) == plain[HEAD:-TAIL]

    refused(sealing.call(open=restoring(plain)), "FAILED_PRECONDITION", "snapshot_unsealed")
    for other in (raw, foreign):
        refused(other.call(open=restoring(sealed)), "FAILED_PRECONDITION", "snapshot_foreign_key")
    forged = reframed(flipped(sealed, 200))
    refused(sealing.call(open=restoring(forged)), "DATA_LOSS", "snapshot_altered", "seal")
    assert Session.restore(sealing, sealed).run([3]) == unbroken[3:4]


def test_keys_rotate_on_sighup_without_dropping_sessions(start_server, dial, tmp_path, unbroken):
    old, new, path = new_snapshot_key(), new_snapshot_key(), tmp_path / "keys"
    server = start_server("--snapshot-key", write_key_file(path, old))
    raw = dial(server)
    session = started(raw)
    under_old = session.snapshot()

    def reload(event, count, *keys):
        write_key_file(path, *keys)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: server.log.count(event) == count, event)

    reload("reloaded", 1, new, old)
    under_new = session.snapshot()
    Session.restore(raw, under_old)
    reload("reload_failed", 1, new, "half a fi")
    Session.restore(raw, under_old)
    reload("reloaded", 2, new)
    refused(raw.call(open=restoring(under_old)), "FAILED_PRECONDITION", "snapshot_foreign_key")
    assert Session.restore(raw, under_new).run([3]) == session.run([3]) == unbroken[3:4]


@pytest.fixture
def wide(start_server, dial):
    """A session whose state fills several messages, and a chunk for it."""
    session = Session.open(dial(start_server("--max-message-bytes", "8KiB")))
    message = chunk(noise(2, 400))
    accepted(session.process(message))
    return session, message


def fetch_parts(session):
    first = accepted(session.ask("snapshot"))
    parts = [first.part]
    while (end := parts[-1].offset + len(parts[-1].data)) < first.part.total_size:
        parts.append(accepted(session.ask("snapshot", offset=end, snapshot_id=first.snapshot_id)).part)
    assert len(parts) > 2
    return first.snapshot_id, parts


def test_parts_are_of_one_moment_and_may_be_repeated(wide):
    session, message = wide
    _, parts = fetch_parts(session)
    first = accepted(session.ask("snapshot"))
    expected = data_of(session.process(message))
    for part in [*parts[1:], parts[-1]]:
        assert (
            accepted(session.ask("snapshot", offset=part.offset, snapshot_id=first.snapshot_id)).part == part
        )

    open_id = os.urandom(16)
    replies = [session.client.call(open={"open_id": open_id, "restore": p}) for p in parts for _ in range(2)]
    assert [accepted(reply).session_id for reply in replies[:-2]] == [""] * (len(replies) - 2)
    assert replies[-1] == replies[-2]
    assert data_of(Session(session.client, replies[-1]).process(message)) == expected


def test_fetching_parts_wrongly(wide):
    session, _ = wide
    snapshot_id, parts = fetch_parts(session)
    refused(
        session.ask("snapshot", offset=1, snapshot_id=snapshot_id + 1), "FAILED_PRECONDITION", "snapshot_gone"
    )
    beyond = session.ask("snapshot", offset=parts[0].total_size, snapshot_id=snapshot_id)
    refused(beyond, "INVALID_ARGUMENT", "bad_snapshot_part")
    accepted(session.ask("ping"))
    refused(
        session.ask("snapshot", offset=1, snapshot_id=snapshot_id), "FAILED_PRECONDITION", "snapshot_gone"
    )


def test_an_abandoned_snapshot_leaves_room_for_the_next(start_server, dial):
    """The state has 4 MB, and the server has room for only one snapshot of it."""
    server = start_server("--max-message-bytes", "1MiB", "--max-memory", "16MiB")
    session = Session.open(dial(server), "fir_filter(order=5001, cutoff=50)")
    accepted(session.process(chunk(noise(2, 200))))
    first, second = (accepted(session.ask("snapshot")) for _ in range(2))
    assert first.part.total_size == second.part.total_size > len(second.part.data)


def test_sending_parts_wrongly(wide):
    session, _ = wide
    parts, open_id = fetch_parts(session)[1], opening().open_id

    def send(part, open_id=open_id, **changes):
        fields = {"data": part.data, "offset": part.offset, "total_size": part.total_size} | changes
        return session.client.call(open={"open_id": open_id, "restore": fields})

    refused(send(parts[0], b""), "INVALID_ARGUMENT", "bad_snapshot_part", "open_id")
    refused(send(parts[0], total_size=2**63), "RESOURCE_EXHAUSTED", "memory_limit")
    refused(send(parts[0], total_size=5), "INVALID_ARGUMENT", "bad_snapshot_part")
    refused(send(parts[1]), "FAILED_PRECONDITION", "snapshot_part_missing")
    accepted(send(parts[0]))
    refused(send(parts[2]), "FAILED_PRECONDITION", "snapshot_part_missing")
    refused(send(parts[1], offset=2**64 - 1), "INVALID_ARGUMENT", "bad_snapshot_part")
    refused(send(parts[0], data=b"other"), "ALREADY_EXISTS", "open_id_reused")
    for part in parts[1:-1]:
        accepted(send(part))
    refused(send(parts[-1], data=flipped(parts[-1].data, 0)), "DATA_LOSS", "snapshot_altered")
    assert accepted(send(parts[-1])).session_id
