"""Remaps, calibrations, updates with a chunk and finish, as the Python client offers them."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support import released
from support.samples import LOW_PASS, essence, noise, only, refused

SCALER = "adaptive_standard_scaler"
FROZEN = f"{SCALER}(accumulate=false)"
BINS = "butterworth_zero_phase(order=2, cutoff=100) | binned_aggregate(bin_duration=0.03)"


def reversed_channels(chunk):
    return replace(
        chunk, data=chunk.data[:, ::-1], axes=chunk.axes | {"ch": axdsp.CoordinateAxis(list("cba"))}
    )


def test_a_remap_is_reported(either_client):
    with either_client.open(LOW_PASS, on_layout_change="remap") as session:
        session.process(noise(0))
        reply = session.process(noise(1, labels=list("cxa")))
    (remap,) = reply.remaps
    assert (remap.stage, remap.key, reply.resets) == ("butterworth_filter", "eeg", [])
    assert (sorted(remap.kept), remap.added, remap.removed) == (["a", "c"], ["x"], ["b"])


@pytest.mark.parametrize("way", ["bytes", "path", "state"])
def test_a_calibration_loads_into_channels_in_another_order(either_client, tmp_path, way):
    with either_client.open(SCALER) as first, either_client.open(FROZEN) as second:
        first.process(noise(0))
        first.update(SCALER, accumulate=False)
        lacking = second.process(reversed_channels(noise(0))).uncalibrated
        assert lacking == [axdsp.Uncalibrated(SCALER, "eeg", list("cba"))]
        if way == "state":
            state = first.read_state(SCALER)
            assert state.channels == list("abc")
            second.load_state(SCALER, state)
        else:
            (tmp_path / "saved").write_bytes(first.calibration())
            second.load_calibration(first.calibration() if way == "bytes" else tmp_path / "saved")
        second.reset(keep_calibration=True)
        reply = second.process(reversed_channels(noise(1)))
        np.testing.assert_array_equal(only(reply).data[:, ::-1], only(first.process(noise(1))).data)
        assert reply.uncalibrated == []
        second.reset()
        assert second.process(noise(2)).uncalibrated


def test_updates_take_effect_with_their_chunk_or_not_at_all(either_client):
    narrow, stage = noise(1, labels=["a"]), "affine_transform"
    with either_client.open(f"{stage}(weights=w)", {"w": np.ones((3, 1))}) as session:
        session.process(noise(0))
        with refused("INVALID_ARGUMENT"):
            session.process(narrow, updates={stage: {"weights": np.ones((5, 1))}})
        with refused("INVALID_ARGUMENT", "dict of settings"):
            session.process(narrow, updates={"weights": np.ones((1, 1))})
        reply = session.process(narrow, updates={stage: {"weights": [[2]]}})
    np.testing.assert_array_equal(only(reply).data, 2 * narrow.data)
    assert reply.sequence == 2


def test_finish_gives_the_held_rows_also_after_a_failover(client, start_server):
    def story(session):
        return [
            *session.stream(map(noise, range(5))),
            session.finish(),
            *session.stream(map(noise, range(5))),
        ]

    async def awaited():
        async with axdsp.aio.connect(servers[1].url) as ours, ours.open(BINS) as session:
            for i in range(5):
                await session.process(noise(i))
            return await session.finish()

    servers = start_server(), start_server()
    with client.open(BINS) as session:
        expected = [*story(session), session.finish()]
    with axdsp.connect([server.url for server in servers]) as ours, ours.open(BINS) as session:
        replies = story(session)
        servers[0].kill()
        replies.append(session.finish())
    assert list(map(essence, replies)) == list(map(essence, expected))
    assert essence(asyncio.run(awaited())) == essence(expected[5])
    assert sum(len(chunk.data) for reply in replies[:6] for chunk in reply.outputs["output"]) == 3
    assert [notice.values["rows"] for notice in replies[5].notices] == [10]


@pytest.fixture
def old_server(start_server):
    released.build()
    return start_server(program=released.SERVER)


@pytest.mark.slow
def test_a_server_of_the_first_release_gets_nothing_that_it_would_ignore(old_server):
    labelled = axdsp.StageState({"mean": np.zeros(3)}, channels=list("abc"))
    with axdsp.connect(old_server.url) as client, client.open(SCALER) as session:
        calls = {
            "remap": lambda: client.open(SCALER, on_layout_change="remap"),
            "updates": lambda: session.process(noise(0), updates={SCALER: {"accumulate": False}}),
            "keep_calibration": lambda: session.reset(keep_calibration=True),
            "finish": session.finish,
            "fit": session.fit,
            "read_calibration": session.calibration,
            "load_calibration": lambda: session.load_calibration(b""),
            "channels": lambda: session.load_state(SCALER, labelled),
        }
        for name, call in calls.items():
            with refused("UNIMPLEMENTED", f"lacks .*{name}"):
                call()
        assert (session.pending, session.process(noise(0)).sequence) == (0, 1)


@pytest.mark.slow
def test_failover_passes_over_a_replica_that_lacks_what_the_session_used(start_server, old_server):
    servers = start_server(), old_server, start_server()
    with (
        axdsp.connect([server.url for server in servers]) as client,
        client.open("scale(scale=1)") as session,
    ):
        session.process(noise(0), updates={"scale": {"scale": 2}})
        servers[0].kill()
        reply = session.process(noise(1))
        assert session.address == servers[2].url
    np.testing.assert_array_equal(only(reply).data, 2 * noise(1).data)
