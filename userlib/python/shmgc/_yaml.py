# SPDX-License-Identifier: MIT
"""PyYAML chooses a representer by type(), so it has to be told what proxies stand for."""
from __future__ import annotations

from typing import Any

from . import _shmgc
from ._proxy import Value
from ._references import subclasses
from ._values import Table


def represent(dumper: Any, proxy: object) -> Any:
    return dumper.represent_data(_shmgc.to_python(proxy))


def hook_representers(module: Any) -> None:
    for representer in subclasses(module.SafeRepresenter):
        for kind in Value, Table:
            representer.add_multi_representer(kind, represent)  # type: ignore[attr-defined]
