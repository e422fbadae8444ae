"""Contenders that take one whole recording in a round."""

import time

import axdsp
from measure import Timing
from support.whole import chunks_of


def timed(function):
    def run():
        start = time.perf_counter()
        function()
        return Timing.of([time.perf_counter() - start])

    return run


def streaming(pipeline, data, rate, labels=None, chunk_rows=1000):
    """An embedded session, from its opening to its finish."""

    def run():
        with axdsp.open(pipeline) as session:
            for chunk in chunks_of(data, rate, chunk_rows, labels=labels):
                session.process(chunk)
            session.finish()

    return timed(run)
