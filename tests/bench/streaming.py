"""Contenders that take one whole recording in a round."""

import time

import axdsp
from measure import Timing
from support.whole import chunks_of

CHUNK_ROWS = 1000


def timed(function):
    def run():
        start = time.perf_counter()
        function()
        return Timing.of([time.perf_counter() - start])

    return run


def streaming(pipeline, data, rate, labels=None):
    """An embedded session, from its opening to its finish."""

    def run():
        with axdsp.open(pipeline) as session:
            for chunk in chunks_of(data, rate, CHUNK_ROWS, labels=labels):
                session.process(chunk)
            session.finish()

    return timed(run)
