"""Neither client lets the released server ignore what it does not know."""

import pytest

import axdsp
from support import released
from support.samples import LOW_PASS, noise

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
STAGE = "butterworth_filter"


@pytest.fixture(params=["c", "python"])
def connect(request):
    from conformance import c_way

    return c_way.Client if request.param == "c" else axdsp.connect


@pytest.fixture
def old_server(start_server):
    released.build()
    return start_server(program=released.SERVER)


def test_what_it_lacks_is_refused_by_name(connect, old_server):
    with connect([old_server.url]) as client, client.open(LOW_PASS) as session:
        attempts = {
            "remap": lambda: client.open(LOW_PASS, on_layout_change="remap"),
            "updates": lambda: session.process(noise(0), updates={STAGE: {"cutoff": 9}}),
            "keep_calibration": lambda: session.reset(keep_calibration=True),
            "channels": lambda: session.load_state(STAGE, axdsp.StageState({}, channels=["a"])),
            "finish": session.finish,
            "fit": session.fit,
            "read_calibration": session.calibration,
            "load_calibration": lambda: session.load_calibration(b"x"),
        }
        for name, attempt in attempts.items():
            with pytest.raises(axdsp.Error, match=f"UNIMPLEMENTED.*{name}"):
                attempt()
        assert session.process(noise(0)).sequence == 1


def test_a_failover_passes_it_over_once_the_session_has_used_something_newer(
    connect, start_server, old_server
):
    first, last = start_server(), start_server()
    with connect([first.url, old_server.url, last.url]) as client, client.open("scale(scale=1)") as session:
        session.process(noise(0), updates={"scale": {"scale": 2}})
        first.kill()
        assert (session.process(noise(1)).outputs["output"][0].data == 2 * noise(1).data).all()
