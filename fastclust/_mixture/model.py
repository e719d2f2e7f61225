"""A fitted mixture: how rows are read, and what its components say of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from fastclust._base.kept import kept
from fastclust._base.record import Record, expect, record
from fastclust._base.types import Floats
from fastclust._base.warnings import warn
from fastclust._inputs.shapes import listed
from fastclust._inputs.table.typed import UNSEEN, Schema, TypedColumn
from fastclust._inputs.table.values import objects
from fastclust._inputs.table.vocabulary import Vocabulary
from fastclust._mixture.components import Cells, Components, Scores, Sums
from fastclust._mixture.features import MEASURES, Features
from fastclust._native.run import Run

_CELLS_PER_BLOCK = 1 << 21


@record
class MixtureModel(Record):
    schema: Schema
    features: Features
    components: Components
    has_background: bool  # the last component, which adds to densities but takes no row

    def __len__(self) -> int:
        return len(self.components) - self.has_background

    @kept
    def clusters(self) -> Components:
        return self.components.take(np.arange(len(self)))

    def read(self, run: Run, new: Any) -> list[TypedColumn]:
        columns = self.schema.read(run, new)
        coded = (columns[own.column] for own in self.features.categories)
        unseen = [c.name for c in coded if c.role not in MEASURES and c.cells.min() == UNSEEN]
        if unseen:
            warn(
                f"new has categories that the fit never saw, in {listed(unseen)}: they count as "
                "missing cells"
            )
        return columns

    def as_read(self, run: Run, data: Any) -> dict[str, Any]:
        """The fitted columns of the data, with its markers as gaps."""
        return {
            name: cells if role in MEASURES else objects([*values, None])[np.maximum(cells, -1)]
            for name, role, cells, values in self.schema.read(run, data, "X")
        }

    def score(
        self, run: Run, blocks: Blocks, *, probabilities: bool = False, stage: str = "labelling"
    ) -> Scores:
        """Densities are those of the columns as given."""
        n_rows = blocks.n_rows
        chances: Any = np.empty((n_rows, len(self))) if probabilities else None
        found = Scores(np.empty(n_rows, np.int32), np.empty(n_rows), chances)
        for rows, cells, log_slopes in blocks:
            run.progress(stage, rows.start, n_rows)
            own = self.clusters.score(run, cells, probabilities=probabilities, keeps=True)
            whole = self.components.score(run, cells, keeps=True) if self.has_background else own
            found.labels[rows] = own.labels
            np.add(whole.log_densities, log_slopes, out=found.log_densities[rows])
            if probabilities:
                chances[rows] = own.probabilities
        return found

    def _validate(self) -> None:
        n_values = [len(Vocabulary(values).values) for values in self.schema.values]
        self.features.check(self.schema.roles, n_values)
        expect(self.components.means.shape[1] == len(self.features.rounding), "means")
        expect(len(self.components.log_chances) == len(self.features.column_of), "chances")
        expect(len(self) > 0, "components")


class Blocks:
    """All rows, encoded a block at a time. Blocks are kept for later passes while `room` lasts."""

    def __init__(
        self,
        run: Run,
        features: Features,
        columns: Sequence[TypedColumn],
        weights: Floats | None = None,
        room: int = 0,
    ) -> None:
        self._run, self.n_rows = run, len(columns[0].cells)
        self._encode = partial(features.encode, run, columns, weights=weights)
        self._step, self._room = max(_CELLS_PER_BLOCK // max(len(columns), 16), 1), room
        self._kept: dict[int, tuple[Cells, Floats]] = {}

    def __len__(self) -> int:
        return -(-self.n_rows // self._step)

    def sum_up(self, components: Components, blur: Floats) -> Sums:
        return reduce(add, (components.sum_up(self._run, cells, blur) for _, cells, _ in self))

    def __iter__(self) -> Iterator[tuple[slice, Cells, Floats]]:
        for start in range(0, self.n_rows, self._step):
            rows = slice(start, start + self._step)
            cells, log_slopes = self._kept.get(start) or self._encode(rows)
            if self._room > 0 and start not in self._kept:
                self._kept[start] = cells, log_slopes
                self._room -= cells.numbers.nbytes + 2 * log_slopes.nbytes
                self._room -= 0 if cells.items is None else cells.items.indices.nbytes
            yield rows, cells, log_slopes
