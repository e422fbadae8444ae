"""What failover costs the Python client as the state grows, and how long a partition holds a stream up."""

import itertools
import statistics
import time

import axdsp
from measure import Figure
from programs import serving
from support.network import BALANCER, Network, missing_support
from support.processes import read_unless_ended, threads
from workloads import noise_lap, spike_chain

CHANNELS, RATE, ROWS = 256, 30000, 600


def cpu_seconds(server):
    """Of this process and the server together."""
    reports = (read_unless_ended(task / "schedstat") for task in threads(server.pid))
    return time.process_time() + 1e-9 * sum(int(report.split()[0]) for report in reports if report)


def cost_of_a_chunk(buffer_seconds, failover):
    """In microseconds of CPU, with the buffer full, over whole rounds of snapshots."""
    between_snapshots = max(14, round(8 * buffer_seconds * RATE / ROWS))
    count = between_snapshots * max(2, 400 // between_snapshots)
    messages = noise_lap(CHANNELS, RATE, ROWS).messages()
    text = f"inputs s, t; (s, t) | sampler(buffer_dur={buffer_seconds}, period=[-0.005, 0])"
    with serving() as server, axdsp.connect(server.url, failover=failover) as client:
        session = client.open(text)
        for message in itertools.islice(messages, between_snapshots * 3 // 2):
            session.process(message, input="s")
        chunks, start = list(itertools.islice(messages, count)), cpu_seconds(server)
        for chunk in chunks:
            session.process(chunk, input="s")
        return 1e6 * (cpu_seconds(server) - start) / count


def cost_by_state():
    plain, protected = {}, {}
    for seconds in (0.03, 0.3, 1, 3):
        plain[seconds] = cost_of_a_chunk(seconds, failover=False)
        protected[seconds] = cost_of_a_chunk(seconds, failover=True)
        work = f"CPU with failover over that without, {4e-6 * CHANNELS * RATE * seconds:.0f} MB of state"
        yield Figure(work, protected[seconds] / plain[seconds], "times", limit=3)
    for name, costs, limit in (("with", protected, 1.5), ("without", plain, None)):
        work = f"CPU for a chunk {name} failover, largest state over second smallest"
        yield Figure(work, costs[3] / costs[0.3], "times", limit=limit)


def pause_once(is_balanced):
    with Network() as network:
        near, hosts = network.add_host(), [network.add_host() for _ in "ab"]
        urls = [f"tcp://{host.address}:7420" for host in hosts]
        for host, url in zip(hosts, urls, strict=True):
            with host.entered():
                network.enter_context(serving("--insecure", "--listen", url))
        if is_balanced:
            # The greeting and the session go to the first host, and so does the first attempt after the loss.
            near.balance([hosts[0]] * 3 + [hosts[1]])
            urls = [f"tcp://{BALANCER}:7420"]
        messages = noise_lap(CHANNELS).messages()
        with near.entered(), axdsp.connect(urls) as client, client.open(spike_chain()) as session:
            list(session.stream(itertools.islice(messages, 200)))
            hosts[0].partition()
            start = time.perf_counter()
            (_recovery,) = session.process(next(messages)).recoveries
            return time.perf_counter() - start


def partition_pause():
    if reason := missing_support():
        print(f"(no rows for partitions: {reason})")
        return
    for is_balanced, where in ((False, "two addresses"), (True, "a balancer that still offers it")):
        pause = statistics.median(pause_once(is_balanced) for _ in range(3))
        yield Figure(f"pause when a host vanishes, {where}", pause, "s", limit=5)


def run(*parts):
    every = {"state": cost_by_state, "partition": partition_pause}
    for part in parts or every:
        yield from every[part]()
