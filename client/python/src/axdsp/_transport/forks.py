"""Tells handles that they have been copied into a forked child, which must leave the parent's alone."""

from __future__ import annotations

import os
import weakref
from typing import Protocol

from axdsp.errors import Error


class Handle(Protocol):
    def _after_fork(self) -> None:
        """Runs in the child, before any of its own code."""


_handles: weakref.WeakSet[Handle] = weakref.WeakSet()
_set_aside: list[object] = []


def watch(handle: Handle) -> None:
    _handles.add(handle)


def set_aside(inherited: object) -> None:
    """Keeps it from ever being closed here: that could reach the parent through what the two share."""
    _set_aside.append(inherited)


def refusal() -> Error:
    message = "the session belongs to the process that opened it; open another in this one"
    return Error("FAILED_PRECONDITION", "forked", message)


def _tell_handles() -> None:
    for handle in list(_handles):
        handle._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tell_handles)
