# SPDX-License-Identifier: MIT
"""What C, the command and Python write, each of the others reads."""
import json
import pickle
import subprocess

import pytest

import shmgc
from support import TOP

PEER = TOP / "build/tests/python-peer"
VALUE = {"": [None, True, -2**63, 0.1, []], "text": "a\0\U0001f600 long"}


@pytest.fixture
def written(named):
    subprocess.run([PEER, "write", named.name], check=True)
    return named


def c_finds_equal(heap, first, second):
    return {0: True, 1: False}[subprocess.run([PEER, "same", heap.name, first, second]).returncode]


def command_gets(heap, root):
    return json.loads(subprocess.check_output(["shmgc", "get", heap.name, root]))


def test_each_reads_the_others(written):
    subprocess.run(["shmgc", "load", written.name, "command", "-"], check=True,
                   input=json.dumps(VALUE).encode(), capture_output=True)
    written.roots.update(python=VALUE, different={**VALUE, "text": "a"})
    for root in "value", "command":
        assert repr(shmgc.to_python(written.roots[root])) == repr(VALUE)
    for root in "value", "python":
        assert repr(command_gets(written, root)) == repr(VALUE)
    assert [c_finds_equal(written, "value", root)
            for root in ("command", "python", "different")] == [True, True, False]


def test_bytes_arrays_and_maps(written):
    blob, grid = written.roots["binary"]
    assert (blob, grid.dtype, grid.tolist()) == (b"\xff\0", "int16", [[1, -2], [3, 4]])
    written.roots["python"] = [b"\xff\0", memoryview(bytes(memoryview(grid))).cast("h", (2, 2))]
    assert c_finds_equal(written, "binary", "python")
    written.map("counts").update(grid=grid, n=1)
    assert command_gets(written, "counts") == {"grid": [[1, -2], [3, 4]], "n": 1}


def test_objects_are_read_by_field_name(written):
    table = written.roots["table"]
    written.collect()
    assert (table.title, table["place.x"], table.weights) == ("a table's title", 2.5, [0, 0.5])
    assert (table.small, table.port, table.ready, table.tag) == (-1, 65535, True, b"abc")
    assert table.rows == [{"key": None, "hits": 0}, {"key": 7, "hits": 9}]
    assert table.rows[-1]["hits"] == 9 and "rows" in dir(table)
    nothing, node = table.ends
    assert nothing is None and node.next.next.value == -42 and node.next == node != table
    kind = shmgc.type_of(node)
    assert (kind.name, kind.version, kind.fields) == ("node", 3, ("next", "value"))
    assert repr(node).startswith("shmgc.Object(<node: next=<node: ")
    assert pickle.loads(pickle.dumps(node)) == written.put([node])[0] == node
    with pytest.raises(AttributeError, match="'node' has no field 'size'"):
        node.size
    with pytest.raises(IndexError):
        table.rows[2]


def test_a_layout_is_looked_up_once(written, monkeypatch):
    node = written.roots["table"].ends[1]
    assert node.value == -42
    monkeypatch.delattr(shmgc._objects.Layout, "__init__")
    assert node.next.value == -42
