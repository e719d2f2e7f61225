"""The values that items stand for, in one form whichever library held them.

Values are arrays of bool, int64, float64, datetime64 or timedelta64, or else object arrays of plain
values: text, numbers and tuples of those. Plain values sort, compare and save alike everywhere.
"""

from __future__ import annotations

import datetime
import math
import numbers
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import copy_as, row_blocks
from fastclust._base.record import expect
from fastclust._base.types import Flags, Floats, Indices
from fastclust._inputs.libraries import is_a, is_narrow_float
from fastclust._native.encode import factorize, order_texts
from fastclust._native.labels import number_integers
from fastclust._native.run import Run

Values: TypeAlias = NDArray[Any]
Stored: TypeAlias = NDArray[Any] | tuple[Any, ...]  # records can't hold object arrays

_DATES = (datetime.date, np.datetime64)
_DURATIONS = (datetime.timedelta, np.timedelta64)
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,18})?)?(?P<zone>Z|[-+]\d\d(:?\d\d)?)?)?"
)
_FLAGS = {
    spell(flag): flag == "True"
    for flag in ("True", "False")
    for spell in (str, str.lower, str.upper)
}
_BOXED = {float, int, Decimal, np.float64, np.float32, np.int64, type(None)}
_WORTH_HASHING = 4096


def objects(values: Iterable[Any]) -> Values:
    """A 1-D object array, in which tuples stay whole."""
    return np.fromiter(values, object)


def is_missing(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value
    if type(value) in (int, float, bool, tuple):
        return bool(value != value)
    if value is None or is_a(value, "pandas.api.typing.NAType", "numpy.ma.core.MaskedConstant"):
        return True
    return not isinstance(value, Iterable) and bool(value != value)


def plain(value: Any) -> Any:
    """The value as text, a number or a tuple, or None if it is missing."""
    if is_missing(value):
        return None
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, _DATES + _DURATIONS):
        return as_list(np.array([_as_time(value)]))[0]
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float | numbers.Real | Decimal):
        number: Any = value
        whole = math.isfinite(number) and number == int(number)
        return int(number) if whole else float(number)
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, frozenset):
        return tuple(sorted(map(plain, value), key=sort_key))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    kind: Any = type(value)
    if kind.__repr__ is object.__repr__ and kind.__str__ is object.__str__:
        raise TypeError(f"a {kind.__name__} object has no name to be an item by: use its id")
    return str(value)


def sort_key(value: Any) -> tuple[int, Any]:
    """Orders plain values of mixed types."""
    if isinstance(value, tuple):
        return 3, tuple(map(sort_key, value))
    return (0, 0) if value is None else (2 if isinstance(value, str) else 1, value)


def unboxed(raw: NDArray[Any]) -> Floats | None:
    """Objects as floats, if all are numbers that floats stand for, or None for a gap."""
    if not all(_BOXED.issuperset(map(type, raw[rows])) for rows in row_blocks(len(raw))):
        return None
    try:
        floats = copy_as(raw, float)
    except (OverflowError, ValueError):  # a huge integer, or a signalling NaN
        return None
    return None if ((floats >= 2**53) | (floats <= -(2**53))).any() else floats


def tidy_values(raw: NDArray[Any], where: str) -> tuple[Values, Flags | None]:
    """The values that aren't missing, and which those are (None for all)."""
    kind = raw.dtype.kind
    if kind in "OUST" or (kind == "u" and raw.itemsize == 8 and raw.max(initial=0) >= 2**63):
        return _tidy_objects(raw.tolist(), where)
    if is_narrow_float(raw.dtype):
        raw, kind = raw.astype(np.float32), "f"
    if kind in "biu":
        return raw.astype(bool if kind == "b" else np.int64, copy=False), None
    if kind not in "fmM":
        what = "complex numbers" if kind == "c" else f"{raw.dtype} values"
        raise ValueError(f"{where} holds {what}, which can't be read as items")
    present = raw == raw
    values = copy_as(raw if present.all() else raw[present], float if kind == "f" else raw.dtype)
    return _simplest(values), None if len(values) == len(raw) else present


def _simplest(values: Values) -> Values:
    """Whole numbers as integers and times in microseconds, if that loses nothing."""
    kind = values.dtype.kind
    simpler = np.empty(len(values), np.int64 if kind == "f" else f"{kind}8[us]")
    for rows in row_blocks(len(values)):
        part = values[rows]
        with np.errstate(invalid="ignore"):
            simpler[rows] = part
        if not (simpler[rows] == part).all() or (kind == "f" and part.max() >= 2.0**63):
            return values
    return simpler


def _tidy_objects(raw: list[Any], where: str) -> tuple[Values, Flags | None]:
    types = set(map(type, raw))
    if types == {str} and "" not in raw:
        return objects(raw), None
    present = ~np.fromiter(map(is_missing, raw), bool, len(raw))
    kept = objects(raw)[present].tolist()
    types = set(map(type, kept))
    for family in (_DATES, _DURATIONS):
        if kept and all(issubclass(kind, family) for kind in types):
            return tidy_values(np.array(list(map(_as_time, kept))), where)[0], present
    if types == {str}:
        return objects(kept), present
    values = list(map(plain, kept))
    named: dict[tuple[type, str], Any] = {}
    for value, text in zip(kept, values, strict=True):
        if isinstance(text, str) and named.setdefault((type(value), text), value) != value:
            raise ValueError(f"{where} has different items that all print as {text!r}: use ids")
    return narrowest(values), present


def narrowest(values: list[Any]) -> Values:
    """Plain values as a numeric array if that loses nothing."""
    types = set(map(type, values))
    if types == {bool}:
        return np.array(values, bool)
    limit = 2**53 if float in types else 2**63
    if types <= {bool, int, float} and all(type(v) is float or abs(v) < limit for v in values):
        return np.array(values, np.float64 if float in types else np.int64)
    return objects(values)


def _as_time(value: Any) -> Any:
    """A NumPy date, in UTC, or duration."""
    if getattr(value, "tzinfo", None) is not None:  # in NumPy, whose years don't start at 1
        offset = np.timedelta64(value.utcoffset() or 0, "us")
        return np.datetime64(value.replace(tzinfo=None)) - offset
    return (np.datetime64 if isinstance(value, _DATES) else np.timedelta64)(value)


def as_list(values: Values) -> list[Any]:
    """As plain values."""
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, "auto").tolist()  # type: ignore[no-any-return]
    if values.dtype.kind == "m":
        return [str(duration) for duration in values.astype("m8[us]").tolist()]
    return values.tolist()  # type: ignore[no-any-return]


def as_number(value: Any) -> Any:
    """The number or flag that text spells, or else the value itself."""
    if not isinstance(value, str):
        return value
    if not _NUMBER.fullmatch(value):
        return _FLAGS.get(value, value)
    return int(value) if value.strip().lstrip("+-").isdigit() else plain(float(value))


def parse_numbers(values: Values) -> Values | None:
    """Object values as numbers, if each is or spells one."""
    if any(isinstance(as_number(value), str | tuple) for value in values):
        return None
    parsed = narrowest(list(map(as_number, values)))
    return parsed.astype(np.float64) if parsed.dtype == object else parsed


def parse_dates(values: Values) -> Values | None:
    """Object values as dates, if each is text in ISO 8601, which has one reading."""
    local = []  # NumPy reads such text by itself, and far faster
    try:
        for value in values:
            if not (match := isinstance(value, str) and _ISO_DATE.fullmatch(value)):
                return None
            has_zone = match["zone"] is not None
            local.append(_as_time(datetime.datetime.fromisoformat(value)) if has_zone else value)
        return np.array(local, "M8[us]")
    except ValueError:
        return None


def sort_distinct(run: Run, values: Values) -> tuple[Values, Indices]:
    """The distinct values in rising order, and the place among them of each value given."""
    if values.dtype == object:
        cells = values.tolist()
        if texts := order_texts(run, cells):
            return values[texts[0]], texts[1]
        ordered = sorted(dict.fromkeys(cells), key=sort_key)
        places = dict(zip(ordered, range(len(ordered)), strict=True))
        return objects(ordered), np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    if len(values) > _WORTH_HASHING:
        if values.dtype == np.int64 and (whole := number_integers(run, values, False)):
            return whole[1], whole[0]
        codes, first_rows = factorize(run, values)
        distinct, inverse = np.unique(values[first_rows], return_inverse=True)
        return distinct, inverse.astype(np.int32)[codes]
    rising = np.sort(values)
    distinct = np.concatenate([rising[:1], rising[1:][rising[1:] != rising[:-1]]])
    return distinct, distinct.searchsorted(values).astype(np.int32)


def family(values: Values) -> str:
    """Values of one family compare with each other."""
    return {"O": "text", "M": "dates", "m": "durations"}.get(values.dtype.kind, "numbers")


def store(values: Values) -> Stored:
    return tuple(values.tolist()) if values.dtype == object else values


def value_at(values: Stored, place: int) -> Any:
    return values[place] if isinstance(values, tuple) else as_list(values[place : place + 1])[0]


def show(value: Any) -> str:
    if isinstance(value, float):
        was_float32 = abs(value) < 2**24 and float(np.float32(value)) == value
        return str(np.float32(value) if was_float32 else value).removesuffix(".0")
    return str(value)


def expect_plain(values: Any, what: str) -> None:
    """For `_validate`: a tuple of plain values."""
    expect(isinstance(values, tuple), what)
    for value in values:
        if not isinstance(value, str | int | float | None):
            expect_plain(value, what)


def expect_values(values: Any, what: str) -> None:
    """For `_validate`: stored values, sorted and distinct."""
    if isinstance(values, tuple):
        expect_plain(values, what)
        expect(len(set(values)) == len(values), what)
    else:
        expect(isinstance(values, np.ndarray) and values.ndim == 1, what)
        expect(values.dtype.kind in "bifmM" and (values[1:] > values[:-1]).all(), what)


def rising_order(values: Values) -> Values:
    """NumPy sorts times with vector instructions only if they are viewed as integers."""
    rising = copy_as(values, values.dtype)
    (rising.view(np.int64) if values.dtype.kind in "mM" else rising).sort()
    return rising


def count_distinct(values: Values) -> int:
    if values.dtype == object:
        return len(set(values.tolist()))
    rising = rising_order(values)
    return len(values) and 1 + int(np.count_nonzero(rising[1:] != rising[:-1]))
