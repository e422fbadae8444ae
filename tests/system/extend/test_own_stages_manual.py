"""The examples of docs/your-own-stages.md run against an installed axdsp, away from the checkout."""

import os
import re
import shutil
import sys

import numpy as np
import pytest

import axdsp
from support import paths
from support.deployment import need, sh
from support.plugins import ONNX
from support.server import clean_environment
from support.streams import cut, noise

pytestmark = pytest.mark.slow

PAGE = (paths.ROOT / "docs" / "your-own-stages.md").read_text()
EXAMPLES = paths.ROOT / "examples" / "plugins"


def blocks_of(*sections):
    texts = [
        re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL)[1] for title in sections
    ]
    return re.findall(r"```(\w+)\n(.*?)```", "".join(texts), re.DOTALL)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a user who has installed this build, though under another root."""
    root = tmp_path_factory.mktemp("installed")
    sh("meson", "install", "-C", paths.BUILD_DIR, "--no-rebuild", "--quiet", "--destdir", root)
    (package,) = root.rglob("axdsp-stage.pc")
    (program,) = root.rglob("bin/axdsp")
    return clean_environment(
        {
            "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
            "PKG_CONFIG_PATH": package.parent,
            "PKG_CONFIG_SYSROOT_DIR": root,
            "LD_LIBRARY_PATH": package.parents[1],
            "AXDSP_PLUGIN_DIR": package.parents[1] / "axdsp",
            "PYTHONPATH": paths.PYTHON_PATH,
        }
    )


def run_blocks(blocks, folder, environment):
    for kind, code in blocks:
        if kind == "sh":
            sh("sh", "-ec", code, cwd=folder, env=environment)
        elif kind == "python":
            sh(sys.executable, "-c", "import numpy as np, axdsp\n" + code, cwd=folder, env=environment)
        else:
            sh("axdsp", "check", "rest.csv", "-p", code, cwd=folder, env=environment)


def test_formulas_and_the_plugin_in_c(installed, tmp_path):
    source = shutil.copy(EXAMPLES / "c" / "peak_hold.c", tmp_path)
    assert int(sh("wc", "-l", source).split()[0]) < 60
    run_blocks(blocks_of("Formulas", "Plug-ins"), tmp_path, installed)
    assert (tmp_path / "energy.csv").exists() and (tmp_path / "peaks.csv").exists()


@pytest.mark.skipif(not ONNX.exists(), reason="the build has no onnx plug-in; see -Donnxruntime")
def test_neural_networks(installed, tmp_path):
    import onnx

    from support import networks

    (tmp_path / "models").mkdir()
    onnx.save(networks.gru(4), tmp_path / "models" / "cursor_gru.onnx")
    run_blocks([("sh", "axdsp demo --save rest.csv"), *blocks_of("Neural networks")], tmp_path, installed)


def test_every_function_that_is_listed_exists(client):
    names = " ".join(re.findall(r"^\| real .*numbers \| `(.*)` \|$", PAGE, re.MULTILINE)).split()
    assert len(names) > 40
    for name in names:
        with pytest.raises(axdsp.Error, match=f"{name} takes . argument"):
            client.open(f'expr(formula="{name}()")')


def test_the_header_is_all_that_c99_and_cpp_need(installed):
    flags = sh("pkg-config", "--cflags", "axdsp-stage", env=installed).split()
    for language in (["-xc", "-std=c99"], ["-xc++", "-std=c++11"]):
        sh(
            "clang",
            *language,
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            "-fsyntax-only",
            *flags,
            "-include",
            "axdsp_stage.h",
            os.devnull,
        )


@pytest.mark.timeout(1800)
def test_the_plugin_in_rust(installed, tmp_path):
    need("cargo")
    shutil.copytree(EXAMPLES / "rust", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    sh("cargo", "build", "--locked", "--quiet", cwd=tmp_path, env=installed)
    library = tmp_path / "target" / "debug" / "libline_length.so"
    sh("axdsp", "test-plugin", library, env=installed)
    message = noise()
    with axdsp.open("line_length(steps=5)", plugins=[library]) as session:
        actual = np.concatenate([session.process(chunk).outputs["output"][0].data for chunk in cut(message)])
    steps = abs(np.diff(message.data, axis=0, prepend=message.data[:1]))
    np.testing.assert_allclose(actual, [steps[max(row - 4, 0) : row + 1].sum(0) for row in range(len(steps))])
