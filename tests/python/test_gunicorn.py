# SPDX-License-Identifier: MIT
"""A prefork server whose master kills workers that are busy changing the heap."""
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import shmgc
from support import PATIENCE, SOAK, eventually

ROUNDS = 5 if SOAK else 1  # of two workers that hang

# SIGABRT would raise SystemExit between two calls. Without it, the master goes on to SIGKILL.
# A worker that is just starting can miss the last SIGTERM, and is waited for unless told otherwise.
# The master's log cannot tell how workers ended: it drops a line when one SIGCHLD interrupts the
# handler of another. So each status that it reaps goes into a file named after the worker.
CONFIG = """
import os, pathlib, signal
workers, timeout, graceful_timeout, preload_app = 3, 2, 0, True
def post_worker_init(worker):
    signal.signal(signal.SIGABRT, signal.SIG_IGN)
def waitpid(pid, options, reap=os.waitpid):
    pid, status = reap(pid, options)
    if pid:
        pathlib.Path(__file__).with_name(str(pid)).write_text(str(status))
    return pid, status
os.waitpid = waitpid
"""

# gunicorn imports pkg_resources only to find plug-ins, and that would take a guest many seconds.
GUNICORN = """
import runpy, sys, types
sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
runpy.run_module("gunicorn", run_name="__main__")
"""


def request(address, path):
    """Return the body's numbers, or None if the worker died first."""
    with socket.create_connection(address, PATIENCE) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        try:
            body = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
        except ConnectionResetError:
            return None
    return [int(word) for word in body.split()] or None


def test_no_acknowledged_count_is_lost(tmp_path):
    def hang():
        return [request(address, "/hang/") for _ in range(ROUNDS)]

    def count():
        """Go on until the kills are over, and more than one worker has answered."""
        replies = []
        while not all(hanger.done() for hanger in hangers):
            replies.append(request(address, "/count/page"))
        for _ in range(1000):
            replies.append(request(address, "/count/page"))
            if len(replies) >= 20 and len({reply[2] for reply in replies if reply}) > 1:
                break
        return replies

    def exit_code(pid):
        path = tmp_path / pid
        eventually(lambda: path.exists() and path.read_text())
        return os.waitstatus_to_exitcode(int(path.read_text()))

    name, config = f"web-{os.getpid()}", tmp_path / "config.py"
    config.write_text(CONFIG)
    heap = shmgc.Heap(name, exclusive=True, max_size="4M")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(4) as pool:
        address = listener.getsockname()
        server = subprocess.Popen(
            [sys.executable, "-c", GUNICORN, "-c", config,
             "--bind", f"fd://{listener.fileno()}", "webapp"],
            pass_fds=[listener.fileno()], env={**os.environ, "HEAP": name})
        listener.close()
        try:
            replies = [request(address, "/count/page")]
            hangers = [pool.submit(hang) for _ in range(2)]
            for counter in [pool.submit(count) for _ in range(2)]:
                replies += counter.result()
            exit_codes = [exit_code(pid) for pid in heap.roots["hung"]]
        finally:
            server.terminate()
            server.wait()
            shmgc.unlink(name)

    assert [hanger.result() for hanger in hangers] == [[None] * ROUNDS] * 2
    assert exit_codes == [-signal.SIGKILL] * 2 * ROUNDS
    numbers, makers, workers = zip(*filter(None, replies))
    assert len(set(numbers)) == len(numbers) >= 20
    assert max(numbers) <= heap.roots["counts"]["requests"] <= len(replies)
    assert len(set(makers)) == 1 and len(set(workers)) > 1
    assert heap.roots["counts"]["unacknowledged"] > 0 and heap.stats().cycles > 0
    heap.close()
