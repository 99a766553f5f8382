# SPDX-License-Identifier: MIT
"""Running programs in turn, natively, beside a daemon or in a guest, and recording their figures.

A workload is a module in workloads/. Its docstring describes it, ORDER places it, and it has a
function for each place that it runs in: native(bench), daemon(bench), guest(bench) or model(bench).
That calls bench.measure() and then bench.target(). GUEST_OPTIONS, if it has them, go to
tests/vm/run.
"""

import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

TOP = Path(__file__).resolve().parents[2]
SEPARATOR = "--- end of a run"
TIME_LIMIT = 600

Figures = dict[str, float]


class Failure(Exception):
    """A program failed or got a wrong result. A missed target is not a failure."""


def read_figures(output: str) -> Figures:
    return {name: float(value) for name, value in re.findall(r"^figure (\S+) (\S+)$", output, re.M)}


@dataclass
class Program:
    """A shell command that prints "figure NAME VALUE" lines, with a checksum among them.

    Its words that start with build/ are made first, and so are `needs`.
    """

    command: str
    checksum: int
    repeats: int = 3
    needs: list[str] = field(default_factory=list)
    read: Callable[[str], Figures] = read_figures


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def has_memory_for(size: int) -> bool:
    """Whether `size` bytes are at most half of what the machine and this cgroup can give."""
    room = int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) << 10
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and limit.read_text().strip().isdigit():
        room = min(room, int(limit.read_text()))
    return size <= room // 2


def make(programs: list[Program], others: list[str]) -> None:
    targets = {word for program in programs
               for word in re.findall(r"(?<!\S)build/[\w./-]+", program.command) + program.needs}
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    if subprocess.run(["make", "-s", jobs, *others, *sorted(targets)], cwd=TOP,
                      stdout=sys.stderr, env={**os.environ, "MAKEFLAGS": ""}).returncode:
        raise Failure("the build failed")


def execute(command: list[str]) -> str:
    done = subprocess.run(command, cwd=TOP, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode:
        raise Failure(f"status {done.returncode} from: {command[-1]}\n{done.stdout[-2000:]}")
    return done.stdout


def summarize(samples: list[float]) -> dict[str, Any]:
    return {"median": statistics.median(samples), "min": min(samples), "max": max(samples),
            "samples": samples}


class Bench:
    """One workload in one place. `record` is its entry in build/bench.json."""

    def __init__(self, place: str, quick: bool, guest_options: list[str]) -> None:
        self.place = place
        self.quick = quick
        self.guest_options = guest_options
        self.record: dict[str, Any] = {"quick": quick, "runs": [], "targets": []}

    def measure(self, programs: dict[str, Program], show: list[str]) -> dict[str, Figures]:
        """Runs the programs in turn, several times over, and returns their median figures.

        Reports have a column for each figure in `show`, and one for the peak memory.
        """
        make(list(programs.values()), ["all"] if self.place in ("daemon", "guest") else [])
        rounds = 1 if self.quick else max(program.repeats for program in programs.values())
        turns = [name for turn in range(rounds) for name in programs
                 if turn < programs[name].repeats]
        run = self.run_in_guest if self.place == "guest" else self.run_here
        samples: dict[str, list[Figures]] = {name: [] for name in programs}
        for name, output in zip(turns, run([programs[name].command for name in turns])):
            program = programs[name]
            figures = program.read(output)
            checksum = figures.pop("checksum", None)
            if checksum != program.checksum:
                raise Failure(f"checksum {checksum} instead of {program.checksum} from: "
                              f"{program.command}")
            samples[name].append(figures)

        self.record["show"] = list(dict.fromkeys(self.record.get("show", []) + show))
        medians = {}
        for name, runs in samples.items():
            summary = {key: summarize([run[key] for run in runs]) for key in runs[0]}
            self.record["runs"].append({"name": name, "command": programs[name].command,
                                        "checksum": programs[name].checksum, "figures": summary})
            medians[name] = {key: value["median"] for key, value in summary.items()}
        return medians

    def run_here(self, commands: list[str]) -> list[str]:
        """Beside a daemon, each run has a new one."""
        host = ["env", f"PYTHONPATH={TOP}/build/python", "build/bin/shmgc", "run", "--"]
        return [execute(["timeout", "--foreground", str(TIME_LIMIT),
                         *(host if self.place == "daemon" else []), "sh", "-c",
                         f"exec env {command}"]) for command in commands]

    def run_in_guest(self, commands: list[str]) -> list[str]:
        """All in one boot, so that the programs have the same guest."""
        steps = [*commands, "cat /sys/devices/system/clocksource/*/available_clocksource"]
        script = f" && echo '{SEPARATOR}' && ".join(f"({step})" for step in steps)
        *outputs, clocks = execute(["tests/vm/run", "--no-build", "--timeout", str(TIME_LIMIT),
                                    *self.guest_options, "--", "sh", "-c", script]).split(SEPARATOR)
        self.record["emulated"] = "kvm-clock" not in clocks
        return outputs

    def target(self, text: str, value: float, *, at_least: float | None = None,
               at_most: float | None = None, ratio: bool = True) -> None:
        """Records a value against its one bound. Those that are ratios go into the plot."""
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        self.record["targets"].append({"text": text, "value": value, "at_least": at_least,
                                       "at_most": at_most, "ratio": ratio, "met": met})

    def linearity(self, small: Figures, large: Figures, time: str, per_item: bool = False) -> None:
        """`large` has ten times the work of `small`. Caches make time the looser bound."""
        growth = large[time] / small[time] * (10 if per_item else 1)
        self.target("time at ten times the size", growth, at_most=15, ratio=False)
        self.target("peak memory at ten times the size", large["peak_mib"] / small["peak_mib"],
                    at_most=11, ratio=False)
