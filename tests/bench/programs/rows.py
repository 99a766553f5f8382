# SPDX-License-Identifier: MIT
"""usage: rows.py shmgc|plain COUNT

Read fields of records, and copy whole records out: from a heap, or from dicts and their pickles.
"""
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any

import shmgc  # type: ignore[import]

FIELDS = 4
PASSES = 5


def record(number: int) -> dict[str, Any]:
    return {"id": number, "file_name": f"{number:012}.jpg", "width": 640, "score": number / 7,
            "meta": {"license": 3, "source": "flickr", "tags": ["a", "b"]},
            "box": [number + side / 8 for side in range(8)]}


def read_fields(rows: list[Any]) -> None:
    for row in rows:
        row["id"]
        row["file_name"]
        row["width"]
        row["score"]


def copy_rows(rows: list[Any], copy: Callable[[Any], Any]) -> None:
    for row in rows:
        copy(row)


def best_ns(work: Callable[[list[Any]], None], rows: Any) -> float:
    """Each pass gets new proxies, which have remembered nothing."""
    times = []
    for _ in range(PASSES):
        fresh = list(rows)
        start = time.perf_counter_ns()
        work(fresh)
        times.append(time.perf_counter_ns() - start)
    return min(times) / len(rows)


def main(kind: str, count: int) -> None:
    rows = [record(number) for number in range(count)]
    if kind == "shmgc":
        rows = stored = shmgc.Heap().put(rows)
        copy = shmgc.to_python
    else:
        stored, copy = [pickle.dumps(row, pickle.HIGHEST_PROTOCOL) for row in rows], pickle.loads
    print("figure field_ns", best_ns(read_fields, rows) / FIELDS)
    print("figure field_again_ns", best_ns(read_fields, [rows[-1]] * count) / FIELDS)
    print("figure row_ns", best_ns(lambda fresh: copy_rows(fresh, copy), stored))
    print("figure checksum", sum(row["id"] for row, whole in zip(rows, stored)
                                 if copy(whole) == record(row["id"])))


main(sys.argv[1], int(sys.argv[2]))
