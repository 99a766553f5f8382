# SPDX-License-Identifier: MIT
"""As map, with an ordered map, and then scans of 100 entries from random keys, which read each key
and value. The guest has a tenth of the keys."""

from harness import Bench, Program

ORDER = 78
TARGETS = {"get": 1.0, "scan": 1.0, "put": 1.5}


def compare(bench: Bench, keys: int) -> None:
    results = bench.measure({name: Program(f"build/bench/map-module {store} {keys}", keys)
                             for name, store in {"shmgc": "sorted",
                                                 "LMDB, MDB_WRITEMAP": "writemap"}.items()},
                            [f"{call}_ns" for call in TARGETS])
    ours, theirs = results.values()
    for call, least in TARGETS.items():
        bench.target(f"speed of {call} over LMDB's", theirs[f"{call}_ns"] / ours[f"{call}_ns"],
                     at_least=least)


def daemon(bench: Bench) -> None:
    compare(bench, 100_000 if bench.quick else 1_000_000)


def guest(bench: Bench) -> None:
    compare(bench, 10_000 if bench.quick else 100_000)
