"""Builds the image with podman, on a base made from this system's archives, and runs it alone and composed.

It is one test, so that the image is built once however tests are shared out."""

import json
import os
import platform
import re
import subprocess

import numpy as np
import pytest

import axdsp
from support.deployment import connect, copy_deploy, free_ports, need, query, running, sh
from support.parity import run
from support.paths import CLI, ROOT
from support.server import wait_until
from support.streams import cut, noise

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
PIPELINE = "common_rereference | butterworth_filter(order=4, cuton=70, cutoff=170)"
BASE, IMAGE, BUILD, TOOLS = (f"localhost/axdsp-test-{name}" for name in ("base", "image", "build", "tools"))
CONFIGURATION = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
[network]
network_backend = "netavark"
"""


@pytest.fixture
def podman(tmp_path_factory, monkeypatch):
    """Podman with a store of its own."""
    need("podman", "mmdebstrap", "docker-compose")
    if os.geteuid():
        pytest.skip("needs root")
    folder = tmp_path_factory.mktemp("podman")
    # Podman refuses a long path for this.
    run_root = f"/run/axdsp-test-{os.getpid()}"
    (folder / "containers.conf").write_text(CONFIGURATION)
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/store"\nrunroot = "{run_root}"\n'
    )
    monkeypatch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
    yield run_root
    sh("podman", "rm", "--all", "--force", "--time", 0, check=False)
    sh("podman", "rmi", "--all", "--force", check=False)
    sh("umount", folder / "store/overlay", check=False)
    sh("rm", "-rf", run_root, check=False)


def build_images(folder):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    sources = sh(ROOT / "scripts/apt-sources.sh").strip()
    sh("mmdebstrap", "--variant=apt", release, folder / "base.tar", sources)
    sh("podman", "import", folder / "base.tar", BASE)
    (folder / "base.tar").unlink()
    build = [
        "podman",
        "build",
        "--pull=never",
        "--network=host",
        "--format=docker",
        f"--build-arg=BASE={BASE}",
    ]
    sh(*build, "-f", "deploy/Dockerfile", "--target=build", "-t", BUILD, ".", cwd=ROOT)
    sh(*build, "-f", "deploy/Dockerfile", "-t", IMAGE, ".", cwd=ROOT)
    # Stands in for the registry's images of HAProxy and Prometheus.
    (folder / "tools").mkdir()
    (folder / "tools/Dockerfile").write_text(
        f"FROM {BASE}\nRUN apt-get update && apt-get install -y --no-install-recommends haproxy prometheus"
        " && install -d -o 65534 /prometheus\n"
    )
    sh(*build, "-t", TOOLS, folder / "tools")


def check_alone(folder):
    (details,) = json.loads(sh("podman", "image", "inspect", IMAGE))
    print(f"the image has {details['Size']} bytes")
    assert details["Size"] < 30e6
    contained = ["--pull=never", "--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--memory=256m"]
    refusal = sh("podman", "run", "--rm", "--network=none", *contained, IMAGE, check=False)
    assert (refusal.returncode, "--insecure" in refusal.stderr) == (2, True)

    listen = ["-e", "AXDSP_LISTEN=tcp://127.0.0.1:0", "-e", f"AXDSP_ADMIN=127.0.0.1:{free_ports(1)[0]}"]
    name = sh("podman", "run", "-d", "--network=host", *contained, *listen, IMAGE).strip()
    url = wait_until(lambda: re.search(r"listening on (\S+)", sh("podman", "logs", name)), "the container")[1]
    sh("podman", "healthcheck", "run", name)
    assert sh("podman", "top", name, "pid", "huser").split()[2:] == ["1", "65532"]

    recording = next((ROOT.parent / "shared/recordings/ecog_lfp").glob("*.vhdr"), None)
    if not recording:
        np.save(recording := folder / "noise.npy", noise(rows=5000).data)
    command = [
        CLI,
        "run",
        recording,
        "--chunk=40",
        "-p",
        PIPELINE,
        *["--rate=1000"] * (recording.suffix == ".npy"),
    ]
    sh(*command, "-o", folder / "inside.npy", "--server", url)
    sh(*command, "-o", folder / "outside.npy")
    np.testing.assert_array_equal(np.load(folder / "inside.npy"), np.load(folder / "outside.npy"))

    sh("podman", "stop", "--time=30", name)
    assert json.loads(sh("podman", "inspect", name))[0]["State"]["ExitCode"] == 0


def check_encodings():
    """iconv needs its modules for these, and finds none outside the image."""
    command = ["podman", "run", "--rm", "-i", "--network=none", "--pull=never", "--entrypoint=axdsp", IMAGE]
    for encoding in ["cp1252", "utf-16", "utf-32"]:
        table = "time,€µ\n0.0,1\n0.1,2\n".encode(encoding)
        shown = subprocess.run(
            [*command, "info", "-", "--json"], input=table, capture_output=True, check=True
        )
        assert json.loads(shown.stdout)["channels"][0]["label"] == "€µ"


def check_onnx(folder):
    import onnx
    import onnxruntime

    from support import networks

    need("micromamba")
    runtime, image = sh(ROOT / "scripts/fetch-onnxruntime.sh").strip(), f"{IMAGE}-onnx"
    bases = [f"--build-arg=BUILD_IMAGE={BUILD}", f"--build-arg=IMAGE={IMAGE}"]
    sh(
        "podman",
        "build",
        "--pull=never",
        "--network=host",
        "--format=docker",
        *bases,
        "-f",
        ROOT / "deploy/Dockerfile.onnx",
        "-t",
        image,
        runtime,
    )
    (models := folder / "models").mkdir()
    onnx.save(networks.mlp(5), models / "mlp.onnx")
    contained = [
        "--pull=never",
        "--read-only",
        "--cap-drop=ALL",
        "--network=host",
        f"--volume={models}:/models:ro",
    ]
    listen = ["-e", "AXDSP_LISTEN=tcp://127.0.0.1:0", "-e", "AXDSP_ADMIN="]
    name = sh("podman", "run", "-d", *contained, *listen, image).strip()
    url = wait_until(lambda: re.search(r"listening on (\S+)", sh("podman", "logs", name)), "the container")[1]
    (expected,) = onnxruntime.InferenceSession(models / "mlp.onnx").run(
        None, {"x": noise().data.astype("f4")}
    )
    with axdsp.connect(url) as client:
        np.testing.assert_allclose(run(client, "onnx(model=mlp)", [noise()]).data, expected, atol=1e-5)
    sh("podman", "stop", "--time=30", name)


def check_composed(folder, run_root, client):
    deploy, ports = copy_deploy(folder)
    # Without a Docker engine, nothing else makes a missing folder for a bind mount.
    (deploy / "keys/server").mkdir(parents=True)
    images = {
        "AXDSP_IMAGE": IMAGE,
        "AXDSP_BUILD_IMAGE": BUILD,
        "HAPROXY_IMAGE": TOOLS,
        "PROMETHEUS_IMAGE": TOOLS,
    }
    environment = {**os.environ, **images, "DOCKER_HOST": f"unix://{run_root}/api"}
    compose = ["docker-compose", "-f", deploy / "compose.yaml", "-p", f"axdsp-test-{os.getpid()}"]
    with running(folder / "api.log", "podman", "system", "service", "--time=0", environment["DOCKER_HOST"]):
        wait_until(lambda: os.path.exists(f"{run_root}/api"), "podman's socket")
        sh(*compose, "up", "-d", "--no-build", "--pull=never", env=environment)
        wait_until(lambda: query(ports["9090"], "sum(up)") == 2, "both replicas to be scraped")
        chunks = cut(noise(), 30)
        with connect(f"tls+tcp://127.0.0.1:{ports['7420']}", deploy / "keys", failover=True) as balanced:
            np.testing.assert_array_equal(
                run(balanced, PIPELINE, chunks).data, run(client, PIPELINE, chunks).data
            )
        wait_until(lambda: query(ports["9090"], "sum(axdsp_chunks_total)") == 10, "the chunks to be counted")
        sh(*compose, "down", "--volumes", env=environment)


def test_image(podman, tmp_path, client):
    build_images(tmp_path)
    check_alone(tmp_path)
    check_encodings()
    check_onnx(tmp_path)
    check_composed(tmp_path, podman, client)
