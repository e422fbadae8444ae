"""Tables as headsets save them: their clocks, their counters and their columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RATE = 256.03


def on_arrival(random, rows, packet, interval, stalls=0):
    """When each row's packet arrives over a link that sends every `interval`, and stalls for a while."""
    sent = (np.arange(rows // packet) + 1) * packet / RATE
    arrival = np.ceil((sent + random.exponential(0.002, sent.size)) / interval) * interval
    arrival[random.integers(20, sent.size - 20, stalls)] += random.uniform(0.1, 0.4, stalls)
    return np.repeat(np.maximum.accumulate(arrival), packet)


CLOCKS = {
    "counted back from arrival": lambda r, n: on_arrival(r, n, 12, 0.0075) + (np.arange(n) % 12 - 11) / 256,
    "with stalls": lambda r, n: on_arrival(r, n, 12, 0.015, stalls=6) + (np.arange(n) % 12 - 11) / 256,
    "one stamp a packet": lambda r, n: on_arrival(r, n, 12, 0.0075),
    "stamped while unpacking": lambda r, n: on_arrival(r, n, 12, 0.0075) + np.arange(n) % 12 * 2e-4,
    "jitter on each row": lambda r, n: np.arange(n) / RATE + r.normal(0, 0.002, n),
    "ticks of Windows": lambda r, n: np.floor(np.arange(n) / RATE * 64) / 64,
    "whole seconds": lambda r, n: np.floor(np.arange(n) / RATE + 0.4),
}


def table(times, form=".3f"):
    return ("timestamps,TP9\n" + "".join(f"{time:{form}},1.5\n" for time in times)).encode()


@pytest.mark.parametrize(
    "clock", [pytest.param(name, marks=[pytest.mark.slow] * (i > 1)) for i, name in enumerate(CLOCKS)]
)
def test_the_rate_is_fitted_to_the_whole_clock(axdsp, tmp_path, clock):
    times = 1.7e9 + CLOCKS[clock](np.random.default_rng(1), 24000)
    (tmp_path / "in.csv").write_bytes(table(times))
    info = axdsp.json("info", "in.csv")
    assert info["rate"] == pytest.approx(RATE, abs=0.04) and not info["gaps"]
    assert info["start"] == pytest.approx(np.mean(times - np.arange(24000) / RATE), abs=0.01)
    if clock != "whole seconds":
        info = axdsp.json("info", "-", stdin=table(times))
        assert info["rate"] == pytest.approx(RATE, abs=0.3) and not info["gaps"]


@pytest.mark.slow
@pytest.mark.parametrize("clock", list(CLOCKS)[:-1])
def test_lost_packets_show_through_jitter(axdsp, tmp_path, clock):
    times = 1.7e9 + CLOCKS[clock](np.random.default_rng(2), 24000)
    (tmp_path / "in.csv").write_bytes(table(np.delete(times, np.r_[1200:1224, 9000:9600, 18000:18024])))
    info = axdsp.json("info", "in.csv")
    assert info["rate"] == pytest.approx(RATE, abs=0.05)
    assert_allclose([gap["jump"] * RATE for gap in info["gaps"]], [24, 600, 24], atol=4)


def gaps_and_rate(axdsp, times, form):
    (axdsp.folder / "in.csv").write_bytes(table(1.7e9 + times, form))
    info = axdsp.json("info", "in.csv")
    return [round(gap["jump"] * info["rate"]) for gap in info["gaps"]], info["rate"]


def test_late_stamps_of_an_even_clock_are_no_gaps(axdsp):
    times = np.arange(9000) / 500
    times[[700, 5000]] += 0.007
    times[6000:6040] = times[6040]
    assert gaps_and_rate(axdsp, np.delete(times, 8000), ".5f") == ([1], 500)


@pytest.mark.parametrize(("rate", "ticks"), [(52, 64), (60, 64), (90, 100), (1000, 1)])
def test_a_coarse_clock(axdsp, rate, ticks):
    times = np.floor((np.arange(40 * rate) / rate + 0.3) * ticks) / ticks
    assert gaps_and_rate(axdsp, times, ".4f") == ([], pytest.approx(rate, rel=5e-4))


def test_rows_that_are_often_lost_are_no_coarse_clock(axdsp):
    kept = np.flatnonzero(np.random.default_rng(3).random(3000) > 0.1)
    lost = np.diff(kept) - 1
    assert gaps_and_rate(axdsp, kept / 250, ".3f") == (list(lost[lost > 0]), 250)


def test_packets_that_are_stamped_in_a_tight_loop(axdsp):
    times = on_arrival(np.random.default_rng(4), 12000, 12, 1e-4) + np.arange(12000) % 12 * 1e-5
    assert gaps_and_rate(axdsp, times, ".6f") == ([], pytest.approx(RATE, abs=0.04))


def test_a_clock_that_changes_its_pace(axdsp):
    def given(later_step):
        (axdsp.folder / "in.csv").write_bytes(table(np.cumsum([0.004] * 6000 + [later_step] * 6000), ".6f"))
        return "in.csv"

    assert "too uneven to give a rate" in axdsp.refusal(given(0.005))
    assert "its clock wanders" in axdsp.read(given(0.00401))["notes"]
    assert (
        "its clock is 0.02 s from" in axdsp.read("-", stdin=(axdsp.folder / "in.csv").read_bytes())["notes"]
    )


@pytest.mark.parametrize(("scale", "rate"), [(1e3, 250), (1e3, 2000), (1e6, 250), (1e9, 250), (1, 1)])
def test_unix_times_tell_their_unit_by_their_size(axdsp, scale, rate):
    result = axdsp.read("-", stdin=table((1.7e9 + np.arange(3000) / rate) * scale, ".1f"))
    assert result["rate"] == rate and result["time"][0] == pytest.approx(1.7e9, abs=1e-6)


def test_microseconds_since_a_board_started_are_no_unix_time(axdsp):
    assert "--time-unit" in axdsp.refusal("-", stdin=table(1.7e9 + np.arange(100) * 4000))


@pytest.mark.slow
def test_public_muse_files_against_pandas(axdsp, recordings):
    import pandas

    for path in sorted(recordings.directory.glob("*_muse_csv/*.csv")):
        expected, info = pandas.read_csv(path).to_numpy(), axdsp.json("info", path)
        assert_array_equal(axdsp.read(path)["data"], expected[:, 1:-1])
        step = np.polyfit(np.arange(len(expected)), expected[:, 0] - expected[0, 0], 1)[0]
        assert info["rate"] == pytest.approx(1 / step, abs=0.005) and not info["gaps"]
        rows = [(event["time"] - info["start"]) * info["rate"] for event in info["events"]]
        assert_allclose(rows, np.flatnonzero(expected[:, -1]), atol=1e-3)


@pytest.mark.parametrize(("stride", "rate"), [(1, 250), (2, 125)])
def test_the_counter_of_openbci_shows_lost_rows(axdsp, stride, rate):
    kept = np.delete(np.arange(3000), np.r_[255, 500:600, 1000:1700])
    text = f"%OpenBCI Raw EXG Data\n%Sample Rate = {rate} Hz\n"
    text += "Sample Index, EXG Channel 0, Timestamp, Marker Channel\n"
    text += "".join(
        f"{i * stride % 256}.0, 1.5, {1.7e9 + i // 10 * 10 / rate}, {7 * (i == 2000)}\n" for i in kept
    )
    assert_allclose(axdsp.read("-", stdin=text.encode())["time"], kept / rate)
    (event,) = axdsp.json("info", "-", stdin=text.encode())["events"]
    assert (event["time"], event["label"]) == (pytest.approx(2000 / rate), "7")


def test_openbci_as_pandas_saves_it_again(axdsp):
    kept = np.delete(np.arange(3000), np.r_[250:262, 1000:1700])
    text = "Timestamp,EXG Channel 0,Accel Channel 0,Sample Index\n"
    text += "".join(f"{1.7e9 + i // 10 / 25:.3f},1.5,0.1,{i % 256}\n" for i in kept)
    (axdsp.folder / "in.csv").write_text(text)
    result = axdsp.read("in.csv")
    assert list(result["ch"]) == ["EXG Channel 0"] and result["rate"] == pytest.approx(250, abs=0.1)
    assert_allclose(result["time"] * result["rate"], kept)


def test_the_public_openbci_and_mind_monitor_files(axdsp, recordings):
    info = axdsp.json("info", next(recordings.directory.glob("openbci_txt/*.txt")))
    assert (info["rate"], info["rows"], len(info["channels"]), info["gaps"]) == (250, 22490, 8, [])
    path = next(recordings.directory.glob("mind_monitor_csv/*.csv"))
    assert_array_equal(
        axdsp.read(path)["data"], np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(21, 25))
    )


EEG = np.random.default_rng(7).normal(4200, 20, (600, 2)).round(2)
EMOTIV_PRO = (
    "title:t, start timestamp:1600000000.0, channels:11, sampling rate:eeg_128;mot_32;pm_0.1, samples:600\n"
    "Timestamp,OriginalTimestamp,EEG.Counter,EEG.Interpolated,EEG.AF3,EEG.Pz,EEG.RawCq,EEG.Battery,"
    "MarkerIndex,MarkerValueInt,CQ.AF3,POW.AF3.Alpha\n"
) + "".join(
    f"{1.6e9 + i / 128.01:.6f},{1.6e9 + i / 128:.6f},{i % 128},0,{a},{b},500,4,"
    f"{'1,9' if i == 300 else ','},4,{'' if i % 16 else 1.5}\n"
    for i, (a, b) in enumerate(EEG)
)
OLDER_EMOTIV = (
    "title:t, recorded:04.03.21 10.20.30, sampling:128, subject:s, "
    "labels:COUNTER INTERPOLATED AF3 Pz RAW_CQ CQ_AF3 GYROX MARKER, chan:8, units:emotiv\n"
) + "".join(f"{(i + 50) % 129},0,{a},{b},500,4,1700,{9 * (i == 300)}\n" for i, (a, b) in enumerate(EEG))
MIND_MONITOR = "TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,HeadBandOn,Battery,Elements\n" + "".join(
    f"2021-03-04 10:20:{i / 128:06.3f},,,,,,/muse/elements/blink\n" * (i in (0, 300))
    + f"2021-03-04 10:20:{i / 128:06.3f},0.3,{a},{b},1,88.5\n"
    for i, (a, b) in enumerate(EEG)
)


@pytest.mark.parametrize(
    ("text", "labels", "events"),
    [
        (EMOTIV_PRO, ["EEG.AF3", "EEG.Pz"], {300: "9"}),
        (OLDER_EMOTIV, ["AF3", "Pz"], {300: "9"}),
        (MIND_MONITOR, ["RAW_TP9", "RAW_AF7"], dict.fromkeys([0, 300], "/muse/elements/blink")),
    ],
    ids=["EmotivPRO", "older Emotiv", "Mind Monitor"],
)
def test_a_device_gives_its_electrodes_and_its_markers(axdsp, tmp_path, text, labels, events):
    for contents in [text.encode(), text.replace("\n", "\r\n").encode("utf-16")]:
        (tmp_path / "in.csv").write_bytes(contents)
        result, info = axdsp.read("in.csv"), axdsp.json("info", "in.csv")
        assert_array_equal(result["data"], EEG)
        assert (list(result["ch"]), result["rate"], result["unit"], info["gaps"]) == (labels, 128, "µV", [])
        assert {round((e["time"] - info["start"]) * 128): e["label"] for e in info["events"]} == events
