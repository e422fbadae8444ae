"""The keys and tokens that the axdsp program makes, read by an independent library and by the server."""

import json
import stat
import subprocess
from datetime import datetime

import pyseto
import pytest

from support.paths import CLI
from support.server import DEADLINE, clean_environment
from support.sessions import Session
from support.tokens import Bearer


@pytest.fixture
def axdsp(tmp_path):
    """Runs the program in a directory that has a token key and a snapshot key."""

    def run(*words):
        options = {"cwd": tmp_path, "env": clean_environment(), "timeout": DEADLINE, "umask": 0}
        return subprocess.run([CLI, *words], capture_output=True, text=True, **options)

    for kind in ("token", "snapshot"):
        assert run("keygen", kind, kind).returncode == 0
    return run


def test_pyseto_reads_our_keys_and_tokens(axdsp, tmp_path):
    keys = {path.name: pyseto.Key.from_paserk(path.read_text().strip()) for path in tmp_path.iterdir()}
    token = axdsp(
        "token", "--key", "token", "--subject", 'zoë "3"', "--audience", "lab", "--lifetime", "1.5h"
    )
    claims = json.loads(pyseto.decode(keys["token.pub"], token.stdout.strip()).payload)
    assert (claims["sub"], claims["aud"], keys["snapshot"].purpose) == ('zoë "3"', "lab", "local")
    issued, expiry = (datetime.strptime(claims[name], "%Y-%m-%dT%H:%M:%S%z") for name in ("iat", "exp"))
    assert (expiry - issued).total_seconds() in (5400, 5401)
    assert (
        pyseto.decode(keys["token.pub"], pyseto.encode(keys["token"], b"same pair")).payload == b"same pair"
    )


def test_the_server_accepts_them(axdsp, tmp_path, start_server, dial):
    server = start_server("--token-key", tmp_path / "token.pub", "--snapshot-key", tmp_path / "snapshot")
    client = Bearer(dial(server), axdsp("token", "--key", "token", "--subject", "rig").stdout.strip())
    session = Session.open(client)
    assert Session.restore(client, session.snapshot()).run([0]) == session.run([0])


def test_secret_keys_are_private_and_no_file_is_replaced(axdsp, tmp_path):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"token": 0o600, "token.pub": 0o644, "snapshot": 0o600}
    (tmp_path / "half.pub").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words in [("token", "token"), ("snapshot", "token"), ("token", "half")]:
        result = axdsp("keygen", *words)
        assert (result.returncode, "exists" in result.stderr) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["keygen", "file"], 2, "token or snapshot"),
        (["token", "--key", "token"], 2, "--subject"),
        (["token", "--key", "token", "--subject", "a", "--lifetime", "1w"], 2, "--lifetime"),
        (["token", "--key", "token", "--subject", "a", "--lifetime", "inf"], 1, "lifetime"),
        (["token", "--key", "token", "--subject", "a" * 256], 1, "255"),
        (["token", "--key", "token.pub", "--subject", "a"], 1, "holds a public key"),
    ],
    ids=["no kind", "no subject", "no unit", "endless", "long subject", "public key"],
)
def test_a_mistake_is_named(axdsp, words, status, message):
    result = axdsp(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
