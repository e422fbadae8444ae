"""Logs notices, for callers that get a result and never see the replies."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from axdsp.results import Notice

log = logging.getLogger("axdsp")


def log_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        log.warning("%s: %s", notice.stage or "session", notice.message)
