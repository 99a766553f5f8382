# SPDX-License-Identifier: MIT
"""Sizes and times, from what users write to what the library takes."""
from __future__ import annotations

import operator

FOREVER = 2**64 - 1


def to_bytes(size: int | str) -> int:
    """Take a number of bytes, or a string such as "4G", "1.5GiB" or "512k"."""
    if isinstance(size, str):
        digits = size.strip().upper().removesuffix("B")
        shift = 0
        for power, unit in enumerate("KMGT", 1):
            if digits.endswith((unit, unit + "I")):
                digits, shift = digits[:digits.rindex(unit)].rstrip(), 10 * power
                break
        whole, _, fraction = digits.partition(".")
        if not (whole + fraction).isdecimal() or (fraction and not shift):
            raise ValueError(f'{size!r} is not a size, such as 4096, "64M" or "1.5G"')
        count: int = (int(whole + fraction) << shift) // 10**len(fraction)
    else:
        count = operator.index(size)
    if not 0 < count < 2**63:
        raise ValueError(f"a size must be above 0 and below 2**63 bytes, not {size!r}")
    return count


def to_nanoseconds(seconds: float, what: str) -> int:
    """Round up, so that only 0 gives 0. What the library cannot count is FOREVER."""
    if not seconds >= 0:
        raise ValueError(f"{what} must be 0 seconds or more, not {seconds!r}")
    return int(-(-seconds * 10**9 // 1)) if seconds < 2**63 / 10**9 else FOREVER


def patience(timeout: float | None) -> int:
    return FOREVER if timeout is None else to_nanoseconds(timeout, "timeout")
