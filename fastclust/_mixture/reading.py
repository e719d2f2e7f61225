"""Decides which columns the mixture is over, and how each enters it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import check_choice
from fastclust._base.types import Floats, Indices
from fastclust._inputs.table.typed import TypedColumn, TypedTable, read_typed
from fastclust._mixture.columns import Scale, Tally
from fastclust._mixture.features import MEASURES, Category, Features
from fastclust._mixture.repeats import MOST_COLUMNS, MOST_ROWS, find_repeats
from fastclust._mixture.subspace import MOST_NUMBERS, find_subspace
from fastclust._native.columns import choose_scale
from fastclust._native.run import Run

_SURVEYED_ROWS = 10_000


def read_table(
    run: Run, data: Any, columns: Any, missing: Any, read_as: Mapping[Any, str] | None
) -> tuple[TypedTable, dict[int, str]]:
    """The typed columns, and the user's own reading of any of them, by place."""
    if not isinstance(read_as, Mapping | None):
        raise TypeError(f"read_as must map columns to readings, not be a {type(read_as).__name__}")
    given = {
        str(name): check_choice(how, f"read_as[{name!r}]", ("category", "number", "log"))
        for name, how in (read_as or {}).items()
    }
    roles: Any = {name: how if how == "category" else "number" for name, how in given.items()}
    table = read_typed(run, data, columns=columns, missing=missing, roles=roles)
    names = [column.name for column in table.columns]
    return table, {c: given[name] for c, name in enumerate(names) if name in given}


def choose_features(
    run: Run,
    columns: Sequence[TypedColumn],
    weights: Floats | None,
    given: Mapping[int, str],
    has_prior: bool,
    covariance: str,
) -> Features:
    # A generator of its own, so that the reading doesn't depend on random_state.
    rng = np.random.default_rng(0)
    rows = sample_rows(rng, len(columns[0].cells), weights, _SURVEYED_ROWS)
    repeats = {}
    if has_prior and 1 < len(columns) <= MOST_COLUMNS:
        few = rows[draw_sample(rng, len(rows), MOST_ROWS)]
        repeats = {b: a for b, a in _repeats(columns, few).items() if b not in given}
    is_alone = len(columns) - len(repeats) == 1  # one column of categories has no clusters

    categories, tallies = [], {}
    for c, column in enumerate(columns):
        run.progress("reading", c, len(columns))
        if c in repeats:
            continue
        if column.role not in MEASURES:
            categories.append(Category(column=c, n_items=len(column.values)))
            continue
        tally = Tally.of(column.cells[rows], None if weights is None else weights[rows])
        if tally.has_few_values and len(rows) < len(column.cells):
            tally = Tally.of(column.cells, weights)
        if not len(tally.values):
            continue
        if c in given or is_alone or not tally.has_few_values:
            tallies[c] = tally
        else:
            categories.append(Category(column=c, n_items=len(tally.values), levels=tally.values))

    is_wide = has_prior and len(tallies) > MOST_NUMBERS
    scales, rounding = np.empty((len(tallies), len(Scale._fields))), np.zeros(len(tallies))
    for j, (c, tally) in enumerate(tallies.items()):
        reading = given.get(c, "either" if is_alone or is_wide else "any")
        reading = reading if has_prior or reading == "log" else "plain"
        scale, rounding[j] = choose_scale(run, *tally, reading, is_wide)
        scales[j], usual = scale, Scale(*scale).usual
        if usual == usual:
            categories.append(Category(column=c, n_items=2, usual=usual))
    if covariance == "spherical" and not has_prior:  # round in the columns' own units
        units = scales[:, Scale._fields.index("unit")]
        units[:] = units[[len(tally.values) > 1 for tally in tallies.values()]].max(initial=0) or 1
    features = Features(
        numbers=tuple(tallies),
        scales=scales,
        rounding=rounding,
        categories=tuple(own for own in categories if own.n_items),
        repeats=tuple(sorted(repeats.items())),
    )
    if not features.numbers and not features.categories:
        raise ValueError("every cell of data is missing")
    if is_wide:
        subspace = find_subspace(run, features.encode(run, columns, rows, weights)[0], rng)
        return replace(features, subspace=subspace, rounding=np.zeros(subspace.axes.shape[1]))
    return features


def sample_rows(
    rng: np.random.Generator, n_rows: int, weights: Floats | None, size: int
) -> Indices:
    """Among the rows that have weight."""
    if weights is None:
        return draw_sample(rng, n_rows, size)
    rows = np.flatnonzero(weights).astype(np.int32)
    return rows[draw_sample(rng, len(rows), size)]


def _repeats(columns: Sequence[TypedColumn], rows: Indices) -> dict[int, int]:
    is_number = np.array([column.role in MEASURES for column in columns])
    table = np.array([column.cells[rows] for column in columns], float)
    table[(table < 0) & ~is_number[:, None]] = np.nan
    return find_repeats(table, is_number)
