# SPDX-License-Identifier: MIT
"""1 GiB of 64-byte entries is replaced by 200-byte ones, which then shrink to a tenth. Afterwards
the heap rests until its committed memory has followed. The peers' heaps have a fixed size."""

from harness import Bench
from stalls import compare

ORDER = 53


def native(bench: Bench) -> None:
    mib = 20 if bench.quick else 1024
    entries = (mib << 20) // 72
    results = compare(bench, "shift", mib, None, (entries + 29) // 30, ["rest_s"])
    bench.target("committed memory over live data at the end",
                 results["shmgc"]["committed_over_live"], at_most=1.5)
