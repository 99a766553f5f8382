# SPDX-License-Identifier: MIT
"""gdb loads this with libshmgc. A core file may list a heap's mappings without their contents, and
gdb before version 16 then shows zeroes. This makes reading them an error instead."""

import re

import gdb  # type: ignore[import]


def shmgc_regions() -> set[str]:
    return set(re.findall(r"^\d+", gdb.execute("info mem", to_string=True), re.MULTILINE))


def shmgc_hide_heaps(core: "gdb.TargetConnection") -> None:
    mappings = gdb.execute("info proc mappings", to_string=True)
    before = shmgc_regions()
    for start, end in re.findall(r"^ *(0x\w+) +(0x\w+) +0x\w+ +0x\w+ +(?:/|/memfd:)?shmgc"
                                 r"(?: \(deleted\))? *$", mappings, re.MULTILINE):
        gdb.execute("set mem inaccessible-by-default off")
        gdb.execute(f"mem {start} {end} wo")
    hidden = shmgc_regions() - before

    def reveal(event: "gdb.ConnectionEvent") -> None:
        if event.connection is core:
            gdb.execute(f"delete mem {' '.join(hidden)}")

    if hidden:
        gdb.events.connection_removed.connect(reveal)


if getattr(getattr(gdb.selected_inferior(), "connection", None), "type", None) == "core":
    shmgc_hide_heaps(gdb.selected_inferior().connection)
