# SPDX-License-Identifier: MIT
"""Dates and times as ISO 8601 text, followed by what that leaves out, in brackets."""
from __future__ import annotations

from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Any

FOLD = "[fold]"
NAME = "name="
KINDS: dict[str, Any] = {"datetime": datetime, "date": date, "time": time, "timedelta": timedelta}
MICROSECOND = timedelta(microseconds=1)


def built_in(value: Any) -> Any:
    """The same time without its subclass, which may have more precision, as pandas' have."""
    if isinstance(value, timedelta):
        exact: Any = timedelta(value.days, value.seconds, value.microseconds)
    elif isinstance(value, datetime):
        exact = datetime.combine(datetime.date(value), datetime.timetz(value))
    elif isinstance(value, time):
        exact = time.fromisoformat(time.isoformat(value)).replace(tzinfo=value.tzinfo,
                                                                  fold=value.fold)
    else:
        exact = date(value.year, value.month, value.day)
    if not exact == value:
        raise ValueError(f"cannot store {value!r} as a {type(exact).__name__} without loss")
    return exact


def encode(value: Any) -> tuple[str, object]:
    if type(value) not in KINDS.values():
        value = built_in(value)
    if isinstance(value, timedelta):
        return "timedelta", [value.days, value.seconds, value.microseconds]
    zone = ""
    if getattr(value, "tzinfo", None) is not None:
        value, zone = with_zone_name(value)
    fold = FOLD * getattr(value, "fold", 0)
    return type(value).__name__, value.isoformat() + fold + (zone and f"[{zone}]")


def with_zone_name(value: Any) -> tuple[Any, str]:
    zone = value.tzinfo
    if key := getattr(zone, "key", None):
        return value, key
    if (offset := zone.utcoffset(None)) is not None:
        name = zone.tzname(None)
        return value, "" if name in (None, timezone(offset).tzname(None)) else NAME + name
    if key := getattr(zone, "zone", None):  # pytz's, which has an offset in place of a fold
        for fold in 0, 1:
            twin = value.replace(tzinfo=named_zone(key), fold=fold)
            if twin.utcoffset() == value.utcoffset():
                return twin, key
    raise TypeError(f"cannot store the time zone {zone!r}; use zoneinfo.ZoneInfo")


def named_zone(key: str) -> tzinfo:
    from zoneinfo import ZoneInfo
    return ZoneInfo(key)


def decode(kind: str, content: Any) -> Any:
    if kind == "timedelta":
        return timedelta(*content)
    text, bracket, rest = content.partition("[")
    value, rest = KINDS[kind].fromisoformat(text), bracket + rest
    if rest.startswith(FOLD):
        value = value.replace(fold=1)
    if not (zone := rest.removeprefix(FOLD)[1:-1]):
        return value
    if zone.startswith(NAME):
        return value.replace(tzinfo=timezone(value.utcoffset(), zone.removeprefix(NAME)))
    return value.replace(tzinfo=named_zone(zone))


def identity(value: Any) -> tuple[str, int]:
    """A kind and a number, which are equal for equal times and sort as those do."""
    if type(value) not in KINDS.values():
        value = built_in(value)
    if isinstance(value, timedelta):
        return "timedelta", value // MICROSECOND
    if type(value) is date:
        return "date", value.toordinal()
    moment = value if isinstance(value, datetime) else datetime.combine(date.min, value)
    offset = value.utcoffset()
    since = moment.replace(tzinfo=None) - datetime.min - (offset or timedelta())
    return type(value).__name__ + " aware" * (offset is not None), since // MICROSECOND
