"""Where the checkout and the built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("AXDSP_BUILD_DIR") or ROOT / "build").resolve()
SERVER = BUILD_DIR / "server" / "axdsp-server"
CLI = BUILD_DIR / "client" / "cli" / "axdsp"
PYTHON_SOURCE = ROOT / "client" / "python" / "src"
