"""The commands that pip installs. They stand outside the package, whose imports would slow every start."""

import os
import signal
import sys


def _become(name: str) -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "axdsp", "bin", name)
    os.execv(program, [program, *sys.argv[1:]])


def command_line() -> None:
    _become("axdsp")


def server() -> None:
    _become("axdsp-server")
