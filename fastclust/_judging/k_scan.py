"""The result of `choose_k`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import Report, Table, format_share, make_frame
from fastclust._base.text import plural
from fastclust._base.types import Counts, Floats, Indices
from fastclust._judging.chance import above_chance

_LEAST_BEND = 1e-9


def rank_candidates(
    candidates: Counts, found: Counts, silhouettes: Floats, baselines: Floats | None
) -> Counts:
    """The scored places, best first. A tie goes to a k that was really found, then to the least."""
    scores = silhouettes
    if baselines is not None:  # a fit that found fewer clusters is held to their chance score
        scores = above_chance(silhouettes, np.interp(found, candidates, baselines))
    order = np.lexsort((candidates, found != candidates, -scores))
    return order[~np.isnan(silhouettes[order])]


@record
class KScan(Report):
    """The scores of each number of clusters. Print it, or draw it with `fastclust.plot.elbow`.

    Attributes
    ----------
    best : int or None
        The candidate whose silhouette goes the greatest share of the way from chance to 1. It is 1
        if that is a candidate and `has_clusters` is False; else None if no fit had two clusters.
    has_clusters : bool or None
        Whether the data beats structureless data at any candidate. None if 1 is the only one.
    baselines : ndarray or None
        By rising k, the silhouette of structureless data.
    elbow : int or None
        Where the logarithm of the error lies farthest below the chord between its ends, or where
        the error reaches 0. None if the curve has no such bend.
    labels : ndarray of int32 or None
        Those of the best candidate.
    candidates, n_clusters, coverage, errors, silhouettes : ndarray
        By rising k: that k, the clusters really found, the share of rows in them, and the scores.
    error_name : str
        "cost", the method's own, for k-medians and k-medoids; else "sse" under the Euclidean
        metric; else "dispersion", the sum of each row's mean distance to its cluster's rows.
    sample_size : int or None
        The most rows that a silhouette was estimated from. None if all are exact.
    method, metric : str
        What was scanned, and the distance that scored it.
    n_rows : int
    notes : tuple of str
        Reasons to doubt `best`.
    random_state : int or None
        The seed, if it was given as a number.
    """

    method: str
    metric: str
    n_rows: int
    candidates: Counts
    n_clusters: Counts
    coverage: Floats
    errors: Floats
    error_name: str
    silhouettes: Floats
    sample_size: int | None
    labels: Indices | None
    random_state: int | None = None
    baselines: Floats | None = None
    has_clusters: bool | None = None

    @property
    def best(self) -> int | None:
        if self.has_clusters is False and self.candidates[0] == 1:
            return 1
        ranked = rank_candidates(self.candidates, self.n_clusters, self.silhouettes, self.baselines)
        return int(self.candidates[ranked[0]]) if len(ranked) else None

    @property
    def elbow(self) -> int | None:
        # A cluster for each row has no error, and that says nothing about the data.
        usable = ~np.isnan(self.errors) & (self.n_clusters < self.n_rows)
        counts, errors = self.candidates[usable], self.errors[usable]
        if not errors.all():
            return int(counts[errors.argmin()])
        if len(counts) < 3:
            return None
        heights = np.log(errors)
        bends = np.interp(counts, counts[[0, -1]], heights[[0, -1]]) - heights
        return int(counts[bends.argmax()]) if bends.max() > _LEAST_BEND else None

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.sample_size is not None:
            both = " and dispersions" if self.error_name == "dispersion" else ""
            notes.append(
                f"Silhouettes{both} are estimated from a sample of {self.sample_size:,} rows. "
                "sample_size=None takes them all."
            )
        if self.has_clusters is False:
            return (*notes, "No k stands out from structureless data: there are no round clusters.")
        if self.best is None:
            return (*notes, "No fit had the two clusters that a silhouette needs.")
        place = int(np.searchsorted(self.candidates, self.best))
        if self.coverage[place] < self.coverage.max() - 0.05:
            notes.append("The best leaves out more rows than others do, which flatters its score.")
        if place and self.best == self.candidates[-1]:
            notes.append("The best is the largest candidate: try larger ones.")
        return tuple(notes)

    def _validate(self) -> None:
        expect_array(self.candidates, "candidates", np.int64, (None,), low=1)
        expect(len(self.candidates) and (np.diff(self.candidates) > 0).all(), "candidates")
        shape = self.candidates.shape
        expect_array(self.n_clusters, "cluster counts", np.int64, shape, low=0)
        expect_array(self.coverage, "coverage", np.float64, shape, 0, 1)
        for scores, *limits in ((self.errors, 0), (self.silhouettes, -1, 1)):
            expect(scores.dtype == np.float64 and scores.shape == shape, "scores")
            expect_array(scores[~np.isnan(scores)], "scores", np.float64, (None,), *limits)
        if self.baselines is not None:
            expect_array(self.baselines, "baselines", np.float64, shape, -1, 1)
        if self.labels is not None:
            expect_array(self.labels, "labels", np.int32, (self.n_rows,), low=-1)

    def _columns(self) -> dict[str, Any]:
        chance = (
            {}
            if self.baselines is None
            else {"by_chance": np.where(self.candidates > 1, self.baselines, np.nan)}
        )
        return {
            "k": self.candidates,
            "clusters": self.n_clusters,
            "coverage": self.coverage,
            self.error_name: self.errors,
            "silhouette": self.silhouettes,
            **chance,
        }

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each candidate."""
        return make_frame(self._columns(), library)

    def _tables(self) -> list[Table]:
        picks = {"best": self.best, "elbow": self.elbow}
        marks = [", ".join(name for name in picks if picks[name] == k) for k in self.candidates]
        columns = self._columns() | {"coverage": list(map(format_share, self.coverage)), "": marks}
        title = f"{self.method} on {plural(self.n_rows, 'row')}, by {self.metric} distance: "
        title += f"best k = {self.best}, elbow at {self.elbow}"
        return [Table(title, list(columns.items()), ("",))]
