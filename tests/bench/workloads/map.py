# SPDX-License-Identifier: MIT
"""Put a million 16-byte keys with 64-byte values, and then get as many at random. Each get or put
is its own section or transaction. LMDB is in tmpfs and does not sync, and reuses its read
transaction; the targets are against the faster of its two modes. They are for a heap with
default options; "long pauses" has a pause goal of 20 ms."""

from harness import Bench, Figures, Program

ORDER = 70
SHOWN = ["get_ns", "put_ns", "put_cpu_ns"]
STORES = {"shmgc": "shmgc", "shmgc, long pauses": "patient", "LMDB": "lmdb",
          "LMDB, MDB_WRITEMAP": "writemap"}


def program(kind: str, store: str, keys: int) -> Program:
    return Program(f"build/bench/map-{kind} {store} {keys}", keys, 5 if kind == "native" else 3)


def compare(bench: Bench, kind: str, keys: int) -> Figures:
    results = bench.measure({name: program(kind, store, keys) for name, store in STORES.items()},
                            SHOWN)
    ours = results["shmgc"]
    for call in "get", "put":
        best = min(figures[f"{call}_ns"] for name, figures in results.items() if "LMDB" in name)
        bench.target(f"speed of {call} over LMDB's", best / ours[f"{call}_ns"], at_least=3)
    return ours


def native(bench: Bench) -> None:
    keys = 100_000 if bench.quick else 1_000_000
    usual = compare(bench, "native", keys)
    if not bench.quick:
        name = "shmgc, a tenth of the size"
        small = bench.measure({name: program("native", "shmgc", keys // 10)}, SHOWN)[name]
        bench.linearity(small, usual, "put_ns", per_item=True)


def daemon(bench: Bench) -> None:
    keys = 100_000 if bench.quick else 1_000_000
    rig = "one-process rig"
    results = bench.measure({rig: program("native", "shmgc", keys),
                             "shmgcd": program("module", "shmgc", keys),
                             "LMDB, MDB_WRITEMAP": program("native", "writemap", keys)}, SHOWN[:2])
    bench.target("time of put over the one-process rig's",
                 results["shmgcd"]["put_ns"] / results[rig]["put_ns"], at_most=1.3)


def guest(bench: Bench) -> None:
    compare(bench, "module", 10_000 if bench.quick else 100_000)
