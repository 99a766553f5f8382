# SPDX-License-Identifier: MIT
"""usage: readers.py shmgc|fork|manager RECORDS

Load a JSON document of small records, have one forked worker and then eight read all of it, and
time lookups in a table. Memory is what a new cgroup is charged, so it includes the heap, the
collector's tables and page tables, and leaves out the parent's interpreter and the file. Beside
shmgcd, which needs no root, it is the growth of the proportional set sizes of all the processes.
"""
import json
import multiprocessing
import os
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

import shmgc

RECORD = '{"id": %d, "file_name": "%012d.jpg", "width": 640, "height": 480, "license": 3}'
KEYS = 1000
CGROUP = Path(f"/sys/fs/cgroup/readers-{os.getpid()}")
DAEMON = os.environ.get("SHMGC_SOCKET")
baseline = 0


def figure(name, value):
    print(f"figure {name} {value}", flush=True)


def resident_mib():
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(DAEMON)
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4)
    daemon, = struct.unpack("i", peer)
    pids = [daemon, os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    return sum(int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
               for pid in pids) / 2**10


def mib(counter="memory.current"):
    if DAEMON:
        return resident_mib() - baseline
    return int((CGROUP / counter).read_text()) / 2**20


def document(folder, count):
    path = Path(folder, "readers.json")
    path.write_text("[" + ",".join([RECORD % (i, i) for i in range(count)]) + "]")
    return path


def read_all(records, results):
    total = 0
    for record in records:
        total += (record["id"] + len(record["file_name"]) + record["width"] + record["height"]
                  + record["license"])
    results.send(total)
    results.recv()


def with_workers(count, records):
    """Return the memory in use once all have read the records, and what they agree on."""
    pipes = [multiprocessing.Pipe() for _ in range(count)]
    workers = [multiprocessing.get_context("fork").Process(target=read_all, args=(records, theirs))
               for _, theirs in pipes]
    for worker in workers:
        worker.start()
    for _, theirs in pipes:
        theirs.close()
    total, = {ours.recv() for ours, _ in pipes}
    memory = mib()
    for worker, (ours, _) in zip(workers, pipes):
        ours.send(None)
        worker.join()
    return memory, total


def time_lookups(table, rounds):
    keys = [f"{i:012}.jpg" for i in range(KEYS)]
    table.update({key: json.loads(RECORD % (i, i)) for i, key in enumerate(keys)})
    total, start = 0, time.perf_counter_ns()
    for key in keys * rounds:
        total += table[key]["id"]
    figure("lookup_ns", (time.perf_counter_ns() - start) / (KEYS * rounds))
    return total // rounds


def share(kind, path):
    figure("interpreters_mib", with_workers(8, [])[0])
    before, start = mib(), time.perf_counter()
    if kind == "shmgc":
        records = shmgc.Heap().load_json(path)
    else:
        with open(path) as file:
            records = json.load(file)
    figure("load_s", time.perf_counter() - start)
    figure("data_mib", mib() - before)
    figure("one_worker_mib", with_workers(1, records)[0])
    start = time.perf_counter()
    memory, total = with_workers(8, records)
    figure("read_s", time.perf_counter() - start)
    figure("eight_workers_mib", memory)
    return total + time_lookups(records.heap.map() if kind == "shmgc" else {}, 50)


def main(kind, count):
    global baseline
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = document(folder, 0 if kind == "manager" else int(count))
        if DAEMON:
            baseline = resident_mib()
        else:
            CGROUP.mkdir()
            (CGROUP / "cgroup.procs").write_text("0")
        if kind == "manager":
            with multiprocessing.Manager() as manager:
                figure("checksum", time_lookups(manager.dict(), 1))
        else:
            figure("checksum", share(kind, path))
    if not DAEMON:
        figure("peak_mib", mib("memory.peak"))


if __name__ == "__main__":
    main(*sys.argv[1:])
