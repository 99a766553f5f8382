# SPDX-License-Identifier: MIT
"""Commands that several workloads share."""

from harness import Bench, Figures, Program, has_memory_for


def tree_nodes(depth: int) -> int:
    return (2 << depth) - 1


def java(collector: str, heap_mib: int, arguments: str, checksum: int, options: str = "",
         repeats: int = 3) -> Program:
    """HotSpot with a heap of fixed size, on huge pages where the system allows them."""
    command = (f"java -XX:+Use{collector}GC -Xms{heap_mib}m -Xmx{heap_mib}m "
               f"-XX:+UseTransparentHugePages {options} "
               f"--class-path=build/bench/java Bench {arguments}")
    return Program(" ".join(command.split()), checksum, repeats, ["build/bench/java/Bench.class"])


def cycle_heap_mib(nodes: int) -> int:
    """The limit that programs/cycle.c sets."""
    return 128 * (nodes + 1) >> 20


def cycle(shape: str, nodes: int, collectors: int = 2, repeats: int = 3) -> Program:
    return Program(f"SHMGC_RIG_COLLECTORS={collectors} build/bench/cycle-native {shape} {nodes}",
                   nodes, repeats)


def boehm_cycle(shape: str, nodes: int, markers: int, repeats: int = 3) -> Program:
    return Program(f"GC_MARKERS={markers} build/bench/cycle-boehm {shape} {nodes}", nodes, repeats)


def cycle_linearity(bench: Bench, shape: str, nodes: int, node_bytes: int, usual: Figures) -> None:
    """Compares `usual` with a cycle of ten times the size or, if memory is short, of a tenth."""
    if has_memory_for(10 * nodes * node_bytes):
        name, program = "shmgc, ten times the size", cycle(shape, 10 * nodes | 1, repeats=1)
        bench.linearity(usual, bench.measure({name: program}, ["ms"])[name], "ms")
    else:
        name, program = "shmgc, a tenth of the size", cycle(shape, nodes // 10 | 1)
        bench.linearity(bench.measure({name: program}, ["ms"])[name], usual, "ms")
