"""Build hook: generates the stubs, and puts a server into the wheel if asked to."""

from __future__ import annotations

import os
import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        runpy.run_path(str(Path(self.root, "stubs.py")))["generate"]()

        # scripts/build-wheel.sh names a directory that holds axdsp-server.
        bundle = os.environ.get("AXDSP_WHEEL_BUNDLE")
        if bundle and self.target_name == "wheel":
            build_data["force_include"][str(Path(bundle).resolve(strict=True))] = "axdsp/bin"
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
