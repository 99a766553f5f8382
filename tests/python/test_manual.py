# SPDX-License-Identifier: MIT
"""The examples of docs/python.md and the README."""
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

from support import SOAK, TOP


def examples(page):
    return re.findall(r"```python\n(.*?)```", (TOP / page).read_text(), re.S)


POOL, *OTHERS = examples("docs/python.md")
RECORD = '{"id": %d, "file_name": "%012d.jpg", "width": 640, "height": 480, "license": 3}'


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    count = 10**8 // len(RECORD % (0, 0)) if SOAK else 1000
    records = ",".join(RECORD % (i, i) for i in range(count))
    (directory / "coco.json").write_text(f'{{"images": [{records}]}}')
    np.save(directory / "x.npy", np.arange(4000.0).reshape(1000, 4))
    return directory


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_pool(inputs, method, monkeypatch, capsys):
    """It runs as this interpreter's main module, which saves importing numpy again."""
    script = POOL.replace('"spawn"', repr(method))
    if not SOAK:
        script = script.replace("Pool(8)", "Pool(2)")
    script += "    assert rows == [(f'{i:012}.jpg', 16 * i + 6) for i in range(1000)]\n"
    (inputs / "example.py").write_text(script)
    monkeypatch.chdir(inputs)
    runpy.run_path(str(inputs / "example.py"), run_name="__main__")["heap"].close()
    output = capsys.readouterr().out
    assert re.fullmatch(r"\('000000000000.jpg', 6.0\) 1000 \d+\n", output)


def test_the_others():
    assert OTHERS
    for example in OTHERS:
        exec(example, {})


def test_the_readme(tmp_path):
    [example] = examples("README.md")
    (tmp_path / "example.py").write_text(example)
    assert subprocess.check_output([sys.executable, tmp_path / "example.py"]) == b"row 99 100\n"
