"""What the system tests share.

Importing it generates the protobuf stubs, axdsp.v1, if they are stale, and finds the native module.
"""

import runpy
import sys

from support.paths import NATIVE_FOLDER, ROOT

runpy.run_path(str(ROOT / "client" / "python" / "stubs.py"))["generate"]()
sys.path.append(str(NATIVE_FOLDER))
