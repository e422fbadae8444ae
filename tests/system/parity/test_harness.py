"""The parity harness notices every kind of difference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.ewma import EWMATransformer

from support.parity import check
from support.streams import changing_stream, cut, labels, noise


def with_axis(message, name, axis):
    return replace(message, axes={**message.axes, name: axis})


def with_time(message, **changes):
    return with_axis(message, "time", replace(message.axes["time"], **changes))


DIFFERENCES = {
    "exceeds": lambda m: replace(m, data=m.data + 1e-8),
    "not finite": lambda m: replace(m, data=np.where(m.data > 2, np.nan, m.data)),
    "shape": lambda m: replace(m, data=np.r_[m.data, m.data]),
    "dims": lambda m: replace(m, dims=["time", "other"]),
    "dtype": lambda m: replace(m, data=m.data.astype(int)),
    "key": lambda m: replace(m, key="other"),
    "attrs": lambda m: replace(m, attrs={**m.attrs, "trial": 4}),
    "chunk_dim": lambda m: replace(m, stream_dim=None),
    "axes": lambda m: with_axis(m, "extra", m.axes["ch"]),
    "axis ch": lambda m: with_axis(m, "ch", labels("ch", "abcde")),
    "unit": lambda m: with_time(m, unit="ms"),
    "gain": lambda m: with_time(m, gain=0.001000001),
    "offset": lambda m: with_time(m, offset=m.axes["time"].offset + 1e-8),
    "outputs": lambda m: [m, m],
}


@pytest.mark.parametrize("complaint", DIFFERENCES)
def test_a_difference_fails(client, complaint):
    check(client, "scale", lambda message: message, cut(noise()))
    with pytest.raises(AssertionError, match=complaint):
        check(client, "scale", DIFFERENCES[complaint], cut(noise()))


def test_a_missing_reset_fails(client):
    stateful = EWMATransformer(time_constant=1e-9)
    with pytest.raises(AssertionError, match="resets"):
        check(client, "scale", stateful, changing_stream())
