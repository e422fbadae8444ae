"""The one exception that the package raises for a refusal or a failure."""

from __future__ import annotations

from axdsp.v1 import service_pb2

# gRPC's status codes, by number.
_CODES = (
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
)


class Error(Exception):
    """A refused request, which changed nothing, or a failure that leaves a request pending.

    Attributes:
        code: The name of a gRPC status, such as "INVALID_ARGUMENT".
        reason: A stable word for programs, such as "stale_epoch".
        message: A sentence for people.
        discarded: How many chunks were submitted after the refused one. They had no effect either.
        still_pending: The request has taken effect or will, and must not be sent again.
    """

    def __init__(self, code: str, reason: str, message: str) -> None:
        super().__init__(code, reason, message)
        self.code = code
        self.reason = reason
        self.message = message
        self.discarded = 0
        self.still_pending = False

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def from_message(error: service_pb2.Error) -> Error:
    code = _CODES[error.code] if error.code < len(_CODES) else "UNKNOWN"
    return Error(code, error.reason, error.message)


def leaving_pending(error: Error) -> Error:
    """The same failure, for a request that goes ahead regardless."""
    if error.still_pending:
        return error
    # Programs answer UNAUTHENTICATED by sending again with a new token, which would run the request twice.
    code = "UNAVAILABLE" if error.code == "UNAUTHENTICATED" else error.code
    marked = Error(code, error.reason, f"{error.message} (the request is still pending)")
    marked.still_pending = True
    return marked


def invalid(reason: str, message: str) -> Error:
    """An argument that is refused before anything is sent."""
    return Error("INVALID_ARGUMENT", reason, message)
