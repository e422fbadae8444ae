"""The learners that sum their rows, each beside its reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import axdsp
from support.learning import PAIRED, RATE, chunks_in, data_in, notices_in, reaching, stream
from support.samples import refused

X, Y = reaching()
LATER, LATER_Y = X[::-1].copy(), Y[::-1].copy()
END = len(X) / RATE


def trained(client, text, features, targets=None, later=None):
    """The reply to the fit, and the output for the rows that follow."""
    with client.open(text if targets is None else PAIRED + text) as session:
        stream(session, features, targets)
        fit = session.fit()
        return fit, data_in(stream(session, features if later is None else later, start=len(features) / RATE))


@pytest.mark.parametrize(("alpha", "lags"), [(1, 0), (300, 3), (0, 1)])
def test_ridge(client, alpha, lags):
    from sklearn.linear_model import Ridge

    both = np.r_[np.zeros((lags, 12)), X, LATER]
    lagged = np.hstack([both[lag : lag + 2 * len(X)] for lag in range(lags + 1)])
    model = Ridge(alpha).fit(lagged[: len(X)], Y)
    fit, ours = trained(client, f"ridge(alpha={alpha}, lags={lags})", X, Y, LATER)
    assert_allclose(ours, model.predict(lagged[len(X) :]), atol=1e-10)
    assert fit.score == pytest.approx(model.score(lagged[: len(X)], Y), abs=1e-10)


@pytest.mark.parametrize("rows", [600, 9])
def test_singular_least_squares_takes_the_least_norm(client, rows):
    features = np.c_[X, 3 * X[:, 0] - X[:, 1], X[:, 2], np.full(len(X), 0.1)][:rows]
    later = np.random.default_rng(0).standard_normal((50, 15))
    weights = np.linalg.lstsq(features - features.mean(0), Y[:rows] - Y[:rows].mean(0), rcond=1e-10)[0]
    expected = (later - features.mean(0)) @ weights + Y[:rows].mean(0)
    later[:, -1] = np.nan
    fit, ours = trained(client, "ridge(alpha=0)", features, Y[:rows], later)
    assert_allclose(ours, expected, atol=1e-8)
    assert fit.facts["rank"] == min(rows - 1, 12)
    assert notices_in(fit) == {"constant_channels": {"channels": ["c14"]}}


def test_least_squares_does_not_depend_on_levels_or_units(client):
    moved = (X + 1e7) * np.logspace(-9, 9, 12)
    assert_allclose(*(trained(client, "ridge(alpha=0)", each, Y)[1] for each in (moved, X)), atol=1e-6)


def test_integers_are_summed_in_float64(client):
    counts = (X * 2000).astype(np.int16)
    ours, exact = (trained(client, "ridge", each, Y)[1] for each in (counts, counts.astype(float)))
    assert_array_equal(ours, exact.astype(np.float32), strict=True)


def reference_kalman(features, states, steady_state=False):
    from ezmsg.learn.model.refit_kalman import RefitKalmanFilter

    model = RefitKalmanFilter(steady_state=steady_state)
    model.fit(features, states)
    return model


def filtered(model, features):
    state, states = np.zeros(len(model.A_state_transition_matrix)), []
    for row in features:
        states.append(state := model.update(row, *model.predict(state)))
    return np.array(states)


@pytest.mark.parametrize("steady_state", [False, True])
@pytest.mark.parametrize("states", [Y, np.c_[Y.cumsum(0) / RATE, Y]], ids=["velocity", "position too"])
def test_kalman(client, steady_state, states):
    fit, ours = trained(client, f"kalman(steady_state={str(steady_state).lower()})", X, states, LATER)
    assert_allclose(ours, filtered(reference_kalman(X, states, steady_state), LATER), atol=1e-8)
    assert 0.5 < fit.score < 1


def test_kalmans_refit_keeps_the_dynamics_and_takes_the_rest_from_the_new_rows(client):
    features, states = reaching(seed=1)
    with client.open(PAIRED + "kalman") as session:
        stream(session, X, Y)
        session.fit()
        session.update("output", refit=True)
        stream(session, features, states, start=END)
        assert session.fit().rows == len(features)
        ours = session.read_state("output").blocks
    first, second = reference_kalman(X, Y), reference_kalman(features, states)
    assert_allclose(ours["transition"], first.A_state_transition_matrix.ravel(), atol=1e-12)
    assert_allclose(ours["process_noise"], first.W_process_noise_covariance.ravel(), atol=1e-12)
    assert_allclose(ours["observation"], second.H_observation_matrix.ravel(), atol=1e-12)
    assert_allclose(ours["observation_noise"], second.Q_measurement_noise_covariance.ravel(), atol=1e-12)


def test_kalman_loads_a_model_from_elsewhere_and_outlives_a_nan(client):
    model, holed = reference_kalman(X, Y), LATER.copy()
    blocks = {
        "observation": model.H_observation_matrix,
        "observation_noise": model.Q_measurement_noise_covariance,
        "transition": model.A_state_transition_matrix,
        "process_noise": model.W_process_noise_covariance,
    }
    holed[100, 3] = np.nan
    with client.open("kalman") as session:
        session.load_state("kalman", axdsp.StageState(blocks))
        ours = data_in(stream(session, holed))
    expected = filtered(model, LATER)
    assert_allclose(ours[np.r_[:100, 200:600]], expected[np.r_[:100, 200:600]], atol=1e-9)
    assert_allclose(ours[100], blocks["transition"] @ ours[99], atol=1e-12)


def test_kalman_gives_dead_and_bridged_channels_no_say(client):
    fit, ours = trained(client, "kalman", np.c_[X, np.full(len(X), 5.0), X[:, 0]], Y)
    assert notices_in(fit) == {"constant_channels": {"channels": ["c12"]}}
    assert_allclose(ours, filtered(reference_kalman(X, Y), X), atol=1e-8)


def test_a_constant_state_takes_up_the_features_levels(client):
    _, ours = trained(client, "kalman", X + 20, np.c_[Y, np.ones(len(Y))])
    assert_allclose(ours[:, 2], 1)
    assert np.abs(ours[:, :2] - filtered(reference_kalman(X, Y), X)).mean() < 0.05 * Y.std()


def test_kalman_takes_no_step_across_rows_that_are_left_out(client):
    states = Y.copy()
    states[300] = np.nan
    with client.open(PAIRED + "kalman") as session:
        stream(session, X[:14], states[:14])
        with refused("FAILED_PRECONDITION", "needs at least 15 rows to fit, and has 14"):
            session.fit()
        stream(session, X[14:], states[14:], start=14 / RATE)
        session.fit()
        ours = session.read_state("output").blocks["transition"]
    steps = np.r_[:299, 301:599]
    assert_allclose(ours, np.linalg.lstsq(Y[steps], Y[steps + 1])[0].T.ravel(), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [{}, {"block_size": 5, "ridge_lambda": 50}, {"channel_groups": [[0, 2, 4, 5], [1, 3, 6], [8, 9, 10]]}],
)
def test_lrr(client, settings):
    from ezmsg.learn.process.ssr import LRRSettings, LRRTransformer
    from ezmsg.util.messages.axisarray import AxisArray

    message = AxisArray(X + 1, ["time", "ch"], {"time": AxisArray.TimeAxis(RATE)})
    reference = LRRTransformer(LRRSettings(**settings))
    reference.partial_fit(message)
    text = ", ".join(f"{name}={value}" for name, value in settings.items())
    fit, ours = trained(client, f"lrr({text})", X + 1)
    assert_allclose(ours, reference(message).data, atol=1e-10)
    changed = (ours != X + 1).any(axis=0)
    assert fit.score == pytest.approx(1 - np.sum(ours[:, changed] ** 2) / np.sum((X + 1)[:, changed] ** 2))


def test_lrr_passes_the_signal_until_it_is_fitted_and_keeps_a_nan_in_its_group(client):
    holed = X.copy()
    holed[5, 2] = np.nan
    with client.open("lrr(channel_groups=[[0, 2, 4], [1, 3, 5]])") as session:
        replies = stream(session, holed)
        assert_array_equal(data_in(replies), holed)
        assert replies[-1].uncalibrated and session.fit().facts["left_out"] == 1
        assert np.argwhere(np.isnan(data_in(stream(session, holed, start=END)))).tolist() == [
            [5, 0], [5, 2], [5, 4]
        ]  # fmt: skip
        with refused("INVALID_ARGUMENT", "different groups"):
            session.load_state("lrr", axdsp.StageState({"weights": np.ones((12, 12))}))


def test_lrr_does_not_erase_a_signal_after_a_common_average(client):
    averaged = X - X.mean(axis=1, keepdims=True)
    inverse = np.linalg.pinv(averaged.T @ averaged, 1e-10)
    fit, ours = trained(client, "lrr", averaged)
    assert "rank_deficient" in notices_in(fit)
    assert_allclose(ours, averaged @ inverse / np.diag(inverse), atol=1e-9)


@pytest.mark.parametrize("whiten", [False, True])
def test_pca(client, whiten):
    from sklearn.decomposition import PCA

    features = np.c_[X[:, :5], np.full(len(X), 2.5), X[:, 5:]] + 1000
    model = PCA(4, whiten=whiten, svd_solver="full").fit(features)
    text = f"pca(components=4, whiten={str(whiten).lower()})"
    fit, ours = trained(client, text, features, later=np.where(np.arange(13) == 5, np.nan, features))
    assert_allclose(ours, model.transform(features), atol=1e-9)
    assert fit.score == pytest.approx(model.explained_variance_ratio_.sum())
    with client.open(text) as session:
        blocks = {
            "components": model.components_,
            "mean": model.mean_,
            "variances": model.explained_variance_,
        }
        session.load_state("pca", axdsp.StageState(blocks))
        replies = stream(session, features)
    assert_allclose(data_in(replies), ours, atol=1e-9)
    assert list(chunks_in(replies)[0].axes["ch"].data) == list(model.get_feature_names_out())


@pytest.mark.slow
@pytest.mark.parametrize(("apply_mean", "eps"), [(False, 0), (True, 0.5)])
def test_whiten(client, apply_mean, eps):
    import spikeinterface.core as si
    from spikeinterface.preprocessing.whiten import compute_whitening_matrix

    signal = (10 * X + 3).astype(np.float32)
    # Its chunk cannot be the whole recording, so this one has a row more.
    recording = si.NumpyRecording(np.r_[signal, signal[:1]], RATE)
    chunks = {"num_chunks_per_segment": 1, "chunk_size": len(signal), "seed": 0}
    weights, mean = compute_whitening_matrix(recording, "global", chunks, apply_mean, eps=eps)
    _, ours = trained(client, f"whiten(apply_mean={str(apply_mean).lower()}, eps={eps})", signal)
    assert_allclose(ours, (signal - (mean if apply_mean else 0)) @ weights, atol=1e-4)


def test_whiten_leaves_out_a_direction_without_variance(client):
    fit, ours = trained(client, "whiten", (X - X.mean(axis=1, keepdims=True)).astype(np.float32))
    assert fit.facts["rank"] == 11
    assert_allclose(ours.T @ ours / len(X), np.eye(12) - 1 / 12, atol=1e-5)
