# SPDX-License-Identifier: MIT
"""The application of test_gunicorn.py."""
import os

import shmgc

heap = shmgc.Heap(os.environ["HEAP"])
counts, hung = heap.map("counts"), heap.map("hung")
pages = heap.cache("pages", max_bytes="256K", ttl=3600)


def application(environ, start_response):
    _, action, key = environ["PATH_INFO"].split("/")
    while action == "hang":
        hung[str(os.getpid())] = True
        counts.incr("unacknowledged")
        pages["garbage"] = [os.urandom(5000)]
    page = pages.setdefault(key, {"maker": os.getpid()})
    start_response("200 OK", [])
    return [f"{counts.incr('requests')} {page['maker']} {os.getpid()}".encode()]
