# SPDX-License-Identifier: MIT
"""What a heap with a limit of 1 GiB costs: empty, with a tree of 96 MiB in it, and in the CPU time
of its collectors once it is left alone. Only the guest counts the module's own tables."""

from harness import Bench, Program
from peers import tree_nodes

ORDER = 200


def check(bench: Bench, kind: str) -> None:
    program = Program(f"build/bench/footprint-{kind} 21", tree_nodes(21), repeats=1)
    ours = bench.measure({"shmgc": program},
                         ["empty_kib", "metadata_percent", "idle_us_per_s"])["shmgc"]
    bench.target("an empty heap, in KiB", ours["empty_kib"], at_most=1024, ratio=False)
    bench.target("metadata, in % of committed memory", ours["metadata_percent"], at_most=7,
                 ratio=False)
    bench.target("idle CPU time, in µs a second", ours["idle_us_per_s"], at_most=0, ratio=False)


def native(bench: Bench) -> None:
    check(bench, "native")


def guest(bench: Bench) -> None:
    check(bench, "module")
