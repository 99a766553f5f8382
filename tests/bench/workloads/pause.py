# SPDX-License-Identifier: MIT
"""A full cycle over one live tree of depth 23, which has 16.8 million nodes, in a heap of 2 GiB.
The guest uses depth 20."""

from harness import Bench, Program
from peers import boehm_cycle, cycle, cycle_heap_mib, cycle_linearity, java, tree_nodes

ORDER = 20


def native(bench: Bench) -> None:
    nodes = tree_nodes(19 if bench.quick else 23)
    times = bench.measure({
        "shmgc, 2 collectors": cycle("pause", nodes, repeats=7),
        "shmgc, 1 collector": cycle("pause", nodes, collectors=1, repeats=7),
        "Boehm, 2 markers": boehm_cycle("pause", nodes, 2, repeats=7),
        "Boehm, 1 marker": boehm_cycle("pause", nodes, 1, repeats=7),
        "Parallel": java("Parallel", cycle_heap_mib(nodes), f"pause {nodes}", nodes, repeats=1),
        "G1": java("G1", cycle_heap_mib(nodes), f"pause {nodes}", nodes, repeats=1),
    }, ["ms"])
    ours = times["shmgc, 2 collectors"]
    boehm = min(times["Boehm, 2 markers"]["ms"], times["Boehm, 1 marker"]["ms"])
    bench.target("speed over Boehm's", boehm / ours["ms"], at_least=1)
    bench.target("two collectors' speed over one's",
                 times["shmgc, 1 collector"]["ms"] / ours["ms"], at_least=1.6)
    cycle_linearity(bench, "pause", nodes, 26, ours)


def guest(bench: Bench) -> None:
    nodes = tree_nodes(18 if bench.quick else 20)
    times = bench.measure({
        "shmgc": Program(f"build/bench/cycle-module pause {nodes}", nodes),
        "Boehm, 2 markers": boehm_cycle("pause", nodes, 2),
        "Boehm, 1 marker": boehm_cycle("pause", nodes, 1),
    }, ["ms"])
    boehm = min(times["Boehm, 2 markers"]["ms"], times["Boehm, 1 marker"]["ms"])
    bench.target("speed over Boehm's", boehm / times["shmgc"]["ms"], at_least=1)
