"""Sessions that come and go, some with readers that stall. SciPy checks every reply.

Its parts are the seconds and the number of sessions, as in soak:3600,1000.
"""

import asyncio
import contextlib
import itertools
import random
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import signal

import axdsp
from measure import Figure
from programs import resident_bytes, serving
from support import raw, traffic
from support.frames import FrameClient, encode
from support.metrics import ADMIN, metric
from workloads import noise_lap, spike_chain

SESSIONS, STALLERS = 200, 10
CHUNKS_PER_SECOND = 2000  # in all, which one Python thread can send and check
OPENS_PER_SECOND = 200
RATE, ROWS, CHANNELS, LONGEST = 1000, 30, 64, 400
PIPELINE = "butterworth_filter(order=4, cuton=20, cutoff=200)"


class Stream:
    """Noise and what the filter makes of it. Streams differ, so that a reply for another session shows."""

    def __init__(self, seed):
        samples = np.random.default_rng(seed).standard_normal((LONGEST * ROWS, CHANNELS))
        sections = signal.butter(4, [20, 200], "bandpass", fs=RATE, output="sos")
        samples[0] = 0  # so that it does not matter how a filter starts
        self.chunks = np.split(samples, LONGEST)
        self.expected = np.split(signal.sosfilt(sections, samples, axis=0), LONGEST)

    def check(self, number, data, counts):
        counts["checked"] += 1
        counts["wrong"] += not np.abs(data - self.expected[number]).max() < 1e-9


async def one_session(client, stream, chance, counts, pace, end):
    """It ends by closing, by being left to expire, or by moving to a snapshot of itself on the way."""
    session = await client.open(PIPELINE, idle_timeout=20)
    for number in range(chance.randrange(1, LONGEST)):
        if time.monotonic() > end:
            break
        counts["sent"] += 1
        chunk = axdsp.AxisArray.from_samples(stream.chunks[number], RATE, offset=number * ROWS / RATE)
        (output,) = (await session.process(chunk)).outputs["output"]
        stream.check(number, output.data, counts)
        if chance.random() < 0.002:
            saved = await session.snapshot()
            await session.close()
            session = await client.restore(saved)
        elif chance.random() < 0.002:
            session = await client.resume(await session.detach())
        await asyncio.sleep(chance.uniform(0, 2 * pace))
    await (session.close() if chance.random() < 0.9 else session.detach())


def stall(url, stream, chance, counts):
    """Sends more than the sockets hold of replies, reads nothing for seconds, and then expects them all."""
    with FrameClient(url, receive_buffer=4096) as client:
        opened = traffic.open_session(client, PIPELINE, window=LONGEST)
        frames = [
            client.frame(
                encode(process=traffic.process(opened, data, number + 1, offset=number * ROWS / RATE))
            )
            for number, data in enumerate(stream.chunks)
        ]
        counts["sent"] += len(frames)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(client.socket.sendall, b"".join(frames))
            time.sleep(chance.uniform(1, 8))
            for number in range(len(frames)):
                data = np.frombuffer(traffic.output_of(client.receive()[1])).reshape(ROWS, CHANNELS)
                stream.check(number, data, counts)
            sending.result()
        client.call(close={"header": raw.header(opened)})


async def soak(server, seconds, sessions):
    """Returns the counts, and for each second the server's resident memory and what its budget counts."""
    streams, memory, end = [Stream(seed) for seed in range(16)], [], time.monotonic() + seconds
    pace = max(0.1, sessions / CHUNKS_PER_SECOND)

    async def user(seed, client):
        chance, counts = random.Random(seed), Counter()
        await asyncio.sleep(seed / OPENS_PER_SECOND)
        while time.monotonic() < end:
            counts["sessions"] += 1
            if seed < STALLERS:
                await asyncio.to_thread(stall, server.url, chance.choice(streams), chance, counts)
            else:
                await one_session(client, chance.choice(streams), chance, counts, pace, end)
        return counts

    async def watch():
        while time.monotonic() < end:
            counted = await asyncio.to_thread(metric, server, "axdsp_memory_bytes")
            memory.append((resident_bytes(server.pid), counted))
            await asyncio.sleep(1)
        return Counter()

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * STALLERS))
    async with axdsp.aio.connect(server.url) as nng, axdsp.aio.connect(server.grpc_url) as grpc:
        users = [user(seed, nng if seed % 4 else grpc) for seed in range(sessions)]
        return sum(await asyncio.gather(watch(), *users), Counter()), memory


def idle_sessions():
    """Each with its connection, after 40 ms of the spike chain."""
    with serving() as server, axdsp.connect(server.url) as client, contextlib.ExitStack() as sessions:
        chunks, sizes = list(itertools.islice(noise_lap(256).messages(), 40)), []
        for count in (10, SESSIONS):
            for _ in range(count):
                session = sessions.enter_context(client.open(spike_chain()))
                for chunk in chunks:
                    session.process(chunk)
            sizes.append(resident_bytes(server.pid))
    yield Figure(
        "an idle spike chain on 256 channels", (sizes[1] - sizes[0]) / SESSIONS / 1024, "KiB", limit=256
    )


def run(seconds="600", sessions=SESSIONS):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    yield from idle_sessions()
    # Room for those that are left to expire, too.
    with serving(*ADMIN, "--max-sessions", max(1024, 2 * int(sessions))) as server:
        counts, memory = asyncio.run(soak(server, float(seconds), int(sessions)))
    yield Figure("sessions", counts["sessions"], "")
    yield Figure("replies checked", counts["checked"], "")
    yield Figure("replies wrong or lost", counts["wrong"] + counts["sent"] - counts["checked"], "", limit=0)
    _, early, _, _, late = (np.median(fifth, axis=0) / 2**20 for fifth in np.array_split(memory, 5))
    for name, before, after in zip(("resident", "counted"), early, late, strict=True):
        yield Figure(f"{name} memory in the second fifth", before, "MiB")
        yield Figure(f"{name} memory in the last fifth", after, "MiB", limit=1.1 * before)
