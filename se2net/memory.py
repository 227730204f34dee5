"""Work that is done once and kept, for threads that share a cache."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached

T = TypeVar("T")
CACHES = Lock()  # held while any cache is read or changed
_MAKING: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()


def remembered(cache: LRUCache, key: Hashable, make: Callable[[], T]) -> T:
    """Look a value up, or make it. A thread that wants what another is making waits for it."""
    with CACHES:
        making = _MAKING.setdefault((id(cache), key), Lock())
    with making:
        return cached(cache, key=lambda: key, lock=CACHES)(make)()
