"""Reads a server's admin port."""

import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from support.server import DEADLINE, wait_until

ADMIN = ("--admin", "127.0.0.1:0")


def get(server, path, method="GET"):
    """The status, headers and text of a page."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(
            urllib.request.Request(server.admin_url + path, method=method), timeout=DEADLINE
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.headers, response.read().decode()


def metric(server, name, **labels):
    """One sample, as Prometheus's own parser reads it."""
    families = text_string_to_metric_families(get(server, "/metrics")[2])
    (value,) = (
        s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels)
    )
    return value


def wait_for_metric(server, name, value, **labels):
    wait_until(lambda: metric(server, name, **labels) == value, f"{name} {labels} to be {value}")


def wait_for_drops(server, cause, count=1):
    wait_for_metric(server, "axdsp_connections_dropped_total", count, cause=cause)
