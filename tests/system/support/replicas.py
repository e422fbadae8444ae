"""Servers that a test kills and restarts."""

import itertools
import os


class Replicas:
    """Servers that come back at the same addresses."""

    _hosts = itertools.count()

    def __init__(self, start_server, scheme, *flags, count=2):
        # A loopback address of their own, so that no other test can take a port while its server is down.
        host = f"127.{64 + next(self._hosts) % 128}.{os.getpid() >> 8 & 255}.{os.getpid() % 254 + 1}"
        self._start = lambda url: start_server("--listen", url, "--workers", "1", *flags)
        started = [self._start(f"tcp://{host}:0") for _ in range(count)]
        self.servers = {f"{scheme}://{server.address}": server for server in started}
        self.urls = list(self.servers)

    def restart(self, url):
        self.servers[url].process.wait(60)
        self.servers[url] = self._start(self.servers[url].url)
