"""The run command: results, sessions over several files and inputs, state, feedback and servers."""

import contextlib
import os
import pty
import re
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from support.certificates import Authority, tls_flags
from support.tokens import Issuer, write_key_file

FILTER = "butterworth_filter(order=4, cuton=5, cutoff=20)"


def save_csv(path, values, labels="a,b,c"):
    np.savetxt(path, values, delimiter=",", header=labels, comments="")


def test_high_gamma_of_a_real_recording_agrees_with_the_reference(private, tmp_path, recordings):
    import mne
    from ezmsg.sigproc.affinetransform import CommonRereferenceTransformer
    from ezmsg.sigproc.binned_aggregate import BinnedAggregateTransformer
    from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
    from ezmsg.sigproc.math.pow import PowTransformer
    from ezmsg.sigproc.scaler import AdaptiveStandardScalerTransformer
    from ezmsg.util.messages.axisarray import AxisArray

    text = (
        "common_rereference | butterworth_filter(order=4, cuton=70, cutoff=170) | pow(exponent=2)"
        " | binned_aggregate(bin_duration=0.02, operation=mean) | adaptive_standard_scaler(time_constant=5)"
    )
    private("run", recordings.ecog_lfp.path, "--chunk", 40, "-o", "gamma.npy", "-p", text)

    stages = [
        CommonRereferenceTransformer(),
        ButterworthFilterTransformer(order=4, cuton=70, cutoff=170, coef_type="sos"),
        PowTransformer(exponent=2),
        BinnedAggregateTransformer(bin_duration=0.02),
        AdaptiveStandardScalerTransformer(time_constant=5),
    ]
    data = mne.io.read_raw_brainvision(recordings.ecog_lfp.path, verbose="error").get_data().T * 1e6
    expected = []
    for first in range(0, len(data), 40):
        axes = {"time": AxisArray.TimeAxis(fs=1000, offset=first / 1000)}
        message = AxisArray(data[first : first + 40], dims=["time", "ch"], axes=axes, key="ecog")
        for stage in stages:
            message = stage(message)
        expected.append(message.data)
    gamma = np.load(tmp_path / "gamma.npy")
    assert gamma.shape == (950, 10)
    assert_allclose(gamma, np.concatenate(expected), rtol=0, atol=1e-7)


def test_files_in_a_row_are_one_stream_whatever_the_chunks(axdsp, tmp_path, noise):
    np.save(tmp_path / "a.npy", noise[:123])
    np.save(tmp_path / "b.npy", noise[123:])
    sos = signal.butter(4, [5, 20], "bandpass", fs=100, output="sos")
    expected, _ = signal.sosfilt(sos, noise, axis=0, zi=signal.sosfilt_zi(sos)[:, :, None] * noise[0])
    results = []
    for words in [[], ["--chunk", 1], ["--chunk", 50]]:
        summary = axdsp.json("run", "a.npy", "b.npy", "--rate", 100, "-p", FILTER, "-o", "out.npy", *words)
        assert summary["resets"] == summary["gaps"] == []
        results.append((tmp_path / "out.npy").read_bytes())
    assert len(set(results)) == 1
    assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-10)


def test_a_changed_montage_is_a_reported_reset(axdsp, tmp_path, noise):
    save_csv(tmp_path / "a.csv", 1000 * noise)
    save_csv(tmp_path / "b.csv", noise, "a,x,c")
    words = ["--rate", 100, "-p", FILTER]
    (reset,) = axdsp.json("run", "a.csv", "b.csv", *words, "-o", "both.npy")["resets"]
    assert (reset["time"], reset["file"], reset["stage"], reset["reason"]) == (
        5,
        "b.csv",
        "butterworth_filter",
        "labels",
    )
    axdsp("run", "b.csv", *words, "-o", "alone.npy")
    assert_array_equal(np.load(tmp_path / "both.part2.npy"), np.load(tmp_path / "alone.npy"))
    told = axdsp("run", "a.csv", "b.csv", *words, "-o", "both.npy").stderr
    assert 'reset at 5.000 s in b.csv (labels): ch[1] "b" became "x"' in told and "1 reset" in told
    refused = axdsp("run", "a.csv", "b.csv", *words, "-o", "no.npy", "--on-layout-change", "reject", status=1)
    assert "b.csv, at 5.000 s" in refused.stderr and not (tmp_path / "no.npy").exists()


def test_a_later_file_follows_on_unless_it_has_a_clock_of_its_own(axdsp, tmp_path, noise):
    for name, start in [("a.csv", 0), ("b.csv", 60)]:
        save_csv(tmp_path / name, np.c_[start + np.arange(500) / 100, noise], "time,a,b,c")
    result = axdsp.read("a.csv", "a.csv", "b.csv")
    assert_allclose(result["time"], np.r_[0:1000, 6000:6500] / 100)
    assert [gap["time"] for gap in result["summary"]["gaps"]] == [60]
    assert axdsp.read("a.csv", "--start", 7)["time"][0] == 7


def test_gaps_and_non_finite_channels_follow_the_options(axdsp, tmp_path, noise):
    times = np.r_[0:250, 300:550] / 100
    noise[100, 1] = np.nan
    save_csv(tmp_path / "in.csv", np.c_[times, noise], "time,a,b,c")
    words = ["run", "in.csv", "-p", FILTER, "--chunk", 10, "-o", "out.npy"]
    told = axdsp(*words).stderr
    assert "gap at 3.000 s in in.csv: time jumps by +0.5 s" in told
    assert "non-finite values in channel b of in.csv, first in the chunk at 1.000 s" in told
    summary = axdsp.json(*words, "--gap-tolerance", 0.1, "--non-finite", "hold")
    assert [reset["reason"] for reset in summary["resets"]] == ["gap"]
    assert np.isfinite(np.load(tmp_path / "out.npy")).all()
    assert "at 3.000 s" in axdsp(*words, "--on-gap", "reject", status=1).stderr
    assert "at 1.000 s" in axdsp(*words, "--non-finite", "reject", status=1).stderr
    assert axdsp(*words, "--quiet").stderr == ""


def test_saved_state_continues_a_recording(private, tmp_path, noise):
    for name, part in [("all", noise), ("a", noise[:203]), ("b", noise[203:333]), ("c", noise[333:])]:
        np.save(tmp_path / f"{name}.npy", part)
    pipeline = ["-p", f"{FILTER} | downsample(factor=7)"]
    private("run", "all.npy", "--rate", 100, *pipeline, "-o", "all.npz")
    private(
        "run",
        "a.npy",
        "--rate",
        100,
        *pipeline,
        "--gap-tolerance",
        0.001,
        "-o",
        "a.npz",
        "--save-state",
        "state",
    )
    private(
        "run",
        "b.npy",
        "--rate",
        100,
        *pipeline,
        "-o",
        "b.npz",
        "--load-state",
        "state",
        "--save-state",
        "state",
    )
    summary = private.json("run", "c.npy", "--rate", 100, "-o", "c.npz", "--load-state", "state")
    assert summary["resets"] == summary["gaps"] == []
    whole, parts = np.load(tmp_path / "all.npz"), [np.load(tmp_path / f"{name}.npz") for name in "abc"]
    assert_array_equal(np.concatenate([part["data"] for part in parts]), whole["data"])
    assert_allclose(np.concatenate([part["time"] for part in parts]), whole["time"])
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0


def test_a_state_that_does_not_fit_is_refused(axdsp, tmp_path, noise):
    np.save(tmp_path / "in.npy", noise)
    words = ["run", "in.npy", "--rate", 100, "-o", "out.npy"]
    axdsp(*words, "-p", FILTER, "--save-state", "state")
    for other in ["abs", FILTER.replace("20", "30")]:
        assert "another pipeline" in axdsp(*words, "-p", other, "--load-state", "state", status=2).stderr
    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:-9])
    assert "axdsp: state: " in axdsp(*words, "--load-state", "state", status=1).stderr


@pytest.mark.parametrize("name", ["weights.npy", "weights.csv"])
def test_arrays_and_a_pipeline_file_from_windows(axdsp, tmp_path, noise, name):
    weights = np.random.default_rng(6).standard_normal((3, 2))
    np.save(tmp_path / "in.npy", noise)
    np.save(tmp_path / "weights.npy", np.asfortranarray(weights))
    np.savetxt(tmp_path / "weights.csv", weights, delimiter=",")
    np.savetxt(tmp_path / "gains.txt", [2, 3])
    (tmp_path / "mix").write_text(
        "# mix\r\naffine_transform(weights=w) | linear_transform(axis=ch, scale=g)\r\n", "utf-16"
    )
    axdsp(
        "run",
        "in.npy",
        "--rate",
        100,
        "-f",
        "mix",
        "--array",
        f"w={name}",
        "--array",
        "g=gains.txt",
        "-o",
        "out.npy",
    )
    assert_allclose(np.load(tmp_path / "out.npy"), noise @ weights * [2, 3], atol=1e-12)


def test_several_inputs(axdsp, tmp_path, noise):
    np.save(tmp_path / "a.npy", noise)
    np.save(tmp_path / "b.npy", noise[::-1])
    words = ["--rate", 100, "-p", "inputs left, right\nout = (left, right) | difference", "-o", "out.npy"]
    axdsp("run", "b.npy", "--input", "left=a.npy", *words)
    assert_array_equal(np.load(tmp_path / "out.npy"), noise - noise[::-1])
    assert "nothing feeds the input right" in axdsp("run", "a.npy", *words, status=2).stderr


@pytest.mark.parametrize(
    ("table", "period"),
    [
        ("3.005\n1.005\n", ", period=[-0.2, 0.5]"),
        ("onset\tduration\ttrial_type\n1.005\tn/a\tgo\n3.005\t0\tstop\n", ", period=[-0.2, 0.5]"),
        ("Cues of day 2\n\nTime (ms)\n1005\n3005\n", ", period=[-0.2, 0.5]"),
        ("time;start;end\n1,005;-0,2;0,5\n3,005;-0,2;0,5\n", ""),
    ],
)
def test_triggers_cut_epochs(axdsp, tmp_path, table, period):
    np.save(tmp_path / "in.npy", np.arange(500.0)[:, None])
    (tmp_path / "cues.txt").write_text(table)
    text = f"inputs signal, cues\nepochs = (signal, cues) | sampler(buffer_dur=1{period})"
    axdsp("run", "in.npy", "--rate", 100, "--triggers", "cues.txt", "-p", text, "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy").ravel(), np.r_[81:151, 281:351])


@pytest.mark.parametrize(
    ("table", "message"),
    [("onset\n", "has no row"), ("latency,type\n250,go\n", "line 2: .*no column called time or onset")],
)
def test_triggers_without_times_are_refused(axdsp, tmp_path, noise, table, message):
    np.save(tmp_path / "in.npy", noise)
    (tmp_path / "cues.txt").write_text(table)
    text = "inputs signal, cues; (signal, cues) | sampler(buffer_dur=1, period=[0, 1])"
    told = axdsp("run", "in.npy", "--rate", 100, "--triggers", "cues.txt", "-p", text, status=1).stderr
    assert re.search(message, told)


def test_a_stage_that_multiplies_the_data_gets_smaller_chunks(axdsp, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((9000, 4), "f4"))
    text = "window(newaxis=win, window_dur=2, window_shift=0.01, zero_pad_until=none)"
    assert axdsp.json("run", "in.npy", "--rate", 100, "-p", text)["outputs"][0]["rows"] == 8801


def test_realtime_is_no_faster_than_the_signal_and_shows_progress_on_a_terminal(axdsp, tmp_path, noise):
    np.save(tmp_path / "in.npy", noise)
    screen, terminal = pty.openpty()
    axdsp.env["TERM"] = "xterm"
    began, shown = time.monotonic(), b""
    with axdsp.start(
        "run", "in.npy", "--rate", 1000, "-p", "abs", "-o", "out.npy", "--realtime", stderr=terminal
    ) as run:
        os.close(terminal)
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert run.returncode == 0 and time.monotonic() - began >= 0.5
    assert b"\r[" in shown and b"%" in shown


def test_a_run_survives_the_death_of_its_server(private, start_server, noise):
    first, second = start_server(), start_server()
    words = [
        "run",
        "-",
        "--dtype",
        "float64",
        "--channels",
        3,
        "--rate",
        100,
        "-p",
        FILTER,
        "--output-format",
        "raw",
    ]
    unbroken = private(*words, stdin=noise.tobytes()).stdout
    with private.start(*words, "--server", first.url, "--server", second.url) as run:
        run.stdin.write(noise[:200].tobytes())
        run.stdin.flush()
        before = run.stdout.read(noise[:200].nbytes)
        first.kill()
        after, told = run.communicate(noise[200:].tobytes())
    assert run.returncode == 0 and before + after == unbroken
    assert f"session restored on {second.url}" in told.decode()


def test_tls_with_a_client_certificate_and_a_token(private, start_server, tmp_path, noise):
    authority, issuer = Authority(tmp_path), Issuer()
    write_key_file(tmp_path / "public.key", issuer.public_key)
    (tmp_path / "token").write_text(issuer.token() + "\r\n")
    flags = ["--tls-client-ca", authority.certificate, "--token-key", tmp_path / "public.key"]
    server = start_server(*tls_flags(authority.issue("server")), *map(str, flags))
    certificate, key = authority.issue("client")
    tls = [
        "--server",
        server.url,
        "--tls-ca",
        authority.certificate,
        "--tls-cert",
        certificate,
        "--tls-key",
        key,
    ]
    np.save(tmp_path / "in.npy", noise)
    assert_array_equal(private.read("in.npy", "--rate", 10, *tls, "--token-file", "token")["data"], noise)
    assert "token" in private.refusal("in.npy", "--rate", 10, *tls)
    assert "certificate" in private.refusal("in.npy", "--rate", 10, *tls, "--tls-server-name", "other.test")
    assert private("health", *tls, "--timeout", 60).stdout.startswith(b"alive")


def test_memory_does_not_grow_with_the_input(axdsp):
    """Compares the peak after 8 MiB with that after 128 MiB, within one run."""

    def peak_kib(run):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1])

    piece = np.zeros((8192, 64), "f4").tobytes()
    words = ["-", "--dtype", "float32", "--channels", 64, "--rate", 1000, "--chunk", 1024]
    axdsp.env["ASAN_OPTIONS"] = axdsp.env.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    with axdsp.start("run", *words, "-p", "downsample(factor=4)", "-o", "out.npz") as run:
        run.stdin.writelines([piece] * 4)
        early = peak_kib(run)
        run.stdin.writelines([piece] * 60)
        late = peak_kib(run)
        run.communicate()
    assert run.returncode == 0 and late - early < 8192


def cut_epochs(axdsp, tmp_path, onsets, stages):
    np.save(tmp_path / "in.npy", np.arange(1200.0)[:, None])
    (tmp_path / "cues.txt").write_text("onset\n" + "".join(f"{onset}\n" for onset in onsets))
    text = f"inputs signal, cues; (signal, cues) | sampler(buffer_dur=2, period=[-0.2, 0.8]{stages}"
    return axdsp("run", "in.npy", "--rate", 100, "--triggers", "cues.txt", "-p", text, "-o", "out.npy").stderr


@pytest.mark.parametrize(
    "stages", [")", ") | abs", ") | spectrum", ") | downsample(factor=2)", ", estimate_alignment=false)"]
)
def test_triggers_that_the_signal_does_not_reach_are_reported(axdsp, tmp_path, stages):
    told = cut_epochs(axdsp, tmp_path, [0.1 / 3, 2, 2, 5.12, 11.9, 30], stages)
    assert re.search("2 of 6 triggers gave neither .* at 11.9, 30 s;", told)
    assert "neither" not in cut_epochs(axdsp, tmp_path, [0.1 / 3, 2, 2, 5.12], stages)


def test_unanswered_triggers_are_reported_after_any_number_of_rejections(axdsp, tmp_path):
    told = cut_epochs(axdsp, tmp_path, [*range(-30, 0), *range(20, 50)], ")")
    assert re.search("30 of 60 triggers gave neither .* at 20, 21, .* 39 s and later", told)
