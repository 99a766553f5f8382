# SPDX-License-Identifier: MIT
"""One cache of rendered pages for all workers, whose home page outlasts a crawler's visit.

usage: shmgc run -- python3 page_cache.py
"""
import multiprocessing as mp

import shmgc


def render(renders: shmgc.Map, path: str) -> bytes:
    renders.incr(path)
    return f"<h1>{path}</h1>".encode().ljust(2000)


def get_page(pages: shmgc.Cache, renders: shmgc.Map, path: str) -> bytes:
    page = pages.get(path)
    if page is None:
        page = pages[path] = render(renders, path)
    return bytes(page)


def serve(pages: shmgc.Cache, renders: shmgc.Map, worker: int) -> None:
    for number in range(200):
        get_page(pages, renders, f"/archive/{worker}/{number}")
        get_page(pages, renders, "/")


def main() -> None:
    heap = shmgc.Heap(max_size="64M")
    # A service that restarts with another bound or time to live gets those.
    pages, renders = heap.cache("pages", max_bytes="256K", ttl=600), heap.map()
    get_page(pages, renders, "/")
    with mp.Pool(4) as pool:
        pool.starmap(serve, [(pages, renders, worker) for worker in range(4)])
    stats = pages.stats()
    print("times that / was rendered:", renders["/"])
    print("hits:", stats.hits, "misses:", stats.misses)


if __name__ == "__main__":
    main()
