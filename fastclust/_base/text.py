"""Pieces of the sentences in summaries and messages."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """As in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def first_few(values: Sequence[Any] | NDArray[Any], most: int) -> str:
    """As in "3, 2, ..."."""
    shown = ", ".join(map(str, values[:most]))
    return f"{shown}, ..." if len(values) > most else shown
