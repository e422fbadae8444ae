"""What the system tests share. Importing it generates the protobuf stubs, axdsp.v1, if they are stale."""

import runpy

from support.paths import ROOT

runpy.run_path(str(ROOT / "client" / "python" / "stubs.py"))["generate"]()
