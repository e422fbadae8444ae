"""libaxdsp embedded and over each transport, with tokens, with a private server, and short of memory."""

import re
import subprocess
from collections import Counter

import pytest

from support import paths
from support.certificates import Authority, tls_flags
from support.server import clean_environment, wait_until
from support.tokens import Issuer, in_seconds, write_key_file


def run(*command, env=None):
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment(env), check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_call_over_tcp(programs, server):
    run(programs / "calls", server.url)


def test_every_call_with_a_private_server(programs):
    run(programs / "calls")


def test_every_call_embedded(programs):
    run(programs / "calls", "embedded")


@pytest.mark.parametrize("address", ["embedded", None])
def test_every_call_where_numbers_have_a_decimal_comma(programs, tmp_path, address):
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    (tmp_path / "map").write_text("<code_set_name> ANSI_X3.4-1968\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
    # It fails for the categories that are missing, but writes the one that is there.
    making = ["localedef", "-c", "-i", tmp_path / "source", "-f", tmp_path / "map", tmp_path / "comma"]
    subprocess.run(making, capture_output=True, check=False)
    environment = {"LOCPATH": tmp_path, "LC_NUMERIC": "comma", "LC_ALL": ""}
    assert run("locale", "decimal_point", env=environment) == ",\n"
    run(programs / "calls", *filter(None, [address]), env=environment)


@pytest.mark.parametrize("sessions", [150, pytest.param(1000, marks=pytest.mark.slow)])
def test_hostile_requests_get_a_servers_answers_when_embedded(programs, server, sessions):
    outcomes = Counter(run(programs / "hostile", server.url, str(sessions)).split())
    assert outcomes["accepted"] > outcomes.total() / 4
    kinds = {"bad_text", "bad_bool", "bad_axis", "bad_shape", "bad_trigger", "repeated_name", "too_deep"}
    assert kinds <= set(outcomes)


def test_every_call_over_tls(programs, start_server, tmp_path):
    authority = Authority(tmp_path)
    run(programs / "calls", start_server(*tls_flags(authority.issue("server"))).url, authority.certificate)


def test_the_library_exports_its_header_and_nothing_else(build_dir):
    symbols = run("nm", "--dynamic", "--defined-only", build_dir / "client/libaxdsp.so.0")
    header = (paths.ROOT / "client/include/axdsp.h").read_text()
    declared = set(re.findall(r"^AXDSP_(?:API|MUST_CHECK) [^(]*\b(axdsp_\w+)\(", header, re.MULTILINE))
    assert set(re.findall(r" [A-Z] (\w+)", symbols)) == declared | {"AXDSP_0"}


@pytest.mark.parametrize("is_embedded", [False, True])
def test_each_allocation_fails_in_turn(programs, start_server, is_embedded):
    addresses = ["embedded"] if is_embedded else [start_server().url, start_server().url]
    counts = {
        name: int(n) for name, n in map(str.split, run(programs / "allocations", *addresses).splitlines())
    }
    assert counts["steady"] == 0
    assert counts["failed"] > 50
    assert counts["reported"] > counts["failed"] / 3


def test_the_certificate_and_the_host_name_are_verified(stream, start_server, tmp_path):
    authority, stranger = Authority(tmp_path), Authority(tmp_path, "stranger")
    url = start_server(*tls_flags(authority.issue("server", "DNS:signals.test"))).url
    for settings in (
        {"server_name": "signals.test"},
        {"server_name": "signals.test", "ca": stranger.certificate},
        {"ca": authority.certificate},
    ):
        assert stream(url, **settings).connect_error.startswith("UNAUTHENTICATED")
    stream(url, ca=authority.certificate, server_name="signals.test").do("open", "run 3")
    assert stream(url.removeprefix("tls+")).connect_error.startswith("UNAVAILABLE")
    assert "tls+tcp://" in stream(url.removeprefix("tls+"), ca=authority.certificate).connect_error


def test_a_client_certificate(stream, start_server, tmp_path):
    authority = Authority(tmp_path)
    url = start_server(*tls_flags(authority.issue("server")), "--tls-client-ca", authority.certificate).url
    identity = authority.issue("client")
    assert stream(url, ca=authority.certificate).connect_error
    stream(url, ca=authority.certificate, cert=identity.certificate, key=identity.key).do("open", "run 3")


def test_a_token_is_renewed_within_the_session(stream, start_server, unbroken, tmp_path):
    issuer = Issuer()
    url = start_server("--token-key", write_key_file(tmp_path / "keys", issuer.public_key)).url
    assert stream(url).attempt("open").startswith("UNAUTHENTICATED token_missing")
    client = stream(url, token=issuer.token()).do(
        "open", "run 5", f"token {issuer.token(exp=in_seconds(-3600))}"
    )
    for _ in range(2):
        assert client.attempt("run 1").startswith("UNAUTHENTICATED token_expired 0")
    client.do(f"token {issuer.token()}", "run 25", "close")
    assert client.replies == unbroken(30)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_private_server_leaves_nothing_behind(stream, tmp_path_factory, is_killed):
    directory = tmp_path_factory.mktemp("t")
    client = stream(env={"TMPDIR": directory, "AXDSP_TOKEN_KEY": "/no/such/key"})
    client.do("open", "run 3", "fork")  # The child outlives its parent's kill, and must not keep the server.
    (private,) = directory.iterdir()
    assert private.stat().st_mode & 0o777 == 0o700
    if is_killed:
        client.kill()
    else:
        client.end()
    wait_until(lambda: not private.exists(), "the private server to end")


@pytest.mark.parametrize(
    ("variable", "expected"),
    [("AXDSP_SERVER_PROGRAM", "cannot start /nonsense"), ("AXDSP_SIMD", "did not start")],
)
def test_a_private_server_that_cannot_start(stream, tmp_path_factory, variable, expected):
    directory = tmp_path_factory.mktemp("t")
    assert expected in stream(env={"TMPDIR": directory, variable: "/nonsense"}).connect_error
    assert not list(directory.iterdir())


def test_spinning_changes_no_reply(server, stream, unbroken):
    assert stream(server.url, spin=0.002, window=1).do("open", "run 50").replies == unbroken(50)


def test_the_manuals_example(build_dir, server, tmp_path):
    manual = (paths.ROOT / "docs/c-library.md").read_text()
    source, expected = re.search(r"```c\n(.*?)```.*?a\.out\n(.*?)```", manual, re.DOTALL).groups()
    (tmp_path / "example.c").write_text(source)
    if re.search(r"__[atm]san_", run("nm", "--dynamic", build_dir / "client/libaxdsp.so.0")):
        pytest.skip("a plain program cannot load a library that is built with a sanitizer")
    library = build_dir / "client"
    flags = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{paths.ROOT}/client/include"]
    run(
        "cc",
        *flags,
        tmp_path / "example.c",
        f"-L{library}",
        "-laxdsp",
        f"-Wl,-rpath,{library}",
        "-o",
        tmp_path / "example",
    )
    assert run(tmp_path / "example") == run(tmp_path / "example", server.url) == expected
