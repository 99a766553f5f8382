# SPDX-License-Identifier: MIT
"""What all proxies share, and how a value's proxy stands in for the plain object."""
from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from opcode import opname
from types import FrameType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from . import _shmgc, _tickets

if TYPE_CHECKING:
    from ._heap import Heap

P = TypeVar("P", bound="Proxy")
V = TypeVar("V", bound=type)

SHOWN_ITEMS = 8
SHOWN_LEVELS = 3
SHOWN_CHARACTERS = 60
COMPARISONS = "lt le gt ge"
FIRST_IN_PLACE_OPERATION = 13  # NB_INPLACE_ADD, as the argument of BINARY_OP


class Proxy(_shmgc.ProxyBase):
    """A value that lies in a heap, and stays there at least as long as this object lasts."""

    __slots__ = ()
    _poses_as: ClassVar[type | None] = None

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For isinstance(), which much code asks before it trusts an object."""
        return self._poses_as or type(self)

    @property
    def heap(self) -> Heap:
        """The heap that holds the value."""
        from ._heap import Heap
        return Heap._around(self._client)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._by_reference()

    def _by_reference(self) -> tuple[Any, ...]:
        return _tickets.load, _tickets.issue(self._client, self._ticket)

    def __copy__(self: P) -> P:
        return self

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def __repr__(self) -> str:
        if self._client.closed:
            return f"<shmgc.{type(self).__name__} of a closed heap>"
        return self._show()

    def _show(self) -> str:
        return f"shmgc.{type(self).__name__}({self._sketch(SHOWN_LEVELS)})"

    def _sketch(self, levels: int) -> str:
        """The start of the contents, down to so many levels."""
        raise NotImplementedError

    def _plain(self) -> Any:
        """The built-in object that this stands for. Its items may be proxies."""
        return self


class Value(Proxy):
    """Immutable data. It prints, copies and pickles as the plain object does."""

    __slots__ = ()
    # Between numpy's scalars and its arrays: `numpy.int64(2) * proxy` must repeat a list.
    __array_priority__ = -1.0

    def __new__(cls, *arguments: Any) -> Any:
        """Generic code rebuilds a container by type(x)(items), which gives a plain one."""
        if cls._poses_as and arguments:
            return cls._poses_as(*arguments)
        return super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        plain = _shmgc.to_python_but_tables(self)
        return type(plain), (plain,)

    def __copy__(self) -> Any:
        return self._plain()

    def __deepcopy__(self, memo: object) -> Any:
        return _shmgc.to_python(self)

    def __str__(self) -> str:
        return str(_shmgc.to_python(self))

    def __format__(self, spec: str) -> str:
        return format(_shmgc.to_python(self), spec)

    def _show(self) -> str:
        return repr(_shmgc.to_python_but_tables(self))

    def _sketch(self, levels: int) -> str:
        return f"<{type(self).__name__}>"


class View:
    """A part of a proxy that stands for a built-in object of its own."""

    __slots__ = ()

    def _plain(self) -> Any:
        raise NotImplementedError


def plain(value: Any) -> Any:
    return value._plain() if isinstance(value, (Proxy, View)) else value


def is_augmented_assignment(frame: FrameType | None) -> bool:
    if frame is None:
        return False
    operation, argument = frame.f_code.co_code[frame.f_lasti:frame.f_lasti + 2]
    if opname[operation] == "BINARY_OP":
        return argument >= FIRST_IN_PLACE_OPERATION
    return opname[operation].startswith("INPLACE_")


def forward(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Proxy, *others: Any) -> Any:
        return function(self._plain(), *map(plain, others))
    return method


def reflect(name: str) -> Callable[..., Any]:
    apart, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")

    def method(self: Proxy, other: Any) -> Any:
        # For `a_list += proxy` Python asks the proxy first, and a new list would be wrong.
        function = in_place if is_augmented_assignment(sys._getframe().f_back) else apart
        return function(other, self._plain())
    return method


def refuse_change(self: Proxy, other: object) -> Any:
    raise TypeError(f"a shmgc.{type(self).__name__} cannot be changed; change a copy() of it")


def operators(binary: str, others: str = "", *, mutable: bool = False) -> Callable[[V], V]:
    """Give a class the plain type's operators, by their names in the operator module.

    If that type is mutable, `+=` and its like raise: others would not see a new object.
    """
    def decorate(kind: V) -> V:
        for name in binary.split() + others.split():
            setattr(kind, f"__{name}__", forward(getattr(operator, f"__{name}__")))
        for name in binary.split():
            setattr(kind, f"__r{name}__", reflect(name))
            if mutable:
                setattr(kind, f"__i{name}__", refuse_change)
        return kind
    return decorate


def methods(names: str) -> Callable[[V], V]:
    """Give a class methods of the plain type, which work on a copy."""
    def named(name: str) -> Callable[..., Any]:
        def method(self: Proxy, *args: Any, **keywords: Any) -> Any:
            return getattr(self._plain(), name)(*map(plain, args), **keywords)
        method.__name__ = name
        return method

    def decorate(kind: V) -> V:
        for name in names.split():
            setattr(kind, name, named(name))
        return kind
    return decorate


def sketch(value: object, levels: int) -> str:
    if isinstance(value, Proxy):
        return value._sketch(levels)
    if isinstance(value, (str, bytes)) and len(value) > SHOWN_CHARACTERS:
        return f"{value[:SHOWN_CHARACTERS]!r}..."
    return repr(value)


def sketch_all(parts: Iterable[str], levels: int) -> str:
    limit = SHOWN_ITEMS if levels > 0 else 0
    shown = list(islice(parts, limit + 1)) if levels >= 0 else [""]
    if len(shown) > limit:
        shown[limit] = "..."
    return ", ".join(shown)
