# SPDX-License-Identifier: MIT
"""Workers read one copy of a list and count in one map."""

import multiprocessing

import shmgc


def work(rows, totals, index):
    totals.incr("sum", rows[index]["size"])


if __name__ == "__main__":
    heap = shmgc.Heap(max_size="64M")
    rows = heap.put([{"size": 2 * i} for i in range(5)])
    totals = heap.map()
    with multiprocessing.Pool(2) as pool:
        pool.starmap(work, [(rows, totals, i) for i in range(5)])
    print("sum:", totals["sum"])
