"""Named columns as one matrix of floats. Identifiers are left out."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust._base.blocks import row_blocks
from fastclust._base.types import Reals
from fastclust._base.warnings import warn
from fastclust._inputs.points.floats import to_floats
from fastclust._inputs.shapes import check_shape, listed
from fastclust._inputs.table.names import stem_of
from fastclust._inputs.table.source import Table, distinct_names
from fastclust._inputs.table.vectors import names_of_parts, spelled_out, vectors_in

_HEAD = 4096  # rows


def warn_of_identifiers(names: list[str], name: str) -> None:
    if names:
        warn(
            f"left out {listed(names)} of {name}: row numbers and identifiers are not data. "
            "Select the other columns to silence this, or pass an array to use them all"
        )


def find_fitted(table: Table, fitted: tuple[str, ...]) -> list[int]:
    """The columns that hold the fitted ones."""
    if table.names == fitted:
        return list(range(len(fitted)))
    names = set(table.names)
    sources = dict.fromkeys(column if column in names else stem_of(column) for column in fitted)
    return table.find(sources, "the model was fitted on")


def stack_columns(table: Table, positions: list[int]) -> tuple[Reals, tuple[str, ...] | None]:
    """The numbers, as float32 only if every column is, with NaN for a gap; and their names."""
    if positions and (matrix := table.floats(positions)) is not None:
        return matrix, tuple(map(table.names.__getitem__, positions))
    parts = []
    names: list[tuple[str, ...]] = []
    for at in positions:
        vectors = vectors_in(table, at)
        if vectors is None:
            parts.append(spelled_out(table.cells(at), table.where(at))[:, None])
            names.append((table.names[at],))
        else:
            parts.append(vectors)
            names.append(names_of_parts(table.names[at], vectors.shape[1]))
    columns = distinct_names((name for own in names for name in own), table.name)
    check_shape(table.n_rows, len(columns), table.name)

    # Text is refused before times, as it makes this a table.
    for c in sorted(range(len(parts)), key=lambda c: not _has_text(parts[c])):
        parts[c] = to_floats(parts[c], table.name, names[c] if table.is_named else None)
    matrix = parts[0]
    if len(parts) > 1:
        matrix = np.empty((table.n_rows, len(columns)), np.result_type(*{p.dtype for p in parts}))
        for rows in row_blocks(len(matrix), len(columns) // 8 + 16):
            matrix[rows] = np.concatenate([part[rows].T for part in parts]).T
    return matrix, columns if table.is_named else None


def _has_text(part: NDArray[Any]) -> bool:
    return part.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in part[:_HEAD, 0])
