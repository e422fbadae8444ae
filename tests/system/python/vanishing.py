"""A program that streams while a host vanishes. It runs by itself, so that gRPC's threads share its network.

It takes a kind of client and the addresses. It prints its session's address, waits for a line, sends more
chunks, and prints the pause and the recoveries as JSON.
"""

import asyncio
import json
import sys
import time

import axdsp
from support.samples import LOW_PASS, essence, noise

CHUNKS = [noise(i) for i in range(20)]


async def run(call, client):
    session = await call(client.open(LOW_PASS))
    replies = [await call(session.process(chunk)) for chunk in CHUNKS[:10]]
    print(session.address, flush=True)
    input()
    started = time.monotonic()
    replies.append(await call(session.process(CHUNKS[10])))
    pause = time.monotonic() - started
    replies += [await call(session.process(chunk)) for chunk in CHUNKS[11:]]
    unbroken = await call(client.open(LOW_PASS))
    for chunk, reply in zip(CHUNKS, replies, strict=True):
        assert essence(await call(unbroken.process(chunk))) == essence(reply)
    recoveries = [recovery.kind for reply in replies for recovery in reply.recoveries]
    print(json.dumps({"pause": pause, "recoveries": recoveries}), flush=True)
    await call(client.close())


async def main(kind, *urls):
    async def call(result):
        return await result if kind == "asyncio" else result

    connect = axdsp.aio.connect if kind == "asyncio" else axdsp.connect
    # Without noticing the loss, the call would outlast the test.
    await run(call, await call(connect(list(urls), timeout=1000)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
