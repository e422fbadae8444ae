"""The scope in headless Chromium, and a session that streams only while a test waits on the page."""

import base64
import contextlib
import itertools
import time

import numpy as np
import pytest

import axdsp
from support.scope import CHROMIUM, chromium, running_scope
from support.server import DEADLINE, wait_until

READ_CANVAS = """() => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [canvas.height, new Uint8Array(data.buffer).toBase64()];
}"""


class Rig:
    """Sends `signal(times)` in chunks of a quarter second."""

    def __init__(self, session, signal, labels=None, rate=1000, input=None):
        self.session, self.signal, self.labels, self.rate, self.input = session, signal, labels, rate, input
        self.time = 0.0

    def send(self):
        samples = self.signal(self.time + np.arange(self.rate // 4) / self.rate)
        chunk = axdsp.AxisArray.from_samples(samples, self.rate, offset=self.time, labels=self.labels)
        self.session.process(chunk, input=self.input)
        self.time += 0.25

    def run_until(self, condition, what):
        def step():
            self.send()
            time.sleep(0.03)
            return condition()

        return wait_until(step, what)


class Screen:
    """What a user would see of a page."""

    def __init__(self, page):
        self.page = page
        self.questions = []  # each lists the subscriptions that the page wants
        page.on("websocket", lambda link: link.on("framesent", lambda data: self.questions.append(data)))

    def settle(self, rig):
        """Streams until the page has the subscription that it now wants, before which chunks can pass it by.

        The page asks again only after an answer, so a question that is repeated has been served."""
        first = len(self.questions)

        def is_served():
            if not self.text("#readout") or len(self.questions) < first + 2:
                return False
            return self.questions[-1] == self.questions[-2] and b'"signal"' in self.questions[-1]

        rig.run_until(is_served, "the page to subscribe")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def text(self, selector):
        return " ".join(self.texts(selector))

    def view(self):
        return self.text("#views [aria-pressed=true]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, stage):
        self.page.click(f"#graph [data-stage={stage}]")

    def pixels(self):
        """The plot, as (y, x, rgb)."""
        height, data = self.page.evaluate(READ_CANVAS)
        return np.frombuffer(base64.b64decode(data), np.uint8).reshape(height, -1, 4)[..., :3].astype(int)

    def ink(self):
        """Where something is drawn that is much brighter than the dark background and its grid."""
        return self.pixels().max(axis=2) > 110

    def painted(self, colour):
        """Where the plot has a colour of the style sheet, such as "reset"."""
        value = self.page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{colour}')")
        return (self.pixels() == list(bytes.fromhex(value.strip()[1:]))).all(axis=2)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, which would fail other modules' asyncio.run."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as running:
        yield running


@pytest.fixture
def look(browser):
    """look(*words) runs axdsp and opens its page, which must raise no error and ask no other site."""
    problems = []
    with contextlib.ExitStack() as cleanup:

        def start(*words):
            page = cleanup.enter_context(browser.new_page(viewport={"width": 1200, "height": 700}))
            scope = cleanup.enter_context(running_scope(*words))
            page.set_default_timeout(1000 * DEADLINE)
            page.on("pageerror", problems.append)
            page.on("request", lambda sent: sent.url.startswith(scope.address) or problems.append(sent.url))
            screen = Screen(page)
            page.goto(scope.address)
            return screen

        yield start
    assert problems == []


NAMES = (f"scope-{number}" for number in itertools.count())


@pytest.fixture
def watch(look, server):
    """watch(pipeline, signal, ...) gives a Rig and the Screen that shows its first input."""
    with axdsp.connect(server.url) as client:

        def start(pipeline, signal, **options):
            name = next(NAMES)
            rig = Rig(client.open(pipeline, name=name), signal, **options)
            screen = look("watch", name, "--server", server.url)
            rig.run_until(lambda: screen.text("#readout"), "the first rows")
            screen.settle(rig)
            return rig, screen

        yield start


@pytest.fixture
def make_rig():
    return Rig
