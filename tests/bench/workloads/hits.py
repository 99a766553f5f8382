# SPDX-License-Identifier: MIT
"""A cache and exact LRU of as many entries get the same generated trace, and each miss is followed
by a put. It is Zipf with an exponent of 0.9 over 100,000 keys. With "scans", a tenth of the
requests are scans of keys that never come again. With "drift", which favours LRU and has no target,
a new key becomes the most popular every 100 requests. The guest has a tenth of the requests."""

from harness import Bench, Program

ORDER = 80


def compare(bench: Bench, requests: int) -> None:
    results = bench.measure(
        {f"{trace}, {entries:,} entries":
         Program(f"build/bench/hits-module {trace} {entries} {requests}", requests, 1)
         for trace in ("scans", "drift") for entries in (1000, 10_000)},
        ["misses_percent", "lru_misses_percent"])
    bench.target("misses over exact LRU's, at the worse size",
                 max(figures["misses_percent"] / figures["lru_misses_percent"]
                     for name, figures in results.items() if "scans" in name), at_most=1)


def daemon(bench: Bench) -> None:
    compare(bench, 100_000 if bench.quick else 2_000_000)


def guest(bench: Bench) -> None:
    compare(bench, 20_000 if bench.quick else 200_000)
