# SPDX-License-Identifier: MIT
"""Replace random 64-byte entries of a live table of 100 MiB or 1 GiB, in a heap of twice that, and
make a short-lived tree of 31 nodes with each. The percentiles are of young pauses; the longest
pause is of any kind. G1's young pauses leave out the mixed ones and those that start its marking.
Both collectors have a pause goal of 2 ms. The ballast is a million handles and 200 MiB of idle
regions. The stall is the longest delay of a thread that wakes each millisecond and enters a
section, and the slowest step is the writer's longest 64."""

import math
import re
from dataclasses import replace

from harness import Bench, Failure, Figures, Program, read_figures
from peers import java, tree_nodes

ORDER = 50


def checksum(mib: int) -> int:
    entries = (mib << 20) // 72
    return entries + 2 * entries * tree_nodes(4)


def read_g1(output: str) -> Figures:
    log = output.partition("measuring")[2].partition("measured")[0]
    pauses = [(kind, float(ms)) for kind, ms in re.findall(r"Pause (.*) ([\d.]+)ms$", log, re.M)]
    young = sorted(ms for kind, ms in pauses if re.match(r"Young \((Normal|Prepare)", kind))
    if not young:
        raise Failure("G1 logged no young pause")
    return {**read_figures(output), "p50_ms": young[len(young) // 2],
            "p99_ms": young[math.ceil(0.99 * len(young)) - 1],
            "longest_ms": max(ms for _, ms in pauses)}


def g1(mib: int, repeats: int) -> Program:
    options = "-XX:MaxGCPauseMillis=2 -Xlog:gc"
    return replace(java("G1", 2 * mib, f"young {mib}", checksum(mib), options, repeats),
                   read=read_g1)


def native(bench: Bench) -> None:
    small, large = (10, 100) if bench.quick else (100, 1024)
    programs = {}
    for mib, repeats in (small, 3), (large, 1):
        programs[f"shmgc, {mib} MiB"] = Program(f"build/bench/young-native {mib}", checksum(mib),
                                                repeats)
        programs[f"G1, {mib} MiB"] = g1(mib, 1)
        programs[f"Shenandoah, {mib} MiB"] = java("Shenandoah", 2 * mib, f"young {mib}",
                                                  checksum(mib), repeats=1)
    ballast = f"shmgc, {small} MiB and ballast"
    programs[ballast] = Program(f"build/bench/young-native {small} 1000000", checksum(small))
    programs["no collector"] = Program(f"build/bench/stall-glibc {1 if bench.quick else 10}", 0, 1)
    results = bench.measure(programs, ["p50_ms", "p99_ms", "longest_ms", "stall_ms",
                                       "slowest_step_ms", "ns_per_step"])
    p99 = {name: figures["p99_ms"] for name, figures in results.items() if "p99_ms" in figures}

    for mib in small, large:
        ours = p99[f"shmgc, {mib} MiB"]
        bench.target(f"99th percentile at {mib} MiB, in ms", ours, at_most=2, ratio=False)
        bench.target(f"G1's 99th percentile over ours at {mib} MiB", p99[f"G1, {mib} MiB"] / ours,
                     at_least=1)
        figures = results[f"shmgc, {mib} MiB"]
        bench.target(f"99.9th percentile of all pauses at {mib} MiB, in ms", figures["p999_ms"],
                     at_most=2, ratio=False)
        bench.target(f"stall above the machine's own at {mib} MiB, in ms",
                     figures["stall_ms"] - results["no collector"]["stall_ms"], at_most=10,
                     ratio=False)
        bench.target(f"speed of a step over G1's at {mib} MiB",
                     results[f"G1, {mib} MiB"]["ns_per_step"] / figures["ns_per_step"], at_least=1)
    bench.target(f"99th percentile at {large} over that at {small} MiB",
                 p99[f"shmgc, {large} MiB"] / p99[f"shmgc, {small} MiB"], at_most=1.5)
    bench.target("median with ballast over that without",
                 results[ballast]["p50_ms"] / results[f"shmgc, {small} MiB"]["p50_ms"], at_most=1.5)
