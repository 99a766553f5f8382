# SPDX-License-Identifier: MIT
"""Eight Python workers read all of a 100 MB JSON document of small records, beside `json.load`
and `fork`. A lookup reads one field of a record in a table of 1000, beside `Manager().dict()`."""

from harness import Bench, Program

ORDER = 90
GUEST_OPTIONS = ["--memory", "6G"]

RECORDS = 1_110_000
LOOKUP_SUM = sum(range(1000))
OTHER_FIELDS = 16 + 640 + 480 + 3


def guest(bench: Bench) -> None:
    count = RECORDS // (20 if bench.quick else 1)
    checksum = sum(range(count)) + count * OTHER_FIELDS + LOOKUP_SUM

    def program(kind: str, checksum: int) -> Program:
        return Program(f"/usr/bin/python3 tests/bench/programs/readers.py {kind} {count}",
                       checksum, repeats=1)

    results = bench.measure({"shmgc": program("shmgc", checksum), "fork": program("fork", checksum),
                             "manager": program("manager", LOOKUP_SUM)},
                            ["data_mib", "one_worker_mib", "eight_workers_mib", "interpreters_mib",
                             "load_s", "read_s", "lookup_ns"])
    ours = results["shmgc"]
    bench.target("eight workers' memory, less the interpreters, over one's",
                 (ours["eight_workers_mib"] - ours["interpreters_mib"]) / ours["one_worker_mib"],
                 at_most=1.2)
    bench.target("the heap over json.load's objects",
                 ours["data_mib"] / results["fork"]["data_mib"], at_most=0.5)
    bench.target("lookup speed over Manager().dict()'s",
                 results["manager"]["lookup_ns"] / ours["lookup_ns"], at_least=20)


def daemon(bench: Bench) -> None:
    guest(bench)
