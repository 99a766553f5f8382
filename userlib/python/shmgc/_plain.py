# SPDX-License-Identifier: MIT
"""to_python() of a plain container, which may have proxies in it."""
from __future__ import annotations

import copy
from collections import deque
from typing import Any

from . import _shmgc, _tagged


class Copier:
    """Copies built-in containers and their subclasses. Other objects stay as they are."""

    def __init__(self, keep_tables: bool) -> None:
        self.copy_proxy = _shmgc.to_python_but_tables if keep_tables else _shmgc.to_python
        self.copies: dict[int, tuple[object, object]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, _shmgc.ProxyBase):
            return self.copy_proxy(value)
        if id(value) in self.copies:
            return self.copies[id(value)][1]
        if type(value) in _tagged.encoders or isinstance(value, (_tagged.Tagged, _tagged.Pickled)):
            return _tagged.copy_registered(value, self)
        if isinstance(value, (dict, list, deque)):
            return self.refill(value)
        if isinstance(value, (tuple, set, frozenset)):
            items = [self(item) for item in value]
            if not isinstance(value, set) and all(a is b for a, b in zip(items, value)):
                return value
            return getattr(value, "_make", type(value))(items)
        return value

    def refill(self, value: Any) -> Any:
        twin = copy.copy(value)
        self.copies[id(value)] = value, twin
        twin.clear()
        if isinstance(value, dict):
            for key, item in value.items():
                twin[self(key)] = self(item)
        else:
            twin.extend(map(self, value))
        return twin


def copy_plain(value: object, keep_tables: bool) -> Any:
    return Copier(keep_tables)(value)
