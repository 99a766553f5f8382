# SPDX-License-Identifier: MIT
"""Replace random 64-byte entries of a live table, in a heap of twice its size, and make a
short-lived tree of 31 nodes with each. The stall is the longest delay of a probe that wakes each
millisecond and enters a section, and the slowest step is the writer's longest 64. The 99th
percentile is of young pauses, without G1's mixed ones, and the 99.9th of all. shmgc and G1 have a
pause goal of 2 ms, and replace three times as many entries as there are. ZGC and Shenandoah mark
all the old data every few million steps, and get a tenth of that. The ballast is a million handles
and 200 MiB of idle regions."""

import math
import re
from dataclasses import replace

from harness import Bench, Failure, Figures, Program, has_memory_for, read_figures
from peers import tree_nodes
from stalls import COLUMNS, IDLE, hotspot, idle_machine

ORDER = 50


def entries(mib: int) -> int:
    return (mib << 20) // 72


def checksum(mib: int, steps: int) -> int:
    return entries(mib) + steps * tree_nodes(4)


def read_g1(output: str) -> Figures:
    log = output.partition("measuring")[2].partition("measured")[0]
    pauses = [(kind, float(ms)) for kind, ms in re.findall(r"Pause (.*) ([\d.]+)ms$", log, re.M)]
    young = sorted(ms for kind, ms in pauses if re.match(r"Young \((Normal|Prepare)", kind))
    if not young:
        raise Failure("G1 logged no young pause")
    return {**read_figures(output), "p50_ms": young[len(young) // 2],
            "p99_ms": young[math.ceil(0.99 * len(young)) - 1],
            "longest_ms": max(ms for _, ms in pauses)}


def ours(mib: int, start: str = "build/bench/young-native", ballast: str = "") -> Program:
    steps = 3 * entries(mib)
    return Program(f"{start} {mib} {steps} {ballast}", checksum(mib, steps), 1)


def peer(name: str, mib: int) -> Program:
    steps = 3 * entries(mib) // (1 if name == "G1" else 10)
    program = hotspot(name, mib, f"young {mib} {steps}", checksum(mib, steps),
                      "-Xlog:gc" if name == "G1" else "")
    return replace(program, read=read_g1) if name == "G1" else program


def native(bench: Bench) -> None:
    sizes = [10, 100] if bench.quick else [100, 1024] + [4096] * has_memory_for(9 << 30)
    small, large = sizes[:2]
    programs = {}
    for mib in sizes:
        programs[f"shmgc, {mib} MiB"] = ours(mib)
        for name in "G1", "ZGC", "Shenandoah":
            programs[f"{name}, {mib} MiB"] = peer(name, mib)
    ballast = f"shmgc, {small} MiB and ballast"
    programs[ballast] = ours(small, ballast="1000000")
    results = bench.measure({**programs, IDLE: idle_machine(bench)}, COLUMNS + ["p99_ms"])
    p99 = {name: figures["p99_ms"] for name, figures in results.items() if "p99_ms" in figures}

    for mib in sizes:
        figures = results[f"shmgc, {mib} MiB"]
        bench.target(f"99.9th percentile of all pauses at {mib} MiB, in ms", figures["p999_ms"],
                     at_most=2, ratio=False)
        bench.target(f"stall above the machine's own at {mib} MiB, in ms",
                     figures["stall_ms"] - results[IDLE]["stall_ms"], at_most=10, ratio=False)
        bench.target(f"speed of a step over G1's at {mib} MiB",
                     results[f"G1, {mib} MiB"]["ns_per_step"] / figures["ns_per_step"], at_least=1)
        bench.target(f"G1's 99th percentile over ours at {mib} MiB",
                     p99[f"G1, {mib} MiB"] / figures["p99_ms"], at_least=1)
    bench.target(f"99th percentile at {large} over that at {small} MiB",
                 p99[f"shmgc, {large} MiB"] / p99[f"shmgc, {small} MiB"], at_most=1.5)
    bench.target("median with ballast over that without",
                 results[ballast]["p50_ms"] / results[f"shmgc, {small} MiB"]["p50_ms"], at_most=1.5)


def probe_from_a_process(bench: Bench, mib: int) -> None:
    program = ours(mib, "PROBE_PROCESS=1 build/bench/young-module")
    bench.measure({f"shmgc, {mib} MiB, probe in another process": program,
                   IDLE: idle_machine(bench)}, COLUMNS)


def daemon(bench: Bench) -> None:
    probe_from_a_process(bench, 10 if bench.quick else 1024)


def guest(bench: Bench) -> None:
    probe_from_a_process(bench, 5 if bench.quick else 30)
