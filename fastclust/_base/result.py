"""What every clustering result has."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from fastclust._base.record import Record, Saveable, expect, expect_array, record
from fastclust._base.text import first_few, plural
from fastclust._base.types import Counts, Indices, Progress

_SIZES_SHOWN = 12


@record
class Clustering(Record, Saveable):
    """The read-only result of a clustering.

    Attributes
    ----------
    labels : ndarray of int32
        The cluster of each row, numbered from 0 by falling size. -1 is noise or an outlier.
    sizes : ndarray of int64
        The number of rows in each cluster.
    params : dict
        The parameter values that were really used.
    notes : tuple of str
        What else a reader of the result should know, such as that it rests on a sample.
    reason : str
        From `cluster`: how the data was read, why this method was chosen, and the call that
        repeats the fit. Otherwise it is empty.
    n_clusters : int
        The number of clusters that were found, noise aside.
    """

    _title: ClassVar[str]

    labels: Indices | Any  # None is rare enough that typed callers shouldn't have to test for it
    sizes: Counts
    params: dict[str, Any]
    notes: tuple[str, ...] = ()
    reason: str = ""

    @property
    def n_clusters(self) -> int:
        return len(self.sizes)

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of each new row."""
        raise NotImplementedError

    def _details(self) -> list[str]:
        """The method's own lines of the summary."""
        return []

    def _count_rows(self) -> int:
        return int(self.sizes.sum()) if self.labels is None else len(self.labels)

    def __repr__(self) -> str:
        n_clustered, n_rows = int(self.sizes.sum()), self._count_rows()
        head = f"{self._title}: {plural(self.n_clusters, 'cluster')} in {n_rows:,} rows"
        if n_rows > n_clustered:
            head += f", {n_rows - n_clustered:,} of them noise ({1 - n_clustered / n_rows:.1%})"
        sizes = first_few(self.sizes, _SIZES_SHOWN) or "none"
        params = [f"{k}={_brief(v)}" for k, v in self.params.items() if v is not None]
        lines = [f"sizes: {sizes}", *self._details()]
        lines += [f"parameters: {', '.join(params)}", *self.notes, *self.reason.splitlines()]
        return "\n  ".join([head, *lines])

    def _validate(self) -> None:
        super()._validate()
        expect_array(self.sizes, "sizes", np.int64, (None,), low=0)
        if self.labels is not None:
            expect_array(self.labels, "labels", np.int32, (None,), -1, self.n_clusters - 1)
        expect(isinstance(self.params, dict), "params")
        expect(isinstance(self.notes, tuple), "notes")
        expect(all(isinstance(note, str) for note in self.notes), "notes")


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return repr(value) if isinstance(value, int | str) else f"<{type(value).__name__}>"
