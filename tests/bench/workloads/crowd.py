# SPDX-License-Identifier: MIT
"""Processes overwrite 100 keys of one map with 16,000 bytes each, so that 1.5 MiB is live in a heap
of 64 MiB, on the guest's two CPUs. Readers stay in each section for 50 ms. The peak is the heap's
committed memory, sampled every 10 ms, and a failed write fails the run."""

from harness import Bench, Program

ORDER = 55
MAX_SIZE_MIB = 64


def guest(bench: Bench) -> None:
    def program(writers: int, readers: int = 0) -> Program:
        seconds = 1 if bench.quick else 5
        return Program(f"build/bench/crowd-module {writers} {seconds} {readers or ''}",
                       writers + readers)

    results = bench.measure({"4 writers": program(4), "128 writers": program(128),
                             "2 writers, 16 readers": program(2, 16)},
                            ["writes_per_s", "cycles", "abandoned", "longest_ms"])
    peak = max(run["figures"]["peak_mib"]["max"] for run in bench.record["runs"])
    bench.target("most committed in any run, over max_size", peak / MAX_SIZE_MIB, at_most=1,
                 ratio=False)
    bench.target("128 writers' throughput over that of 4",
                 results["128 writers"]["writes_per_s"] / results["4 writers"]["writes_per_s"],
                 at_least=0.5)
