# SPDX-License-Identifier: MIT
"""Make 5,000 increments as one batch in a map of 100,000 other keys, alone and beside four
processes that put those keys as fast as they can."""

from harness import Bench, Program

ORDER = 76


def daemon(bench: Bench) -> None:
    batches = 4 if bench.quick else 30 if bench.place == "daemon" else 10
    results = bench.measure(
        {name: Program(f"build/bench/writers-module {writers} {20 * batches} {batches}",
                       100_000 + batches)
         for name, writers in {"alone": "none", "beside 4 writers": "4"}.items()},
        ["batch_ms", "longest_ms"])
    bench.target("time beside four writers over that alone",
                 results["beside 4 writers"]["batch_ms"] / results["alone"]["batch_ms"], at_most=5)


guest = daemon
