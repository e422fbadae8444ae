"""Ways to train or load a decoder that could give wrong numbers without a word."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import axdsp
from support.learning import PAIRED, RATE, data_in, notices_in, reaching, rows_of, stream
from support.samples import refused

X, Y = reaching(1000)


def untimed(data):
    return axdsp.AxisArray(data, ["row", "ch"], {}, chunk_dim="row")


@pytest.mark.parametrize("learns_in_the_pause", [False, True])
def test_a_refit_after_a_pause_waits_for_new_rows(client, learns_in_the_pause):
    from sklearn.linear_model import Ridge

    def model_of(rows):
        return Ridge().fit(X[rows], Y[rows], 0.5 ** ((rows[-1] - rows) / RATE))

    with client.open(PAIRED + "ridge(refit_every=2, half_life=1)") as session:
        stream(session, X[:100], Y[:100])
        session.update("output", learn=learns_in_the_pause)
        stream(session, X[100:800], start=2)
        session.update("output", learn=True)
        ours = data_in(stream(session, X[800:], Y[800:], start=16, cuts=(101, 99)))
    assert_allclose(ours[:101], model_of(np.r_[:100]).predict(X[800:901]), atol=1e-10)
    assert_allclose(ours[101:], model_of(np.r_[:100, 800:901]).predict(X[901:]), atol=1e-10)


def test_targets_that_are_rarer_than_refits_still_bring_them(client):
    sparse = np.where(np.arange(len(Y))[:, None] % 100 == 99, Y, np.nan)
    with client.open(PAIRED + "ridge(refit_every=1)") as session:
        assert not stream(session, X, sparse)[-1].uncalibrated


@pytest.mark.parametrize("shrinkage", ["auto", None])
def test_lda_gives_no_weight_to_a_channel_that_varies_only_by_rounding(client, shrinkage):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    classes = (Y[:, :1] > 0).astype(float)
    level = 100 + np.spacing(100.0) * np.random.default_rng(0).integers(-2, 3, len(X))
    zeroed = np.c_[X, np.zeros(len(X))]
    model = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(zeroed, classes[:, 0])
    with client.open(PAIRED + f"lda(shrinkage={shrinkage or 'none'})") as session:
        stream(session, np.c_[X, level], classes)
        assert notices_in(session.fit("output"))["constant_channels"] == {"channels": ["c12"]}
        ours = data_in(stream(session, np.c_[X, level + 1], start=20))
    assert_allclose(ours, model.predict_proba(zeroed), atol=1e-10)


def test_classes_that_are_numbers_come_in_the_order_of_their_values(client):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    classes = np.array([1, -1, 10, -2])[(Y > 0) @ [1, 2]]
    model = LinearDiscriminantAnalysis("lsqr", "auto").fit(X, classes)
    with client.open(PAIRED + "lda") as session:
        stream(session, X, classes[:, None].astype(float))
        session.fit("output")
        assert_allclose(data_in(stream(session, X, start=20)), model.predict_proba(X), atol=1e-10)


def test_whiten_says_when_one_channel_dwarfs_the_others(client):
    with client.open("whiten") as session:
        stream(session, np.c_[1e-6 * X, np.arange(len(X))])
        assert "rank_deficient" in notices_in(session.fit("whiten"))


@pytest.mark.parametrize(
    ("text", "blocks", "complaint"),
    [
        ("ridge", {"weights": X[:2].T}, "is 12 x 2, but must be 2 x 12"),
        ("pca(components=2)", {"components": X[:2].T}, "is 12 x 2, but must be 2 x 12"),
        ("pca(components=2, whiten=true)", {"components": X[:2]}, "variances"),
        ("kalman", {"observation": X[:2]}, "is 2 x 12, but must be 12 x 2"),
        ("kalman", {"observation": X[:2].T, "observation_noise": np.eye(12)}, "process_noise"),
    ],
)
@pytest.mark.parametrize("is_running", [False, True])
def test_a_model_that_is_transposed_or_lacks_a_part_is_refused(client, text, blocks, complaint, is_running):
    with client.open("output = input | " + text) as session:
        if is_running:
            session.process(rows_of(X[:5]))
        with refused("INVALID_ARGUMENT", complaint):
            session.load_state("output", blocks)
            session.process(rows_of(X[5:10], 0.1))


@pytest.mark.parametrize("ahead", ["features", "intent"])
def test_inputs_without_times_never_pair_out_of_step(client, ahead):
    block = untimed(np.zeros((2200, 1000), np.float32))
    with client.open(PAIRED + "ridge") as session:
        session.process(block, input=ahead)
        if ahead == "features":
            assert "rows_unpaired" in notices_in(session.process(untimed(block.data[:1]), input=ahead))
        with refused("RESOURCE_EXHAUSTED", "too far ahead"):
            session.process(untimed(block.data[:1]), input="intent")


@pytest.mark.parametrize("as_file", [False, True], ids=["state", "calibration"])
def test_a_saved_model_is_refused_behind_bands_that_lie_otherwise(client, as_file):
    from sklearn.linear_model import Ridge

    def banded(dims=("ch", "band"), bands=("alpha", "beta")):
        names = {"ch": list("abcdef"), "band": bands}
        axes = {dim: axdsp.CoordinateAxis(np.array(names[dim]), [dim]) for dim in dims}
        data = X.reshape(-1, *(len(names[dim]) for dim in dims))
        return axdsp.AxisArray(data, ["time", *dims], axes | {"time": axdsp.LinearAxis(1 / RATE, 0, "s")})

    with client.open(PAIRED + "ridge") as session:
        session.process(banded(), input="features")
        session.process(rows_of(Y), input="intent")
        session.fit("output")
        saved = session.calibration() if as_file else session.read_state("output")

    def decode(features):
        with client.open(PAIRED + "ridge") as session:
            session.load_calibration(saved) if as_file else session.load_state("output", saved)
            return data_in([session.process(features, input="features")])

    assert_allclose(decode(banded()), Ridge().fit(X, Y).predict(X), atol=1e-10)
    for features in (banded(dims=("band", "ch")), banded(bands=("beta", "alpha"))):
        with pytest.raises(axdsp.Error, match="other dims or bands"):
            decode(features)
