# SPDX-License-Identifier: MIT
"""JSON as people have it. Python's own parser is the model."""
import gzip
import io
import json
import math
import os
import random
import struct
import time

import pytest

import shmgc
from support import SOAK

ROWS = [{"id": 1, "loss": math.inf}, {"id": 2**64, "text": "a\u2028b\n"}, [], None]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SHMGC_SEED", 1)))


def members(text):
    return json.loads(text, object_pairs_hook=list)


def test_what_python_writes(heap):
    plain = [math.nan, math.inf, -math.inf, 2**64 - 1, -2**63 - 1, 7**2000, {"a": math.nan}]
    text = json.dumps(plain, separators=",:")
    stored = heap.parse_json(text)
    assert repr(shmgc.to_python(stored)) == repr(plain)
    assert shmgc.to_json(stored, allow_nan=True) == text
    assert shmgc.to_json((math.inf,), allow_nan=True, lossy=True) == "[Infinity]"
    with pytest.raises(ValueError, match="NaN"):
        shmgc.to_json(stored)


def test_lines_by_name_or_option(heap, tmp_path):
    for name in "a.jsonl", "B.NDJSON":
        path = tmp_path / name
        path.write_text(LINES, encoding="utf-8-sig")
        with path.open("rb") as file:
            for source in path, os.fsencode(path), file:
                assert heap.load_json(source) == ROWS
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(LINES.encode()))
    with gzip.open(tmp_path / "a.jsonl.gz") as file:
        assert heap.load_json(file) == ROWS
    assert heap.load_json(io.StringIO(LINES), lines=True) == ROWS
    assert heap.parse_json(LINES, lines=True) == ROWS
    with pytest.raises(json.JSONDecodeError, match='line 2.*second document.*"lines"'):
        heap.load_json(path, lines=False)


def test_damaged_texts_are_judged_as_python_judges_them(heap, rng):
    pieces = [*'[]{},:"\\ \n\f-+.eE019/', "", "NaN", "Infinity", "null", "true", "\\u00e9", "é"]
    clean = '{"a": [1, -2.5e3, NaN, true, null, "x\\n"], "b": {"c": -Infinity, "": [[], 0]}}'
    verdicts = set()
    for _ in range(100000 if SOAK else 500):
        text = clean
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(3):]
        try:
            want = repr(json.loads(text))
        except ValueError:
            want = None
        try:
            got = repr(shmgc.to_python(heap.parse_json(text)))
        except json.JSONDecodeError as error:
            got = want if "for a double" in str(error) else None
        assert got == want, text
        verdicts.add(want is None)
    assert verdicts == {True, False}


def test_doubles_have_the_digits_that_python_prints(heap, rng):
    count = 1000000 if SOAK else 2000
    numbers = [*filter(math.isfinite, struct.unpack(f"{count}d", rng.randbytes(8 * count))),
               *(2.0**power for power in range(-1074, 1024))]
    want = json.dumps(numbers, separators=",:").replace("e+", "e").replace("e-0", "e-")
    assert shmgc.to_json(heap.put(numbers)).split(",") == want.split(",")


@pytest.mark.parametrize("keys, names", [
    ([1, "1"], ["1 (2)", "1"]),
    (["null", None], ["null", "null (2)"]),
    ([1.5, "1.5"], ["1.5 (2)", "1.5"]),
    ([2**64, str(2**64)], [f"{2**64} (2)", str(2**64)]),
    ([-1, "-1", "-1 (2)"], ["-1 (3)", "-1", "-1 (2)"]),
    ([b"abc", "YWJj"], ["YWJj (2)", "YWJj"]),
    ([b"\xd7m\xf8", 1234], ["1234 (2)", "1234"]),
    ([True, b"\xb6\xbb\x9e"], ["true", "true (2)"]),
])
def test_no_key_is_written_twice(heap, keys, names):
    plain = {key: place for place, key in enumerate(keys)}
    table = heap.map()
    table.update(plain)
    for stored in heap.put(plain), table:
        with pytest.raises(ValueError, match="both written|bytes"):
            shmgc.to_json(stored)
    assert members(shmgc.to_json(heap.put(plain), lossy=True)) == list(zip(names, plain.values()))
    assert sorted(name for name, _ in members(shmgc.to_json(table, lossy=True))) == sorted(names)


def test_keys_that_differ_keep_their_names(heap):
    plain = [{1: 0, "01": 0, "1.0": 0, None: 0, 2.0: 0, "2": 0}, {"1": 0, None: 0}]
    assert members(shmgc.to_json(heap.put(plain))) == members(json.dumps(plain))


def test_no_key_is_written_twice_if_the_first_has_expired_since(heap):
    cache, pieces = heap.cache(max_bytes="1M"), []
    for number in range(200):
        cache[number] = "x" * 1000
    for number in range(200):
        cache.set(str(number), 0, ttl=0.5)

    def write(piece):
        pieces.append(piece)
        while "199" in cache:
            time.sleep(0.01)

    cache._write_json(write, shmgc._shmgc.JSON_LOSSY)
    names = [name for name, _ in members(b"".join(pieces))]
    assert len(set(names)) == len(names) >= 200
