"""Read-only records: the base of results and of all the state that they keep."""

from __future__ import annotations

import copy
import operator
import os
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, NoReturn, TypeVar, dataclass_transform

import numpy as np

_Class = TypeVar("_Class", bound=type)


class FrozenDict(dict[Any, Any]):
    """A dict that can't be changed, and still pickles and prints as one."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("results are read-only: copy this with dict() to change it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def realigned(value: Any) -> Any:
    """The value, with a copy in place of each misaligned array in it. C can't read those.

    Pickle's protocol 5, which Dask uses, leaves an array wherever it lies in a message.
    """
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, tuple | list):
        parts = list(value)
    elif is_dataclass(value) and not isinstance(value, Record | type):  # a record sees to itself
        parts = [getattr(value, field.name) for field in fields(value)]
    else:
        return value
    fresh = [part if isinstance(part, str | int | float) else realigned(part) for part in parts]
    if all(map(operator.is_, fresh, parts)):
        return value
    if isinstance(value, dict):
        return type(value)(zip(value, fresh, strict=True))
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(fresh)
    twin = copy.copy(value)
    for field, part in zip(fields(twin), fresh, strict=True):
        object.__setattr__(twin, field.name, part)
    return twin


class Saveable:
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this to one file, which `fastclust.load` reads back."""
        # The one import that points up, since the format lists every kind of result.
        from fastclust._saving import save

        save(self, path)


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
def record(cls: _Class) -> _Class:
    """Declare the fields of a `Record`."""
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)  # type: ignore[return-value]


@record
class Record:
    """Fields hold arrays, scalars, text, None, or tuples, dicts and records of those.

    The fields are the whole state: they alone are pickled and saved, so anything derived is
    `kept`. Arrays become read-only, and so must never be the caller's own.
    """

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
            elif isinstance(value, (tuple, dict)):
                for part in value if isinstance(value, tuple) else value.values():
                    if isinstance(part, np.ndarray):
                        part.setflags(write=False)
                if type(value) is dict:
                    object.__setattr__(self, name, FrozenDict(value))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(realigned(state))
        self.__post_init__()

    def _validate(self) -> None:
        """Raise ValueError unless the fields agree. A loaded file passes this before any C code.

        Overrides call `super()._validate()` and check every shape, type and index that C trusts.
        """


def expect(holds: object, what: str) -> None:
    """For `_validate`: `what` names the field or fact that must hold."""
    if not holds:
        raise ValueError(f"invalid {what}")


def expect_array(
    value: Any,
    what: str,
    dtype: Any,
    shape: tuple[int | None, ...],
    low: float = -np.inf,
    high: float = np.inf,
) -> None:
    """For `_validate`: a contiguous array with finite values in [low, high].

    `dtype` may be a tuple of choices, and None in `shape` stands for any length.
    """
    dtypes = dtype if isinstance(dtype, tuple) else (dtype,)
    expect(isinstance(value, np.ndarray) and value.dtype in dtypes, f"type of {what}")
    expect(value.ndim == len(shape) and value.flags.c_contiguous, f"shape of {what}")
    lengths = zip(shape, value.shape, strict=True)
    expect(all(wanted in (None, length) for wanted, length in lengths), f"shape of {what}")
    if value.size:
        least, greatest = value.min().item(), value.max().item()
        finite = np.isfinite([least, greatest]).all()
        expect(finite and low <= least and greatest <= high, f"values in {what}")
