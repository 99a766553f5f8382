# SPDX-License-Identifier: MIT
"""Bytes, arrays and their pins."""
import array
import hashlib
import sys

import numpy as np
import pytest

import shmgc
from support import fork, status_of

DTYPES = ("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 "
          "complex64 complex128").split()
LONG = 2**14  # integers, which are then read in place


def churn(heap):
    """Leave holes around what exists, have it compacted, and reuse the room."""
    heap.collect()
    kept = [heap.put(b"\xff" * 2000) for _ in range(300)][::2]
    heap.collect()
    return kept


def test_bytes(heap):
    plain = b"hello" * 1000
    stored = heap.put(plain)
    assert type(stored) is shmgc.Bytes and type(heap.put(b"hello")) is bytes
    assert stored == plain == bytes(stored) and stored != plain[:-1] + b"O" and stored != "hello"
    assert (len(stored), stored[-1], stored[1:3], list(stored)) == (5000, 111, b"el", list(plain))
    assert {plain: 1}[stored] == 1 and b"ell" in stored and stored.decode() == plain.decode()
    assert heap.stats().pins == 0
    assert hashlib.md5(stored).digest() == hashlib.md5(plain).digest()
    assert memoryview(heap.put(b"")) == b"" and heap.put(memoryview(b"abcd")[::2]) == b"ac"


def test_every_dtype(heap):
    for dtype in DTYPES:
        plain = np.arange(24).reshape(2, 3, 4).astype(dtype)
        stored = heap.put(plain)
        view = np.asarray(stored)
        assert view.dtype == plain.dtype and np.array_equal(view, plain)
        assert (stored.dtype, stored.shape, stored.nbytes) == (dtype, (2, 3, 4), plain.nbytes)
        assert stored.tolist() == plain.tolist() and (stored[-1] == plain[-1]).all()


def test_awkward_arrays(heap):
    grid = np.arange(12.0).reshape(3, 4)
    for plain in grid.T, grid[::2, ::-1], grid.astype(">f4"), np.array(7), np.zeros((2, 0, 3)):
        stored = heap.put(plain)
        assert np.asarray(stored).shape == plain.shape and np.array_equal(stored, plain)
        assert stored.tolist() == plain.tolist()
    scalars = heap.put({np.int8(1): [np.int32(1), np.float32(0.5), np.bool_(True), np.str_("a")]})
    assert repr(shmgc.to_python(scalars)) == "{1: [1, 0.5, True, 'a']}"
    for bad in np.array([None]), np.zeros((1, 1)).view(np.matrix), np.ma.array([1], mask=[1]):
        with pytest.raises(TypeError, match=r"cannot store .*, at value\['x'\]"):
            heap.put({"x": bad})


def test_arrays_without_numpy(heap, monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    stored = heap.put(array.array("h", [1, -2, 3]))
    assert stored.dtype == "int16" and memoryview(stored).tolist() == [1, -2, 3]
    assert shmgc.to_python(stored) == list(stored) == [1, -2, 3] == stored
    with pytest.raises(TypeError):
        stored + stored


def test_buffers_are_read_only_and_not_copies(heap):
    data = heap.put({"x": np.arange(LONG)})
    first, second = np.asarray(data["x"]), np.asarray(data["x"])
    assert np.shares_memory(first, second)
    with pytest.raises(ValueError):
        first[0] = 1
    with pytest.raises(ValueError):
        first.flags.writeable = True
    with pytest.raises(TypeError), open("/dev/zero", "rb") as zero:
        zero.readinto(data["x"])
    own = shmgc.to_python(data)["x"]
    own[0] = 5
    assert first[0] == 0


@pytest.mark.parametrize("view_of", [
    np.asarray, lambda stored: np.frombuffer(stored, int),
    lambda stored: np.ndarray(LONG, int, buffer=stored)], ids=["asarray", "frombuffer", "ndarray"])
def test_a_view_owns_its_pin(heap, view_of):
    garbage = [heap.put(bytes(2000)) for _ in range(300)]
    view = view_of(heap.put(np.arange(LONG)))
    del garbage
    assert heap.stats().pins == 1
    churn(heap)
    assert view.tolist() == list(range(LONG))
    del view
    assert heap.stats().pins == 0


def test_short_views_pin_nothing_and_all_are_aligned(heap):
    lengths = 16, 512, LONG - 1, LONG, LONG + 1
    stored = heap.put([np.arange(length).reshape(shape)
                       for length in lengths for shape in (-1, (1, -1))])
    churn(heap)
    views = [np.asarray(array) for array in stored]
    assert heap.stats().pins == 4 and not any(view.ctypes.data % 64 for view in views)
    assert all(view.sum() == sum(range(view.size)) and not view.flags.writeable for view in views)


def test_a_view_outlasts_its_heap():
    heap = shmgc.Heap(max_size="8M")
    stored, unviewed = heap.put(np.arange(LONG)), heap.put(np.arange(3))
    view = np.asarray(stored)
    heap.close()
    assert view.sum() == sum(range(LONG))
    for proxy in stored, unviewed:
        with pytest.raises(ValueError, match="closed"):
            np.asarray(proxy)


def test_a_view_crosses_fork(heap):
    def child():
        while "dropped" not in heap.roots:
            pass
        churn(heap)
        assert views[0].tolist() == list(range(LONG))

    views = [np.asarray(heap.put(np.arange(LONG)))]
    pid = fork(child)
    views.clear()
    heap.roots["dropped"] = True
    assert status_of(pid) == 0
