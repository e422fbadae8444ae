"""Where the checkout and the built programs are."""

import json
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("AXDSP_BUILD_DIR") or ROOT / "build").resolve()
SERVER = BUILD_DIR / "server" / "axdsp-server"
CLI = BUILD_DIR / "client" / "cli" / "axdsp"
PYTHON_SOURCE = ROOT / "client" / "python" / "src"


def _native_folder():
    """Python loads a sanitized module only with the sanitizer preloaded. Otherwise ./build's stands in."""
    options = BUILD_DIR / "meson-info" / "intro-buildoptions.json"
    values = (
        {each["name"]: each["value"] for each in json.loads(options.read_text())} if options.exists() else {}
    )
    is_loadable = values.get("b_sanitize", "none") in ("none", []) or "san" in os.environ.get(
        "LD_PRELOAD", ""
    )
    return (BUILD_DIR if is_loadable else ROOT / "build") / "client" / "python" / "native"


NATIVE_FOLDER = _native_folder()
# The PYTHONPATH that gives a program the package with its native module.
PYTHON_PATH = f"{PYTHON_SOURCE}{os.pathsep}{NATIVE_FOLDER}"
