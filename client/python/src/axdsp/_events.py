"""Logs what a reply reports, for the adapters whose callers never see replies."""

from __future__ import annotations

import logging

from axdsp.results import Reply

_log = logging.getLogger("axdsp")


def log_events(reply: Reply) -> None:
    for reset in reply.resets:
        if reset.reason != "first":
            _log.warning("%s reset (%s): %s", reset.stage, reset.reason, reset.detail)
    for notice in reply.notices:
        _log.warning("%s: %s", notice.stage or "session", notice.message)
