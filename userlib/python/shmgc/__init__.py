# SPDX-License-Identifier: MIT
"""One copy of nested data for all of a program's processes.

    heap = shmgc.Heap(max_size="4G")
    data = heap.put({"ids": [1, 2, 3]})     # a proxy, which any worker can be given
    counts = heap.map()                     # a table that all of them can change

Values are read where they lie, and a collector in the kernel frees what no process holds.
"""
import functools as _functools
import os as _os

from . import _arrays, _convert, _imports, _json, _keys, _plain, _references, _shmgc, _tagged, _yaml
from ._arrays import Array
from ._buffers import Bytes
from ._channel import Channel, Message
from ._heap import Heap, Stats, unlink
from ._json import json_default, to_json
from ._lock import Lock, Semaphore
from ._maps import Cache, CacheStats, Map, Snapshot, SortedMap, WeakMap
from ._memoize import memoize
from ._objects import Object, ObjectType, type_of
from ._proxy import Proxy
from ._references import share
from ._roots import Roots, Watch
from ._shmgc import Job, StaleTicketError, to_python
from ._tagged import Pickled, Tagged, register
from ._tickets import set_ticket_linger
from ._values import Dict, FrozenSet, List, Set, Tuple

__all__ = [
    "Array", "Bytes", "Cache", "CacheStats", "Channel", "Dict", "Heap", "List", "Map", "Message",
    "Object", "ObjectType", "Proxy", "Roots", "Snapshot", "StaleTicketError", "Stats", "Watch",
    "set_ticket_linger", "to_json", "to_python", "type_of", "unlink",
    "Job", "Lock", "Semaphore", "SortedMap", "WeakMap",
    "FrozenSet", "Pickled", "Set", "Tagged", "Tuple", "json_default", "memoize", "register",
    "share",
]
__version__ = "1.1.0"

for _name in __all__:
    globals()[_name].__module__ = __name__

_shmgc.configure(
    {"bytes": Bytes, "list": List, "dictionary": Dict, "array": Array, "map": Map, "cache": Cache,
     "snapshot": Snapshot, "object": Object, "tuple": Tuple, "set": Set, "frozenset": FrozenSet,
     "tagged array": _arrays.TaggedArray, "sorted_map": SortedMap, "weak_map": WeakMap},
    _convert.simplify, _convert.locate, _tagged.restore, _plain.copy_plain, _keys.pack,
    _keys.unpack)
_os.register_at_fork(after_in_child=_shmgc.after_fork)

_hook_pickler = _functools.partial(_references.hook_pickler,
                                   others=[Channel, Heap, Lock, Roots, Semaphore])
_imports.when_imported({
    "multiprocessing.reduction": _hook_pickler,
    "loky.backend.reduction": _hook_pickler,
    "joblib.externals.loky.backend.reduction": _hook_pickler,
    "multiprocessing.connection": _references.hook_connections,
    "json.encoder": _json.hook_encoder,
    "yaml.representer": _yaml.hook_representers,
})
