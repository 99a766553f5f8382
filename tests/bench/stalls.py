# SPDX-License-Identifier: MIT
"""What the workloads that measure stalls share."""

from harness import Bench, Figures, Program
from peers import java

COLUMNS = ["stall_ms", "slowest_step_ms", "ns_per_step", "p999_ms", "traces", "last_resorts"]
IDLE = "no collector"


def hotspot(name: str, mib: int, arguments: str, checksum: int, options: str = "") -> Program:
    """G1 has shmgc's pause goal, and all have its heap of twice the data."""
    goal = "-XX:MaxGCPauseMillis=2" if name == "G1" else ""
    return java(name.removesuffix("GC"), 2 * mib, arguments, checksum, f"{goal} {options}", 1)


def idle_machine(bench: Bench) -> Program:
    return Program(f"build/bench/stall-glibc {1 if bench.quick else 20}", 0, 1)


def compare(bench: Bench, workload: str, mib: int, steps: int | None, checksum: int,
            columns: list[str]) -> dict[str, Figures]:
    """Runs a workload on shmgc and its three peers, and judges its stall."""
    arguments = f"{mib} {steps or ''}"
    programs = {"shmgc": Program(f"build/bench/{workload}-native {arguments}", checksum, 1)}
    for name in "G1", "ZGC", "Shenandoah":
        programs[name] = hotspot(name, mib, f"{workload} {arguments}", checksum)
    results = bench.measure({**programs, IDLE: idle_machine(bench)}, COLUMNS + columns)
    bench.target("stall above the machine's own, in ms",
                 results["shmgc"]["stall_ms"] - results[IDLE]["stall_ms"], at_most=10, ratio=False)
    return results
