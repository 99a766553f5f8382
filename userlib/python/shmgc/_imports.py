# SPDX-License-Identifier: MIT
"""Adapting other packages if and when a program imports them, which can be slow."""
from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

Hook = Callable[[Any], None]


class NotifyingLoader:
    """Stands in for a module's loader until the module is run."""

    def __init__(self, loader: Any, hook: Hook) -> None:
        self._loader, self._hook = loader, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._hook(module)


class Finder:
    def __init__(self, hooks: dict[str, Hook]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in self._hooks:
            return None
        for finder in sys.meta_path:
            find = None if isinstance(finder, Finder) else getattr(finder, "find_spec", None)
            if find and (spec := find(name, path, target)):
                if spec.loader:
                    spec.loader = NotifyingLoader(spec.loader, self._hooks[name])
                return spec
        return None


def when_imported(hooks: dict[str, Hook]) -> None:
    """Call each hook with the module of its name, now or as soon as that has been imported."""
    sys.meta_path.insert(0, Finder(hooks))
    for name, hook in hooks.items():
        if sys.modules.get(name):
            __import__(name)  # waits if another thread is still importing it
            hook(sys.modules[name])
