"""A release archive builds and installs, and what it installs works away from the checkout."""

import shutil

import pytest

from support.deployment import sh
from support.paths import ROOT
from support.server import clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def test_the_archive_installs_working_programs_and_a_library(tmp_path, server):
    if not (ROOT / ".git").exists():
        pytest.skip("meson dist needs a git checkout")
    sh("meson", "setup", tmp_path / "dist", ROOT, "-Dtests=disabled")
    sh("meson", "dist", "-C", tmp_path / "dist", "--no-tests", "--allow-dirty", "--formats=gztar")
    sh("tar", "-xf", *(tmp_path / "dist/meson-dist").glob("*.tar.gz"), cwd=tmp_path)
    (source,) = tmp_path.glob("axdsp-*")
    prefix, example = tmp_path / "prefix", shutil.copy(*(ROOT / "client/examples/c").glob("*.c"), tmp_path)
    sh(source / "dev", "install", "prefix", cwd=tmp_path)
    shutil.rmtree(source)

    environment = clean_environment({"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "PATH": "/usr/bin:/bin"})
    assert "labels" in sh(prefix / "bin/axdsp", "demo", env=environment)
    assert (prefix / "share/man/man1/axdsp.1").exists()
    schema = sorted(path.name for path in (prefix / "include/axdsp/v1").iterdir())
    assert schema == sorted(path.name for path in (ROOT / "proto/axdsp/v1").glob("*.proto"))
    flags = sh("pkg-config", "--cflags", "--libs", "axdsp", env=environment).split()
    sh("cc", example, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", tmp_path / "example")
    assert "labels" in sh(tmp_path / "example", server.address, env=environment)

    library = prefix / "lib/libaxdsp.so"
    assert "[libaxdsp.so.0]" in sh("readelf", "--dynamic", library)
    exported = [line.split()[-1] for line in sh("nm", "--dynamic", "--defined-only", library).splitlines()]
    assert exported and all(name.lower().startswith("axdsp_") for name in exported)
