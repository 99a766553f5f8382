# SPDX-License-Identifier: MIT
"""Finds the examples in the manual and the headers. Paths are from the top of the checkout."""
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

PAGES = Path("tests/manual/pages")
BUILT = Path(os.environ.get("BUILD", "build"), "manual")


@dataclass
class Block:
    path: Path
    line: int
    label: str  # PAGE-HEADING-N
    language: str
    text: str

    def __str__(self):
        return f"{self.path}:{self.line}"

    @property
    def file(self):
        """The name that it is saved under in BUILT, or None."""
        if self.language != "c":
            return None
        named = re.match(r"/\* ([\w-]+\.[ch]) \*/\n", self.text)
        return named[1] if named else f"{self.label}.inc"


def fenced(path):
    """The blocks of a Markdown page, with any fence and any indentation."""
    text = path.read_text()
    seen, heading = Counter(), ""
    pattern = r"^#+ (?P<heading>[^\n]*)|^ *(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n" \
              r"(?P<body>.*?)(?:^ *(?P=fence)|\Z)"
    for found in re.finditer(pattern, text, re.M | re.S):
        if not found["fence"]:
            heading = "-".join(re.findall(r"\w+", found["heading"].lower()))
            continue
        seen[heading] += 1
        yield Block(path, text.count("\n", 0, found.start("body")) + 1,
                    f"{path.stem}-{heading}-{seen[heading]}", found["language"], found["body"])


def commented(path):
    """The paragraphs of a header's comments that are indented by a tab."""
    text = path.read_text()
    for number, found in enumerate(re.finditer(r"^ \*\n((?: \*\t.*\n)+)", text, re.M), 1):
        yield Block(path, text.count("\n", 0, found.start(1)) + 1, f"{path.name}-{number}", "c",
                    re.sub(r"^ \*\t", "", found[1], flags=re.M))


def displayed(path):
    """The displays of a man page, which are taken for sessions."""
    text = path.read_text()
    for found in re.finditer(r"^\.(?:EX|nf)\n(.*?)^\.(?:EE|fi)", text, re.M | re.S):
        yield Block(path, text.count("\n", 0, found.start(1)) + 1, path.name, "console",
                    found[1].replace(r"\-", "-"))


def all_blocks():
    for path in [Path("README.md"), *sorted(Path("docs").glob("*.md"))]:
        yield from fenced(path)
    for path in [*sorted(Path("userlib/include").glob("shmgc/*.h")),
                 Path("userlib/include/shmgc.h"), Path("uapi/shmgc.h")]:
        yield from commented(path)
    yield from displayed(Path("userlib/cli/shmgc.1"))


def wrappers():
    """The programs that give fragments their surroundings, with the fragments of each."""
    found = {path: re.findall(r'^#include "(.*\.inc)"', path.read_text(), re.M)
             for path in sorted(PAGES.glob("*.c"))}
    return {path: fragments for path, fragments in found.items() if fragments}


def sessions(blocks):
    """Each page's commands, as pairs of a command and the lines that it should print."""
    found = {}
    for page in dict.fromkeys(block.path for block in blocks):
        before, after = (PAGES / f"{page.stem}.{when}" for when in ("before", "after"))
        texts = [block.text for block in blocks
                 if block.path == page and block.language == "console"]
        text = "".join([before.read_text() if before.exists() else "", *texts,
                        after.read_text() if after.exists() else ""])
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |# SPDX).*\n)*)", text, re.M)
        if steps:
            found[page] = steps
    return found
