"""Several chunks under way at once, in the blocking and the asyncio client."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

import axdsp
from support.samples import LOW_PASS, essence, noise, only, refused

CHUNKS = [noise(i, labels=("a", "b", "c" if i < 25 else "z")) for i in range(50)]


@pytest.fixture(scope="module")
def expected(client):
    with client.open(LOW_PASS) as session:
        return [essence(session.process(chunk)) for chunk in CHUNKS]


@pytest.mark.parametrize("window", [1, 7, 100])
def test_a_stream_gives_the_replies_of_single_calls(either_client, expected, window):
    with either_client.open(LOW_PASS, window=window) as session:
        assert [essence(reply) for reply in session.stream(CHUNKS)] == expected


def test_a_buffer_may_be_reused_once_it_is_submitted(either_client):
    chunk = noise(0)
    with either_client.open("", window=4) as session:
        for i in range(10):
            chunk.data[:] = i
            session.submit(chunk)
        assert [only(session.receive()).data.mean() for _ in range(session.pending)] == list(range(10))


def test_large_chunks_in_both_directions_do_not_deadlock(start_server, scheme):
    strict = start_server("--max-pending-requests", "1")
    chunk = axdsp.AxisArray.from_samples(np.ones((1 << 12, 256), np.float32), 1000)
    with axdsp.connect(f"{scheme}://{strict.address}") as client, client.open("", window=8) as session:
        assert [only(reply).data.nbytes for reply in session.stream([chunk] * 8)] == [4 << 20] * 8


def test_other_calls_are_ordered_with_the_chunks(either_client):
    chunk = noise(0)
    with either_client.open("scale(scale=1)") as session:
        session.submit(chunk)
        session.update("scale", scale=2)
        session.submit(chunk)
        with either_client.restore(session.snapshot()) as copy:
            assert copy.process(chunk).sequence == 4
        with refused("FAILED_PRECONDITION", "receive"):
            session.process(chunk)
        for factor in (1, 2):
            np.testing.assert_array_equal(only(session.receive()).data, factor * chunk.data)
        with refused("FAILED_PRECONDITION", "no submitted"):
            session.receive()


@pytest.mark.parametrize("window", [1, 2, 16])
def test_a_refusal_discards_all_that_followed_it(either_client, expected, window):
    spoiled = replace(CHUNKS[25], data=np.full((20, 3), np.nan))
    with either_client.open(LOW_PASS, window=window, non_finite="reject") as session:
        for chunk in [*CHUNKS[:25], spoiled, *CHUNKS[26:30]]:
            session.submit(chunk)
        with refused("ABORTED", "earlier chunk"):
            session.reset()
        replies = [session.receive() for _ in range(25)]
        with pytest.raises(axdsp.Error, match="finite") as caught:
            session.receive()
        assert (caught.value.discarded, session.pending) == (4, 0)
        replies += session.stream(CHUNKS[25:])
    assert [essence(reply) for reply in replies] == expected


def test_asyncio_sessions_run_side_by_side(url, expected):
    async def one_by_one(client):
        async with client.open(LOW_PASS) as session:
            return [essence(await session.process(chunk)) for chunk in CHUNKS]

    async def streamed(client):
        session = await client.open(LOW_PASS)
        return [essence(reply) async for reply in session.stream(CHUNKS)]

    async def main():
        async with axdsp.aio.connect(url) as client:
            assert (await client.check(LOW_PASS)).inputs == ["input"]
            with refused("INVALID_ARGUMENT"):
                await client.open("nonsense")
            return await asyncio.gather(one_by_one(client), streamed(client))

    assert asyncio.run(main()) == [expected, expected]


def test_an_asyncio_stream_holds_no_reply_back_from_a_slow_source(url, expected):
    async def main():
        replies = asyncio.Queue()

        async def source():
            for chunk in CHUNKS[:5]:
                yield chunk
                seen.append(await asyncio.wait_for(replies.get(), 60))

        async with axdsp.aio.connect(url) as client, client.open(LOW_PASS) as session:
            async for reply in session.stream(source()):
                replies.put_nowait(essence(reply))

    seen = []
    asyncio.run(main())
    assert seen == expected[:5]


def test_a_cancelled_call_leaves_its_chunk_pending(url, expected):
    async def main():
        async with axdsp.aio.connect(url) as client, client.open(LOW_PASS) as session:
            call = asyncio.ensure_future(session.process(CHUNKS[0]))
            await asyncio.sleep(0)  # The call has sent its chunk, and cannot yet have seen the reply.
            call.cancel()
            await asyncio.wait([call])
            with refused("FAILED_PRECONDITION", "receive"):
                await session.process(CHUNKS[0])
            return [essence(await session.receive()), essence(await session.process(CHUNKS[1]))]

    assert asyncio.run(main()) == expected[:2]
