# SPDX-License-Identifier: MIT
"""A job queue that loses nothing when a worker dies, and sets aside a job that keeps killing them.

usage: shmgc run -- python3 job_queue.py
"""
import multiprocessing as mp
import os
import signal
import time

import shmgc

ATTEMPTS = 3


def work(heap: shmgc.Heap) -> None:
    jobs, failed, results = heap.channel("jobs"), heap.channel("failed"), heap.map("results")
    while True:
        # The end of the block acknowledges the job. An exception or a death puts it back.
        with jobs.take() as job:
            if job.deliveries > ATTEMPTS:
                failed.send(job.value)
            elif job.value == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            else:
                results[job.value] = job.value**2  # harmless if the job runs twice


def start_worker(heap: shmgc.Heap) -> mp.Process:
    worker = mp.Process(target=work, args=(heap,), daemon=True)
    worker.start()
    return worker


def main() -> None:
    heap = shmgc.Heap(max_size="64M")
    jobs, failed = heap.channel("jobs"), heap.channel("failed")
    for value in ["crash", *range(20)]:
        jobs.send(value)

    workers = [start_worker(heap) for _ in range(2)]
    while jobs.unfinished():
        workers = [worker if worker.is_alive() else start_worker(heap) for worker in workers]
        time.sleep(0.05)

    print("sum of squares:", sum(heap.map("results").values()))
    print("set aside:", [failed.receive() for _ in range(len(failed))])


if __name__ == "__main__":
    main()
