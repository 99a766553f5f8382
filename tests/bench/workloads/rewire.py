# SPDX-License-Identifier: MIT
"""1 GiB of lists of four cells, of 32 to 96 bytes. Each step replaces a cell, and moves two old
ones between lists."""

from harness import Bench
from stalls import compare

ORDER = 51


def native(bench: Bench) -> None:
    mib = 20 if bench.quick else 1024
    cells = (mib << 20) // (4 * 64 + 8) * 4
    results = compare(bench, "rewire", mib, cells, cells * (cells - 1) // 2, [])
    bench.target("speed of a step over Shenandoah's",
                 results["Shenandoah"]["ns_per_step"] / results["shmgc"]["ns_per_step"], at_least=2)
