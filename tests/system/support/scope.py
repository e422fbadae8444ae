"""Runs the scope, and headless Chromium to look at it."""

import contextlib
import os
import shutil
import signal
import subprocess

from support.paths import CLI, SERVER
from support.server import DEADLINE, clean_environment

CHROMIUM = shutil.which("chromium")


@contextlib.contextmanager
def running_scope(*words):
    """Runs `axdsp WORDS`, and gives its process, with the page's `address`. Ctrl-C must end it cleanly."""
    command = [CLI, *map(str, words)]
    environment = clean_environment({"AXDSP_SERVER_PROGRAM": SERVER})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address, process.stderr.read()
            yield process
            process.send_signal(signal.SIGINT)
            assert process.wait(DEADLINE) == 0, process.stderr.read()
        finally:
            process.kill()


@contextlib.contextmanager
def chromium():
    """It may resolve no name, so that it reaches only loopback. Its sandbox does not start as root."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=CHROMIUM, args=flags, chromium_sandbox=os.geteuid() != 0
        )
        with contextlib.closing(browser):
            yield browser
