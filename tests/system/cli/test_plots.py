"""The SVG plots: well formed, labelled, and true to the numbers."""

import base64
import re
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal


class Picture:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.texts = [text.text for text in self.all("text")]
        self.frames = [rect for rect in self.all("rect") if rect.get("class") == "tick"]

    def all(self, tag):
        return self.root.findall(f"{{*}}{tag}")

    def points(self, index):
        return np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", self.all("path")[index].get("d")), float)

    def shades(self, index):
        """The palette indices of an embedded heat map, top row first."""
        link = self.all("image")[index].get("{http://www.w3.org/1999/xlink}href")
        png = base64.b64decode(link.split(",")[1])
        width, height = struct.unpack(">II", png[16:24])
        lines = zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :])
        return np.frombuffer(lines, "u1").reshape(height, width + 1)[:, 1:]

    def ticks(self, style, labels, coordinate, shift=0):
        found = {text.text: text for text in reversed(self.all("text")) if text.get("class") == style}
        return [float(found[label].get(coordinate)) + shift for label in labels]


def test_traces_have_labels_and_the_reset_is_marked_at_its_time(axdsp, tmp_path, noise):
    np.savetxt(tmp_path / "a.csv", noise, delimiter=",", header="<script>,a&b,c", comments="")
    np.savetxt(tmp_path / "b.csv", noise[:300], delimiter=",", header="x,y,z", comments="")
    axdsp("run", "a.csv", "b.csv", "--rate", 100, "-p", "ewma(time_constant=1)", "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    assert {"input", "output", "time (s)", "<script>", "a&b", "then y", "reset: labels"} <= set(picture.texts)
    marks = [float(line.get("x1")) for line in picture.all("line") if line.get("class") == "mark"]
    assert marks == picture.ticks("middle", ["5", "5"], "x")
    assert np.corrcoef(picture.points(0)[:, 1], np.r_[noise[:, 0], noise[:300, 0]])[0, 1] < -0.999


def test_a_spectrogram_shows_a_tone_at_its_frequency(axdsp, tmp_path):
    times = np.arange(2000) / 100
    tone = np.sin(2 * np.pi * np.where(times < 10, 10, 40) * times)
    np.save(tmp_path / "in.npy", (tone + np.random.default_rng(7).normal(0, 0.1, 2000))[:, None])
    text = "window(newaxis=win, window_dur=1, window_shift=0.1) | spectrum(axis=time)"
    axdsp("run", "in.npy", "--rate", 100, "-p", text, "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    shades, top = picture.shades(0), float(picture.frames[1].get("y"))
    brightest = [top + np.flatnonzero(column == column.max()).mean() for column in shades.T[[200, 550]]]
    assert_allclose(brightest, picture.ticks("end", ["10", "40"], "y", -4), atol=4)
    assert "freq (Hz)" in picture.texts


def test_many_channels_of_any_length_make_a_small_heat_map(axdsp, tmp_path):
    values = np.random.default_rng(8).standard_normal((20_000, 40), "f4")
    values[10_000:, :10] *= 10
    np.save(tmp_path / "in.npy", values)
    axdsp("run", "in.npy", "--rate", 1000, "-p", "", "--plot", "out.svg")
    shades = Picture(tmp_path / "out.svg").shades(0)
    assert shades[:60, 370:].min() > 2 * max(shades[70:].max(), shades[:, :350].max())
    assert (tmp_path / "out.svg").stat().st_size < 200_000


@pytest.mark.parametrize(
    "values", [np.zeros((0, 2)), np.ones((1, 2)), np.full((9, 20), np.nan), np.eye(30) * 1e308]
)
def test_odd_data_still_makes_a_sound_picture(axdsp, tmp_path, values):
    np.save(tmp_path / "in.npy", values)
    axdsp("run", "in.npy", "--rate", 100, "-p", "", "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    places = [value for node in picture.root.iter() for name, value in node.items() if "href" not in name]
    assert len(picture.frames) == 2 and not re.search("nan|inf", " ".join(places))


B, A = signal.butter(3, 20, fs=250)


@pytest.mark.parametrize(
    ("text", "b_and_a", "passes"),
    [
        ("butterworth_filter(order=4, cuton=8, cutoff=30)", signal.butter(4, [8, 30], "bandpass", fs=250), 1),
        ("butterworth_filter(order=2, cutoff=20)", signal.butter(2, 20, fs=250), 1),
        ("butterworth_zero_phase(order=3, cutoff=20)", (B, A), 2),
        (f"filter(coefs={{b={B.tolist()}, a={A.tolist()}}})", (B, A), 1),
        ("filter(coefs={b=[0.5, 0.25], a=[1]})", ([0.5, 0.25], [1]), 1),
    ],
)
def test_the_response_is_scipys(axdsp, tmp_path, text, b_and_a, passes):
    axdsp("check", "--rate", 250, "-p", text, "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    x, y = picture.points(0).T
    at_10, at_100 = picture.ticks("middle", ["10", "100"], "x")
    at_0, at_minus_40 = picture.ticks("end", ["0", "-40"], "y", -4)
    frequencies, gains = 10 * 10 ** ((x - at_10) / (at_100 - at_10)), -40 * (y - at_0) / (at_minus_40 - at_0)
    _, expected = signal.freqz(*b_and_a, frequencies, fs=250)
    assert len(x) > 500
    assert_allclose(gains, np.maximum(20 * passes * np.log10(np.abs(expected)), -100), atol=0.4)
    assert "no filter" in axdsp("check", "--rate", 250, "-p", "abs", "--plot", "no.svg", status=1).stderr


def test_a_narrow_notch_is_drawn_to_its_bottom(axdsp, tmp_path):
    axdsp("check", "--rate", 250, "-p", "comb_filter(fundamental_freq=50)", "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    x, y = picture.points(0).T
    at_bottom = x[y == picture.ticks("end", ["-100"], "y", -4)[0]]
    assert_allclose(at_bottom, picture.ticks("middle", ["50", "100"], "x"), atol=0.2)


@pytest.mark.parametrize("lengths", [(200, 50), (50, 200), (1000, 300)])
def test_a_tone_stays_at_its_frequency_when_the_bins_change(axdsp, tmp_path, lengths):
    for name, length in zip("ab", lengths, strict=True):
        tone = np.sin(2 * np.pi * 20 * np.arange(length) / 100)
        np.save(tmp_path / f"{name}.npy", (tone + np.random.default_rng(7).normal(0, 0.1, length))[:, None])
    text = "spectrum(transform=rel_power)"
    axdsp("run", "a.npy", "b.npy", "--rate", 100, "--chunk", 1000, "-p", text, "--plot", "out.svg")
    picture = Picture(tmp_path / "out.svg")
    shades, top = picture.shades(0), float(picture.frames[1].get("y"))
    brightest = [top + np.flatnonzero(column == column.max()).mean() for column in shades.T[[100, -100]]]
    assert_allclose(brightest, picture.ticks("end", ["20", "20"], "y", -4), atol=6)
    assert shades.all()
