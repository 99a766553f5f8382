# SPDX-License-Identifier: MIT
"""The arguments of Heap.save() and Heap.restore()."""
from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Optional, Union

File = Union[str, bytes, "os.PathLike[Any]", int]
Progress = Optional[Callable[[int, int], object]]


def locate(file: File) -> tuple[bytes | None, int]:
    """A path and -1, or None and a descriptor."""
    if isinstance(file, int):
        return None, file
    if not isinstance(file, (str, bytes, os.PathLike)):
        raise TypeError(f"an image needs a path or a file descriptor, not {type(file).__name__}")
    path = os.fsencode(file)
    if b"\0" in path:
        raise ValueError("embedded null byte")
    return path, -1
