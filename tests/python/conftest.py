# SPDX-License-Identifier: MIT
"""Fixtures, and a report in TAP. tests/python/run starts pytest."""
import gc
import os

import pytest

import shmgc

collect_ignore = ["libraries"]  # a suite of its own
results = []
tap = None


def pytest_configure(config):
    global tap
    tap = os.fdopen(os.dup(1), "w", buffering=1)
    config.option.verbose = 0  # the terminal plug-in's, without which no assert can be explained
    config.addinivalue_line("markers", "module_only(needs): it needs what only the module has")
    gc.disable()


def pytest_collection_modifyitems(items):
    """On shmgcd, a test that is marked module_only is neither run nor counted."""
    if os.environ.get("SHMGC_SOCKET"):
        items[:] = [item for item in items if not item.get_closest_marker("module_only")]


def pytest_collection_finish():
    """Python's collector need not look at what the imports made, which is slow in a guest."""
    gc.freeze()
    gc.enable()


def record(name, outcome):
    results.append(outcome.passed)
    if not outcome.passed:
        details = "\n".join([outcome.capstdout, outcome.capstderr, str(outcome.longrepr)])
        tap.writelines(f"# {line}\n" for line in details.splitlines())
    tap.write(f"{'ok' if outcome.passed else 'not ok'} {len(results)} {name}\n")
    if getattr(outcome, "duration", 0) > 2:
        tap.write(f"# {outcome.duration:.0f} s\n")


def pytest_collectreport(report):
    if not report.passed:
        record(report.nodeid, report)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        record(report.nodeid, report)


def pytest_sessionfinish():
    tap.write(f"1..{len(results)}\n")


@pytest.fixture
def heap():
    with shmgc.Heap(max_size="64M") as heap:
        yield heap


@pytest.fixture
def named():
    name = f"pytest-{os.getpid()}"
    with shmgc.Heap(name, exclusive=True, max_size="64M") as heap:
        yield heap
    shmgc.unlink(name)
