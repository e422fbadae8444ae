"""The onnx plug-in, beside ONNX Runtime in Python on the whole sequence."""

import hashlib
import shutil

import numpy as np
import pytest

import axdsp
from support.plugins import ONNX, run_program
from support.server import Server
from support.streams import cut, signal

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not ONNX.exists(), reason="the build has no onnx plug-in; see -Donnxruntime"),
]

CHANNELS = 6
SAMPLES = np.random.default_rng(1).standard_normal((200, CHANNELS)).astype("f4")
GRU = "onnx(model=gru, state={h_in=h_out}, labels=[vx, vy])"
CLOSE = {"rtol": 1e-5, "atol": 2e-6}


@pytest.fixture(scope="module")
def classifier():
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression()).fit(SAMPLES, 10 + SAMPLES[:, :3].argmax(1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, classifier):
    import onnx
    from skl2onnx import to_onnx

    from support import networks

    folder = tmp_path_factory.mktemp("models")
    for build in (networks.mlp, networks.gru, networks.lstm, networks.convolutional):
        onnx.save(build(CHANNELS), folder / f"{build.__name__}.onnx")
    onnx.save(networks.mlp(CHANNELS, dtype=onnx.TensorProto.DOUBLE), folder / "doubles.onnx")
    for name, location in (("apart", "apart.onnx.data"), ("astray", "weights.bin")):
        options = {"save_as_external_data": True, "location": location, "size_threshold": 0}
        onnx.save(networks.mlp(CHANNELS), folder / f"{name}.onnx", **options)
    for name, has_maps in (("logistic", False), ("with_maps", True)):
        exported = to_onnx(classifier, SAMPLES[:1], options={"zipmap": has_maps}, target_opset=17)
        onnx.save(exported, folder / f"{name}.onnx")
    whole = (folder / "mlp.onnx").read_bytes()
    (folder / "truncated.onnx").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.onnx").touch()
    return folder


def flags_for(folder):
    return [f"--plugin={ONNX}", f"--plugin-option=models={folder}"]


@pytest.fixture(scope="module")
def networked(tmp_path_factory, folder):
    server = Server(tmp_path_factory.mktemp("server"), *flags_for(folder), cwd=folder)
    with axdsp.connect(server.url) as client:
        yield client
    server.stop()


def oracle(folder, model, output, **inputs):
    import onnxruntime

    return onnxruntime.InferenceSession(folder / f"{model}.onnx").run([output], inputs)[0]


def whole_gru(folder, samples):
    return oracle(folder, "gru", "y", x0=samples[:, None], h_in=np.zeros((2, 1, 16), "f4"))[:, 0]


def feed(session, chunks):
    return np.concatenate(
        [each.data for chunk in chunks for each in session.process(chunk).outputs["output"]]
    )


def run(client, text, samples=SAMPLES):
    with client.open(text) as session:
        return feed(session, cut(signal(samples)))


@pytest.mark.parametrize(("model", "dtype"), [("mlp", "f4"), ("apart", "f4"), ("doubles", "f8")])
def test_an_mlp(networked, folder, model, dtype):
    expected = oracle(folder, model, "y", x=SAMPLES.astype(dtype))
    for samples in (SAMPLES, SAMPLES.astype("f8")):
        np.testing.assert_allclose(
            run(networked, f"onnx(model={model})", samples), expected, strict=True, **CLOSE
        )


def test_a_gru_served_and_embedded(networked, folder):
    np.testing.assert_allclose(run(networked, GRU), whole_gru(folder, SAMPLES), **CLOSE)
    with axdsp.connect("embedded", plugins=[ONNX], plugin_options={"models": folder}) as embedded:
        np.testing.assert_allclose(run(embedded, GRU), whole_gru(folder, SAMPLES), **CLOSE)


def test_an_lstm(networked, folder):
    zeros = np.zeros((1, 1, 16), "f4")
    expected = oracle(folder, "lstm", "y", x=SAMPLES[:, None], h=zeros, c=zeros)[:, 0, 0]
    text = "onnx(model=lstm, state={c=c_next, h=h_next}"
    np.testing.assert_allclose(run(networked, text + ")"), expected, **CLOSE)
    assert run(networked, text + ", output=h_next)").shape == (200, 16)


@pytest.mark.parametrize("output", ["scores", "maps"])
def test_a_convolutional_net_on_windows(networked, folder, output):
    windows = "window(window_dur=0.04, window_shift=0.02, newaxis=win, zero_pad_until=none)"
    windows += " | transpose(axes=[0, 2, 1])"
    expected = oracle(folder, "convolutional", output, x=run(networked, windows))
    assert len(expected) == 9
    np.testing.assert_allclose(
        run(networked, f"{windows} | onnx(model=convolutional, output={output})"), expected, **CLOSE
    )


def test_an_export_of_scikit_learn(networked, folder, classifier):
    probabilities = run(networked, "onnx(model=logistic, output=probabilities)")
    np.testing.assert_allclose(probabilities, oracle(folder, "logistic", "probabilities", X=SAMPLES), **CLOSE)
    np.testing.assert_allclose(probabilities, classifier.predict_proba(SAMPLES), **CLOSE)
    np.testing.assert_array_equal(run(networked, "onnx(model=with_maps)")[:, 0], classifier.predict(SAMPLES))


def test_a_gru_resets_with_its_channels_unless_they_are_only_reordered(networked, folder):
    moved = signal(
        SAMPLES[100:, ::-1],
        offset=0.1,
        axes={"ch": axdsp.CoordinateAxis([f"c{5 - i}" for i in range(6)], ["ch"])},
    )
    with networked.open(GRU, on_layout_change="remap") as session:
        session.process(signal(SAMPLES[:100]))
        reply = session.process(moved)
    assert [reset.reason for reset in reply.resets] == ["labels"]
    assert reply.outputs["output"][0].axes["ch"].data.tolist() == ["vx", "vy"]
    np.testing.assert_allclose(
        reply.outputs["output"][0].data, whole_gru(folder, SAMPLES[100:, ::-1]), **CLOSE
    )
    with networked.open(GRU[:-1] + ", channels=[c0, c1, c2, c3, c4, c5])") as session:
        np.testing.assert_array_equal(feed(session, [signal(SAMPLES[:100]), moved]), run(networked, GRU))


def test_a_row_with_nan_is_passed_over(networked):
    holed = SAMPLES.copy()
    holed[50, 2] = np.nan
    actual = run(networked, GRU, holed)
    assert np.isnan(actual[50]).all()
    np.testing.assert_array_equal(np.delete(actual, 50, 0), run(networked, GRU, np.delete(SAMPLES, 50, 0)))


def test_a_gru_outlives_its_server_bit_for_bit(networked, start_server, folder):
    servers, chunks = [start_server(*flags_for(folder)) for _ in range(2)], cut(signal(SAMPLES), 10)
    failover = axdsp.Failover(replay_requests=4)
    with (
        axdsp.connect([each.url for each in servers], failover=failover) as client,
        client.open(GRU) as session,
    ):
        before = feed(session, chunks[:11])
        next(each for each in servers if each.url == session.address).kill()
        after = feed(session, chunks[11:])
    np.testing.assert_array_equal(np.concatenate([before, after]), run(networked, GRU))


def test_it_has_the_properties_of_a_stage(folder):
    result = run_program("test-plugin", ONNX, flags_for(folder)[1], "-p", GRU)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_snapshot_needs_the_very_same_model(networked, folder, tmp_path):
    with networked.open("onnx(model=mlp)") as session:
        saved = session.snapshot()
    digest = hashlib.sha256((folder / "mlp.onnx").read_bytes()).hexdigest()
    for cause in ("no model called", "here it has the model mlp of SHA-256"):
        with (
            axdsp.connect("embedded", plugins=[ONNX], plugin_options={"models": tmp_path}) as other,
            pytest.raises(axdsp.Error, match=f"{digest}, but .*{cause}") as refusal,
        ):
            other.restore(saved)
        assert (refusal.value.code, refusal.value.reason) == (
            "FAILED_PRECONDITION",
            "snapshot_plugin_differs",
        )
        shutil.copy(folder / "doubles.onnx", tmp_path / "mlp.onnx")


def test_sessions_share_the_model_that_was_loaded_at_the_start(start_server, folder, tmp_path):
    shutil.copy(folder / "mlp.onnx", tmp_path)
    server = start_server(*flags_for(tmp_path))
    (tmp_path / "mlp.onnx").unlink()
    with axdsp.connect(server.url) as client:
        np.testing.assert_array_equal(*(run(client, "onnx(model=mlp)") for _ in range(2)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "onnx(model=absent)",
            'no model called "absent"; when the plug-in was loaded, its folder had apart, ',
        ),
        ('onnx(model="./mlp")', "no model called"),
        ("onnx(model=truncated)", "the model truncated is damaged"),
        ("onnx(model=empty)", "the model empty is damaged"),
        ("onnx(model=astray)", "the model astray is damaged"),
        (
            "slicer(selection=0:4) | onnx(model=mlp)",
            "takes x of shape (batch, 6), and each row here is (ch 4)",
        ),
        (
            "window(window_dur=0.04, newaxis=win, window_shift=0.04) | onnx(model=convolutional)",
            "(batch, 6, any), and each row here is (time 40, ch 6); transpose",
        ),
        ("onnx(model=gru)", "has the inputs x0, h_in; pair all but the signal"),
        ("onnx(model=gru, state=[h_in])", "as in {h_in=h_out}"),
        ("onnx(model=gru, state={h=h_out})", 'no input called "h"; it has x0, h_in'),
        (
            "onnx(model=gru, state={h_in=y})",
            "y of shape (1, 1, 2) cannot be the state h_in of shape (2, 1, 16)",
        ),
        ("onnx(model=mlp, state={x=y})", "must leave an input for the signal"),
        ("onnx(model=mlp, labels=[a])", "labels has 1 names, and the model gives 2 values"),
        ("onnx(model=with_maps, output=output_probability)", "must be a tensor"),
    ],
    ids=lambda value: value[-30:],
)
def test_check_refuses(networked, text, cause):
    with pytest.raises(axdsp.Error) as refusal:
        networked.check(text, signal(SAMPLES))
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "models=FOLDER"),
        (["models=absent"], "cannot read the folder of models"),
        (["models=.", "onnxruntime=./absent.so"], "cannot load ONNX Runtime"),
    ],
)
def test_it_does_not_load_without_its_folder_or_its_runtime(tmp_path, options, cause):
    words = ["processors", "--plugin=onnx", *(f"--plugin-option={each}" for each in options)]
    assert cause in run_program(*words, env={"AXDSP_PLUGIN_DIR": ONNX.parent}, cwd=tmp_path).stderr
