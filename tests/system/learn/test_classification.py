"""The stages that lead from epochs to a decision, each beside its reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import axdsp
from support.learning import (
    PAIRED,
    chunks_in,
    data_in,
    epochs_of,
    notices_in,
    reaching,
    rows_of,
    stream,
    trials,
)
from support.samples import refused

TWO, FOUR = ("right", "left"), ("10", "9", "rest", "2")
SORTED = {TWO: ["left", "right"], FOUR: ["2", "9", "10", "rest"]}


def trained(client, text, epochs, classes, later=None):
    """Fits each learner in turn. Gives the last fit's reply, and the output for later epochs."""
    with client.open(text) as session:
        for turn, name in enumerate(part.split("(")[0].strip() for part in text.split("|")):
            if name != "covariance":
                for first in range(0, len(epochs), 7):
                    part = slice(first, first + 7)
                    session.process(epochs_of(epochs[part], classes[part], 1000 * turn + first))
                fit = session.fit(name)
        later = epochs_of(epochs, start=9000) if later is None else later
        return fit, session.process(later).outputs["output"][0]


def in_order(model, probabilities, names):
    return probabilities[:, [list(model.classes_).index(name) for name in names]]


def lda_of(features, classes, shrinkage="auto"):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis("lsqr", shrinkage).fit(features, classes)


@pytest.mark.parametrize("names", [TWO, FOUR])
@pytest.mark.parametrize(("shrinkage", "samples"), [("auto", 20), (0.3, 20), (None, 3)])
def test_lda(client, names, shrinkage, samples):
    epochs, classes = trials(61, names, samples=samples)
    epochs[:, :, 4] = 7
    model = lda_of(epochs.reshape(61, -1), classes, shrinkage)
    fit, ours = trained(client, f"lda(shrinkage={str(shrinkage).lower()})", epochs, classes)
    assert ours.dims == ["epoch", "class"] and list(ours.axes["class"].data) == SORTED[names]
    assert_allclose(ours.axes["epoch"].data, 9000 + np.arange(61))
    assert_allclose(
        ours.data, in_order(model, model.predict_proba(epochs.reshape(61, -1)), SORTED[names]), atol=1e-8
    )
    assert fit.score == pytest.approx(model.score(epochs.reshape(61, -1), classes))
    assert notices_in(fit) == {"constant_channels": {"channels": ["c4"]}}


def test_lda_takes_classes_from_a_second_input_and_keeps_only_so_many_rows(client):
    features, velocity = reaching()
    codes = np.sign(velocity[:, :1])
    with client.open(PAIRED + "lda(max_rows=400)") as session:
        stream(session, features, codes)
        fit = session.fit()
        replies = stream(session, features, start=12)
    model = lda_of(features[200:], codes[200:, 0].astype(int).astype(str))
    names = chunks_in(replies)[0].axes["class"].data
    assert fit.rows == 400 and notices_in(fit) == {"rows_dropped": {"rows": 200}}
    assert_allclose(data_in(replies), in_order(model, model.predict_proba(features), names), atol=1e-10)


def test_one_class_is_refused_and_a_new_one_joins_at_the_next_fit(client):
    epochs, _ = trials(30, samples=2)
    with client.open("lda") as session:
        session.process(epochs_of(epochs[:10], ["b"] * 10))
        session.process(epochs_of(epochs[:3], start=10))
        with refused("FAILED_PRECONDITION", 'two classes or more, and all of its 10 rows are "b"'):
            session.fit()
        session.process(epochs_of(epochs[10:20], ["c"] * 10, 20))
        assert session.fit().facts["left_out"] == 3
        before = session.process(epochs_of(epochs[20:], ["a"] * 10, 30))
        session.fit()
        with client.restore(session.snapshot()) as restored:
            after = restored.process(epochs_of(epochs, start=40))
    assert ["".join(chunk.axes["class"].data) for chunk in chunks_in([before, after])] == ["bc", "abc"]


@pytest.mark.parametrize("names", [TWO, FOUR])
def test_an_lda_from_scikit_learn_loads(client, names):
    features, classes = reaching()[0], np.resize(names, 600)
    model = lda_of(features, classes)
    blocks = {"weights": model.coef_, "intercept": model.intercept_}
    with client.open("lda") as session:
        session.load_state("lda", axdsp.StageState(blocks, outputs=list(model.classes_)))
        replies = stream(session, features)
        with refused("INVALID_ARGUMENT", "intercept must have as many"):
            session.load_state("lda", axdsp.StageState({"weights": model.coef_}))
    assert list(chunks_in(replies)[0].axes["class"].data) == list(model.classes_)
    assert_allclose(data_in(replies), model.predict_proba(features), atol=1e-12)


def by_channel(epochs):
    return epochs.transpose(0, 2, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "shrinkage", "is_averaged"),
    [(TWO, 0, False), (TWO, 0.2, False), (TWO, 0, True), (FOUR, 0, False)],
)
def test_csp(client, names, shrinkage, is_averaged):
    import mne

    epochs, classes = trials(61, names)
    epochs -= is_averaged * epochs.mean(axis=2, keepdims=True)
    with mne.use_log_level("ERROR"):
        expected = mne.decoding.CSP(3, reg=shrinkage or None).fit_transform(by_channel(epochs), classes)
    _, ours = trained(client, f"csp(components=3, shrinkage={shrinkage})", epochs, classes)
    assert_allclose(ours.data, expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["scm", "lwf", "oas"])
@pytest.mark.parametrize("before", ["", "transpose(axes=[epoch, ch, time]) | "])
def test_covariance(client, estimator, before):
    from pyriemann.estimation import Covariances

    epochs, classes = trials(5, channels=19, samples=300)
    epochs = (epochs + 1000).astype(np.float32)
    with client.open(f"{before}covariance(estimator={estimator})") as session:
        (ours,) = session.process(epochs_of(epochs, classes)).outputs["output"]
    assert ours.dims == ["epoch", "ch", "ch2"] and list(ours.axes["label"].data) == list(classes)
    assert_allclose(ours.data, Covariances(estimator).transform(by_channel(epochs).astype(float)), atol=1e-10)


def covariances_of(epochs):
    return np.array([np.cov(epoch.T, bias=True) for epoch in epochs])


def reversed_channels(epochs):
    return epochs_of(epochs[:, :, ::-1], start=9000, labels=[f"c{i}" for i in range(epochs.shape[2])][::-1])


@pytest.mark.slow
def test_tangent_space_and_lda_follow_a_reorder(client):
    from pyriemann.tangentspace import TangentSpace

    epochs, classes = trials()
    vectors = TangentSpace().fit_transform(covariances_of(epochs))
    _, ours = trained(client, "covariance | tangent_space", epochs, classes, reversed_channels(epochs))
    assert_allclose(ours.data, vectors, atol=1e-9)
    assert list(ours.axes["ch"].data[:2]) == ["c0:c0", "c0:c1"]
    _, ours = trained(client, "covariance | tangent_space | lda", epochs, classes, reversed_channels(epochs))
    assert_allclose(ours.data, lda_of(vectors, classes).predict_proba(vectors), atol=1e-8)


@pytest.mark.slow
def test_mdm_fits_or_loads_pyriemanns_model(client):
    from pyriemann.classification import MDM

    epochs, classes = trials(classes=FOUR)
    model = MDM().fit(covariances_of(epochs), classes)
    expected = model.predict_proba(covariances_of(epochs))
    fit, ours = trained(client, "covariance | mdm", epochs, classes, reversed_channels(epochs))
    assert_allclose(ours.data, in_order(model, expected, SORTED[FOUR]), atol=1e-9)
    assert fit.score == pytest.approx(model.score(covariances_of(epochs), classes))
    with client.open("covariance | mdm") as session:
        session.load_state("mdm", axdsp.StageState({"means": model.covmeans_}))
        assert_allclose(data_in([session.process(epochs_of(epochs))]), expected, atol=1e-9)


@pytest.mark.parametrize("text", ["covariance | mdm", "csp"])
def test_a_dead_channel_or_a_sum_of_others_changes_nothing(client, text):
    epochs, classes = trials()
    wider = np.dstack([epochs[:, :, :2], np.full((60, 80), 3.3), epochs[:, :, 2:], -epochs.sum(axis=2)])
    fit, ours = trained(client, text, wider, classes)
    assert notices_in(fit) == {"constant_channels": {"channels": ["c2"]}}
    assert_allclose(ours.data, trained(client, text, epochs, classes)[1].data, atol=1e-6)


def test_singular_matrices_are_left_out_or_refused(client):
    epochs, classes = trials()
    with refused("FAILED_PRECONDITION", "estimator=oas"):
        trained(client, "covariance | mdm", epochs[:, :4], classes)
    flat = np.r_[epochs, np.zeros_like(epochs[:1])]
    fit, ours = trained(client, "covariance | mdm", flat, np.r_[classes, classes[:1]], epochs_of(epochs))
    assert notices_in(fit) == {"rows_left_out": {"rows": 1}}
    assert_allclose(ours.data, trained(client, "covariance | mdm", epochs, classes)[1].data, atol=1e-12)


def test_a_missing_channel_of_a_matrix_obeys_on_missing(client):
    epochs, classes = trials()
    fewer = epochs_of(epochs[:, :, :-1], start=9000)
    with refused("INVALID_ARGUMENT", 'lacks the channel "c5"'):
        trained(client, "covariance | mdm", epochs, classes, fewer)
    zeroed = epochs_of(epochs * (np.arange(6) < 5), start=9000)
    ours, expected = (
        trained(client, "covariance | mdm(on_missing=zero)", epochs, classes, each)[1].data
        for each in (fewer, zeroed)
    )
    assert_allclose(ours, expected, atol=1e-12, equal_nan=False)


@pytest.mark.parametrize("cuts", [1, 4, 100])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("dwell=0.04", [(5, "yes"), (11, "no"), (19, "no")]),
        ("dwell=0.04, repeat=true", [(5, "yes"), (8, "yes"), (11, "no"), (19, "no")]),
        ("threshold=0.92", [(1, "yes"), (17, "no")]),
    ],
)
def test_decide(client, cuts, settings, expected):
    yes = np.array([0.9, 0.95, 0.7, 0.8, *[0.9] * 5, 0.1, 0.1, 0.1, 0.5, 0.1, 0.1, np.nan, 0.3, 0, 0, 0, 0])
    with client.open(f"decide({settings})") as session:
        triggers = chunks_in(stream(session, np.c_[1 - yes, yes], start=3, cuts=cuts, labels=["no", "yes"]))
    assert [(trigger.timestamp, trigger.value) for trigger in triggers] == [
        (pytest.approx(3 + row / 50), name) for row, name in expected
    ]


@pytest.mark.parametrize(
    ("text", "cause"), [("mdm", "put `covariance` before it"), ("csp", "put `epochs` or `window` before it")]
)
def test_a_missing_step_is_named(client, text, cause):
    with client.open(text) as session, refused("INVALID_ARGUMENT", cause):
        session.process(rows_of(np.zeros((4, 4))))
