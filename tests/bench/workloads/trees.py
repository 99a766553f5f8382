# SPDX-License-Identifier: MIT
"""Keep a binary tree of depth 18. For d = 4, 8, 12 and 16, build, count and drop 2^(22-d) trees
of depth d, in a heap of 128 MiB. The guest, and Boost.Interprocess, use depth 16 and 2^(20-d)."""

from dataclasses import replace

from harness import Bench, Program
from peers import java, tree_nodes

ORDER = 10
TIME = "ns_per_node"
FLOOR = "bump allocation, no collector"
BOEHM = ["Boehm, 1 marker", "Boehm, 2 markers"]


def checksum(depth: int, scale: int = 1) -> int:
    dropped = sum((scale << (depth + 4) >> d) * tree_nodes(d) for d in (4, 8, 12, 16))
    return dropped + (scale * tree_nodes(depth) | 1)


def trees(kind: str, depth: int, scale: int = 1, processes: int = 1, repeats: int = 11) -> Program:
    return Program(f"build/bench/trees-{kind} {depth} {scale} {processes}",
                   processes * checksum(depth, scale), repeats)


def boehm(depth: int, repeats: int) -> dict[str, Program]:
    program = trees("boehm", depth, repeats=repeats)
    return {name: replace(program, command=f"GC_MARKERS={markers} GC_INITIAL_HEAP_SIZE=128M "
                                           f"{program.command}")
            for markers, name in enumerate(BOEHM, 1)}


def native(bench: Bench) -> None:
    depth = 14 if bench.quick else 18
    times = bench.measure({
        "shmgc": trees("native", depth),
        "G1": java("G1", 128, f"trees {depth}", checksum(depth), repeats=11),
        "Parallel": java("Parallel", 128, f"trees {depth}", checksum(depth)),
        **boehm(depth, 11),
        FLOOR: trees("bump", depth),
        "mimalloc": trees("mimalloc", depth, repeats=3),
        "glibc": trees("glibc", depth, repeats=3),
        "Boost.Interprocess": trees("boost", depth - 2, repeats=1),
        "shmgc, ten times the size": trees("native", depth, scale=10, repeats=1),
    }, [TIME])
    ours = times["shmgc"]
    bench.target("speed over G1's", times["G1"][TIME] / ours[TIME], at_least=1)
    bench.target("speed over Boehm's", min(times[name][TIME] for name in BOEHM) / ours[TIME],
                 at_least=4)
    bench.linearity(ours, times["shmgc, ten times the size"], TIME, per_item=True)


def daemon(bench: Bench) -> None:
    depth = 14 if bench.quick else 18
    rig, one, two = "one-process rig", "shmgcd", "shmgcd, two processes"
    times = bench.measure({rig: trees("native", depth), one: trees("module", depth),
                           two: trees("module", depth, processes=2)}, [TIME])
    bench.target("time over the one-process rig's", times[one][TIME] / times[rig][TIME],
                 at_most=1.3)
    bench.target("two processes' time over the rig's", times[two][TIME] / times[rig][TIME],
                 at_most=1.3)


def guest(bench: Bench) -> None:
    depth = 14 if bench.quick else 16
    times = bench.measure({
        "shmgc": trees("module", depth, repeats=5),
        "shmgc, two processes": trees("module", depth, processes=2, repeats=5),
        **boehm(depth, 5),
        FLOOR: trees("bump", depth, repeats=5),
    }, [TIME])
    ours = times["shmgc"][TIME]
    bench.target("speed over Boehm's", min(times[name][TIME] for name in BOEHM) / ours, at_least=3)
    bench.target("two processes' throughput over one's",
                 ours / times["shmgc, two processes"][TIME], at_least=1.6)
