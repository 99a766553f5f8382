# SPDX-License-Identifier: MIT
"""Pass a tree to another process and back through channels, beside a Unix socket that carries as
many bytes. The receiver looks at the root only.
"""

from harness import Bench, Program

ORDER = 90


def guest(bench: Bench) -> None:
    def program(way: str, mib: int, trips: int) -> Program:
        trips //= 10 if bench.quick else 1
        return Program(f"build/bench/handoff-module {way} {mib} {trips}", trips, 5)

    results = bench.measure({"shmgc, 1 MiB": program("shmgc", 1, 5000),
                             "socket, 1 MiB": program("socket", 1, 100),
                             "shmgc, 64 MiB": program("shmgc", 64, 5000)}, ["us"])
    small = results["shmgc, 1 MiB"]["us"]
    bench.target("speed over the socket's", results["socket, 1 MiB"]["us"] / small, at_least=10)
    bench.target("time at 64 times the size", results["shmgc, 64 MiB"]["us"] / small, at_most=1.25,
                 ratio=False)
