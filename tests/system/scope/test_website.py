"""The command `axdsp watch`, and whom it serves."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from support.paths import CLI, ROOT
from support.scope import running_scope
from support.server import DEADLINE, clean_environment

PAGE = ROOT / "client/cli/scope/page"


@pytest.fixture(scope="module")
def address(server):
    with running_scope("watch", "rig", "--server", server.url) as scope:
        yield urlsplit(scope.address)


def get(address, path, **headers):
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=DEADLINE)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def ask(address, question=b"[]\n", path=None, **changes):
    """The report that the WebSocket gives for a question, or None if it is refused or closed."""
    headers = {"Host": address.netloc, "Origin": f"http://{address.netloc}"} | changes
    headers |= {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    headers["Sec-WebSocket-Key"] = "A" * 22 + "=="
    lines = [f"GET {path or address.path}live HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items() if v)]
    with (
        socket.create_connection((address.hostname, address.port), DEADLINE) as link,
        link.makefile("rb") as incoming,
        contextlib.suppress(ConnectionError),
    ):
        link.sendall("\r\n".join([*lines, "", ""]).encode())
        if b" 101 " not in incoming.readline():
            return None
        http.client.parse_headers(incoming)
        link.sendall(bytes([0x82, 0x80 | len(question), 0, 0, 0, 0]) + question)
        start = incoming.read(2)
        if start[:1] == b"\x82":
            return json.loads(incoming.read(start[1])[:-4])
    return None


def test_it_serves_every_file_of_the_page(address):
    for path in PAGE.iterdir():
        status, headers, content = get(address, address.path + path.name.replace("index.html", ""))
        assert (status, content) == (200, path.read_bytes()), f"is {path.name} in meson.build?"
        assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_each_run_has_its_own_secret_and_needs_it(address, server):
    assert address.hostname == "127.0.0.1"
    assert re.fullmatch("/[0-9a-f]{32}/", address.path)
    with running_scope("watch", "rig", "--server", server.url) as other:
        wrong = urlsplit(other.address).path
    for path in ("/", "/main.js", wrong, address.path[:-2] + "/"):
        assert get(address, path)[0] == 404
        assert ask(address, path=path) is None


def test_the_page_may_ask_also_through_a_tunnel(address):
    report = {"name": "rig", "lost": None, "session": None, "happenings": []}
    assert ask(address) == report
    assert ask(address, Host="127.0.0.1:9", Origin="http://127.0.0.1:9") == report


@pytest.mark.parametrize(
    "host", ["site.example", "127.0.0.1.site.example", "127.0.0.10", "127.0.0.1:1.example"]
)
def test_another_host_is_refused(address, host):
    assert get(address, address.path, Host=host)[0] == 403
    assert ask(address, Host=host, Origin=f"http://{host}") is None


@pytest.mark.parametrize("origin", ["http://site.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_another_origin_is_refused(address, origin):
    assert get(address, address.path, Origin=origin)[0] == 403
    assert ask(address, Origin=origin) is None


def test_refused_and_closed_tabs_leave_room_for_others(address):
    for _ in range(10):
        assert ask(address, Origin=None) is None
        assert ask(address, b"no list\n") is None
        assert ask(address, b"[1,2,3,4,5]\n") is None
        assert ask(address)["name"] == "rig"


def test_it_says_at_once_why_it_cannot_start(address, server, tmp_path):
    for words, status, cause in [
        (["--server", server.url], 2, "the name of a session"),
        (["rig", "--server", f"ipc://{tmp_path}/nobody"], 1, "nobody"),
        (["rig", "--server", "embedded"], 1, "server"),
        (["rig", "--server", server.url, "--port", str(address.port)], 1, "in use"),
    ]:
        done = subprocess.run(
            [CLI, "watch", *words], capture_output=True, text=True, env=clean_environment(), timeout=DEADLINE
        )
        assert (done.returncode, done.stdout) == (status, "")
        assert cause in done.stderr
