"""A copy of deploy/ on free ports, and the programs that its tests run."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

import axdsp
from support import paths

SHIPPED_PORTS = ("7420", "7430", "7431", "7440", "7441", "9090")


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def sh(*command, check=True, **options):
    """Runs a program, and returns what it printed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1500, **options)
    assert not (check and result.returncode), f"{command}:\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout if check else result


def free_ports(count):
    """Ports that are free, from below the range out of which other tests are given theirs."""
    first, ports = 10000 + os.getpid() % 1000 * 20, []
    for port in range(first, first + 200):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
    return ports[:count]


def copy_deploy(folder):
    """The copy, and the port that stands in it for each shipped one."""
    ports = dict(zip(SHIPPED_PORTS, free_ports(len(SHIPPED_PORTS)), strict=True))
    copy = shutil.copytree(paths.ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("keys"))
    for name in ("compose.yaml", "haproxy/haproxy.cfg", "nginx/nginx.conf", "prometheus/prometheus.yaml"):
        text = (copy / name).read_text()
        (copy / name).write_text(re.sub(r"\b\d{4}\b", lambda match: str(ports.get(match[0], match[0])), text))
    return copy, ports


def make_keys(folder):
    path = f"{paths.CLI.parent}:{os.environ['PATH']}"
    sh(paths.ROOT / "deploy/make-keys.sh", folder, env={**os.environ, "PATH": path})
    return folder


def connect(url, keys, **options):
    token = (keys / "client/token").read_text().strip()
    return axdsp.connect(url, token=token, tls=axdsp.Tls(ca=keys / "client/ca.pem"), **options)


@contextlib.contextmanager
def running(log, *command, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def query(port, expression):
    """What Prometheus makes of an expression, or None if that is nothing yet."""
    url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
            results = json.load(response)["data"]["result"]
    except (urllib.error.URLError, ConnectionError):
        return None
    return float(results[0]["value"][1]) if results else None
