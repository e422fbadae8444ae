"""From raw spikes to a cursor's velocity, calibrated while it runs, on servers that are killed."""

import numpy as np
import pytest

import axdsp
from support.cursor import RATE, ROWS, Cursor
from support.learning import data_in
from support.replicas import Replicas
from support.samples import essence

PIPELINE = """
inputs raw, intent
features = raw | butterworth_filter(order=2, cuton=250)
               | threshold_crossing(threshold=-4, output_format=dense)
               | binned_aggregate(bin_duration=0.02, operation=sum)
velocity = (features, intent) | kalman(half_life=20)
"""
FIT_AT, STEPS = 250, 400


def calibrate_and_decode(session, before_step=lambda step: None):
    """The replies, and the velocities that were meant. Each target comes a step late, so some always wait."""
    cursor, replies, meant = Cursor(48), [], []
    for step in range(STEPS):
        before_step(step)
        if step == FIT_AT:
            replies.append(session.fit("velocity"))
            session.update("velocity", refit_every=1)
        raw, velocity = cursor.step()
        replies.append(session.process(raw, input="raw"))
        if meant:
            intent = axdsp.AxisArray.from_samples(
                meant[-1][None], RATE / ROWS, offset=(step - 1) * ROWS / RATE, labels=["vx", "vy"]
            )
            replies.append(session.process(intent, input="intent"))
        meant.append(velocity)
    return replies, np.array(meant)


@pytest.mark.slow
def test_kills_in_mid_calibration_and_after_a_fit_change_no_bit(start_server):
    with axdsp.open(PIPELINE) as unbroken:
        expected, meant = calibrate_and_decode(unbroken)
        model = unbroken.calibration()
    errors = data_in([reply for reply in expected if reply.outputs], "velocity") - meant[FIT_AT:]
    assert np.mean(errors**2) < 0.2 * meant.var()

    replicas = Replicas(start_server, "tcp")
    with axdsp.connect(replicas.urls, failover=axdsp.Failover(deadline=60, replay_requests=90)) as client:
        session = client.open(PIPELINE)

        def strike(step):
            if step in (70, 171, FIT_AT + 1, 352):
                url = session.address
                replicas.servers[url].kill()
                replicas.restart(url)

        replies, _ = calibrate_and_decode(session, strike)
        assert session.calibration() == model
    assert [recovery.kind for reply in replies for recovery in reply.recoveries] == ["restored"] * 4
    assert list(map(essence, replies)) == list(map(essence, expected))
