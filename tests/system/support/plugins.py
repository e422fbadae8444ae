"""The plug-ins of the build, and the command line that runs them."""

import subprocess

from support import paths
from support.server import clean_environment

ONNX = paths.BUILD_DIR / "processors" / "plugins" / "onnx" / "onnx.so"


def plugin(name):
    """One of those in tests/system/extend/plugins/meson.build."""
    # From the native module's build, since Python cannot load a sanitized one.
    return paths.NATIVE_FOLDER.parents[2] / "tests" / "system" / "extend" / "plugins" / f"{name}.so"


def run_program(*words, program=paths.CLI, env=None, **options):
    return subprocess.run(
        [program, *words], capture_output=True, text=True, env=clean_environment(env), **options
    )
