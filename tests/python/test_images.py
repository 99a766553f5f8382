# SPDX-License-Identifier: MIT
"""Images from Python, through the command, and through the script of the systemd unit."""
import json
import os
import shutil
import signal
import subprocess
import threading
import time

import pytest

import shmgc
from support import PATIENCE, TOP

DOCUMENT = {1: "int", "1": "str", "bytes": b"\0\xff", "nested": [1.5, None, {"big": 2**62}],
            "text": "a string too long to be an immediate é"}


def command(*words, status=0, **options):
    done = subprocess.run(["shmgc", *map(str, words)], capture_output=True, **options)
    assert done.returncode == status, done
    return done


@pytest.fixture
def name():
    name = f"restored-{os.getpid()}"
    yield name
    subprocess.run(["shmgc", "rm", name], capture_output=True)


def test_the_first_format_stays_readable():
    """The file is never made again: it stands for those that users have."""
    with shmgc.Heap.restore(f"{TOP}/tests/images/version-1.image") as heap:
        assert heap.stats().max_size == 4 << 20
        assert shmgc.to_python(heap.roots["document"]) == DOCUMENT
        table, cache = heap.map("map"), heap.cache("cache", max_bytes="1M")
        assert dict(table) == {f"key {n}": n for n in range(40)}
        assert dict(cache) == {"for ever": "kept"}
        table["key 1"] = cache["new"] = "changed"
        assert (table["key 1"], len(table), len(cache)) == ("changed", 40, 2)
        assert heap.channel("jobs").receive(timeout=0) == "a job that was taken"


def test_tables_come_back_live_and_expiry_goes_on(heap, tmp_path):
    heap.roots["document"] = DOCUMENT
    heap.map("map").update({n: str(n) for n in range(1000)})
    cache = heap.cache("cache", max_bytes="1M")
    cache["stays"] = 1
    cache.set("later", 2, ttl=3600)
    cache.set("goes", 3, ttl=0.5)
    seen = []
    heap.save(tmp_path / "image", progress=lambda *sizes: seen.append(sizes))
    assert seen[-1] == ((tmp_path / "image").stat().st_size,) * 2

    with shmgc.Heap.restore(tmp_path / "image", max_size="128M") as copy:
        assert copy.name is None and copy.stats().max_size == 128 << 20
        assert shmgc.to_python(copy.roots["document"]) == DOCUMENT
        table = copy.map("map")
        table[1000] = "1000"
        assert dict(table) == {n: str(n) for n in range(1001)} and len(heap.map("map")) == 1000
        cache, deadline = copy.cache("cache", max_bytes="1M"), time.monotonic() + PATIENCE
        while "goes" in cache and time.monotonic() < deadline:
            time.sleep(0.01)
        assert dict(cache) == {"stays": 1, "later": 2}


def test_a_map_is_saved_between_its_updates(heap, tmp_path):
    table, done = heap.map("accounts"), threading.Event()
    table.update({n: 0 for n in range(50)})

    def write():
        turn = 0
        while not done.is_set():
            turn += 1
            table.apply(put={n: turn for n in range(50)})
            table[f"alone {turn % 100}"] = turn

    writers = [threading.Thread(target=write) for _ in range(2)]
    for writer in writers:
        writer.start()
    try:
        for _ in range(3):
            heap.save(tmp_path / "image")
            with shmgc.Heap.restore(tmp_path / "image") as copy:
                saved = copy.map("accounts")
                assert len({saved[n] for n in range(50)}) == 1
                saved["after"] = 1
    finally:
        done.set()
        for writer in writers:
            writer.join()


def test_errors(heap, tmp_path, name):
    path = tmp_path / "image"
    with pytest.raises(FileNotFoundError):
        shmgc.Heap.restore(path)
    with pytest.raises(ZeroDivisionError):
        heap.save(path, progress=lambda *_: 1 / 0)
    assert not path.exists()
    with open(path, "wb") as file:
        with pytest.raises(TypeError, match="path or a file descriptor"):
            heap.save(file)
        heap.save(file.fileno())
    shmgc.Heap.restore(path, name).close()
    with pytest.raises(FileExistsError):
        shmgc.Heap.restore(path, name)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="truncated"):
        shmgc.Heap.restore(path)


def test_a_ceiling():
    with shmgc.Heap(max_size="4M", size_ceiling="2G") as heap:
        heap.resize("2G")
        with pytest.raises(ValueError, match="shmgc restore"):
            heap.resize("3G")


def test_the_command_moves_a_heap_through_a_pipe(named, name):
    named.roots["document"] = DOCUMENT
    saved = command("save", named.name, "-", "--progress")
    assert saved.stderr.endswith(b"(100%)\n")
    assert b"truncated" in command("restore", "-", name, input=saved.stdout[:-9], status=8).stderr
    command("restore", "-", input=saved.stdout, status=4)
    report = command("restore", "-", name, "--max-size=1G", "--ceiling=16G", "--json",
                     input=saved.stdout).stdout
    assert json.loads(report)["bytes"] == len(saved.stdout)
    assert json.loads(command("stat", name, "--json").stdout)["size_ceiling"] == 16 << 30
    with shmgc.Heap(name) as copy:
        assert shmgc.to_python(copy.roots["document"]) == DOCUMENT


def test_looking_runs_no_cycle(named):
    named.roots["document"] = DOCUMENT
    named.collect()
    before = named.stats()
    command("verify", named.name)
    command("why", named.name)
    assert named.stats().full_cycles == before.full_cycles
    command("verify", named.name, "--thorough")
    assert named.stats().full_cycles > before.full_cycles


def test_get_keeps_no_large_value_alive(named):
    text = "x" * 5_000_000
    named.roots["text"] = text
    with subprocess.Popen(["shmgc", "get", named.name, "text"], stdout=subprocess.PIPE) as slow:
        first = slow.stdout.read(1)
        named.roots["text"] = None
        named.collect()
        assert named.stats().live_bytes < 1_000_000
        assert json.loads(first + slow.stdout.read()) == text


@pytest.fixture
def persist(tmp_path, name):
    """Runs the unit's script, on a system that is in a given state."""
    def run(verb, status=0, system="running"):
        (tmp_path / "systemctl").write_text(f"#!/bin/sh\necho {system}\n")
        (tmp_path / "systemctl").chmod(0o755)
        done = subprocess.run([f"{TOP}/packaging/systemd/shmgc-persist", verb, name],
                              env={**os.environ, "STATE_DIRECTORY": str(tmp_path),
                                   "PATH": f"{tmp_path}:{os.environ['PATH']}"},
                              capture_output=True)
        assert done.returncode == status, done

    return run


def test_the_units_script_loses_no_image(tmp_path, name, persist):
    image, unused = tmp_path / f"{name}.image", tmp_path / f"{name}.image.unused"
    persist("restore")
    with shmgc.Heap(name, exclusive=True) as heap:
        heap.roots["answer"] = 42
    persist("save")
    shmgc.unlink(name)
    persist("save")
    persist("restore")
    assert command("get", name, "answer").stdout == b"42\n"
    # The unit is restarted.
    persist("save")
    persist("restore")
    assert not unused.exists()

    whole = image.read_bytes()
    command("reset", name)
    persist("save")
    emptied = image.read_bytes()
    assert unused.read_bytes() == whole != emptied

    # A program makes the heap anew, or before the unit has started.
    shmgc.unlink(name)
    command("create", name)
    persist("save")
    assert unused.read_bytes() == emptied != image.read_bytes()
    assert unused.with_name(f"{unused.name}.~1~").read_bytes() == whole
    shmgc.unlink(name)
    image.write_bytes(whole[:100])
    persist("restore", status=8)


def test_a_reset_during_the_units_save_loses_no_image(tmp_path, name, persist):
    image, target = tmp_path / f"{name}.image", tmp_path / "elsewhere"
    image.symlink_to(target)
    command("create", name)
    command("load", name, "answer", "-", input=b"42")
    persist("save")
    whole = target.read_bytes()

    real = shutil.which("shmgc")
    (tmp_path / "shmgc").write_text(
        f'#!/bin/sh\n[ "$1" != save ] || {real} reset {name}\nexec {real} "$@"\n')
    (tmp_path / "shmgc").chmod(0o755)
    persist("save")
    assert image.is_symlink() and not list(tmp_path.glob("*.new-*"))
    assert (tmp_path / "elsewhere.unused").read_bytes() == whole != target.read_bytes()


def test_an_image_goes_through_a_pipe_that_does_not_block(heap):
    heap.roots["bytes"] = bytes(1_000_000)
    source, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def save():
        with open(sink, "wb") as file:
            heap.save(file.fileno())

    saver = threading.Thread(target=save)
    saver.start()
    with open(source, "rb") as file, shmgc.Heap.restore(file.fileno()) as copy:
        assert len(copy.roots["bytes"]) == 1_000_000
    saver.join()


def test_a_pipe_with_two_images_restores_neither(named, name):
    image = command("save", named.name, "-").stdout
    assert b"after its end" in command("restore", "-", name, input=image * 2, status=8).stderr
    command("stat", name, status=3)


@pytest.mark.module_only("telling a stopped writer from a running one")
def test_saving_a_stopped_writer_warns(tmp_path, name):
    command("create", name, "--patience=300ms")
    with shmgc.Heap(name) as heap, subprocess.Popen(
            [f"{TOP}/build/tests/python-peer", "stay", name], stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline() == b"inside\n"
            writer.send_signal(signal.SIGSTOP)
            with pytest.warns(RuntimeWarning, match="stopped or asleep"):
                heap.save(tmp_path / "image")
        finally:
            writer.kill()


def test_no_writer_prevents_the_save_at_shutdown(tmp_path, name, persist):
    command("create", name, "--patience=300ms")
    command("load", name, "answer", "-", input=b"42")
    with subprocess.Popen([f"{TOP}/build/tests/python-peer", "stay", name],
                          stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline() == b"inside\n"
            persist("save", status=10)
            persist("save", system="stopping")
        finally:
            writer.kill()
    with shmgc.Heap.restore(tmp_path / f"{name}.image") as copy:
        assert copy.roots["answer"] == 42
