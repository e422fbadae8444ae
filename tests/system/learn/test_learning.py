"""What all learners share: pairing, refusals, forgetting, and the model as calibration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import axdsp
from support.learning import (
    PAIRED,
    RATE,
    chunks_in,
    data_in,
    labels_for,
    notices_in,
    reaching,
    rows_of,
    stream,
)
from support.samples import refused

X, Y = reaching()
END = len(X) / RATE


def ridge_of(features, targets, weights=None, alpha=1):
    from sklearn.linear_model import Ridge

    return Ridge(alpha).fit(features, targets, weights)


def weights_of(session):
    return session.read_state("output").blocks["weights"].reshape(2, -1)


def send_targets(session, targets, start=0.0, rate=RATE):
    return session.process(rows_of(targets, start, ["v0", "v1"], rate), input="intent")


@pytest.fixture
def session(client):
    with client.open(PAIRED + "ridge") as opened:
        yield opened


@pytest.fixture
def fitted(session):
    stream(session, X, Y)
    session.fit("output")
    return session


def test_it_is_uncalibrated_and_silent_until_its_fit(session):
    replies = stream(session, X, Y)
    assert not chunks_in(replies)
    assert all([lack.stage for lack in reply.uncalibrated] == ["output"] for reply in replies)
    fit = session.fit("output")
    assert (fit.rows, fit.facts["left_out"], fit.sequence) == (len(X), 0, len(replies) + 1)
    reply = session.process(rows_of(X, END), input="features")
    (chunk,) = reply.outputs["output"]
    assert not reply.uncalibrated and not fit.uncalibrated
    assert list(chunk.axes["ch"].data) == ["v0", "v1"] and chunk.axes["time"].offset == END


@pytest.mark.parametrize("order", ["features first", "targets first", "single rows"])
def test_the_model_has_the_same_bits_however_the_inputs_come(client, fitted, order):
    with client.open(PAIRED + "ridge") as other:
        if order == "single rows":
            stream(other, X, Y, cuts=1)
        elif order == "features first":
            stream(other, X)
            send_targets(other, Y)
        else:
            send_targets(other, Y)
            stream(other, X)
        other.fit("output")
        assert_array_equal(weights_of(other), weights_of(fitted))


def test_rows_without_a_target_or_with_a_nan_are_left_out_and_counted(session):
    features, targets, used = X.copy(), Y.copy(), np.zeros(len(X), bool)
    features[[150, 151], 3], targets[160, 1] = (np.nan, 1e200), np.inf
    stream(session, features)
    for first, end in [(100, 300), (350, 550)]:
        send_targets(session, targets[first:end], first / RATE)
        used[first:end] = True
    used[[150, 151, 160]] = False
    fit = session.fit("output")
    assert (fit.rows, fit.facts["left_out"]) == (397, 203)
    assert notices_in(fit) == {"rows_left_out": {"rows": 203}}
    assert_allclose(weights_of(session), ridge_of(X[used], Y[used]).coef_, atol=1e-11)


@pytest.mark.parametrize(("rate", "shift"), [(250, 0.001), (10, 0.003), (50, -0.009)])
def test_a_row_takes_the_nearest_target_at_any_rate(session, rate, shift):
    times = shift + np.arange(int(END * rate) + 1) / rate
    targets = np.random.default_rng(1).standard_normal((len(times), 2))
    stream(session, X)
    for first in range(0, len(targets), 7):
        send_targets(session, targets[first : first + 7], times[first], rate)
    assert session.fit("output").rows == len(X)
    nearest = np.abs(np.arange(len(X))[:, None] / RATE - times).argmin(axis=1)
    assert_allclose(weights_of(session), ridge_of(X, targets[nearest]).coef_, atol=1e-11)


@pytest.mark.parametrize("finishes", [False, True])
def test_a_second_recording_may_start_its_clock_again(session, finishes):
    stream(session, X[:300], Y[:300])
    if finishes:
        session.finish()
    stream(session, X[300:], Y[300:])
    assert session.fit("output").rows == len(X)
    assert_allclose(weights_of(session), ridge_of(X, Y).coef_, atol=1e-11)


def test_a_row_is_gathered_if_learn_was_true_when_it_came(session):
    stream(session, X[:200])
    session.update("output", learn=False)
    send_targets(session, Y)
    stream(session, X[200:400], start=200 / RATE)
    session.update("output", learn=True)
    stream(session, X[400:], start=400 / RATE)
    fit, used = session.fit("output"), np.r_[:200, 400:600]
    assert (fit.rows, fit.facts["left_out"]) == (400, 0)
    assert_allclose(weights_of(session), ridge_of(X[used], Y[used]).coef_, atol=1e-11)


def test_rows_wait_only_so_long_and_one_notice_says_so(client):
    with client.open(PAIRED + "ridge(buffer_dur=2)") as session:
        replies = stream(session, X, cuts=50)
        assert sum("rows_unpaired" in notices_in(reply) for reply in replies) == 1
        send_targets(session, Y)
        fit = session.fit("output")
    assert (fit.rows, fit.facts["left_out"]) == (150, 450)


def test_a_fit_that_is_refused_says_why_and_changes_nothing(session):
    with refused("FAILED_PRECONDITION", "no chunk has reached it"):
        session.fit("output")
    stream(session, X[:5])
    with refused("FAILED_PRECONDITION", "has 0; 5 were left out, as they have no target"):
        session.fit("output")
    send_targets(session, np.ones((5, 2)))
    before = session.read_state("output").blocks
    with refused("FAILED_PRECONDITION", "every weight would be 0"):
        session.fit("output")
    np.testing.assert_equal(session.read_state("output").blocks, before)


def test_half_life_weighs_rows_by_their_age(client):
    with client.open(PAIRED + "ridge(half_life=1.5)") as session:
        stream(session, X + 100, Y)
        session.fit("output")
        ages = np.arange(len(X))[::-1] / RATE
        assert_allclose(weights_of(session), ridge_of(X, Y, 0.5 ** (ages / 1.5)).coef_, atol=1e-11)


def test_refit_every_fits_on_the_rows_so_far(client):
    with client.open(PAIRED + "ridge(refit_every=4)") as session:
        ours = data_in(stream(session, X, Y, cuts=20))
    expected = [ridge_of(X[:end], Y[:end]).predict(X[end : end + 200]) for end in (200, 400)]
    assert_allclose(ours, np.concatenate(expected), atol=1e-10)


def test_a_refit_that_fails_does_not_stop_the_stream(client):
    with client.open(PAIRED + "ridge(refit_every=4)") as session:
        assert "refit_skipped" in notices_in(stream(session, X[:200], np.ones((200, 2)), cuts=200)[-1])
        assert not stream(session, X[200:400], Y[200:400], start=4)[-1].uncalibrated


def test_the_model_follows_a_reorder_and_obeys_on_missing(fitted):
    model, labels = ridge_of(X, Y), labels_for(X)
    shuffled = rows_of(np.c_[X[:, ::-1], X[:, :1]], END, [*labels[::-1], "new"])
    assert_allclose(data_in([fitted.process(shuffled, input="features")]), model.predict(X), atol=1e-10)
    fewer = rows_of(X[:, 1:], 2 * END, labels[1:])
    with refused("INVALID_ARGUMENT", 'lacks the channel "c0"'):
        fitted.process(fewer, input="features")
    fitted.update("output", on_missing="zero")
    reply = fitted.process(fewer, input="features")
    assert notices_in(reply)["channels_missing"] == {"channels": ["c0"]}
    assert_allclose(data_in([reply]), model.predict(X * (np.arange(12) > 0)), atol=1e-10)


def test_targets_that_change_their_order_are_followed_too(session):
    stream(session, X[:300], Y[:300])
    stream(session, X[300:], start=6)
    session.process(rows_of(Y[300:, ::-1], 6, ["v1", "v0"]), input="intent")
    session.fit("output")
    assert_allclose(weights_of(session), ridge_of(X, Y).coef_, atol=1e-11)


@pytest.mark.parametrize("way", ["calibration", "state", "snapshot"])
def test_the_model_moves_to_another_session_that_gets_no_targets(client, fitted, way):
    with client.restore(fitted.snapshot()) if way == "snapshot" else client.open(PAIRED + "ridge") as other:
        if way == "calibration":
            other.load_calibration(fitted.calibration())
        elif way == "state":
            other.load_state("output", fitted.read_state("output"))
        replies = stream(other, X[:, ::-1], start=END, labels=labels_for(X)[::-1])
    assert list(chunks_in(replies)[0].axes["ch"].data) == ["v0", "v1"]
    assert_array_equal(data_in(replies), data_in(stream(fitted, X, start=END)))


def test_a_slow_fit_can_run_in_another_session(client, session):
    stream(session, X, Y)
    with client.open(PAIRED + "ridge(learn=false)") as helper:
        helper.load_state("output", session.read_state("output"))
        helper.process(rows_of(X[:1]), input="features")
        assert helper.fit("output").rows == len(X)
        session.load_calibration(helper.calibration())
    assert_allclose(data_in(stream(session, X, start=END)), ridge_of(X, Y).predict(X), atol=1e-10)


@pytest.mark.parametrize("named", [False, True])
def test_a_model_from_scikit_learn_loads(client, named):
    model = ridge_of(X, Y)
    names = {"channels": labels_for(X), "outputs": ["vx", "vy"]} if named else {}
    with client.open("ridge") as session:
        blocks = {"weights": model.coef_, "intercept": model.intercept_}
        session.load_state("ridge", axdsp.StageState(blocks, **names))
        assert_allclose(data_in(stream(session, X)), model.predict(X), atol=1e-12)


def test_a_reset_takes_the_model_unless_told_to_keep_it(fitted):
    assert not fitted.reset(keep_calibration=True).uncalibrated
    assert len(data_in(stream(fitted, X))) == len(X)
    fitted.reset()
    assert not chunks_in(stream(fitted, X))


@pytest.mark.parametrize(("first", "stays"), [("pca(components=3)", False), ("lrr", True)])
def test_only_a_fit_that_changes_the_meaning_takes_later_models(client, first, stays):
    text = f"inputs features, intent; first = features | {first}; output = (first, intent) | ridge"
    with client.open(text) as session:
        for turn, name in enumerate(["first", "output"]):
            stream(session, X, Y, start=turn * END)
            fit = session.fit(name)
        assert not fit.uncalibrated
        assert [lack.stage for lack in session.fit("first").uncalibrated] == ([] if stays else ["output"])
        stream(session, X[:100], Y[:100], start=2 * END)
        assert session.fit("output").rows == (2 * len(X) + 100 if stays else 100)
