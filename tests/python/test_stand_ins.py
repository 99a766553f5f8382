# SPDX-License-Identifier: MIT
"""Code gets the same answer from a proxy as from the plain value. SHMGC_SEED picks other values."""
import copy
import json
import operator
import os
import pickle
import random

import numpy as np
import pytest

import shmgc
from generate import Generator
from support import SOAK

SEED = int(os.environ.get("SHMGC_SEED", 1))
ROUNDS = 3000 if SOAK else 60 if os.environ.get("SHMGC_SOCKET") else 15

KINDS = list, tuple, dict, set, frozenset, bytes, np.ndarray


def extend(target, source):
    """Says what another name for the target would see."""
    alias = target
    if isinstance(target, (list, bytearray)):
        target += source
    else:
        target |= source
    return alias


UNARY = [
    len, bool, list, tuple, sorted, sum, max, any, set, copy.copy, copy.deepcopy,
    lambda x: list(reversed(x)), lambda x: x.copy(), lambda x: x * 2, lambda x: 2 * x,
    lambda x: x[0], lambda x: x[-1], lambda x: x[1:], lambda x: x[::-2], lambda x: x[True],
    lambda x: x[1000000], lambda x: x[-1000000], lambda x: [*x], lambda x: {**x},
    lambda x: [isinstance(x, kind) for kind in KINDS], lambda x: x.__class__,
    lambda x: x.ndim if isinstance(x, np.ndarray) else type(x)(x),
    lambda x: pickle.loads(pickle.dumps(x)), lambda x: hash(x) == hash(copy.deepcopy(x)),
    lambda x: json.dumps(x, default=shmgc.json_default),
    lambda x: json.dumps(x, indent=1, default=shmgc.json_default),
    lambda x: list(x.items()), lambda x: list(reversed(x.values())), lambda x: x.upper(),
    lambda x: isinstance(x, (dict, set, frozenset)) or np.int64(2) * x,
    lambda x: x.split(b"a"), lambda x: x.hex(), lambda x: x.decode("latin-1"),
    lambda x: extend([0], x), lambda x: extend({0}, x),
]
# A set's order depends on how it was built, so these are not given sets.
PRINTING = [str, repr, format, lambda x: f"{[x]}", lambda x: "%s" % (x,), lambda x: str(x.keys())]
# Nor are these given a set of two as a key and its value.
TAKING_PAIRS = [dict, lambda x: extend({0: 0}, x)]
BINARY = [
    operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge, operator.add,
    operator.or_, operator.and_, operator.sub, operator.xor, operator.contains, operator.getitem,
    lambda x, y: x.get(y, "absent"), lambda x, y: x.index(y), lambda x, y: x.count(y),
    lambda x, y: x.keys() & y.keys(), lambda x, y: y in x.items(), lambda x, y: y in x.values(),
    lambda x, y: x.union(y), lambda x, y: x.issubset(y), lambda x, y: x.startswith(y),
]
ON_ARRAYS = [
    lambda x: x == 1, lambda x: 1 != x, lambda x: x + x, lambda x: x[0] + x[-1], lambda x: 2 - x,
    lambda x: x * 1.5, lambda x: x < 2, lambda x: -x, lambda x: ~x, abs, lambda x: x @ x.T,
    lambda x: x ** 2, lambda x: x[..., 0], lambda x: x[x > 1], lambda x: x[[0, 0]], bool, float,
    lambda x: x[None], lambda x: x.sum(axis=0), lambda x: x.dtype, lambda x: x.astype("f4"), np.sum,
    np.unique, lambda x: np.concatenate([x, x]), lambda x: np.stack([x, x]), lambda x: 2 in x,
    lambda x: np.where(x != 0), lambda x: x.size and np.arange(9)[x],
    lambda x: np.ones(x.shape) + x, np.array,
    lambda x: x.tolist(), lambda x: divmod(x, 2), lambda x: x["id"],
]


def exact(value):
    """What two results must share. Proxies count as the type that they pose as."""
    if isinstance(value, np.ndarray):
        return "array", value.dtype, value.shape, repr(value.tolist())
    if isinstance(value, dict):
        return "dict", [(exact(key), exact(item)) for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return value.__class__, [exact(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return value.__class__, sorted(repr(exact(item)) for item in value)
    return value.__class__, repr(value)


def outcome(function, *arguments):
    try:
        with np.errstate(all="ignore"):
            return exact(function(*arguments))
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return "an exception"


def check(function, plain, stored):
    place = getattr(function, "__code__", function)
    assert outcome(function, *stored) == outcome(function, *plain), f"{place} of {plain!r:.300}"


def has_unordered_pair(items):
    return not isinstance(items, dict) and any(
        isinstance(item, (set, frozenset)) and len(item) == 2 for item in items)


def test_single_values(heap):
    generator = Generator(SEED)
    for _ in range(ROUNDS):
        plain = generator.container()
        stored = heap.put([plain])[0]
        assert exact(shmgc.to_python(stored)) == exact(plain)
        functions = UNARY + PRINTING * (not generator.made_set)
        for function in functions + TAKING_PAIRS * (not has_unordered_pair(plain)):
            check(function, [plain], [stored])


def test_pairs_of_values(heap):
    generator = Generator(SEED)
    for _ in range(ROUNDS):
        left = generator.container()
        for right in copy.deepcopy(left), generator.part_of(left), generator.like(left):
            first, second = heap.put([left, right])
            for function in BINARY:
                for stored in (first, right), (first, second):
                    check(function, (left, right), stored)
            for function in BINARY[:11]:
                check(function, (left, right), (left, second))


@pytest.mark.filterwarnings("ignore")
def test_arrays(heap):
    chance = random.Random(SEED)
    dtypes = ["?", "u1", "i8", "f4", "c16", "M8[s]", "U3", [("id", "i4"), ("x", "f8")]]
    for number in range(max(ROUNDS // 5, len(dtypes))):
        shape = [chance.randrange(4) for _ in range(chance.randrange(4))]
        numbers = [chance.randrange(4) for _ in range(int(np.prod(shape)))]
        plain = np.array(numbers, int).reshape(shape).astype(dtypes[number % len(dtypes)])
        plain.flags.writeable = False
        stored = heap.put(plain)
        assert isinstance(stored, shmgc.Array)
        for function in ON_ARRAYS + UNARY[:25] + PRINTING + TAKING_PAIRS:
            check(function, [plain], [stored])


def test_numpy_reads_lists_and_dictionaries(heap):
    for plain in [[1, 2], [3, 4]], tuple(range(100)), [np.arange(2), np.arange(2)]:
        check(np.array, [plain], [heap.put(plain)])
    assert np.array(heap.put({"a": 1})).shape == ()


@pytest.mark.parametrize("options", [{}, {"default": str}, {"default": str, "sort_keys": True},
                                     {"default": lambda _: None}, {"default": str, "indent": 1}])
def test_json_takes_proxies_for_containers(heap, options):
    for plain in {"b": [1, {}], "a": (2,) * 100}, [{3}, bytes(5000), np.ones(2)]:
        check(lambda x: json.dumps([x], **options), [plain], [heap.put(plain)])


@pytest.mark.parametrize("compare", [operator.eq, operator.ne])
def test_a_list_and_a_numpy_scalar_compare_by_item(heap, compare):
    for plain in [1, 2, 1], (1, 2) * 50:
        check(compare, [plain, np.int64(1)], [heap.put(plain), np.int64(1)])
        check(compare, [np.int64(1), plain], [np.int64(1), heap.put(plain)])


def test_a_short_tuple_is_plain_inside_any_other(heap):
    """numpy and the % operator take a proxy of one for a list, or for a single argument."""
    grid = np.arange(1600).reshape(40, 40)
    places = tuple((row, 1) for row in range(40))
    assert [grid[place].tolist() for place in heap.put(places)] == grid[:, 1].tolist()
    for row in heap.put(tuple(("name", place) for place in places)):
        assert {type(row), type(row[1])} == {tuple}
    for row in heap.put((places,) * 40):
        assert row == places and {type(place) for place in row} == {tuple}


@pytest.mark.parametrize("plain", [[1], {1: 1}, {1}, np.ones(1)], ids=lambda x: type(x).__name__)
def test_a_change_in_place_is_refused(heap, plain):
    with pytest.raises(TypeError, match="cannot be changed"):
        (operator.ior if isinstance(plain, (dict, set)) else operator.iadd)(heap.put(plain), plain)


def test_a_map_takes_a_change_in_place(heap):
    table = alias = heap.map()
    table |= {"a": 1}
    assert alias == {"a": 1} and str(alias) == "{'a': 1}" and alias | {2: 3} == {"a": 1, 2: 3}


def test_copies_have_no_proxies(heap):
    rows = heap.put([{"id": [i]} for i in range(3)])
    loop = {"rows": rows, "part": (rows[:1], {heap.put(bytes(5000))})}
    loop["loop"] = loop
    for copied in shmgc.to_python(loop), copy.deepcopy(loop), pickle.loads(pickle.dumps(loop)):
        assert copied["loop"] is copied and type(copied["part"][1].pop()) is bytes
        copied["rows"][0]["id"].append(1)
        copied["part"][0][0]["id"].append(1)
    assert rows[0] == {"id": [0]} and loop["rows"] is rows
