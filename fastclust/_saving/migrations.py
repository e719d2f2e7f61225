"""Brings the records of earlier formats up to date. docs/saving.md says when one is needed."""

from collections.abc import Callable
from typing import Any, TypeAlias

Migration: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]

# The first entry turns format 1 into format 2, and so on. Each maps the name of a kind that changed
# to a function from its old fields to its new ones. Records among those are already up to date.
MIGRATIONS: list[dict[str, Migration]] = []


def newest_format() -> int:
    return len(MIGRATIONS) + 1


def migrate(kind: str, state: dict[str, Any], saved_format: int) -> dict[str, Any]:
    for changed in MIGRATIONS[saved_format - 1 :]:
        if kind in changed:
            state = changed[kind](state)
    return state
