# SPDX-License-Identifier: MIT
"""usage: image_peers.py redis|redis-plain KEYS | cp MIB

What the peers of programs/image.c take, in /dev/shm. "redis-plain" does not compress its file.
"""
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

BATCH = 500  # an inline command has at most 64 KiB
LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))


def figure(name: str, value: float) -> None:
    print("figure", name, value)


def ask(server: BinaryIO, command: bytes) -> bytes:
    server.write(command + b"\r\n")
    server.flush()
    return server.readline().strip()


@contextmanager
def redis(directory: str, compress: bool) -> Iterator[BinaryIO]:
    """A server on loopback that has loaded the directory's file, if there is one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", directory,
         "--save", "", "--rdbcompression", "yes" if compress else "no"],
        stdout=subprocess.PIPE, text=True)
    try:
        assert process.stdout
        if not any("Ready to accept" in line for line in process.stdout):
            sys.exit("Redis did not start")
        with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as stream:
            yield stream  # type: ignore[misc]
    finally:
        process.kill()
        process.wait()


def time_redis(directory: str, keys: int, compress: bool) -> None:
    rng = random.Random(1)
    with redis(directory, compress) as server:
        for first in range(0, keys, BATCH):
            ask(server, b"MSET" + b"".join(
                b" key:%012d %s" % (number, rng.randbytes(64).translate(LETTERS))
                for number in range(first, min(first + BATCH, keys))))
        start = time.perf_counter()
        assert ask(server, b"SAVE") == b"+OK"
        figure("save_ms", (time.perf_counter() - start) * 1000)
    figure("file_mib", os.path.getsize(f"{directory}/dump.rdb") / 2**20)
    start = time.perf_counter()
    with redis(directory, compress) as server:
        figure("restore_ms", (time.perf_counter() - start) * 1000)
        figure("checksum", int(ask(server, b"DBSIZE")[1:]))


def time_cp(directory: str, mib: int) -> None:
    with open(f"{directory}/original", "wb") as file:
        file.writelines([os.urandom(2**20)] * mib)
    start = time.perf_counter()
    subprocess.run(["cp", "original", "copy"], cwd=directory, check=True)
    elapsed = (time.perf_counter() - start) * 1000
    figure("save_ms", elapsed)
    figure("restore_ms", elapsed)
    figure("checksum", os.path.getsize(f"{directory}/copy") / 2**20)


with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
    if sys.argv[1] == "cp":
        time_cp(scratch, int(sys.argv[2]))
    else:
        time_redis(scratch, int(sys.argv[2]), sys.argv[1] == "redis")
