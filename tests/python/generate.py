# SPDX-License-Identifier: MIT
"""Seeded values of all the types that round-trip, with many that are equal but not the same."""
import collections
import datetime as dt
import random
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

Point = collections.namedtuple("Point", "x y")
PARIS = ZoneInfo("Europe/Paris")

NUMBERS = [0, False, -0.0, 1, True, 1.0, Decimal("1.00"), -1, 1.5, Decimal("1.5"), -1.5, 0.1,
           Decimal("0.1"), Decimal("-0.1"), 2**53 + 1, 2.0**53, 2**63 - 1, -2**63, 2**63, 2.0**63,
           2**70, 2.0**70, 2**70 + 1, -2**70 - 1, -2**70 - 2, 10**400, Decimal("1e400"), 1e300,
           float("inf"), -float("inf")]
OTHERS = [None, "", "a", "a\0", "a long string", "é", "caf\udce9", b"", b"a", b"\xff" * 9, 1j,
          dt.date(2024, 3, 1), dt.datetime(2024, 3, 1), dt.time(2, 30, fold=1),
          dt.datetime(2024, 3, 1, 13, tzinfo=PARIS),
          dt.datetime(2024, 3, 1, 12, tzinfo=dt.timezone.utc),
          dt.datetime(2024, 3, 1, 14, tzinfo=dt.timezone(dt.timedelta(hours=2), "EET")),
          dt.time(1, tzinfo=dt.timezone.utc), dt.timedelta(-1, 2, 3), uuid.UUID(int=7)]


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.made_set = False

    def length(self):
        """Around the sizes at which dictionaries, tuples and lists change their form."""
        return self.chance.choice([0, 1, 2, 2, 3, 3, 4, 17, 70, 300])

    def scalar(self):
        return self.chance.choice(self.chance.choice([NUMBERS, OTHERS, range(-3, 300)]))

    def key(self, depth=2):
        kind = self.chance.randrange(8) if depth else None
        if kind == 0:
            return tuple(self.key(depth - 1) for _ in range(self.chance.randrange(3)))
        if kind == 1:
            return Point(self.key(depth - 1), 0)
        if kind == 2:
            self.made_set = True
            return frozenset(self.key(depth - 1) for _ in range(self.chance.randrange(3)))
        return self.scalar()

    def value(self, depth):
        if depth and self.chance.random() < 0.4:
            return self.of_kind(self.chance.choice([list, tuple, dict, set]), depth - 1)
        return self.key()

    def of_kind(self, kind, depth):
        length = self.length()
        depth = depth if length < 10 else 0
        if kind is bytes:
            return bytes(self.chance.choices(b"ab\xff", k=length * 20))
        if kind is dict:
            return {self.key(): self.value(depth) for _ in range(length)}
        if kind in (set, frozenset):
            self.made_set = True
            return kind(self.key() for _ in range(length))
        if self.chance.random() < 0.3:
            return kind(self.chance.randrange(3) for _ in range(length))
        return kind(self.value(depth) for _ in range(length))

    def container(self):
        self.made_set = False
        return self.of_kind(self.chance.choice([list, tuple, dict, set, frozenset, bytes]), 3)

    def like(self, value):
        return self.of_kind(type(value), 2)

    def part_of(self, value):
        parts = list(value.items() if isinstance(value, dict) and len(value) % 2 else value)
        return self.chance.choice(parts) if parts and self.chance.random() < 0.7 else self.key()
