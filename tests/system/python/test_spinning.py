"""Polling for replies, and its back-off."""

import asyncio

import pytest

import axdsp
from axdsp._transport import waiting
from support.samples import LOW_PASS, essence, noise, refused

CHUNKS = [noise(i) for i in range(20)]


@pytest.mark.parametrize("spin", [1e-6, 0.01])
def test_spinning_changes_no_reply(client, start_server, spin):
    async def main():
        async with axdsp.aio.connect(lane.url, spin=spin) as ours, ours.open(LOW_PASS) as session:
            return [essence(await session.process(chunk)) for chunk in CHUNKS]

    lane = start_server("--lane", "tcp://127.0.0.1:0", "--spin", spin)
    with client.open(LOW_PASS) as session:
        expected = [essence(session.process(chunk)) for chunk in CHUNKS]
    with axdsp.connect(lane.url, spin=spin) as ours, ours.open(LOW_PASS) as session:
        assert [essence(session.process(chunk)) for chunk in CHUNKS] == expected
    assert asyncio.run(main()) == expected


@pytest.mark.parametrize("spin", [-1, float("nan"), float("inf")])
def test_a_bad_spin_is_refused(server, spin):
    with refused("INVALID_ARGUMENT", "spin is"):
        axdsp.connect(server.url, spin=spin)


def share_spent_polling(monkeypatch, reply_seconds, poll_seconds):
    """On a made-up clock, in a second of waits for replies that each take so long."""
    now = polling = 0.0

    def is_ready(_):
        nonlocal now, polling
        now, polling = now + poll_seconds, polling + poll_seconds
        return now >= due

    monkeypatch.setattr(waiting.time, "perf_counter", lambda: now)
    monkeypatch.setattr(waiting, "_yield_cpu", lambda: None)
    spinner = waiting.Spinner(0.002)
    while now < 1:
        due = now + reply_seconds
        if not spinner.poll(is_ready):
            now = max(now, due)
    return polling / now


def test_polling_goes_on_while_it_pays_and_backs_off_when_not(monkeypatch):
    assert share_spent_polling(monkeypatch, reply_seconds=1e-4, poll_seconds=1e-5) > 0.99
    assert share_spent_polling(monkeypatch, reply_seconds=5e-3, poll_seconds=1e-5) < 0.01
    # A poll that takes long means that the CPU is shared.
    assert share_spent_polling(monkeypatch, reply_seconds=1.5e-3, poll_seconds=1e-3) < 0.01
