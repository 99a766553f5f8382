# SPDX-License-Identifier: MIT
"""The types that a heap holds as a tag and a content. containers.md lists the tags.

Reading never imports a module or calls a function that the writer has named.
"""
from __future__ import annotations

import functools
import sys
from collections import namedtuple
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _arrays

T = TypeVar("T")

encoders: dict[type, tuple[str, Callable[[Any], object]]] = {}
decoders: dict[str, Callable[[Any], object]] = {}


@dataclass(frozen=True)
class Tagged:
    """A value of a type that this process has not registered. It can be stored again."""

    tag: str
    content: Any


class Pickled:
    """Any object, as its pickle. It is stored and read as this wrapper, and nothing is loaded."""

    def __init__(self, value: object) -> None:
        import pickle
        self.data: Any = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def load(self) -> Any:
        """Unpickle the object. That runs code of its writer's choice."""
        import pickle
        return pickle.loads(self.data)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pickled):
            return NotImplemented
        return bool(self.data == other.data)


def register(kind: type[T], encode: Callable[[T], object], decode: Callable[[Any], T], *,
             name: str | None = None) -> None:
    """Store objects of exactly this class as what `encode` returns, and read them by `decode`.

    Each process that reads them must register the same name, by default the class's own.
    """
    if kind in (type(None), bool, int, float, str, bytes, list, tuple, dict):
        raise ValueError(f"{kind.__name__} is built in, and cannot be registered")
    name = name or full_name(kind)
    encoders[kind], decoders[name] = (f"type {name}", encode), decode


def full_name(kind: Any) -> str:
    """Of a class or a function, and the same in a worker that has been spawned."""
    module = "__main__" if kind.__module__ == "__mp_main__" else kind.__module__
    return f"{module}:{kind.__qualname__}"


def is_of(value: object, module: str, *names: str) -> bool:
    """isinstance(), without importing the module."""
    found = sys.modules.get(module)
    for name in names:
        if isinstance(value, getattr(found, name, ())):
            return True
    return False


def is_time(value: object) -> bool:
    return is_of(value, "datetime", "date", "time", "timedelta")


def encode(value: Any) -> tuple[str, object] | None:
    """The tag and the content of a value that needs them."""
    if registered := encoders.get(type(value)):
        return registered[0], registered[1](value)
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
        words = () if fields is None else (full_name(type(value)), *fields)
        return " ".join(("tuple", *words)), list(value)
    if isinstance(value, (set, frozenset)):
        return "set" if isinstance(value, set) else "set frozen", dict.fromkeys(value)
    if isinstance(value, int) and not -2**63 <= value < 2**63:
        from decimal import Decimal  # str() refuses a long integer
        return "int", str(Decimal(value))
    if isinstance(value, str) and has_surrogates(value):
        return "str", value.encode("utf-8", "surrogatepass")
    if isinstance(value, complex):
        return "complex", [value.real, value.imag]
    if is_time(value):
        from . import _times
        return _times.encode(value)
    if is_of(value, "decimal", "Decimal"):
        return "decimal", str(value)
    if is_of(value, "uuid", "UUID"):
        return "uuid", str(value)
    if isinstance(value, Pickled):
        return "pickle", value.data
    return (value.tag, value.content) if isinstance(value, Tagged) else None


def has_surrogates(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def restore(tag: str, content: Any) -> Any:
    kind, _, details = tag.partition(" ")
    if kind == "tuple":
        return named_tuple(details, content) if details else tuple(content)
    if kind == "set":
        return frozenset(content) if details else set(content)
    if kind in ("date", "time", "datetime", "timedelta"):
        from . import _times
        return _times.decode(kind, content)
    if kind in ("int", "decimal"):
        from decimal import Decimal
        return int(Decimal(content)) if kind == "int" else Decimal(content)
    if kind == "uuid":
        from uuid import UUID
        return UUID(content)
    if kind == "str":
        return content.decode("utf-8", "surrogatepass")
    if kind == "complex":
        return complex(*content)
    if kind in ("array", "scalar"):
        array = _arrays.view_as(details, content)
        return array if kind == "array" else array.copy()[()]
    if kind == "pickle":
        pickled = Pickled.__new__(Pickled)
        pickled.data = content
        return pickled
    if kind == "type" and details in decoders:
        return decoders[details](content)
    return Tagged(tag, content)


def named_tuple(details: str, items: Any) -> Any:
    """Of the writer's class if this process has imported it, and otherwise of a look-alike."""
    module, path, fields = parse_details(details)
    kind: Any = sys.modules.get(module)
    for name in path:
        kind = getattr(kind, "__dict__", {}).get(name)
    if not (isinstance(kind, type) and issubclass(kind, tuple)
            and getattr(kind, "_fields", None) == fields):
        kind = look_alike(details)
    return tuple.__new__(kind, items)


@functools.lru_cache(maxsize=1024)
def parse_details(details: str) -> tuple[str, list[str], tuple[str, ...]]:
    name, *fields = details.split(" ")
    module, _, path = name.partition(":")
    return module, path.split("."), tuple(fields)


@functools.lru_cache(maxsize=1024)
def look_alike(details: str) -> type:
    module, path, fields = parse_details(details)
    kind: Any = namedtuple(path[-1], fields, rename=True, module=module)  # type: ignore[misc]
    kind.__qualname__ = ".".join(path)
    setattr(kind, "__reduce__", lambda self: (named_tuple, (details, tuple(self))))
    return kind


def copy_registered(value: Any, copy: Callable[[Any], Any]) -> Any:
    """A tagged object around a copy of its content, which may have had proxies in it."""
    tag, content = encode(value) or ("", None)
    return restore(tag, copy(content))
