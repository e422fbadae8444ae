"""Each way to install the package gives one that works away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import paths
from support.server import clean_environment

pytestmark = pytest.mark.slow

PROGRAM = """
import sys, numpy, axdsp
assert axdsp.__file__.startswith(sys.argv[1])
with axdsp.connect(*sys.argv[2:]) as client, client.open("abs") as session:
    print(session.process(axdsp.AxisArray.from_samples(-numpy.ones(2), 100)).outputs["output"][0].data)
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def checkout(tmp_path):
    """The files that a fresh clone has, and so no stubs."""
    root = tmp_path / "checkout"
    built = shutil.ignore_patterns("__pycache__", "*_pb2*", "schema.sha256")
    for part in ("client/python", "proto/axdsp", "scripts"):
        shutil.copytree(paths.ROOT / part, root / part, symlinks=True, ignore=built)
    shutil.rmtree(root / "client/python/src/axdsp/v1")
    for name in ("LICENSE", ".gitignore"):
        shutil.copy(paths.ROOT / name, root)
    return root


def assert_installs_and_runs(tmp_path, requirement, *address):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, requirement)
    environment = clean_environment({"PYTHONPATH": site, "PATH": ""})
    assert run(sys.executable, "-c", PROGRAM, site, *address, env=environment, cwd=tmp_path) == "[1. 1.]\n"
    assert "--pipeline" in run(site / "bin" / "axdsp-lsl", "--help", env=environment)
    assert (site / "axdsp" / "py.typed").exists()


def test_from_the_folder(checkout, tmp_path, server):
    assert_installs_and_runs(tmp_path, checkout / "client" / "python", server.url)


def test_from_a_git_url(checkout, tmp_path, server):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *step)
    assert_installs_and_runs(tmp_path, f"git+{checkout.as_uri()}#subdirectory=client/python", server.url)


def test_from_a_wheel_built_from_a_source_archive(checkout, tmp_path, server):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout / "client" / "python")
    (wheel,) = tmp_path.glob("axdsp-*-py3-none-any.whl")
    assert "Permission is hereby granted" in "".join(
        zipfile.ZipFile(wheel).read(name).decode()
        for name in zipfile.ZipFile(wheel).namelist()
        if "LICENSE" in name
    )
    assert_installs_and_runs(tmp_path, wheel, server.grpc_url)


def test_a_wheel_with_the_server_inside_needs_nothing_else(checkout, tmp_path):
    if "san.so" in run("ldd", paths.SERVER):
        pytest.skip("a sanitizer build is not for a wheel")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    run(checkout / "scripts" / "build-wheel.sh", paths.SERVER, tmp_path, env=os.environ | {"PATH": path})
    (wheel,) = tmp_path.glob("axdsp-*manylinux*.whl")
    assert_installs_and_runs(tmp_path, wheel)

    libraries = run("ldd", tmp_path / "site" / "axdsp" / "bin" / "axdsp-server").splitlines()
    from_the_system = {
        line.split(".so")[0].strip() for line in libraries if "=> /" in line and "/site/" not in line
    }
    assert from_the_system <= {"libc", "libm", "libpthread", "libz", "libgcc_s", "libatomic"}
    assert list(tmp_path.glob("site/axdsp/bin/licenses/libsodium*"))
