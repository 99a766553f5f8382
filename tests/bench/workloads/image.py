# SPDX-License-Identifier: MIT
"""Save and restore, in tmpfs, a map of a million 16-byte keys with 64-byte values, and a tree of
1 GiB of 64-byte structs. Redis does a blocking SAVE and a restart, on loopback; the targets are
against the faster of its two modes. The standstill is the time for which writers wait. The peak
includes the heap itself."""

from harness import Bench, Program

ORDER = 150
SHOWN = ["save_ms", "restore_ms", "standstill_ms", "heap_mib", "file_mib"]
PEERS = "/usr/bin/python3 -B tests/bench/programs/image_peers.py"


def ours(shape: str, size: int) -> Program:
    return Program(f"build/bench/image-native {shape} {size}", size)


def native(bench: Bench) -> None:
    keys, mib = (100_000, 100) if bench.quick else (1_000_000, 1024)
    redis = {"Redis": Program(f"{PEERS} redis {keys}", keys),
             "Redis, uncompressed": Program(f"{PEERS} redis-plain {keys}", keys)}
    results = bench.measure({"shmgc, map": ours("map", keys), **redis,
                             "shmgc, structs": ours("structs", mib),
                             "cp": Program(f"{PEERS} cp {mib}", mib)}, SHOWN)
    structs = results["shmgc, structs"]
    for step, doing in ("save_ms", "saving"), ("restore_ms", "restoring"):
        best = min(results[name][step] for name in redis)
        bench.target(f"speed of {doing} the map over Redis's", best / results["shmgc, map"][step],
                     at_least=2)
        bench.target(f"speed of {doing} the structs over cp's", results["cp"][step] / structs[step],
                     at_least=0.25)
    if not bench.quick:
        name = "shmgc, a tenth of the structs"
        bench.linearity(bench.measure({name: ours("structs", mib // 10)}, SHOWN)[name], structs,
                        "save_ms")
