# SPDX-License-Identifier: MIT
"""Pass a tree to another process and back through channels, beside a Unix socket that carries as
many bytes. The receiver looks at the root only.
"""

from harness import Bench, Figures, Program

ORDER = 90


def compare(bench: Bench) -> dict[str, Figures]:
    def program(way: str, mib: int, trips: int) -> Program:
        trips //= 10 if bench.quick else 1
        return Program(f"build/bench/handoff-module {way} {mib} {trips}", trips, 5)

    results = bench.measure({"shmgc, 1 MiB": program("shmgc", 1, 5000),
                             "socket, 1 MiB": program("socket", 1, 100),
                             "shmgc, 64 MiB": program("shmgc", 64, 5000)}, ["us"])
    bench.target("time at 64 times the size",
                 results["shmgc, 64 MiB"]["us"] / results["shmgc, 1 MiB"]["us"], at_most=1.25,
                 ratio=False)
    return results


def daemon(bench: Bench) -> None:
    """Each call is itself a round trip on a socket, so the module's ratio is no target here."""
    compare(bench)


def guest(bench: Bench) -> None:
    results = compare(bench)
    bench.target("speed over the socket's",
                 results["socket, 1 MiB"]["us"] / results["shmgc, 1 MiB"]["us"], at_least=10)
