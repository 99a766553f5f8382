# SPDX-License-Identifier: MIT
"""A package index that is searched by prefix and by version while releases are published.

usage: shmgc run -- python3 package_index.py
"""
import multiprocessing as mp

import shmgc

Version = tuple[int, ...]
RELEASES = [("numpy", (1, 9)), ("numpy", (1, 26)), ("numpy", (2, 0)), ("numba", (0, 60)),
            ("flask", (3, 0))]


def publish(index: shmgc.SortedMap, name: str, version: Version) -> bool:
    """The release and its package's count appear together, and only once."""
    return index.apply(absent=[(name, version)], put={(name, version): {"yanked": False}},
                       incr={name: 1})


def newest(index: shmgc.SortedMap, name: str, below: Version) -> Version:
    keys = index.irange((name, ()), (name, below), reverse=True, inclusive=(True, False))
    return tuple(next(keys)[1])


def main() -> None:
    heap = shmgc.Heap(max_size="64M")
    index = heap.sorted_map("index")
    with mp.Pool(4) as pool:
        published = pool.starmap(publish, [(index, *release) for release in RELEASES * 2])
    print("published:", sum(published))
    print("num*:", list(index.irange_items(prefix="num")))
    print("numpy<2:", newest(index, "numpy", below=(2,)))


if __name__ == "__main__":
    main()
