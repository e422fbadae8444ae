"""The scope's page in headless Chromium: what it draws, read back from its pixels, and what it says."""

import re

import numpy as np
import pytest

import axdsp
from support.server import wait_until

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=f()>"


def sines(*amplitudes, hertz=5):
    return lambda times: np.outer(np.sin(2 * np.pi * hertz * times), amplitudes)


def fill(rig, screen, seconds=6):
    """Streams for longer than the plot is wide, and waits until the page has caught up."""
    end = rig.time + seconds
    rig.run_until(lambda: rig.time >= end, "the plot to fill")
    wait_until(
        lambda: abs(float(screen.text("#readout").rstrip(" s") or 0) - rig.time) < 0.15, "the last rows"
    )


def height_of(ink):
    return np.ptp(np.flatnonzero(ink.any(axis=1))) if ink.any() else 0


def test_traces_agree_with_their_scale_bar_and_obey_the_keys(watch):
    rig, screen = watch("", sines(30, 40, 40, 20), labels=["Fz", "Cz", "C3", "Oz"])

    def swing_of_lane(lane, lanes):
        # In one step, since a redraw replaces the element.
        bar = screen.page.evaluate("document.querySelector('#legend .scale').getBoundingClientRect().height")
        return height_of(np.array_split(screen.ink(), lanes)[lane]) * float(screen.text("#legend span")) / bar

    def cycles():
        ink = screen.ink()
        return np.count_nonzero(np.diff(ink[len(ink) // 2 - 20].astype(int)) == 1) / 2

    fill(rig, screen)
    assert (screen.view(), screen.texts("#labels span")) == ("Traces", ["Fz", "Cz", "C3", "Oz"])
    screen.press("ArrowDown")  # so that no trace reaches into its neighbour's lane
    for lane, swing in [(0, 60), (3, 40)]:
        rig.run_until(lambda: swing_of_lane(lane, 4) == pytest.approx(swing, rel=0.1), "the true size")  # noqa: B023

    screen.press("ArrowUp", "/", "c")
    wait_until(lambda: screen.texts("#labels span") == ["Cz", "C3"], "the search")
    screen.press("z", "Enter")
    wait_until(lambda: abs(cycles() - 25) <= 1, "5 s of one channel")
    screen.press("ArrowLeft")
    screen.settle(rig)
    rig.run_until(lambda: abs(cycles() - 10) <= 1, "2 s")
    # At a gain of 1 the plot's edge may clip the trace, so 0.5 is compared with 0.2.
    screen.press("ArrowDown", "ArrowDown")
    screen.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    before = height_of(screen.ink())
    screen.press("ArrowDown")
    wait_until(lambda: height_of(screen.ink()) == pytest.approx(0.4 * before, abs=3), "a lower gain")
    assert swing_of_lane(0, 1) == pytest.approx(80, rel=0.1)

    screen.press("Escape", "[", "PageDown")
    wait_until(lambda: screen.texts("#labels span") == ["C3", "Oz"], "the other half of the channels")
    fill(rig, screen, 0.25)
    screen.press(" ")
    paused_at = screen.text("#readout")
    rig.labels = ["Fz", "Cz", "C3", "O1"]
    rig.run_until(lambda: "O1" in screen.text("#labels span"), "news to come during the pause")
    assert screen.text("#readout") == paused_at
    screen.press(" ")
    rig.run_until(lambda: screen.text("#readout") != paused_at, "the pause to end")

    assert np.median(screen.pixels()) < 40
    screen.press("t")
    wait_until(lambda: np.median(screen.pixels()) > 220, "the light theme")


def test_the_graph_leads_to_a_raster_a_spectrogram_a_path_and_bars(watch):
    pipeline = """
        events  = input | threshold_crossing(threshold=0.5)
        spectra = input | slicer(selection=hum) | spectrogram(window_dur=0.1, window_shift=0.05)
        hand    = input | slicer(selection="x,y") | downsample(factor=10)
        votes   = input | slicer(selection="left,right,rest") | modify_axis(name_map={ch=class})
    """
    noise = np.random.default_rng(0)

    def signal(times):
        hum = 0.1 * np.sin(2 * np.pi * 125 * times) + noise.normal(0, 0.002, len(times))
        turn = 2 * np.pi * times
        return np.stack(np.broadcast_arrays(np.cos(turn), 0.4 * np.sin(turn), hum, 0.1, 0.4, 0.2), axis=1)

    rig, screen = watch(pipeline, signal, labels=["x", "y", "hum", "left", "right", "rest"])
    figures = re.compile(r"[1-9][\d.]* [nµm]?s\s+·\s+100 Hz . 2")
    rig.run_until(lambda: figures.fullmatch(screen.text("[data-stage=hand] small")), "a time and a rate")

    def show(stage, view):
        screen.choose(stage)
        screen.page.mouse.move(0, 0)
        rig.run_until(lambda: screen.view() == view and screen.ink().any(), view)
        screen.settle(rig)
        fill(rig, screen)

    show("events", "Raster")
    lanes = np.array_split(screen.ink(), 6)
    assert [lane.any() for lane in lanes] == [True] + [False] * 5
    ticks = np.flatnonzero(np.diff(lanes[0].any(axis=0).astype(int)) == 1)
    assert np.diff(ticks) == pytest.approx([lanes[0].shape[1] / 5] * 4, abs=3)

    show("spectra", "Heat map")
    lightness = screen.pixels().sum(axis=(1, 2))
    assert 500 * (1 - lightness.argmax() / len(lightness)) == pytest.approx(125, abs=25)

    show("hand", "Path")
    ink = screen.ink()[30:]
    assert height_of(ink) / height_of(ink.T) == pytest.approx(0.4, abs=0.06)

    show("votes", "Bars")
    ink = screen.ink() | (screen.pixels().max(axis=2) > 70)
    lengths = [lane[len(lane) // 2 + 15].sum() for lane in np.array_split(ink, 3)]
    assert np.divide(lengths, lengths[1]) == pytest.approx([0.25, 1, 0.5], abs=0.02)
    assert screen.texts("#labels span") == ["left", "right", "rest"]


def test_many_fast_channels_are_reduced_by_the_server_and_lose_no_spike(watch):
    def signal(times):
        samples = np.zeros((len(times), 256), np.float32)
        samples[1000, 140] = -8
        return samples

    rig, screen = watch("", signal, rate=30_000)
    assert screen.view() == "Heat map"
    sizes = []
    screen.page.on("websocket", lambda link: link.on("framereceived", lambda data: sizes.append(len(data))))
    screen.page.reload()
    rig.run_until(lambda: screen.text("#readout"), "the page to load")
    screen.press("1", *["PageDown"] * 4)
    rig.run_until(lambda: screen.texts("#labels span")[:1] == ["ch128"], "the fifth page of channels")
    screen.settle(rig)
    fill(rig, screen, 0.25)
    sizes.clear()
    for _ in range(9):  # chunk by chunk, so that the page cannot fall behind
        fill(rig, screen, 0.25)
    assert 0 < sum(sizes) < 9 * signal(range(7500)).nbytes / 10
    ink = screen.ink()
    width = ink.shape[1]
    below_the_trace = ink[int(12.9 / 32 * len(ink)), -2 * width // 5 :]
    assert np.count_nonzero(np.diff(below_the_trace.astype(int)) == 1) == 8
    screen.page.hover("canvas", position={"x": width - 5, "y": 12.5 / 32 * len(ink)})
    wait_until(lambda: re.fullmatch(r"ch140 .* 0", screen.text("#readout")), "the pointer's channel")


def test_marks_stand_at_their_times_and_text_stays_text(watch):
    pipeline = (
        "inputs eeg, cues; smooth = eeg | ewma(time_constant=0.01); (smooth, cues) | epochs(start=0, end=0.1)"
    )
    rig, screen = watch(pipeline, sines(1, 1, 1), labels=["a", "b", "c"], input="eeg")
    fill(rig, screen, 1)
    times = {"trigger": rig.time - 0.5}
    rig.session.process(axdsp.Trigger(timestamp=times["trigger"], value=MARKUP), input="cues")
    fill(rig, screen, 0.75)
    times["reset"], rig.labels = rig.time, ["a", "b", MARKUP]
    fill(rig, screen, 1)
    times["gap"] = rig.time = rig.time + 0.5
    fill(rig, screen, 1)

    for kind, time in times.items():
        painted = screen.painted(kind)
        line = np.flatnonzero(painted.mean(axis=0) > 0.7)
        assert line[0] / painted.shape[1] == pytest.approx(1 - (rig.time - time) / 5, abs=0.005), kind
    ink = screen.ink()[70:-30]
    assert not ink[:, int(0.71 * ink.shape[1]) : int(0.79 * ink.shape[1])].any(), "nothing bridges the gap"
    sentences = screen.texts("#log span")
    assert {MARKUP, "The signal jumped ahead by 500 ms"} <= set(sentences)
    assert f'smooth and 1 more started afresh: ch[2] "c" became "{MARKUP}"' in sentences
    rig.run_until(lambda: screen.texts("#labels span") == ["a", "b", MARKUP], "the new label")
    assert screen.page.locator("img").count() == 0


def test_triggers_that_a_stage_finds_are_marked_too(watch):
    rig, screen = watch("find_triggers(channel=0, threshold=0.5, value=flash)", sines(1, 1, 1, hertz=1))
    rig.run_until(lambda: "flash" in screen.texts("#log span") and screen.painted("trigger").any(), "a mark")


def test_flat_non_finite_and_uncalibrated_channels_stand_out(watch):
    labels = ["good", "dead", "broken", "fine"]
    rig, screen = watch("", sines(1, 0, np.nan, 1), labels=labels)
    rig.run_until(lambda: screen.texts("#flags span") == ["flat: dead", "non-finite: broken"], "the flags")
    assert screen.texts("#labels [title]") == ["dead", "broken"]
    red, green, blue = np.transpose([np.median(lane, (0, 1)) for lane in np.array_split(screen.pixels(), 4)])
    assert list(red > blue) == [False, True, True, False]
    assert green[1] > 1.5 * green[0]

    rig, screen = watch(
        "detect_peaks(radius=0, noise_dur=1000)", sines(1, 1, 1), labels=["a", "b", "c"], rate=200
    )
    rig.run_until(lambda: screen.texts("#flags span") == ["uncalibrated: a, b, c"], "the flag")


def test_it_picks_up_after_the_session_ends_and_the_server_dies(look, start_server, make_rig, tmp_path):
    url = f"ipc://{tmp_path}/server"
    server = start_server("--listen", url)
    screen = look("watch", MARKUP, "--server", url)

    def stream(client, pipeline, labels):
        rig = make_rig(client.open(pipeline, name=MARKUP), sines(1, 1, 1), labels)
        rig.run_until(lambda: screen.texts("#labels span") == labels, "the new session's channels")
        rig.run_until(
            lambda: (screen.text("#state"), screen.text("#banner")) == ("Live", ""), "it to be live"
        )
        screen.settle(rig)
        fill(rig, screen, 1)
        assert screen.texts("#graph span") == ["input", pipeline]
        return rig.session

    wait_until(lambda: screen.text("#banner") == f"Waiting for a session called {MARKUP}.", "the wait")
    with axdsp.connect(url) as client:
        stream(client, "abs", ["a", "b", "c"]).close()
        wait_until(lambda: "The session has ended" in screen.text("#banner"), "the end")
        stream(client, "abs", ["d", "e", "f"]).detach()
    server.kill()
    wait_until(lambda: screen.text("#state") == "Server lost", "the loss")
    start_server("--listen", url)
    with axdsp.connect(url) as client:
        stream(client, "diff", ["g", "h", "i"])


def test_a_stalled_page_is_unsubscribed_and_then_goes_on(watch, client):
    rig, screen = watch("", sines(1, 1, 1))
    debugger = screen.page.context.new_cdp_session(screen.page)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    rig.run_until(lambda: not any(each.subscribers for each in client.sessions()), "the subscription to end")
    debugger.send("Debugger.resume")
    rig.run_until(lambda: "This page stood still" in screen.text("#log"), "the mark")
    fill(rig, screen, 0.25)


def test_the_demo_shows_every_stage(look):
    screen = look("demo", "--watch")
    wait_until(lambda: screen.text("#flags span").startswith("flat: "), "the dead channel")
    for stage, view in [
        ("spikes", "Raster"),
        ("spectra", "Heat map"),
        ("hand", "Path"),
        ("evoked", "Traces"),
    ]:
        screen.choose(stage)
        wait_until(lambda: screen.view() == view and screen.ink().any(), stage)  # noqa: B023
    wait_until(lambda: "cue" in screen.texts("#log span"), "a cue")
