"""Learners inside Python, beside ezmsg-learn, scikit-learn and pyRiemann. The outputs are compared first."""

import itertools
from dataclasses import replace

import numpy as np
from ezmsg.learn.process.refit_kalman import RefitKalmanFilterProcessor
from ezmsg.util.messages.axisarray import AxisArray
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import axdsp
from axdsp.ezmsg import from_ezmsg
from groups.embedded_python import reading
from measure import calls, race
from streaming import timed
from support.learning import PAIRED, RATE, data_in, epochs_of, reaching, rows_of, stream, trials
from workloads import noise_lap, reference_spike_chain, spike_chain


def reference_kalman(features, states, steady_state):
    processor = RefitKalmanFilterProcessor(steady_state=steady_state)
    processor.fit(features, states)
    return processor


def kalman():
    features, states = reaching(3000, 512)
    theirs, session = reference_kalman(features, states, False), axdsp.open(PAIRED + "kalman")
    stream(session, features, states)
    session.fit()
    session.update("output", learn=False)

    def rows():
        for step in itertools.count(len(features)):
            yield features[step % len(features)][None], step / RATE

    chunks = itertools.starmap(rows_of, rows())
    messages = (
        AxisArray(row, ["time", "ch"], {"time": AxisArray.TimeAxis(RATE, time)}, stream_dim="time")
        for row, time in rows()
    )

    def ours(chunk):
        return session.process(chunk, input="features").outputs["output"][0].data

    for chunk, message in zip(itertools.islice(chunks, 5), messages, strict=False):
        np.testing.assert_allclose(ours(chunk), theirs(message).data, atol=1e-8)
    peers = {"ezmsg-learn": (calls(theirs, messages, 3), 1000)}
    yield from race("a Kalman step, 512 channels, full mode", calls(ours, chunks, 500), peers, rounds=5)


def loop_in_mode(steady_state):
    """By the mean, which takes in the sums. The peer gathers nothing."""
    lap, front = noise_lap(1024), reference_spike_chain(with_power=False)
    decoder = reference_kalman(*reaching(2000, 1024), steady_state=steady_state)
    model = decoder.state.model
    blocks = {
        "observation": model.H_observation_matrix,
        "observation_noise": model.Q_measurement_noise_covariance,
        "transition": model.A_state_transition_matrix,
        "process_noise": model.W_process_noise_covariance,
    }
    decoding = f"velocity = (counts, intent) | kalman(steady_state={str(steady_state).lower()})"
    session = axdsp.open(f"inputs input, intent{spike_chain(with_power=False)}{decoding}")
    session.load_state("velocity", axdsp.StageState(blocks))

    def steps():
        for step, message in enumerate(lap.messages()):
            intent = rows_of(np.array([[np.sin(step), 1.0]]), step // 20 / RATE) if step % 20 == 19 else None
            yield from_ezmsg(message), intent

    def ours(step):
        chunks = session.process(step[0], input="input").outputs["velocity"]
        if step[1]:
            session.process(step[1], input="intent")
        return [chunk.data for chunk in chunks]

    def theirs(message):
        counts = front(message)
        # Given integers, it would truncate its output.
        return [decoder(replace(counts, data=counts.data.astype(float))).data] if counts.data.size else []

    chunks, messages = steps(), lap.messages()
    given = [row for step in itertools.islice(chunks, 100) for row in ours(step)]
    expected = [row for message in itertools.islice(messages, 100) for row in theirs(message)]
    np.testing.assert_allclose(np.vstack(given), np.vstack(expected), atol=1e-6)
    peers = {"ezmsg-sigproc and ezmsg-learn": (calls(theirs, messages, 200 if steady_state else 20), 20)}
    mode = "steady gain" if steady_state else "full mode"
    work = f"raw samples to velocity while learning, 1,024 channels, 1 ms, {mode}"
    yield from race(work, calls(ours, chunks, 1280), peers, "mean", rounds=5)
    assert session.read_state("velocity").blocks["tallies"][1] > 380, "it must have gathered"


def loop():
    for steady_state in (False, True):
        yield from loop_in_mode(steady_state)


def ridge():
    features, targets = reaching(30000, 512)

    def ours():
        with axdsp.open(PAIRED + "ridge") as session:
            stream(session, features, targets, cuts=500)
            session.fit()
            return data_in(stream(session, features[:1], start=len(features) / RATE))

    def theirs():
        return Ridge().fit(features, targets).predict(features[:1])

    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    work = "ridge gathered and fitted, 512 features, 30,000 rows"
    yield from race(work, timed(ours), {"scikit-learn": (timed(theirs), 1)}, rounds=5)


def riemann():
    epochs, classes = trials(60, channels=22, samples=500)
    model = make_pipeline(Covariances(), TangentSpace(), LinearDiscriminantAnalysis("lsqr", "auto"))
    by_channel = np.ascontiguousarray(epochs.transpose(0, 2, 1))
    model.fit(by_channel, classes)
    session = axdsp.open("covariance | tangent_space | lda")
    for name in ("tangent_space", "lda"):
        session.process(epochs_of(epochs, classes))
        session.fit(name)
        session.update(name, learn=False)
    np.testing.assert_allclose(
        reading(session)(epochs_of(epochs))[0], model.predict_proba(by_channel), atol=1e-8
    )
    chunks = (epochs_of(epochs[step % 60][None], start=step) for step in itertools.count(100))
    peers = {"pyRiemann": (calls(model.predict_proba, itertools.cycle(by_channel[:, None]), 60), 10)}
    work = "covariance, tangent_space and lda, an epoch of 22 by 500"
    yield from race(work, calls(reading(session), chunks, 60), peers)


def run(*parts):
    for part in (kalman, loop, ridge, riemann):
        if not parts or part.__name__ in parts:
            yield from part()
