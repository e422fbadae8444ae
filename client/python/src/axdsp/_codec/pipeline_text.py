"""Reads the outline of pipeline text that a session has accepted, and that so needs no checking.

The engine's reports do not say which array a setting came from, or which signals a stage reads. The bridges
need both.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from axdsp.pipeline import Stage

_TOKEN = re.compile(r"""#[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[][(){},=|;\n]|[^][(){},=|;\s#"']+""")
_CONSTANTS = {"true": True, "false": False, "none": None}


class Word(str):
    """A value without quotes, which may name an array."""


def _split(tokens: Sequence[str], separator: str) -> Iterator[list[str]]:
    """At the separators outside all brackets. Empty parts are left out."""
    part: list[str] = []
    depth = 0
    for token in (*tokens, separator):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token != separator or depth:
            part.append(token)
        elif part:
            yield part
            part = []


def _read_entries(tokens: Sequence[str]) -> dict[str, Any]:
    """From the tokens inside the brackets of a call or a map."""
    entries = _split([token for token in tokens if token != "\n"], ",")
    return {str(_read_value(entry[:1])): _read_value(entry[2:]) for entry in entries}


def _read_value(tokens: Sequence[str]) -> Any:
    first = tokens[0]
    if first == "{":
        return _read_entries(tokens[1:-1])
    if first in ("(", "["):
        return [_read_value(item) for item in _split(tokens[1:-1], ",")]
    if first[0] in "\"'":
        return re.sub(rf"\\([\\{first[0]}])", r"\1", first[1:-1])
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(first)
    return _CONSTANTS.get(first, Word(first))


@dataclass(frozen=True)
class Line:
    """`names = sources | stages`. A word among a stage's settings stays a Word, even if it names an array."""

    names: list[str]
    sources: list[str]
    stages: list[Stage]


def read_lines(text: str) -> list[Line]:
    joined = "\0".join(token for token in _TOKEN.findall(text) if not token.startswith("#"))
    tokens = re.sub(r"(\0\n)*\0\|(\0\n)*(?=\0)", "\0|", joined).split("\0") if joined else []
    lines, signals = [], ["input"]
    for line in (line for row in _split(tokens, "\n") for line in _split(row, ";")):
        *named, chain = _split(line, "=")
        if not named and chain[0] in ("inputs", "outputs") and chain[1:2] not in ([], ["|"]):
            signals = _names_in(chain[1:]) if chain[0] == "inputs" else signals
            continue
        calls = list(_split(chain, "|"))
        has_sources = calls[0][0] == "(" or (len(calls[0]) == 1 and calls[0][0] in signals)
        sources = _names_in(calls.pop(0)) if has_sources else signals[:1]
        names = _names_in(named[0]) if named else ["output"]
        lines.append(Line(names, sources, [Stage(call[0], _read_entries(call[2:-1])) for call in calls]))
        signals += names
    return lines


def _names_in(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token not in ("(", ")", ",", "\n")]


def read_stages(text: str) -> list[Stage]:
    """In the order of a session's `stages`."""
    return [stage for line in read_lines(text) for stage in line.stages]
