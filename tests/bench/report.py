# SPDX-License-Identifier: MIT
"""The results as tables, which read well in a terminal and are Markdown too, and as a plot."""

import math
from html import escape
from typing import Any

Record = dict[str, Any]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |"
             for row in rows]
    lines.insert(1, "|" + "|".join("-" * (width + 2) for width in widths) + "|")
    return "\n".join(lines)


def place_of(record: Record) -> str:
    if record["place"] == "daemon":
        return "daemon, not the module"
    if record["place"] != "guest":
        return str(record["place"])
    return "emulated guest" if record["emulated"] else "KVM guest"


def figure_cell(figure: Record | None, spread: bool = True) -> str:
    if not figure:
        return ""
    if not spread or len(figure["samples"]) == 1:
        return number(figure["median"])
    return f"{number(figure['median'])} ({number(figure['min'])} to {number(figure['max'])})"


def runs_table(record: Record) -> str:
    peak = any("peak_mib" in run["figures"] for run in record["runs"])
    rows = [["", *(name.replace("_", " ") for name in record["show"]), "runs"]
            + ["peak MiB"] * peak]
    for run in record["runs"]:
        figures = run["figures"]
        repeats = max(len(figure["samples"]) for figure in figures.values())
        rows.append([run["name"], *(figure_cell(figures.get(name)) for name in record["show"]),
                     str(repeats)] + [figure_cell(figures.get("peak_mib"), False)] * peak)
    return table(rows)


def bound_of(target: Record) -> str:
    if target["at_most"] is None:
        return f"≥ {number(target['at_least'])}"
    return f"≤ {number(target['at_most'])}"


def targets_table(records: list[Record]) -> str:
    return table([["workload", "place", "measure", "result", "target", ""]] + [
        [record["workload"], place_of(record), target["text"], number(target["value"]),
         bound_of(target), "met" if target["met"] else "**missed**"]
        for record in records for target in record["targets"]])


def attainment(target: Record) -> float:
    """1 is exactly on target, and more is better."""
    if target["at_most"] is None:
        return float(target["value"] / target["at_least"])
    return float(target["at_most"] / target["value"]) if target["value"] else math.inf


def plot(records: list[Record]) -> str:
    """A bar for each ratio, from its target, on a scale of three doublings either way."""
    line, middle, doubling, width = 20, 620, 60, 900
    shapes = []

    def text(x: float, y: float, words: str, style: str = "") -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>')

    y = 2 * line
    for place in dict.fromkeys(place_of(record) for record in records if record["targets"]):
        y += line + line // 2
        text(10, y, place, 'font-weight="bold"')
        for record in records:
            for target in record["targets"]:
                if place_of(record) != place or not target["ratio"]:
                    continue
                y += line
                length = doubling * math.log2(min(max(attainment(target), 1 / 8), 8))
                colour = "#2166ac" if target["met"] else "#d6604d"
                text(20, y, f"{record['workload']}: {target['text']}")
                shapes.append(f'<rect x="{middle + min(length, 0):.0f}" y="{y - 11}" '
                              f'width="{max(abs(length), 1):.0f}" height="14" fill="{colour}"/>')
                text(middle + max(length, 0) + 6, y,
                     f"{number(target['value'])} ({bound_of(target)})")

    text(middle, line, "missed ← result over target → met", 'text-anchor="middle"')
    for power, label in zip(range(-3, 4), ["1/8", "1/4", "1/2", "1", "2", "4", "8"]):
        x = middle + power * doubling
        text(x, 2 * line, label, 'text-anchor="middle"')
        shapes.insert(0, f'<path d="M{x} {2 * line + 6}V{y + 8}" '
                         f'stroke="{"#e4e4e4" if power else "#000"}"/>')
    return "\n".join([
        "<!-- SPDX-License-Identifier: MIT -->",
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y + line}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>", ""])
