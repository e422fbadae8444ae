"""An embedded client."""

import pytest

import axdsp


@pytest.fixture
def embedded():
    with axdsp.connect("embedded") as connected:
        yield connected
