# SPDX-License-Identifier: MIT
"""A full cycle over a list of 4.2 million nodes that are linked in random order."""

from harness import Bench
from peers import boehm_cycle, cycle, cycle_linearity, tree_nodes

ORDER = 40


def native(bench: Bench) -> None:
    nodes = tree_nodes(18 if bench.quick else 21)
    times = bench.measure({
        "shmgc, 2 collectors": cycle("chain", nodes),
        "shmgc, 1 collector": cycle("chain", nodes, collectors=1),
        "Boehm, 2 markers": boehm_cycle("chain", nodes, 2),
        "Boehm, 1 marker": boehm_cycle("chain", nodes, 1),
    }, ["ms"])
    ours = times["shmgc, 2 collectors"]
    boehm = min(times["Boehm, 2 markers"]["ms"], times["Boehm, 1 marker"]["ms"])
    bench.target("speed over Boehm's", boehm / ours["ms"], at_least=1)
    bench.target("two collectors' time over one's",
                 ours["ms"] / times["shmgc, 1 collector"]["ms"], at_most=1.3)
    cycle_linearity(bench, "chain", nodes, 34, ours)
