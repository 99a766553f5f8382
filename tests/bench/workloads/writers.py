# SPDX-License-Identifier: MIT
"""Processes put random ones of a map's 100,000 keys, with 64-byte values, on two CPUs that they
share with the collector."""

from harness import Bench, Program

ORDER = 74


def daemon(bench: Bench) -> None:
    ms = 100 if bench.quick else 700
    results = bench.measure(
        {str(count): Program(f"build/bench/writers-module {count} {ms}", 100_000)
         for count in (1, 2, 8)}, ["puts_per_s", "paused_ms"])
    rate = {name: figures["puts_per_s"] for name, figures in results.items()}
    bench.target("two writers' throughput over one's", rate["2"] / rate["1"], at_least=1.5)
    bench.target("eight writers' throughput over two's", rate["8"] / rate["2"], at_least=1)


guest = daemon
