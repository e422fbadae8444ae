"""The commands that pip installs. They stand outside the package, whose imports would slow every start."""

import os
import signal
import sys


def _become(name: str) -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    package = os.path.join(os.path.dirname(__file__), "axdsp")
    os.environ.setdefault("AXDSP_PLUGIN_DIR", os.path.join(package, "plugins"))
    if any("onnx" in word for word in (*sys.argv, os.environ.get("AXDSP_PLUGIN", ""))):
        from axdsp._core.plugins import find_onnx_runtime

        os.environ.setdefault("AXDSP_ONNXRUNTIME", str(find_onnx_runtime() or ""))
    program = os.path.join(package, "bin", name)
    os.execv(program, [program, *sys.argv[1:]])


def command_line() -> None:
    _become("axdsp")


def server() -> None:
    _become("axdsp-server")
