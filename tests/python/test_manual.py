# SPDX-License-Identifier: MIT
"""The examples of docs/python.md."""
import re
import subprocess
import sys

import numpy as np
import pytest

from support import SOAK, TOP

POOL, *OTHERS = re.findall(r"```python\n(.*?)```", (TOP / "docs/python.md").read_text(), re.S)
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
def test_the_pool(inputs, method):
    script = POOL.replace('"spawn"', repr(method))
    if not SOAK:
        script = script.replace("Pool(8)", "Pool(2)")
    script += "    assert rows == [(f'{i:012}.jpg', 16 * i + 6) for i in range(1000)]\n"
    (inputs / "example.py").write_text(script)
    output = subprocess.check_output([sys.executable, "example.py"], cwd=inputs, text=True)
    assert re.fullmatch(r"\('000000000000.jpg', 6.0\) 1000 \d+\n", output)


def test_the_others():
    assert OTHERS
    for example in OTHERS:
        exec(example, {})
