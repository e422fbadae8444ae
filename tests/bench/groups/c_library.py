"""libaxdsp's embedded sessions beside the engine alone."""

from contextlib import closing

from measure import race
from native import Engine, LibrarySession
from workloads import noise_lap, spike_chain


def run():
    for channels in (256, 1024):
        lap = noise_lap(channels)
        peers = {"the engine alone": (Engine(spike_chain(), lap).steps(4000), 1 / 1.2)}
        with closing(LibrarySession(spike_chain(), lap)) as session:
            yield from race(f"spike chain from C, embedded, {channels} channels", session.steps(4000), peers)
