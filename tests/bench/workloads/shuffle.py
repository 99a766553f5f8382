# SPDX-License-Identifier: MIT
"""One thread only swaps random entries of a table of 1 GiB. In each step another makes an entry,
and keeps it for 16 MiB of allocation. The slowdown compares the first with a second on its own."""

from harness import Bench
from stalls import compare

ORDER = 52


def native(bench: Bench) -> None:
    mib = 50 if bench.quick else 1024
    entries = (mib << 20) // 72
    results = compare(bench, "shuffle", mib, 2 * entries, entries * (entries - 1) // 2,
                      ["shuffler_slowdown"])
    bench.target("traces that ended", results["shmgc"]["traces"], at_least=1, ratio=False)
