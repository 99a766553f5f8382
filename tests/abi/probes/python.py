#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Python package's names that its page shows, with their bases, members and parameters."""
import dataclasses
import importlib
import inspect
import subprocess
import sys
from inspect import Parameter

SHOWN = set(subprocess.check_output(["tests/abi/probes/shown", "README.md", "docs/python.md"],
                                    text=True).split())
# Programs get the other classes' objects from a heap.
CONSTRUCTIBLE = {"Heap", "Pickled"}
# A pickle may be loaded by another version of the package.
PICKLED = ["shmgc.Roots", "shmgc._channel.load", "shmgc._heap.load_heap", "shmgc._tickets.load",
           "shmgc._tagged.named_tuple"]


def print_function(name, function, stored=False):
    """A parameter with a default can be added, after the others or as a keyword."""
    parameters = inspect.signature(function).parameters.values()
    needed = [each for each in parameters if each.default is Parameter.empty
              and each.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
    print(f"{name}() needs = {len(needed)} arguments")
    for place, each in enumerate(parameters):
        if each.name in ("self", "cls") or not (stored or each.name in SHOWN):
            continue
        label = place if each.kind is Parameter.POSITIONAL_ONLY else each.name
        facts = [each.kind.description]
        if each.kind is Parameter.POSITIONAL_OR_KEYWORD:
            facts = [f"place {place}"]
        if each.default is not Parameter.empty:
            plain = isinstance(each.default, (int, float, str, bytes, tuple, dict, type(None)))
            facts.append(f"default {each.default!r}" if plain else "optional")
        print(f"{name}({label}) = {', '.join(facts)}")


def is_ours(function):
    if inspect.ismethoddescriptor(function) and getattr(function, "__text_signature__", None):
        return function.__objclass__.__module__.startswith("shmgc")
    return inspect.isfunction(function) and function.__module__.startswith("shmgc")


def print_class(name, kind):
    bases = [base for base in kind.__mro__[1:-1]
             if "._" not in base.__module__ and base.__name__ in SHOWN]
    for base in bases:
        print(f"{name} is {base.__name__} = yes")
    if dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            if field.name in SHOWN:
                print(f"{name}.{field.name} = attribute")
        return
    if is_ours(kind.__init__) and name in CONSTRUCTIBLE:
        print_function(name, kind.__init__)
    if issubclass(kind, Exception):
        return
    for member, value in inspect.getmembers(kind):
        if member in SHOWN and not member.startswith("_"):
            print(f"{name}.{member} = {'method' if callable(value) else 'attribute'}")
            if is_ours(value):
                print_function(f"{name}.{member}", value)


sys.path.insert(0, "build/python")
shmgc = importlib.import_module("shmgc")
for name in shmgc.__all__:
    value = getattr(shmgc, name)
    print(f"{name} = {'class' if inspect.isclass(value) else 'function'}")
    if inspect.isclass(value):
        print_class(name, value)
    elif is_ours(value):
        print_function(name, value)
for name in PICKLED:
    module, _, member = name.rpartition(".")
    print_function(f"pickle {name}", getattr(importlib.import_module(module), member),
                   stored=True)
