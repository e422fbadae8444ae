"""Each way to install the package gives one that works in a clean environment, away from the checkout."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import tomllib

from support import paths
from support.deployment import need, sh
from support.server import clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

PROGRAM = """
import sys, numpy, axdsp
assert axdsp.__file__.startswith(sys.prefix)
for address in sys.argv[1:]:
    with axdsp.connect(address or None) as client, client.open("abs | ewma") as session:
        chunk = axdsp.AxisArray.from_samples(-numpy.ones((2, 1)), 100, labels=["Cz"])
        outputs = [session.process(chunk).outputs["output"][0] for _ in range(2)]
        assert outputs[1].data.tolist() == [[1], [1]] and outputs[1].axes["ch"].data.tolist() == ["Cz"]
        client.restore(session.snapshot()).close()
        print(address or "private")
"""
NETWORK = """
import numpy, onnxruntime, axdsp
samples = numpy.arange(8, dtype="f4").reshape(2, 4)
(expected,) = onnxruntime.InferenceSession("mlp.onnx").run(None, {"x": samples})
with axdsp.open("onnx(model=mlp)", plugins=["onnx"], plugin_options={"models": "."}) as session:
    (actual,) = session.process(axdsp.AxisArray.from_samples(samples, 100)).outputs["output"]
numpy.testing.assert_allclose(actual.data, expected, atol=1e-5)
"""
STOCK_STUBS = """
import sys, grpc
from axdsp.v1 import service_pb2, service_pb2_grpc
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
print(service_pb2_grpc.SignalServiceStub(channel).GetServerInfo(service_pb2.GetServerInfoRequest()).version)
"""


def project_of(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


class Environment:
    """A new virtual environment, which is not activated."""

    def __init__(self, folder, *requirements, python=sys.executable):
        self.folder = folder / "environment"
        sh(python, "-m", "venv", "--without-pip", self.folder)
        self.install(*requirements)
        (self.site,) = self.folder.glob("lib/python*/site-packages")

    def install(self, *requirements):
        pip = [sys.executable, "-m", "pip", "--python", self.folder / "bin/python"]
        sh(*pip, "install", "--no-compile", *requirements, env=clean_environment({"PYTHONPATH": ""}))

    def run(self, program, *arguments, **options):
        return sh(self.folder / "bin" / program, *arguments, env={"PATH": ""}, cwd=self.folder, **options)

    def assert_reaches(self, *addresses):
        assert self.run("python", "-c", PROGRAM, *addresses).split() == [
            each or "private" for each in addresses
        ]
        assert "--pipeline" in self.run("axdsp-lsl", "--help")
        assert (self.site / "axdsp/py.typed").exists()

    def assert_is_whole(self):
        self.assert_reaches("embedded", "")
        assert "labels" in self.run("axdsp", "demo")
        assert "--listen" in self.run("axdsp-server", "--help")
        self.run("axdsp", "demo", "--save", "rest.csv")
        self.run("axdsp", "run", "rest.csv", "-p", "abs", "-o", "out.npz")
        assert (self.folder / "out.npz").exists()

    def assert_runs_a_network(self):
        import onnx

        from support import networks

        onnx.save(networks.mlp(4), self.folder / "mlp.onnx")
        self.run("python", "-c", NETWORK)
        self.run(
            "axdsp",
            "test-plugin",
            "onnx",
            "--plugin-option=models=.",
            "--channels=4",
            "-p",
            "onnx(model=mlp)",
        )


def lowest_versions():
    project = project_of(paths.ROOT)
    declared = project["dependencies"] + project["optional-dependencies"]["grpc"]
    return [requirement.replace(">=", "==") for requirement in declared]


@pytest.fixture
def clone(tmp_path):
    """A repository of the checkout's files, and so with nothing built."""
    if not (paths.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    root = tmp_path / "clone"
    listing = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=paths.ROOT)
    for name in filter(lambda name: (paths.ROOT / name).is_file(), listing.split("\0")):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths.ROOT / name, root / name)
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        sh("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *step, cwd=root)
    return root


def test_both_packages_declare_the_same():
    whole, pure = project_of(paths.ROOT), project_of(paths.ROOT / "client/python")
    for field in ("name", "requires-python", "dependencies"):
        assert whole[field] == pure[field]
    assert pure["optional-dependencies"].items() <= whole["optional-dependencies"].items()
    version = re.search(r'__version__ = "(.*)"', (paths.PYTHON_SOURCE / "axdsp/__init__.py").read_text())[1]
    assert f"version: '{version}'" in (paths.ROOT / "meson.build").read_text()


def test_the_pure_client_from_a_git_url_beside_protobuf_5(clone, tmp_path, server):
    url = f"git+{clone.as_uri()}#subdirectory=client/python"
    environment = Environment(tmp_path, url, "protobuf==5.26.1", "grpcio==1.62.1")
    environment.assert_reaches(server.url, server.grpc_url)
    refusal = environment.run("python", "-c", PROGRAM, "embedded", check=False).stderr
    assert "`pip install .` at the root" in refusal


def test_the_pure_client_from_a_source_archive(clone, tmp_path, server):
    sh(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, clone / "client/python")
    (wheel,) = tmp_path.glob("axdsp-*-py3-none-any.whl")
    assert any("LICENSE" in name for name in zipfile.ZipFile(wheel).namelist())
    Environment(tmp_path, wheel).assert_reaches(server.url)


def test_the_whole_package_from_a_git_url(clone, tmp_path):
    # With the flags of CI's own build, ccache has all of the objects already.
    environment = Environment(tmp_path, f"git+{clone.as_uri()}", "--config-settings=setup-args=-Dwerror=true")
    shutil.rmtree(clone)
    environment.assert_is_whole()


def test_the_portable_wheel_on_the_oldest_python_and_libraries(tmp_path, server):
    need("micromamba")
    sh(paths.ROOT / "scripts/build-wheel.sh", tmp_path)
    (wheel,) = tmp_path.glob("axdsp-*-cp310-abi3-*manylinux_2_28_*.whl")
    oldest_python = paths.ROOT / "build-wheel/tools/bin/python3.10"
    environment = Environment(tmp_path, wheel, *lowest_versions(), python=oldest_python)
    environment.assert_is_whole()
    environment.assert_reaches(server.url, server.grpc_url)
    assert environment.run("python", "-c", STOCK_STUBS, server.address)
    newer = Environment(tmp_path / "newer", f"{wheel}[onnx]")
    newer.assert_reaches("embedded")
    newer.assert_runs_a_network()

    site = environment.site
    for binary in [*site.glob("_axdsp*.so"), *site.glob("axdsp/bin/*")]:
        loaded = [Path(path) for path in re.findall(r"=> (\S+)", sh("ldd", binary))]
        outside = {path.name.split(".so")[0] for path in loaded if site not in path.resolve().parents}
        assert outside <= {"libc", "libm", "libpthread", "libdl", "librt", "libz", "libgcc_s", "libstdc++"}
    assert list(site.glob("axdsp-*.dist-info/licenses/libsodium*"))
