"""Plug-ins: loading them, all that their stages can do, and snapshots that need them."""

import numpy as np
import pytest

import axdsp
from support import paths
from support.plugins import plugin, run_program
from support.server import Server

SAMPLES = np.random.default_rng(0).standard_normal((40, 3))


def chunk(data, first=0, labels="abc"):
    return axdsp.AxisArray.from_samples(np.array(data, float), 100, offset=first / 100, labels=list(labels))


def data_of(reply):
    return np.concatenate([each.data for each in reply.outputs["output"]])


def peaks_of(samples, time_constant):
    peaks = [np.zeros(samples.shape[1])]
    for row in samples:
        peaks.append(np.maximum(abs(row), peaks[-1] * np.exp(-0.01 / time_constant)))
    return np.array(peaks[1:])


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A client of a server with plug-ins."""
    flags = [f"--plugin={plugin(name)}" for name in ("peak_hold", "assorted", "faulty")]
    server = Server(tmp_path_factory.mktemp("server"), *flags, "--plugin-option", "level=5")
    with axdsp.connect(server.url) as client:
        yield client
    server.stop()


def test_the_example_gives_the_same_bits_however_it_is_run(extended, tmp_path):
    text = "peak_hold(time_constant=0.1)"
    with extended.open(text) as session:
        served = data_of(session.process(chunk(SAMPLES)))
    np.testing.assert_allclose(served, peaks_of(SAMPLES, 0.1), rtol=1e-14)
    with axdsp.open(text, plugins=[plugin("peak_hold")]) as session:
        np.testing.assert_array_equal(data_of(session.process(chunk(SAMPLES))), served)
    np.save(tmp_path / "in.npy", SAMPLES)
    words = ["run", "in.npy", "--rate=100", "-p", text, "-o", "out.npy", "--plugin", plugin("peak_hold")]
    assert run_program(*words, cwd=tmp_path).returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), served)


def test_a_private_server_loads_plugins_too(monkeypatch):
    monkeypatch.setenv("AXDSP_SERVER_PROGRAM", str(paths.SERVER))
    with (
        axdsp.connect(plugins=[plugin("assorted")], plugin_options={"level": 3}) as client,
        client.open("recite") as session,
    ):
        assert data_of(session.process(chunk(SAMPLES)))[0, 3] == 3


def test_its_stages_are_listed_and_checked(extended):
    (info,) = extended.processors("peak_hold")
    assert (info.family, info.settings[0].name, info.settings[0].live) == ("plugin", "time_constant", True)
    listing = run_program("processors", "--plugin", "peak_hold.so", cwd=plugin("peak_hold").parent).stdout
    assert "Follows each channel's peaks." in listing.partition("plugin:")[2]
    (report,) = extended.check("blocks(length=5)", chunk(SAMPLES)).stages
    assert (report.delay, report.facts["length"]) == (pytest.approx(0.04), 5)
    assert (
        "time_constant=0 must be a number from 1e-09"
        in run_program("check", "-p", "peak_hold(time_constant=0)", "--plugin", plugin("peak_hold")).stderr
    )


def test_a_client_cannot_name_a_file(server):
    with pytest.raises(axdsp.Error, match="--plugin"):
        axdsp.connect(server.url, plugins=[plugin("peak_hold")])
    assert run_program("processors", "--server", server.url, "--plugin", plugin("peak_hold")).returncode == 2


@pytest.mark.parametrize(
    ("names", "option", "cause"),
    [
        (["absent"], None, "No such file"),
        (["other_major"], None, "built for version 2.1 of the plug-in interface, and this axdsp has 1.1"),
        (["later_minor"], None, "built for version 1.99"),
        (["no_entry"], None, "lacks the symbol axdsp_plugin_entry"),
        (["named_as_built_in"], None, "its stage ewma: a built-in processor has that name"),
        (["peak_hold", "named_as_peak_hold"], None, "peak_hold.so already has one of that name"),
        (["assorted", "assorted_later"], None, "it is called assorted, and so is"),
        (["badly_named"], None, "needs a name of letters"),
        (["bad_default"], None, "the setting fault: its default"),
        (["assorted"], "level=-1", "level must not be negative"),
        (["assorted"], "levle=1", 'no plug-in takes the option "levle"'),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_plugin_stops_the_start(names, option, cause):
    flags = [f"--plugin={plugin(name)}" for name in names] + ([f"--plugin-option={option}"] if option else [])
    result = run_program(
        "--listen=tcp://127.0.0.1:0", "--exit-on-eof", *flags, program=paths.SERVER, input=""
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr.replace('\\"', '"')
    with pytest.raises(axdsp.Error) as refusal:
        axdsp.connect(
            "embedded",
            plugins=[*map(plugin, names)],
            plugin_options=dict([option.split("=")] if option else []),
        )
    assert cause in str(refusal.value)


def test_every_type_of_setting_reaches_the_stage(extended):
    with extended.open("recite(flag=true, amount=2.5, mode=slow, names=[p, q], extra={z=7})") as session:
        (out,) = session.process(chunk(SAMPLES)).outputs["output"]
        assert dict(zip(out.axes["ch"].data, out.data[0], strict=True)) == {
            "slow": 1,
            "q": 2.5,
            "z": 7,
            "a": 5,
        }
        with pytest.raises(axdsp.Error, match="flag=true needs an amount"):
            session.update("recite", amount=None)


def test_a_live_setting_keeps_state_and_a_relabel_resets_it(extended):
    with extended.open("peak_hold(time_constant=1e9)") as session:
        session.process(chunk([[8, 8, 8]]))
        session.update("peak_hold", time_constant=0.01 / np.log(2))
        np.testing.assert_allclose(data_of(session.process(chunk([[0, 0, 0]], 1))), 4)
        reply = session.process(chunk([[0, 0, 0]], 2, "abd"))
        assert [reset.reason for reset in reply.resets] == ["labels"]
        assert not data_of(reply).any()


def test_a_history_a_new_layout_and_finish(extended):
    with extended.open("blocks(length=7)") as session:
        replies = [
            session.process(chunk(SAMPLES[:10])),
            session.process(chunk(SAMPLES[10:], 10)),
            session.finish(),
        ]
    chunks = [each for reply in replies for each in reply.outputs["output"]]
    assert (chunks[0].dims, chunks[0].axes["end"].gain) == (["time", "ch", "end"], pytest.approx(0.06))
    assert chunks[0].axes["time"].gain == pytest.approx(0.07)
    np.testing.assert_allclose([each.axes["time"].offset for each in chunks], np.arange(6) * 0.07, atol=1e-12)
    expected = np.stack([SAMPLES[::7], SAMPLES[[6, 13, 20, 27, 34, 39]]], -1).astype("f4")
    np.testing.assert_array_equal(np.concatenate([*map(data_of, replies)]), expected, strict=True)


def test_state_goes_with_its_label(extended):
    with extended.open("age", on_layout_change="remap") as session:
        session.process(chunk(SAMPLES[:5]))
        assert data_of(session.process(chunk(SAMPLES[:1], 5, "dca"))).tolist() == [[-100, 5, 5]]


def test_calibration_and_notices(extended):
    with extended.open("tare") as session, extended.open("tare") as later:
        reply = session.process(chunk([[1, np.nan, 3]]))
        assert [(notice.kind, notice.values) for notice in reply.notices] == [
            ("tared", {"zero": z}) for z in (1, 3)
        ]
        assert [list(each.channels) for each in reply.uncalibrated] == [["b"]]
        assert data_of(session.process(chunk([[10, 10, 10]], 1, "cab"))).tolist() == [[7, 9, 0]]
        later.load_calibration(session.calibration())
        assert data_of(later.process(chunk([[0, 0, 0]]))).tolist() == [[-1, -10, -3]]


def test_weights_and_models_are_bound_to_names(extended):
    with extended.open("weigh(weights=[1, 10], channels=[c, a])") as session:
        assert data_of(session.process(chunk([[1, 2, 3]]))) == 13
        assert data_of(session.process(chunk([[3, 1]], 1, "ca"))) == 13
    with extended.open("weigh(weights=[1, 10, 100])") as session:
        session.process(chunk([[1, 2, 3]]))
        assert [notice.kind for notice in session.process(chunk([[1, 2, 3]], 1, "cab")).notices] == [
            "bound_by_position"
        ]
    with pytest.raises(axdsp.Error, match='"b"'):
        extended.check("weigh_all(weights=[1, 10], channels=[c, a])", chunk([[1, 2, 3]]))
    with extended.open("first_row") as session:
        session.process(chunk([[1, 10, 100]]))
        assert data_of(session.process(chunk([[3, 1, 2]], 1, "cab"))) == 321


@pytest.mark.parametrize(
    ("fault", "cause"), [("misspelt", "read the setting falt"), ("late", "in a callback that may not")]
)
def test_a_misuse_of_the_interface_is_an_error(extended, fault, cause):
    with extended.open(f"total(fault={fault})") as session, pytest.raises(axdsp.Error, match=cause):
        session.process(chunk(SAMPLES))


def test_a_snapshot_names_its_plugins(extended, client):
    with extended.open("abs | tare") as session:
        session.process(chunk([[1, 2, 3]]))
        saved = session.snapshot()
    with pytest.raises(axdsp.Error, match=r"needs tare from the plug-in assorted, version 2\.0") as refusal:
        client.restore(saved)
    assert (refusal.value.code, refusal.value.reason) == ("FAILED_PRECONDITION", "snapshot_needs_plugin")
    for name, kinds in (("assorted", []), ("assorted_later", ["plugin_changed"])):
        with axdsp.connect("embedded", plugins=[plugin(name)]) as other, other.restore(saved) as session:
            assert [notice.kind for notice in session.notices if "plugin" in notice.kind] == kinds
            assert data_of(session.process(chunk([[5, 5, 5]], 1))).tolist() == [[4, 3, 2]]


def test_a_stage_outlives_its_server(start_server):
    servers = [start_server("--plugin", plugin("peak_hold")) for _ in range(2)]
    with axdsp.connect([each.url for each in servers]) as client, client.open("peak_hold") as session:
        before = data_of(session.process(chunk(SAMPLES[:20])))
        next(each for each in servers if each.url == session.address).kill()
        after = data_of(session.process(chunk(SAMPLES[20:], 20)))
    np.testing.assert_allclose(np.concatenate([before, after]), peaks_of(SAMPLES, 1), rtol=1e-14)


def failed_properties(*words):
    result = run_program("test-plugin", *words)
    failed = [line.partition("FAILED")[0].strip() for line in result.stdout.splitlines() if "FAILED" in line]
    assert result.returncode == bool(failed), result.stdout + result.stderr
    return failed, result.stdout


@pytest.mark.parametrize(
    ("name", "stages"), [("peak_hold", 1), ("assorted", 8), ("faulty", 1), ("earlier_minor", 1)]
)
def test_sound_stages_pass_test_plugin(name, stages):
    failed, report = failed_properties(plugin(name))
    assert (failed, report.count("passed")) == ([], 8 * stages), report


def test_test_plugin_catches_a_static_variable():
    failed, report = failed_properties(plugin("hides_state"))
    assert {"isolation", "undo", "restore"} <= set(failed)
    assert "static variable" in report


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("undeclared", ["undo", "restore", "remap"]),
        ("forgetful", ["any cut"]),
        ("unannounced", ["undo"]),
        ("poisoned", ["NaN"]),
        ("positional", ["remap"]),
        ("late", ["example"]),
    ],
)
def test_test_plugin_says_which_property_fails(fault, expected):
    assert failed_properties(plugin("faulty"), "-p", f"total(fault={fault})")[0] == expected
