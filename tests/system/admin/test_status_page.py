"""The status page, as served and as headless Chromium builds it."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from support.metrics import ADMIN, get
from support.raw import RawClient
from support.server import wait_until
from support.traffic import FILTER, noise, open_session, process

MARKUP = "</td><script>document.title='run'</script><img src=x onerror=\"f()\">&amp;é"


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


@pytest.fixture
def running(start_server):
    return start_server(*ADMIN)


def open_hostile_session(running):
    with RawClient(running.url) as client:
        opened = open_session(client, f"{FILTER} # {MARKUP}")
        for labels in (["a", "b", "c", "d"], ["a", "b", "c", "<b>x</b>"]):
            client.ok(process=process(opened, noise(30), rate=30_000, labels=labels, key="<i>left</i>"))
    return opened


def assert_shows_the_session_as_text(html, opened):
    page = Document(html)
    for shown in [
        FILTER,
        MARKUP,
        "<i>left</i>",
        "30 kHz",
        "labels in butterworth_filter",
        '"d" became "<b>x</b>"',
    ]:
        assert shown in page.text
    assert page.tags.count("tr") == 2
    assert not {"script", "img", "i"} & set(page.tags)
    assert {value for name, value in page.attributes if name in ("src", "href")} == {"data:,", "metrics"}
    assert opened.session_id[:8] not in html


def test_a_session_is_shown_and_its_text_stays_text(running):
    assert "No session is open" in get(running, "/")[2]
    opened = open_hostile_session(running)
    status, headers, html = get(running, "/")
    assert (status, headers.get_content_type()) == (200, "text/html")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert_shows_the_session_as_text(html, opened)


def test_lines_of_comment_do_not_crowd_out_the_stages(running):
    with RawClient(running.url) as client:
        open_session(client, "  # A long preface.\r\n\n" * 100 + "abs |\n# More.\n  ewma\n")
    shown = Document(get(running, "/")[2]).text
    assert "abs |\n  ewma" in shown
    assert "preface" not in shown


def test_a_streaming_session_has_a_rate_and_a_latency(running):
    with RawClient(running.url) as client:
        opened = open_session(client)

        def shows_figures():
            client.ok(process=process(opened, noise(30)))
            return re.search(
                r"[1-9][\d.]* chunks/s.* worst [1-9]",
                Document(get(running, "/")[2].replace("<small>", " ")).text,
            )

        wait_until(shows_figures, "the page to show a rate and a latency")


def test_the_page_stays_small_with_many_sessions_and_long_text(running):
    with RawClient(running.url) as client:
        for _ in range(503):
            open_session(client, "pow(exponent=2) #" + "é" * 5000)
    html = get(running, "/")[2]
    assert html.count("é&hellip;") == 500
    assert "3 newer sessions are not shown" in html
    assert len(html) < 1 << 20


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_sees_the_same(running, tmp_path):
    opened = open_hostile_session(running)
    # Its sandbox does not start as root. It may resolve no name, so that it reaches only this server.
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-proxy-server",
        "--disable-background-networking",
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={tmp_path}"]
    shown = subprocess.run(
        ["chromium", *flags, "--dump-dom", running.admin_url],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    assert "<title>axdsp status</title>" in shown.stdout
    assert_shows_the_session_as_text(shown.stdout, opened)
