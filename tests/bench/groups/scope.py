"""The scope in headless Chromium, on 1,024 channels at 30 kHz that come in chunks at 1 kHz."""

import contextlib
import subprocess
import time

from measure import Figure, Row, interleave
from programs import c_client, resident_bytes, serving
from support.paths import CLI
from support.scope import chromium, running_scope
from support.server import wait_until

NAME = "rig"
LOOP = "--name", NAME, "--channels", 1024, "--mode", "paced", "-p", "butterworth_filter(order=4, cuton=250)"

# Counts the pictures that reach the canvas.
COUNT_FRAMES = """
    window.frames_drawn = 0;
    const put = CanvasRenderingContext2D.prototype.putImageData;
    CanvasRenderingContext2D.prototype.putImageData = function (...all) {
        window.frames_drawn++;
        put.apply(this, all);
    };
"""


@contextlib.contextmanager
def streaming(server):
    command = [CLI, "bench", "--server", server.url, "--duration", 600, *LOOP]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as loop:
        try:
            yield
        finally:
            loop.kill()


def show_64_traces(page):
    page.click("[data-stage=butterworth_filter]")
    page.wait_for_selector("#heat[aria-pressed=true]")
    page.keyboard.press("1")
    page.keyboard.press("]")
    wait_until(lambda: page.text_content("#lanes") == "64 of 1024", "64 traces")


@contextlib.contextmanager
def watching(server):
    """Gives the command's process, its page, and the browser's debugger for that."""
    with running_scope("watch", NAME, "--server", server.url) as scope, chromium() as browser:
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.add_init_script(COUNT_FRAMES)
        page.goto(scope.address)
        yield scope, page, page.context.new_cdp_session(page)


def count_skips(page):
    return page.locator("#log li", has_text="fell behind").count()


def drawing(seconds=15):
    with serving() as server, watching(server) as (scope, page, debugger), streaming(server):

        def memory():
            debugger.send("HeapProfiler.collectGarbage")
            heap = debugger.send("Runtime.getHeapUsage")
            return {
                "the page": heap["usedSize"] + heap["backingStorageSize"],
                "axdsp watch": resident_bytes(scope.pid),
                "the server": resident_bytes(server.pid),
            }

        show_64_traces(page)
        time.sleep(6)  # until the plot is full
        before, skipped = memory(), count_skips(page)
        first, began = page.evaluate("[frames_drawn, performance.now()]")
        time.sleep(seconds)
        last, ended = page.evaluate("[frames_drawn, performance.now()]")
        skips, after = count_skips(page) - skipped, memory()
    work = "the scope, 64 of 1,024 channels, with no GPU"
    yield Figure(work, 1000 * (last - first) / (ended - began), "frames a second", floor=30)
    yield Figure(f"{work}: times that it fell behind", skips, "", limit=0)
    for who in before:
        yield Figure(
            f"{work}: growth of {who} in {seconds} s", (after[who] - before[who]) / 2**20, "MiB", limit=2
        )


def stalled(seconds=1):
    """The page is stopped in the debugger. After 5 s of that, the scope gives up its subscription."""
    with serving() as server, serving() as unwatched, watching(server) as (_, page, debugger):
        with streaming(server):
            show_64_traces(page)
            time.sleep(1)
        watched, alone = (c_client(each.url, *LOOP, "--duration", seconds) for each in (server, unwatched))
        debugger.send("Debugger.enable")

        def just_stalled():
            debugger.send("Debugger.pause")
            timing = watched()
            debugger.send("Debugger.resume")
            time.sleep(0.3)
            return timing

        early = interleave({"ours": just_stalled, "alone": alone}, rounds=5, warm_up=0)
        debugger.send("Debugger.pause")
        time.sleep(6)
        late = interleave({"ours": watched, "alone": alone}, rounds=5, warm_up=0)
    for when, times in [("has just stalled", early), ("has been stalled for over 5 s", late)]:
        work = f"a filter on 1,024 channels, paced at 1 kHz, while a browser {when}"
        yield Row(work, times["ours"], "the same with no browser", times["alone"], 1 / 1.1, "p99")


def run(*parts):
    every = {"drawing": drawing, "stalled": stalled}
    for part in parts or every:
        yield from every[part]()
