"""The option `threads` and axdsp_set_threads, from C."""

import numpy as np
import pytest

import axdsp
from support.processes import helpers
from support.samples import only

MEDIAN = "common_rereference(mode=median)"
SAMPLES = np.random.default_rng(0).standard_normal((2000, 99))


@pytest.fixture
def c_way():
    from conformance import c_way

    return c_way


def helpers_for_a_chunk(session, before):
    result = only(session.process(axdsp.AxisArray.from_samples(SAMPLES, 1000))).data
    np.testing.assert_array_equal(result, SAMPLES - np.median(SAMPLES, 1, keepdims=True))
    return len(helpers() - before)


def test_the_number_goes_with_a_session_but_not_with_its_snapshot(c_way):
    before = helpers()
    with c_way.Client(["embedded"]) as client:
        with client.open(MEDIAN, threads=3) as session:
            assert (session.threads, helpers_for_a_chunk(session, before)) == (3, 2)
            before = helpers()
            with client.restore(session.snapshot()) as restored:
                assert (restored.threads, helpers_for_a_chunk(restored, before)) == (1, 0)
                restored.set_threads(2)
                assert (restored.threads, helpers_for_a_chunk(restored, before)) == (2, 1)
            with client.resume(session.detach()) as resumed:
                assert resumed.threads == 3
        with pytest.raises(axdsp.Error, match="threads is 1025"):
            client.open(MEDIAN, threads=1025)


def test_a_server_refuses_it_by_name(c_way, addresses):
    with c_way.Client([addresses["nng"]]) as client, client.open(MEDIAN, threads=1) as session:
        for attempt in (lambda: session.set_threads(2), lambda: client.open(MEDIAN, threads=2)):
            with pytest.raises(axdsp.Error, match="threads is for embedded sessions"):
                attempt()
