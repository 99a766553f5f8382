# SPDX-License-Identifier: MIT
"""Processes increment random ones of 10,000 counters, each in its own section. The peers are an
array under one robust mutex, and an array with atomic additions, which shows what moving cache
lines between the CPUs costs. The time is for all the processes together, and "long pauses" has a
pause goal of 20 ms."""

from harness import Bench, Program

ORDER = 72
STORES = {"shmgc": "shmgc", "shmgc, long pauses": "patient", "robust mutex": "mutex",
          "atomic array": "atomic"}


def daemon(bench: Bench) -> None:
    ms = 100 if bench.quick else 400
    results = bench.measure(
        {f"{name}, {count}": Program(f"build/bench/counter-module {store} {count} {ms}", 1)
         for name, store in STORES.items() for count in (1, 2)},
        ["incr_ns", "bytes_each", "paused_ms"])
    time = {name: figures["incr_ns"] for name, figures in results.items()}
    bench.target("speed over the mutex's", time["robust mutex, 1"] / time["shmgc, 1"],
                 at_least=0.333)
    bench.target("two writers' throughput over one's", time["shmgc, 1"] / time["shmgc, 2"],
                 at_least=1.6)


guest = daemon
