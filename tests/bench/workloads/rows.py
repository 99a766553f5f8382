# SPDX-License-Identifier: MIT
"""Python reads 100,000 records, each with four scalar fields, a nested dictionary and eight floats.
A field is read from each record's proxy once, and from one proxy again and again, beside a dict. A
row is copied out whole with `to_python`, beside `pickle.loads`.
Each time is the best of five passes."""

from harness import Bench, Program

ORDER = 91


def guest(bench: Bench) -> None:
    count = 5000 if bench.quick else 100_000
    results = bench.measure(
        {kind: Program(f"/usr/bin/python3 tests/bench/programs/rows.py {kind} {count}",
                       sum(range(count)), repeats=3 if bench.place == "daemon" else 1)
         for kind in ("shmgc", "plain")}, ["field_ns", "field_again_ns", "row_ns"])
    ours, plain = results["shmgc"], results["plain"]
    bench.target("a field's time over a dict's", ours["field_ns"] / plain["field_ns"], at_most=2)
    bench.target("a field's time over a dict's, read again",
                 ours["field_again_ns"] / plain["field_again_ns"], at_most=2)
    bench.target("a row's time over pickle.loads's", ours["row_ns"] / plain["row_ns"], at_most=0.8)


def daemon(bench: Bench) -> None:
    guest(bench)
