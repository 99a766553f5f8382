# SPDX-License-Identifier: MIT
"""The first full cycle over the tree of `pause`, with a dead node after each live one."""

from harness import Bench, Failure
from peers import cycle, cycle_heap_mib, cycle_linearity, java, tree_nodes

ORDER = 30


def native(bench: Bench) -> None:
    nodes = tree_nodes(19 if bench.quick else 23)
    heap = cycle_heap_mib(nodes)
    # The young generation holds all the nodes, so that the dead ones are still there. Copying it
    # out before the full cycle, as Parallel does by default, would take longer.
    options = f"-Xmn{heap * 5 // 8}m -XX:-ScavengeBeforeFullGC -XX:+AlwaysPreTouch"
    times = bench.measure({
        "shmgc": cycle("compact", nodes),
        "Parallel": java("Parallel", heap, f"compact {nodes}", nodes, options),
    }, ["ms"])
    ours = times["shmgc"]
    if ours["moved_mib"] < 0.9 * 24 * nodes / 2**20:
        raise Failure("the cycle did not compact the tree")
    bench.target("speed over Parallel's", times["Parallel"]["ms"] / ours["ms"], at_least=2)
    cycle_linearity(bench, "compact", nodes, 52, ours)
