"""The plug-ins of the build, and the command line that runs them."""

import subprocess

from support import paths
from support.server import clean_environment

ONNX = paths.BUILD_DIR / "processors" / "plugins" / "onnx" / "onnx.so"


def plugin(name):
    """One of those in tests/system/extend/plugins/meson.build."""
    return paths.BUILD_DIR / "tests" / "system" / "extend" / "plugins" / f"{name}.so"


def run_program(*words, program=paths.CLI, env=None, **options):
    return subprocess.run(
        [program, *words], capture_output=True, text=True, env=clean_environment(env), **options
    )
