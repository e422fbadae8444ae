"""Fixtures that run a test on each transport."""

import pytest

import axdsp


@pytest.fixture(params=["tcp", "grpc"])
def scheme(request):
    return request.param


@pytest.fixture
def url(server, scheme):
    return f"{scheme}://{server.address}"


@pytest.fixture
def either_client(url):
    with axdsp.connect(url) as connected:
        yield connected
