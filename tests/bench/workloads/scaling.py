# SPDX-License-Identifier: MIT
"""The cycles of `pause` and `compact` with more collectors than there are CPUs. They take turns,
and each counts its own work. A balance is the mean over the largest, so 1 is perfect. The serial
share is the coordinator's part of all busy time. The bound on the speed-up is all busy time over
the coordinator's plus the busiest collector's; it leaves out all waiting for messages and for
memory."""

import re
import statistics
from dataclasses import replace
from itertools import product

from harness import Bench, Figures, read_figures
from peers import cycle, tree_nodes

ORDER = 210


def balance(amounts: list[int]) -> float:
    return statistics.mean(amounts) / max(amounts)


def read_work(output: str) -> Figures:
    """The rig's trace has each collector's running totals after each pause."""
    totals = {}
    for collector, rest in re.findall(r"^work collector=(\d+) (.*)$", output, re.M):
        totals[collector] = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", rest)}

    def each(key: str) -> list[int]:
        return [work[key] for work in totals.values()]

    serial = sum(each("coordinating_ns"))
    shared = [work["busy_ns"] - work["coordinating_ns"] for work in totals.values()]
    return {
        "checksum": read_figures(output)["checksum"],
        "marking_balance": balance(each("marked_objects")),
        "time_balance": balance(shared),
        "serial_percent": 100 * serial / sum(each("busy_ns")),
        "messages_per_1000_objects": 1000 * sum(each("messages")) / sum(each("marked_objects")),
        "speed_up_bound": sum(each("busy_ns")) / (serial + max(shared)),
    }


def model(bench: Bench) -> None:
    nodes = tree_nodes(20 if bench.quick else 23)
    settings = f"SHMGC_RIG_TRACE=1 SHMGC_RIG_BYTES_PER_COLLECTOR={nodes // 2}"
    programs = {}
    for shape, collectors in product(["pause", "compact"], [8, 32]):
        program = cycle(shape, nodes, collectors, repeats=1)
        programs[f"{shape}, {collectors} collectors"] = replace(
            program, command=f"{settings} {program.command}", read=read_work)
    bench.measure(programs, ["marking_balance", "time_balance", "serial_percent",
                             "messages_per_1000_objects", "speed_up_bound"])
