"""Channels that change between files, and decoders that are trained by a run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import probes

FILTER = "butterworth_filter(order=4, cuton=5, cutoff=20)"
RIDGE = "inputs rates, intent; (rates, intent) | ridge(alpha=2)"
REMAP = ["--rate", 100, "--on-layout-change", "remap"]


def save(path, values, labels):
    np.savetxt(path, values, delimiter=",", header=labels, comments="")


@pytest.fixture
def swapped(tmp_path, noise):
    """In the second file, a and c have changed places, and x has replaced b."""
    save(tmp_path / "all.csv", noise, "a,b,c")
    save(tmp_path / "first.csv", noise[:300], "a,b,c")
    save(tmp_path / "second.csv", noise[300:, ::-1], "c,x,a")


@pytest.mark.usefixtures("swapped")
def test_under_remap_a_channel_keeps_its_state_across_files_and_runs(private, tmp_path):
    private("run", "all.csv", *REMAP, "-p", FILTER, "-o", "all.npy")
    unbroken = np.load(tmp_path / "all.npy")[300:, [2, 0]]
    words = ["run", "first.csv", "second.csv", *REMAP, "-p", FILTER, "-o", "out.npy"]
    summary = private.json(*words)
    (remap,) = summary["remaps"]
    assert (remap["time"], remap["file"], remap["added"], remap["removed"]) == (3, "second.csv", ["x"], ["b"])
    assert sorted(remap["kept"]) == ["a", "c"] and summary["resets"] == []
    assert_array_equal(np.load(tmp_path / "out.part2.npy")[:, [0, 2]], unbroken)
    assert "2 channels kept their state in butterworth_filter; added x; removed b" in private(*words).stderr

    private("run", "first.csv", *REMAP, "-p", FILTER, "--save-state", "state")
    private("run", "second.csv", "--rate", 100, "--load-state", "state", "-o", "later.npy")
    assert_array_equal(np.load(tmp_path / "later.npy")[:, [0, 2]], unbroken)


@pytest.mark.parametrize("name", ["labels.txt", "labels.csv", "labels.npy"])
def test_a_text_array_binds_weights_to_channels(private, tmp_path, noise, name):
    weights = np.arange(6.0).reshape(3, 2)
    np.save(tmp_path / "w.npy", weights)
    (tmp_path / "labels.txt").write_text("c\r\na\r\nµ\r\n", "utf-8-sig")
    (tmp_path / "labels.csv").write_text("c, a, µ", "utf-8")
    np.save(tmp_path / "labels.npy", ["c", "a", "µ"])
    save(tmp_path / "in.csv", noise, "a,b,c")
    words = ["-p", "affine_transform(weights=w, channels=n)", "--array", "w=w.npy", "--array", f"n={name}"]
    private("run", "in.csv", "--rate", 100, "--labels", "a,µ,c", *words, "-o", "out.npy")
    assert_allclose(np.load(tmp_path / "out.npy"), noise[:, [2, 0, 1]] @ weights, atol=1e-12)


def test_a_scaler_is_frozen_between_two_files_and_used_the_next_day(private, tmp_path, noise):
    data = noise * [1, 2, 3] + [10, 20, 30]
    save(tmp_path / "rest.csv", data, "A,B,C")
    save(tmp_path / "task.csv", 100 + data[:, ::-1], "C,B,A")
    scaler = "z = input | adaptive_standard_scaler(time_constant=1e9, accumulate={})"
    freezing = ["--update", "task.csv:z.accumulate=false", "--save-calibration", "z.cal"]
    private(
        "run", "rest.csv", "task.csv", "--rate", 100, "-p", scaler.format("true"), *freezing, "-o", "day.npy"
    )
    save(tmp_path / "later.csv", data[:, [1, 0]], "B,A")
    private(
        "run",
        "later.csv",
        "--rate",
        100,
        "-p",
        scaler.format("false"),
        "--load-calibration",
        "z.cal",
        "-o",
        "z.npy",
    )
    expected = (data - data.mean(axis=0)) / data.std(axis=0)
    assert_allclose(np.load(tmp_path / "z.npy"), expected[:, [1, 0]], atol=0.1)


@pytest.mark.parametrize("way", ["private", "axdsp"])
def test_new_weights_arrive_together_with_new_channels(request, tmp_path, noise, way):
    program = request.getfixturevalue(way)
    old, new = np.random.default_rng(2).standard_normal((2, 5, 4))
    wide = np.c_[noise, noise[:, :2] ** 2]
    for name, values in {"a": wide, "b": noise, "old": old, "new": new[:3]}.items():
        np.save(tmp_path / f"{name}.npy", values)
    words = ["run", "a.npy", "b.npy", "--rate", 100, "-p", "mix = input | affine_transform(weights=w)"]
    words += ["--array", "w=old.npy", "-o", "out.npy"]
    program(*words, status=1)
    program(*words, "--update", "b.npy:mix.weights=new.npy")
    assert_allclose(np.load(tmp_path / "out.npy"), np.r_[wide @ old, noise @ new[:3]], atol=1e-12)
    assert "it has mix" in program(*words, "--update", "b.npy:max.weights=new.npy", status=2).stderr
    assert "RECORDING:" in program(*words, "--update", "c.npy:mix.weights=new.npy", status=2).stderr


def test_targets_are_taken_out_of_the_recording(private, tmp_path, noise):
    save(tmp_path / "in.csv", noise, "a,vx,b")
    text = "inputs rates, intent; left = rates | abs; right = intent | abs"
    private("run", "in.csv", "--rate", 100, "--targets", "v?", "-p", text, "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.left.npy"), np.abs(noise[:, [0, 2]]))
    assert_array_equal(np.load(tmp_path / "out.right.npy"), np.abs(noise[:, [1]]))


@pytest.mark.parametrize("way", ["private", "axdsp"])
def test_a_fit_is_saved_and_loaded_and_each_learner_has_a_pass(request, tmp_path, way):
    """The second learner finds nothing wrong only if the first has been fitted before its pass."""
    program = request.getfixturevalue(way)
    data = probes.background(18_000, probes.channel_map(24)).astype("f4")
    data[:, 7] = 0
    np.save(tmp_path / "in.npy", data)
    text = "first = input | place_channels(pitch=20) | repair_channels; second = first | repair_channels"
    words = ["run", "in.npy", "--rate", 30000, "-p", text]
    assert [lack["stage"] for lack in program.json(*words)["uncalibrated"]] == ["first", "second"]
    fits = program.json(*words, "--fit", "--save-calibration", "model", "-o", "fitted.npy")["fits"]
    assert [(fit["stage"], len(fit["facts"]["dead"])) for fit in fits] == [("first", 1), ("second", 0)]
    assert program.json(*words, "--load-calibration", "model", "-o", "loaded.npy")["uncalibrated"] == []
    repaired = np.load(tmp_path / "loaded.npy")
    assert_array_equal(repaired, np.load(tmp_path / "fitted.npy"))
    assert repaired.shape == data.shape and repaired[:, 7].std() > 1
    assert "in.npy: " in program(*words, "--load-calibration", "in.npy", status=1).stderr


def test_a_stage_that_is_given_its_bad_channels_is_not_fitted(private, tmp_path):
    np.save(tmp_path / "in.npy", probes.background(18_000, probes.channel_map(24)).astype("f4"))
    words = ["run", "in.npy", "--rate", 30000, "--fit", "-o", "out.npy", "-p"]
    text = "first = input | place_channels(pitch=20) | repair_channels(bad_channels=[3])"
    assert "a list of bad_channels" in private(*words, text, status=2).stderr
    fits = private.json(*words, text + "; second = first | repair_channels")["fits"]
    assert [fit["stage"] for fit in fits] == ["second"]


def test_what_cannot_be_fitted_is_refused(private, tmp_path, noise):
    words = [
        "run",
        "-",
        "--dtype",
        "float64",
        "--channels",
        3,
        "--rate",
        1000,
        "--fit",
        "-o",
        "out.npy",
        "-p",
    ]
    assert "a stage that learns" in private(*words, "abs", stdin=noise.tobytes(), status=2).stderr
    text = "place_channels(pitch=20) | repair_channels"
    assert "only once" in private(*words, text, stdin=noise.tobytes(), status=2).stderr


def least_squares(features, targets, alpha):
    centred = features - features.mean(0)
    weights = np.linalg.solve(centred.T @ centred + alpha * np.eye(features.shape[1]), centred.T @ targets)
    return centred @ weights + targets.mean(0)


@pytest.fixture
def reach(tmp_path, noise):
    velocity = noise @ [[1, 0], [2, -1], [0, 3]] + np.random.default_rng(4).normal(5, 0.1, (500, 2))
    save(tmp_path / "reach.csv", np.c_[noise[:, :1], velocity, noise[:, 1:]], "a,vx,vy,b,c")
    save(tmp_path / "rates.csv", noise, "a,b,c")
    save(tmp_path / "cursor.csv", velocity, "vx,vy")
    return velocity


@pytest.mark.parametrize(
    "source", [["reach.csv", "--targets", "v?"], ["rates.csv", "--input", "intent=cursor.csv"]]
)
def test_a_fitted_calibration_predicts_from_channels_in_another_order(
    private, tmp_path, noise, reach, source
):
    words = ["--rate", 100, "-p", RIDGE]
    (fit,) = private.json("run", *source, *words, "--fit", "--save-calibration", "model")["fits"]
    assert (fit["stage"], fit["rows"]) == ("ridge", 500) and fit["score"] > 0.99
    summary = private.json(
        "run", "rates.csv", "--select", "c,a,b", *words, "--load-calibration", "model", "-o", "out.npz"
    )
    saved = np.load(tmp_path / "out.npz")
    assert list(saved["ch"]) == ["vx", "vy"] and summary["uncalibrated"] == []
    assert_allclose(saved["data"], least_squares(noise, reach, 2), atol=1e-9)


def test_each_learner_of_a_chain_has_a_pass(private, tmp_path, noise, reach):
    text = "inputs rates, intent; few = rates | pca(components=2); (few, intent) | ridge(alpha=2)"
    words = ["--rate", 100, "--targets", "vx,vy", "-p", text]
    summary = private.json("run", "reach.csv", *words, "--fit", "-o", "out.npy")
    assert [(fit["stage"], fit["rows"]) for fit in summary["fits"]] == [("few", 500), ("ridge", 500)]
    scores = noise @ np.linalg.svd(noise - noise.mean(0), full_matrices=False)[2][:2].T
    assert_allclose(np.load(tmp_path / "out.npy"), least_squares(scores, reach, 2), atol=1e-9)


@pytest.mark.usefixtures("reach")
def test_what_is_not_fitted_is_reported(private, tmp_path):
    words = ["run", "reach.csv", "--rate", 100, "--targets", "vx,vy", "-p", RIDGE]
    (lack,) = private.json(*words)["uncalibrated"]
    assert (lack["stage"], lack["channels"]) == ("ridge", [])
    assert "a stage that learns" in private(*words[:4], "-p", "abs", "--fit", status=2).stderr
    piped = ["run", "-", "--rate", 100, "-p", "pca(components=2)", "--fit", "-o", "out.npy"]
    assert "only once" in private(*piped, stdin=(tmp_path / "rates.csv").read_bytes(), status=2).stderr
    assert "rates.csv: " in private(*words, "--load-calibration", "rates.csv", status=1).stderr
