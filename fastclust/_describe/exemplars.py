"""Describes clusters of rows that have no columns or items, such as the nodes of a graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastclust._base.record import expect_array, record
from fastclust._base.tables import make_frame
from fastclust._base.types import Indices
from fastclust._describe.profiles import Profiles


class ExemplarProfile(NamedTuple):
    cluster: int
    size: int
    share: float  # of all rows
    exemplars: tuple[int, ...]  # row numbers, the most typical first
    typical_row: int
    typical_id: Any = None


@record
class ExemplarDescription(Profiles):
    """Each cluster's size and most typical rows. Print it, or call `to_frame()`."""

    _headings = ("exemplars", "", "")

    exemplars: Indices  # by cluster, and then -1

    def _profile(self, cluster: int) -> ExemplarProfile:
        size, rows = int(self.sizes[cluster]), self.exemplars[cluster].tolist()
        own = tuple(row for row in rows if row >= 0)
        return ExemplarProfile(cluster, size, size / self.n_rows, own, rows[0])

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame of cluster, size, exemplar and typical_row."""
        clusters, ranks = np.nonzero(self.exemplars >= 0)
        rows = self.exemplars[clusters, ranks]
        columns = {"cluster": clusters, "size": self.sizes[clusters], "exemplar": rows}
        return make_frame(columns | self._typical_columns(clusters), library)

    def _lines(self, cluster: ExemplarProfile) -> list[tuple[str, str, str]]:
        return [(f"rows {', '.join(map(str, cluster.exemplars))}", "", "")]

    def _typical(self, cluster: ExemplarProfile) -> list[str]:
        return ["typical:", f"row {cluster.typical_row}"]

    def _notes(self) -> list[str]:
        return ["To see what sets the clusters apart, pass a table or words as describe(data=...)."]

    def _validate(self) -> None:
        super()._validate()
        expect_array(self.exemplars, "exemplars", np.int32, (len(self), None), -1, self.n_rows - 1)
