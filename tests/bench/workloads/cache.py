# SPDX-License-Identifier: MIT
"""One Python process sets and gets 2 KiB of bytes, and a dictionary of five fields, over 1000 keys.
A get gives plain objects. py-lmdb and diskcache are in tmpfs and never sync, and Redis is on
loopback and never saves. Each time is the best of three passes."""

from harness import Bench, Program

ORDER = 92

KEYS = 1000
CALLS = {"shmgc": 100_000, "lmdb": 100_000, "diskcache": 5000, "redis": 5000}
FIGURES = {"get_bytes_ns": "get of bytes", "set_bytes_ns": "set of bytes",
           "get_dict_ns": "get of a dictionary", "set_dict_ns": "set of a dictionary"}


def guest(bench: Bench) -> None:
    is_native = bench.place == "daemon"
    share = 1 if is_native and not bench.quick else 5
    results = bench.measure(
        {kind: Program(f"/usr/bin/python3 tests/bench/programs/caches.py {kind} {count // share}",
                       2 * KEYS, repeats=3 if is_native else 1)
         for kind, count in CALLS.items()}, list(FIGURES))
    ours = results.pop("shmgc")
    for figure, text in FIGURES.items():
        bench.target(f"{text}: speed over the fastest peer's",
                     min(peer[figure] for peer in results.values()) / ours[figure], at_least=1)


def daemon(bench: Bench) -> None:
    guest(bench)
