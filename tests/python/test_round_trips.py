# SPDX-License-Identifier: MIT
"""Generated values and operations. SHMGC_SEED picks other ones."""
import json
import os

import pytest
from hypothesis import HealthCheck, given, seed, settings, strategies as st

import shmgc
from support import SOAK

# Not st.text()'s own alphabet, whose tables take a guest a minute to work out.
text = st.lists(st.sampled_from('az"\\\0\n\x7fé\u2028\uffff\U0010ffff'), max_size=10).map("".join)
integers = st.integers(-2**63, 2**63 - 1)
scalars = st.none() | st.booleans() | integers | text


def trees(leaves, keys):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
                        max_leaves=12)


def generated(*strategies):
    def decorate(test):
        limits = settings(max_examples=1000 if SOAK else 20, deadline=None, database=None,
                          suppress_health_check=list(HealthCheck))
        return seed(int(os.environ.get("SHMGC_SEED", 1)))(limits(given(*strategies)(test)))
    return decorate


@pytest.fixture(scope="module")
def small():
    with shmgc.Heap(max_size="2M") as heap:
        yield heap


@generated(trees(scalars | st.floats() | st.binary(), text | integers))
def test_values(small, value):
    stored = small.put([value])
    small.collect()
    assert repr(shmgc.to_python(stored)) == repr([value])
    assert stored == [value] or "nan" in repr(value)


@generated(trees(scalars | st.integers() | st.floats(), text))
def test_json(small, value):
    assert repr(shmgc.to_python(small.parse_json(json.dumps(value)))) == repr(value)
    assert repr(json.loads(shmgc.to_json(small.put(value), allow_nan=True))) == repr(value)


@generated(st.binary(max_size=20), st.slices(20))
def test_slices(small, data, part):
    assert small.put(data)[part] == data[part]
    assert small.put(list(data))[part] == list(data)[part]


@generated(st.lists(st.tuples(st.sampled_from(["__setitem__", "setdefault", "pop", "get"]),
                              st.sampled_from([1, "1", b"1", "", -2**63]), scalars)))
def test_a_map_agrees_with_a_dict(small, operations):
    table, model = small.map(), {}
    for name, key, value in operations:
        assert getattr(table, name)(key, value) == getattr(model, name)(key, value)
    assert shmgc.to_python(table) == model and len(table) == len(model)
