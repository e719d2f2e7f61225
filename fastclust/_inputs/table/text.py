"""Text as files really hold it: stray spaces, markers of gaps, and numbers or dates in disguise.

What has one meaning is mended. What could have two is left alone, with a warning.
"""

from __future__ import annotations

import re
import unicodedata
from itertools import islice
from typing import Any

import numpy as np

from fastclust._base.warnings import warn
from fastclust._inputs.shapes import listed, one_or_many
from fastclust._inputs.table.columns import Column
from fastclust._inputs.table.values import (
    Values,
    as_list,
    as_number,
    family,
    objects,
    parse_dates,
    parse_numbers,
    plain,
)

FEW_VALUES = 10  # any this many are categories
_MANY_VALUES = 20  # with fewer, numbers and dates may as well be categories
_SHORTEST_WORD = 3  # codes such as "a" and "A" do differ
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DISGUISES = {
    "dates": re.compile(
        r"(\d{1,4}([./-])\d\d?\2\d{2,4}"
        rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?, \d{{4}})([T ].*)?",
        re.IGNORECASE,
    ),
    "numbers": re.compile(r"[-+]?[$€£¥]? ?(\d{1,3}([,.]\d{3})+|\d+)([,.]\d+)? ?[%€]?"),
}
_PRINTED_LIST = re.compile(r"\[.*\]|\{[^:]*\}|\(.*,.*\)|(frozen)?set\(.*\)", re.DOTALL)


def are_printed_lists(values: Any) -> bool:
    """Whether distinct values are Python's containers as text, and not a few ranges, say."""
    if not all(isinstance(value, str) and _PRINTED_LIST.fullmatch(value) for value in values):
        return False
    return len(values) > FEW_VALUES or any("'" in value for value in values)


def _texts(values: Values) -> list[str]:
    cells: list[Any] = values.tolist() if values.dtype == object else []
    return cells if set(map(type, cells)) == {str} else [c for c in cells if isinstance(c, str)]


def _trimmed(texts: list[str]) -> list[str]:
    """Without the differences that can't be seen."""
    if not "".join(texts).isascii():
        texts = [unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in texts]
    return list(map(str.strip, texts))


def clean_cells(column: Column, markers: tuple[Any, ...]) -> Column:
    """Trims a table's text, and makes blank cells and the markers missing."""
    texts = _texts(column.values)
    if texts and (trimmed := _trimmed(texts)) != texts:
        mended = dict(zip(texts, trimmed, strict=True))
        values = objects(mended.get(value, value) for value in column.values)
        column = column.with_values(values).only(values != "")
    if not markers:
        return column
    kept = ~_is_marker(column.values, markers)
    if kept.all():
        return column
    column = column.only(kept)
    # Numbers that a marker had turned into text are numbers again.
    parsed = parse_numbers(column.values) if texts else None
    return column if parsed is None else column.with_values(parsed)


def _is_marker(values: Values, markers: tuple[Any, ...]) -> Any:
    if family(values) == "numbers":
        return np.isin(values, [n for n in map(as_number, markers) if isinstance(n, int | float)])
    if family(values) == "dates":
        dates = (parse_dates(objects([marker])) for marker in markers)
        return np.isin(values, np.array([d[0] for d in dates if d is not None], "M8[us]"))
    marked = {*markers, *_trimmed(list(map(str, markers)))}
    return np.fromiter(map(marked.__contains__, as_list(values)), bool, len(values))


def warn_of_disguises(column: Column, where: str) -> None:
    """A column of many numbers or dates that arrived as text."""
    if family(column.values) != "text" or column.is_categorical:
        return
    if are_printed_lists(column.values):
        warn(
            f"{where} seems to hold lists as text, such as {column.values[0]!r:.60}, so rows that "
            "share some items don't count as alike. Parse them, and use Sets.from_baskets"
        )
    if len(column.values) <= _MANY_VALUES:
        return
    words = (value for value in column.values if isinstance(as_number(value), str | tuple))
    stray = list(islice(words, 4))
    if 0 < len(stray) < 4 and not all(_DISGUISES["numbers"].fullmatch(str(v)) for v in stray):
        warn(
            f"{where} holds numbers and also {listed(stray)}, so it was read as text. If that "
            f"marks a missing cell, pass missing={stray!r} to Sets.from_table or mixture"
        )
        return
    # Bare digits are left out, since text is the usual way to hold codes.
    example = next((str(value) for value in column.values if not str(value).isdigit()), None)
    for what, pattern in _DISGUISES.items():
        if example and all(pattern.fullmatch(str(value)) for value in column.values):
            warn(
                f"{where} seems to hold {what} as text, such as {example!r}, so near values don't "
                f"count as alike. Convert it to {what}, or to a categorical type to keep it so"
            )


def warn_of_twins(values: Values, where: str) -> None:
    """Distinct values that are probably one, spelled in two ways."""
    texts = _texts(values)
    keys = [unicodedata.normalize("NFKC", text).lower().strip().rstrip(".") for text in texts]
    if len(set(keys)) == len(keys):
        return
    first_spellings: dict[str, str] = {}
    for text, key in zip(texts, keys, strict=True):
        twin = first_spellings.setdefault(key, text)
        # Pieces of running text, such as "the " and " the", are meant to differ.
        is_padded_alike = len(twin) == len(text) > len(key)
        if twin != text and len(key) >= _SHORTEST_WORD and not is_padded_alike:
            warn(
                f"{where} has both {twin!a} and {text!a}, which count as different items. If they "
                "are the same, spell them alike"
            )
            return


def with_dates_parsed(column: Column) -> Column:
    if family(column.values) != "text" or column.is_categorical or len(column.values) <= FEW_VALUES:
        return column
    dates = parse_dates(column.values)
    return column if dates is None else column.with_values(dates)


def as_measures(
    values: Values, wanted: str | None, where: str, use: str = "cut into bins of"
) -> Values:
    """Values of the wanted family, or of any that has an order."""
    if wanted and not len(values):
        return np.empty(0, {"dates": "M8[us]", "durations": "m8[us]"}.get(wanted, float))
    parsed: Values | None = values
    if family(values) == "text":
        parsed = parse_numbers(values)
        parsed = parse_dates(values) if parsed is None else parsed
    if parsed is not None and wanted in (None, family(parsed)):
        return parsed
    odd = [value for value in values[:1000].tolist() if isinstance(as_number(value), str)]
    raise ValueError(
        f"{where} is {use} {wanted or 'numbers or dates'}, but holds {family(values)}"
        + (f" such as {odd[0]!r}: make that a missing cell" if odd else "")
    )


def read_markers(missing: Any) -> tuple[Any, ...]:
    """The user's markers of a missing cell, as plain values."""
    return tuple(marker for marker in map(plain, one_or_many(missing)) if marker is not None)
