"""The manifests, before a real API server with no nodes, under the "restricted" pod security level."""

import contextlib
import json
import secrets

import pytest

from support.deployment import copy_deploy, free_ports, make_keys, need, running, sh
from support.server import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def kubectl(tmp_path):
    need("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
    api, *etcd_ports = free_ports(3)
    store, peer = (f"http://127.0.0.1:{port}" for port in etcd_ports)
    token, key, config = secrets.token_hex(16), tmp_path / "accounts.key", tmp_path / "kubeconfig"
    (tmp_path / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    sh("openssl", "genrsa", "-out", key, 2048)
    cluster = {"server": f"https://127.0.0.1:{api}", "certificate-authority": f"{tmp_path}/tls/apiserver.crt"}
    config.write_text(
        json.dumps(
            {
                "clusters": [{"name": "test", "cluster": cluster}],
                "users": [{"name": "admin", "user": {"token": token}}],
                "contexts": [
                    {"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": "dsp"}}
                ],
                "current-context": "test",
            }
        )
    )

    def call(*arguments, **options):
        return sh("kubectl", f"--kubeconfig={config}", f"--cache-dir={tmp_path}/cache", *arguments, **options)

    with contextlib.ExitStack() as cleanup:

        def start(program, flags):
            cleanup.enter_context(
                running(tmp_path / f"{program}.log", program, *(f"--{k}={v}" for k, v in flags.items()))
            )

        start(
            "etcd",
            {
                "data-dir": tmp_path / "etcd",
                "listen-client-urls": store,
                "advertise-client-urls": store,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": f"default={peer}",
            },
        )
        start(
            "kube-apiserver",
            {
                "etcd-servers": store,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "secure-port": api,
                "endpoint-reconciler-type": "none",
                "cert-dir": tmp_path / "tls",
                "token-auth-file": tmp_path / "tokens.csv",
                "authorization-mode": "RBAC",
                "service-account-key-file": key,
                "service-account-signing-key-file": key,
                "service-account-issuer": cluster["server"],
                "service-cluster-ip-range": "10.0.0.0/24",
            },
        )
        wait_until(lambda: call("get", "--raw=/readyz", check=False).returncode == 0, "the API server", 240)
        start(
            "kube-controller-manager",
            {
                "kubeconfig": config,
                "bind-address": "127.0.0.1",
                "secure-port": 0,
                "leader-elect": "false",
                "controllers": "deployment,replicaset,serviceaccount",
            },
        )
        call("create", "namespace", "dsp")
        call(
            "label",
            "namespace",
            "dsp",
            *(f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")),
        )
        yield call


def test_manifests_are_admitted_and_their_flags_start_a_server(kubectl, tmp_path, start_server):
    manifests = copy_deploy(tmp_path)[0] / "kubernetes"
    keys = make_keys(manifests / "keys")
    applied = kubectl("apply", "-k", manifests, "--warnings-as-errors", "--validate=strict", "-o", "json")
    kinds = {item["kind"] for item in json.loads(applied)["items"]}
    assert kinds == {
        "Deployment",
        "Service",
        "Secret",
        "PodDisruptionBudget",
        "HorizontalPodAutoscaler",
        "NetworkPolicy",
    }
    services = [item for item in json.loads(applied)["items"] if item["kind"] == "Service"]
    assert {each["metadata"]["name"]: each["spec"]["sessionAffinity"] for each in services} == {
        "axdsp": "ClientIP",
        "axdsp-failover": "None",
    }
    assert services[0]["spec"]["selector"] == services[1]["spec"]["selector"]
    (pod,) = wait_until(
        lambda: json.loads(kubectl("get", "pods", "-o", "json"))["items"], "a pod to be admitted", 120
    )

    # With no kubelet, the pod's own arguments are run here, on loopback.
    flags = [
        flag.replace("/keys/", f"{keys}/server/")
        .replace("0.0.0.0:7420", "127.0.0.1:0")
        .replace("0.0.0.0:7421", "127.0.0.1:0")
        for flag in pod["spec"]["containers"][0]["args"]
    ]
    assert start_server(*flags).url.startswith("tls+tcp://")

    deployment = manifests / "deployment.yaml"
    deployment.write_text(
        deployment.read_text().replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")
    )
    refusal = kubectl("apply", "-k", manifests, "--warnings-as-errors", "--dry-run=server", check=False)
    assert refusal.returncode and "restricted" in refusal.stderr
