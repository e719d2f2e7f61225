"""Turns records into JSON and a list of arrays, and back."""

from __future__ import annotations

import functools
import math
import types
import typing
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import MISSING, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.record import Record, expect
from fastclust._birch.result import CFTree
from fastclust._inputs.table.values import plain
from fastclust._saving.archive import ARRAY_KINDS
from fastclust._saving.kinds import record_class, record_name
from fastclust._saving.migrations import migrate

_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._numbers: dict[int, int] = {}  # so that an array in two fields is written once

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, tuple):
            return [self.encode(part, where) for part in value]
        if isinstance(value, dict):
            pairs = value.items()
            return {"dict": [self.encode(pair, f"{where}[{pair[0]!r}]") for pair in pairs]}
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._numbers[id(value)]}
        if isinstance(value, Record):
            state = value.__getstate__().items()
            encoded = {name: self.encode(field, f"{where}.{name}") for name, field in state}
            return {"record": record_name(type(value)), "fields": encoded}
        if isinstance(value, CFTree):
            return {"tree": self.encode(value._snapshot(), where)}
        if isinstance(value, Hashable) and not callable(value):  # a user's label, such as a date
            with suppress(TypeError):
                return self.encode(plain(value), where)
        raise TypeError(f"can't save {where}: the format has no place for a {type(value).__name__}")


class Decoder:
    """Checks each record as it is made, so its parts are valid before its own check runs."""

    def __init__(self, arrays: list[NDArray[Any]], saved_format: int) -> None:
        self._arrays, self._format = arrays, saved_format

    def decode(self, node: Any) -> Any:
        match node:
            case str() | int() | float() | None:
                return node
            case list():
                return tuple(map(self.decode, node))
            case {"float": str(text)} if text in _NOT_FINITE:
                return _NOT_FINITE[text]
            case {"dict": list(pairs)}:
                return dict(map(self.decode, pairs))
            case {"array": int(number)} if 0 <= number < len(self._arrays):
                return self._arrays[number]
            case {"record": str(name), "fields": dict(state)}:
                return self._record(name, state)
            case {"tree": snapshot}:
                return CFTree._restore(self.decode(snapshot))
        raise ValueError(f"invalid entry {node!r:.60}")

    def _record(self, name: str, encoded: dict[str, Any]) -> Record:
        hints = _field_types(name)
        state = {field: self.decode(node) for field, node in encoded.items()}
        state = migrate(name, state, self._format)
        expect(state.keys() >= _required_fields(name), f"fields of {name}")
        for field, value in state.items():
            if field not in hints:
                raise ValueError(
                    f"its {name} has the field {field!r:.40}, which this version of fastclust "
                    "doesn't know: upgrade fastclust"
                )
            expect(_conforms(value, hints[field]), f"type of {name}.{field}")
        made = record_class(name)(**state)
        made._validate()
        return made


@functools.cache
def _field_types(name: str) -> dict[str, Any]:
    cls = record_class(name)
    hints = typing.get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls)}


def _required_fields(name: str) -> set[str]:
    """The others take their defaults, which is how a file from before they were added loads."""
    declared = fields(record_class(name))
    return {field.name for field in declared if field.default is field.default_factory is MISSING}


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a value is what its annotation says. An array's type is left to `_validate`."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, part) for part in parts)
    if origin is Any or origin is typing.Literal:
        return origin is Any or value in parts
    if hasattr(origin, "__value__"):  # a `type` alias, as NDArray may be
        return _conforms(value, origin.__value__)
    accepted: Any = int | float if origin is float else origin
    if not isinstance(value, accepted):
        return False
    if origin is dict and parts:
        return all(all(map(_conforms, pair, parts)) for pair in value.items())
    if origin is tuple and parts[-1:] == (...,):
        return all(_conforms(part, parts[0]) for part in value)
    if origin is tuple and parts:
        return len(value) == len(parts) and all(map(_conforms, value, parts))
    return True
