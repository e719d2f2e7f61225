"""What a record works out on first use and then keeps, such as the index behind `predict`.

It is no field, and so is neither saved nor pickled. A build that fails or is interrupted leaves
nothing behind, and the next call tries again.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from threading import RLock
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")

# By process too: after a fork, the thread that held one of these is gone.
_building: dict[tuple[int, int, str], RLock] = {}


def keep(owner: object, name: str, build: Callable[..., _Value], *arguments: Any) -> _Value:
    """The owner's value of this name. Threads that come while it is being built wait for it."""
    held: dict[str, _Value] = owner.__dict__
    if name not in held:
        key = os.getpid(), id(owner), name
        with _building.setdefault(key, RLock()):
            try:
                if name not in held:
                    held.setdefault(name, build(*arguments))
            finally:
                _building.pop(key, None)
    return held[name]


class kept(Generic[_Value]):
    """`keep` as a property. `functools.cached_property` has one lock for a whole class in Python
    3.11, which a fork can leave locked, and none in later versions.
    """

    def __init__(self, build: Callable[[Any], _Value]) -> None:
        self._build, self.__doc__ = build, build.__doc__

    def __get__(self, owner: object, kind: type | None = None) -> _Value:
        if owner is None:
            return self  # type: ignore[return-value]
        return keep(owner, self._build.__name__, self._build, owner)
