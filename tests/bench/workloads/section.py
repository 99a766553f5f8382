# SPDX-License-Identifier: MIT
"""Enter a section, read a root and leave, beside an uncontended `pthread_rwlock` read lock."""

from harness import Bench, Program

ORDER = 60


def compare(bench: Bench, kind: str, times: int) -> None:
    times //= 10 if bench.quick else 1
    results = bench.measure({name: Program(f"build/bench/section-{kind} {name} {times}", times, 5)
                             for name in ("shmgc", "rwlock")}, ["ns"])
    bench.target("speed over the lock's", results["rwlock"]["ns"] / results["shmgc"]["ns"],
                 at_least=1)


def native(bench: Bench) -> None:
    compare(bench, "native", 30_000_000)


def guest(bench: Bench) -> None:
    compare(bench, "module", 2_000_000)
