# SPDX-License-Identifier: MIT
"""Proxies in the hands of libraries that know nothing of them."""
import datetime as dt
import typing

import flask
import jinja2
import joblib
import jsonschema
import numpy as np
import pandas as pd
import pydantic
import pytest
import pytz
import yaml
from django.http import HttpResponse, JsonResponse
from django.template import Context, Engine

import shmgc
import workers

DOCUMENT = {"name": "a", "sizes": list(range(20)), "parts": [{"id": 1, "tags": ["x"]}, {"id": 2}]}
PAGES = b"hello", b"hello" * 2000


def test_pandas(heap):
    columns = {"a": [1, 2, 3], "b": np.arange(3.0), "c": [b"x", b"y", b"z"]}
    for plain in (columns, DOCUMENT["parts"], [[1, 2], [3, 4]], np.arange(6).reshape(3, 2),
                  {"a": {"x": 1}, "b": {"y": 2}}, np.ones(2, [("id", "i8"), ("x", "f4")])):
        pd.testing.assert_frame_equal(pd.DataFrame(heap.put(plain)), pd.DataFrame(plain))
    for plain in {"a": 1, "b": 2}, [1.5, 2], tuple(range(100)):
        pd.testing.assert_series_equal(pd.Series(heap.put(plain)), pd.Series(plain))
    with pytest.raises(TypeError, match="expected numpy.ndarray"):
        pd.Series(heap.put(np.arange(3)))
    numbers = pd.Series([1, 2, 3])
    assert list(numbers.map(heap.put({1: "a", 2: "b", 3: "c"}))) == ["a", "b", "c"]
    assert list(numbers.isin(heap.put({2}))) == [False, True, False]


def test_times_of_pandas_and_pytz(heap):
    winter = pytz.timezone("Europe/Paris").localize(dt.datetime(2024, 10, 27, 2, 30), is_dst=False)
    for moment in pd.Timestamp("2024-03-01", tz="UTC"), pd.Timedelta(seconds=1), winter:
        assert str(heap.put(moment)) in (str(moment), "0:00:01")
    for lossy in pd.Timestamp(1), pd.Timedelta(1), pd.NaT:
        with pytest.raises((TypeError, ValueError)):
            heap.put(lossy)


def test_django(heap):
    for page in PAGES:
        assert HttpResponse(heap.put(page)).content == page
    answer = JsonResponse(heap.put(DOCUMENT), json_dumps_params={"default": shmgc.json_default})
    assert answer.content == JsonResponse(DOCUMENT).content
    template = Engine().from_string(
        "{{ d.sizes }} {{ d.parts.0.tags|join:',' }} {% for k, v in d.items %}{{ v }}{% endfor %}")
    assert (template.render(Context({"d": heap.put(DOCUMENT)}))
            == template.render(Context({"d": DOCUMENT})))


def test_flask(heap):
    app = flask.Flask("test")
    app.json.default = shmgc.json_default
    answers = [*PAGES, DOCUMENT]
    app.route("/<int:number>")(lambda number: heap.put(answers[number]))
    *pages, document = [app.test_client().get(f"/{number}") for number in range(3)]
    assert tuple(page.data for page in pages) == PAGES and document.json == DOCUMENT


def test_jinja(heap):
    template = jinja2.Template(
        "{{ d }} {{ d.sizes|sum }} {{ d.sizes[2:4] + [1] }} {{ d is mapping }}"
        "{{ d.parts|map(attribute='id')|list }} {{ d|dictsort }}")
    assert template.render(d=heap.put(DOCUMENT)) == template.render(d=DOCUMENT)


def test_jsonschema(heap):
    schema = {"type": "object", "required": ["absent"], "properties": {
        "sizes": {"type": "array", "maxItems": 3}, "parts": {"items": {"required": ["tags"]}}}}

    def errors(schema, document):
        found = jsonschema.Draft7Validator(schema).iter_errors(document)
        return sorted(error.message for error in found)

    assert len(errors(schema, DOCUMENT)) == 3
    assert errors(heap.put(schema), heap.put(DOCUMENT)) == errors(schema, DOCUMENT)


def test_pydantic(heap):
    class Part(pydantic.BaseModel):
        id: int
        tags: typing.Sequence[str] = ()

    class Document(pydantic.BaseModel):
        sizes: list[int]
        parts: list[Part]

    try:
        assert Document(**heap.put(DOCUMENT)) == Document(**DOCUMENT)
    except pydantic.ValidationError as error:  # its compiled form checks the real type
        assert "not a valid list" in str(error)
    assert Document(**shmgc.to_python(heap.put(DOCUMENT))) == Document(**DOCUMENT)
    assert Part.parse_obj(heap.put({"id": "3"})) == Part(id=3)
    with pytest.raises(pydantic.ValidationError):
        Part.parse_obj(heap.put({"id": "x"}))


def test_yaml(heap):
    plain = {**DOCUMENT, "set": {1}, "page": PAGES[1]}
    for dump in yaml.dump, yaml.safe_dump:
        assert dump([heap.put(plain)]) == dump([plain])


def test_joblib(heap):
    data, array = heap.put(DOCUMENT), heap.put(np.arange(2**18))
    assert joblib.hash([data, array]) == joblib.hash([heap.put(DOCUMENT), array])
    assert joblib.hash(data) != joblib.hash(data["parts"]) and heap.stats().tickets == 0
    names = joblib.Parallel(2)(joblib.delayed(workers.type_name)(each) for each in (data, array))
    assert names == ["Dict", "Array"] and heap.stats().tickets == 0
