"""Hosts in network namespaces of a test's own, on one bridge, with loss, delay and partitions.

    with Network() as network:
        near, far = network.add_host(), network.add_host(delay=0.01, loss=0.02)
        with far.entered():
            server = start_server("--insecure", "--listen", f"tcp://{far.address}:7420")
        with near.entered():
            ...  # This thread's new sockets, threads and child processes are on that host.
        far.partition()

Nothing here has a route to the machine's own network, and all of it ends with the test's process.
"""

import contextlib
import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.server import wait_until

PROGRAMS = ("unshare", "nsenter", "ip", "nft", "vde_switch", "wirefilter")
SUBNET = "192.0.2"  # Reserved for examples.
BALANCER = f"{SUBNET}.250"


def missing_support():
    """Why networks cannot be made here, or None if they can."""
    if absent := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"network tests need {', '.join(absent)}"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "network tests need the right to make namespaces"
    return None


def _switch_to(descriptor):
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")


class Namespace:
    """Lives as long as a process that waits for its input to close."""

    def __init__(self, cleanup):
        self._cleanup = cleanup
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = cleanup.enter_context(
            subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; cat"], **pipes)
        )
        cleanup.callback(holder.kill)
        assert holder.stdout.readline(), "unshare failed"
        self.pid = holder.pid
        self.path = f"/proc/{holder.pid}/ns/net"
        self.ip("link set lo up")

    def command(self, *words):
        """The command line that runs a program here."""
        return ["nsenter", f"--net={self.path}", *map(str, words)]

    def ip(self, *lines):
        subprocess.run(self.command("ip", "-batch", "-"), input="\n".join(lines), text=True, check=True)

    def nft(self, script):
        subprocess.run(self.command("nft", "-f", "-"), input=script, text=True, check=True)

    def start(self, *words):
        """Runs a program that ends with the network, or when its input closes."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(self.command(*words), stdin=subprocess.PIPE, **quiet)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)

    @contextlib.contextmanager
    def entered(self):
        """Moves this thread here. Threads that exist already, such as gRPC's, stay where they are."""
        with open("/proc/thread-self/ns/net") as home, open(self.path) as here:
            _switch_to(here.fileno())
            try:
                yield
            finally:
                _switch_to(home.fileno())


class Host(Namespace):
    def __init__(self, cleanup, hub, number):
        super().__init__(cleanup)
        self._hub = hub
        self.address = f"{SUBNET}.{number}"
        self.hardware_address = f"02:00:00:00:00:{number:02x}"
        self.port = f"port{number}"  # Its link on the hub's bridge.
        hub.ip(
            f"link add {self.port} type veth peer name eth0 address {self.hardware_address} netns {self.pid}",
            f"link set {self.port} master bridge0 up",
        )
        # One packet for each segment, so that loss and delay see what a wire would.
        self.ip(f"address add {self.address}/24 dev eth0", "link set eth0 gso_max_segs 1 up")

    def partition(self):
        """Its packets vanish in both directions, with no reset and no error to either side."""
        self._hub.ip(f"link set {self.port} nomaster")

    def heal(self):
        self._hub.ip(f"link set {self.port} master bridge0")

    def lose(self, share):
        """Drops this share of the packets in each direction."""
        rules = [
            f'{side} "{self.port}" numgen random mod 10000 < {round(share * 10000)} drop'
            for side in ("iifname", "oifname")
        ]
        chain = "chain loss { type filter hook forward priority 0; " + "; ".join(rules) + "; }"
        self._hub.nft(f"table bridge {self.port} {{ {chain}; }}")

    def delay(self, seconds, jitter, directory):
        """Puts a wirefilter between two taps into its link, which delays each direction."""
        link, near, far, inner = self.port, f"{self.port}a", f"{self.port}b", f"{self.port}c"
        self._hub.ip(
            f"tuntap add {near} mode tap",
            f"tuntap add {far} mode tap",
            f"link add {inner} up type bridge",
            f"link set {link} master {inner}",
            f"link set {near} master {inner} up",
            f"link set {far} master bridge0 up",
        )
        sockets = Path(directory, link)
        self._hub.start("vde_switch", "--hub", "--tap", near, "--sock", sockets)
        wait_until((sockets / "ctl").exists, "vde_switch to start")
        self._hub.start("wirefilter", "-v", f"{sockets}:tap://{far}", "-d", f"{1e3 * seconds}+{1e3 * jitter}")
        show = self._hub.command("bridge", "link", "show", "dev", far)
        wait_until(lambda: b"forwarding" in subprocess.check_output(show), "wirefilter to start")
        self.port = far

    def balance(self, hosts):
        """From now on, each of its connections to BALANCER goes to one of the hosts in turn."""
        targets = ", ".join(f"{index} : {host.address}" for index, host in enumerate(hosts))
        rule = f"ip daddr {BALANCER} dnat to numgen inc mod {len(hosts)} map {{ {targets} }}"
        self.nft(f"table ip balancer {{ chain out {{ type nat hook output priority -100; {rule}; }}; }}")


class Network(contextlib.ExitStack):
    """Skips the test where namespaces cannot be made."""

    def __init__(self):
        super().__init__()
        if reason := missing_support():
            pytest.skip(reason)
        self._directory = self.enter_context(tempfile.TemporaryDirectory())
        self._hub = Namespace(self)
        self._hub.ip("link add bridge0 up type bridge")
        self.hosts = []

    def add_host(self, loss=0.0, delay=0.0, jitter=0.0):
        """`delay` and `jitter` are in seconds, for each direction."""
        host = Host(self, self._hub, len(self.hosts) + 1)
        if delay:
            host.delay(delay, jitter, self._directory)
        if loss:
            host.lose(loss)
        # Without fixed neighbours, a failed ARP request would give a partition away.
        for other in self.hosts:
            for one, another in ((host, other), (other, host)):
                one.ip(f"neighbour add {another.address} lladdr {another.hardware_address} dev eth0")
        self.hosts.append(host)
        return host
