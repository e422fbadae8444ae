"""Results as Markdown tables, and as a chart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

from measure import Figure, Row, Timing

HEAD = """\
| Work | axdsp, µs | Peer | Peer, µs | Speed, as times the peer's | Target |
|---|---|---|---|---|---|"""


def number(value: float) -> str:
    """Three digits, and no exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value)))) if value % 1 else 0}f}"


def _times(timing: Timing, statistic: str) -> str:
    if timing.median == timing.p999:  # one time in a round
        return number(timing.median)
    spread = " / ".join(map(number, (timing.median, timing.p99, timing.p999)))
    return spread + (f"; mean {number(timing.mean)}" if statistic == "mean" else "")


def line(result: Row | Figure) -> str:
    if isinstance(result, Figure):
        bounds = {"at most": result.limit, "at least": result.floor}
        target = "".join(f"{words} {number(bound)}" for words, bound in bounds.items() if bound is not None)
        cells = [f"{result.work}: **{number(result.value)}** {result.unit}".strip(), "", "", "", ""]
    else:
        target = "" if result.target is None else f"{round(result.target, 2):,g}"
        ratio = f"**{number(result.ratio)}**" + (" at p99" if result.statistic == "p99" else "")
        ours, theirs = (_times(timing, result.statistic) for timing in (result.ours, result.theirs))
        cells = [result.work, ours, result.peer, theirs, ratio]
    return "| " + " | ".join([*cells, target + ("" if result.holds else ", **missed**")]) + " |"


def chart(rows: Sequence[Row]) -> str:
    """An SVG with a bar for each row, from the peer's speed to ours on a logarithmic scale."""
    left, per_decade, top, step = 470, 120, 50, 18
    bottom = top + step * len(rows)

    def x_of(ratio: float) -> float:
        return round(left + per_decade * (1 + math.log10(min(max(ratio, 0.1), 300))), 1)

    caption = "Speed, as times the peer's. A tick marks the target; orange misses it."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 940 {bottom + 10}"',
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="18">{caption}</text>',
    ]
    for ratio in (0.1, 1, 10, 100):
        parts.append(
            f'<path d="M{x_of(ratio)} {top - 4}V{bottom}" stroke="{"#555" if ratio == 1 else "#ddd"}"/>'
        )
        parts.append(f'<text x="{x_of(ratio)}" y="{top - 9}" text-anchor="middle">{ratio}</text>')
    for index, row in enumerate(rows):
        y, ends = top + step * index, (x_of(1), x_of(row.ratio))
        label = escape(row.work + (", p99" if row.statistic == "p99" else ""))
        colour = "#0072b2" if row.holds else "#e69f00"
        parts += [
            f'<text x="{left - 6}" y="{y + 11}" text-anchor="end">{label}',
            f'<tspan fill="#666">vs {escape(row.peer)}</tspan></text>',
            f'<path d="M{ends[0]} {y + 7}H{ends[1]}" stroke="{colour}" stroke-width="11"/>',
            f'<path d="M{x_of(row.target or 1)} {y}v14" stroke="black"/>',
            f'<text x="{max(*ends, x_of(row.target or 1)) + 5}" y="{y + 11}">{number(row.ratio)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
