"""The results of `evaluate`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import Report, Table, format_share, make_frame
from fastclust._base.text import plural

_HIGHER, _LOWER = "higher is better", "lower is better"
_GUIDES = {
    "silhouette": f"{_HIGHER}, up to 1",
    "dbcv": f"{_HIGHER}, up to 1; any shape, and noise scores 0",
    "incidence_correlation": f"{_LOWER}, down to -1",
    "calinski_harabasz": _HIGHER,
    "davies_bouldin": f"{_LOWER}, down to 0",
    "sse": "squares within clusters",
    "ssb": "squares between clusters",
    "adjusted_rand": f"{_HIGHER}, up to 1; 0 is chance",
    "normalized_mutual_info": f"{_HIGHER}, up to 1",
    "purity": f"{_HIGHER}, up to 1",
    "entropy": f"{_LOWER}, down to 0 bits",
}


@record
class Evaluation(Report):
    """The scores of one clustering. Print it, or show it in a notebook.

    Attributes
    ----------
    scores : dict
        The measures that apply, under their names in `fastclust.metrics`. Each is also an
        attribute, which is NaN where the measure doesn't apply.
    coverage : float
        The share of rows that are in a cluster.
    clusters : dict
        Columns with a value for each cluster: "cluster", "size", "share", "silhouette", "spread"
        (the mean distance between two of its rows), "sse", the commonest "class" with "purity"
        and "entropy", and "traits". `to_frame()` makes a data frame of them.
    metric : str
    n_rows, n_clusters : int
        The rows include noise.
    notes : tuple of str
        Whether a sample was used, or noise left out.
    random_state : int or None
        The seed, if it was given as a number.
    """

    metric: str
    n_rows: int
    scores: dict[str, float]
    clusters: dict[str, Any]
    notes: tuple[str, ...]
    random_state: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for values in self.clusters.values():
            if isinstance(values, np.ndarray):
                values.flags.writeable = False

    def __getattr__(self, name: str) -> float:
        if name not in _GUIDES:
            raise AttributeError(f"'Evaluation' object has no attribute {name!r}")
        return self.scores.get(name, math.nan)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_GUIDES]

    @property
    def n_clusters(self) -> int:
        return len(self.clusters["size"])

    @property
    def coverage(self) -> float:
        return int(self.clusters["size"].sum()) / self.n_rows

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each cluster."""
        return make_frame(self.clusters, library)

    def _validate(self) -> None:
        expect(
            self.n_rows > 0 and list(self.clusters)[:3] == ["cluster", "size", "share"], "report"
        )
        expect_array(self.clusters["size"], "sizes", np.int64, (None,), 1, self.n_rows)
        expect_array(self.clusters["share"], "shares", np.float64, (None,), 0, 1)
        for name, values in self.clusters.items():
            is_column = isinstance(values, tuple) or np.ndim(values) == 1
            expect(is_column and len(values) == self.n_clusters, f"column {name!r:.40}")

    def _tables(self) -> list[Table]:
        title = f"Evaluation: {plural(self.n_clusters, 'cluster')} in {plural(self.n_rows, 'row')}"
        overall = _score_table(f"{title}, by {self.metric} distance", {"score": self})
        columns = self.clusters | {"share": list(map(format_share, self.clusters["share"]))}
        shown = [column for column in columns.items() if column[0] not in ("sse", "entropy")]
        by_cluster = Table("By cluster", shown, ("class", "traits"))
        return [overall, by_cluster] if self.n_clusters else [overall]


@record
class Comparison(Report, Mapping[Any, Evaluation]):
    """Several clusterings side by side. `comparison[name]` is the `Evaluation` of one.

    Attributes
    ----------
    reports : dict
        The `Evaluation` of each name.
    notes : tuple of str
        Theirs, each after the names that it holds for.
    """

    reports: dict[Any, Evaluation]

    def __getitem__(self, name: Any) -> Evaluation:
        return self.reports[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def notes(self) -> tuple[str, ...]:
        names_by_note: dict[str, list[str]] = {}
        for name, report in self.items():
            for note in report.notes:
                names_by_note.setdefault(note, []).append(str(name))
        return tuple(f"{', '.join(names)}: {note}" for note, names in names_by_note.items())

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each clustering."""
        names = ["n_clusters", "coverage", *_measures_of(self)]
        columns = {name: [getattr(report, name) for report in self.values()] for name in names}
        return make_frame({"clustering": tuple(self)} | columns, library)

    def _validate(self) -> None:
        expect(self.reports, "reports")

    def _tables(self) -> list[Table]:
        first = next(iter(self.values()))
        title = f"Comparison on {plural(first.n_rows, 'row')}, by {first.metric} distance"
        return [_score_table(title, self)]


def _measures_of(reports: Mapping[Any, Evaluation]) -> list[str]:
    return [name for name in _GUIDES if any(name in each.scores for each in reports.values())]


def _score_table(title: str, reports: Mapping[Any, Evaluation]) -> Table:
    measures = _measures_of(reports)
    columns: list[tuple[str, list[Any]]] = [("measure", ["clusters", "coverage", *measures])]
    for name, report in reports.items():
        scores = [getattr(report, measure) for measure in measures]
        columns.append((str(name), [report.n_clusters, format_share(report.coverage), *scores]))
    guides = ["", "rows that are in a cluster", *map(_GUIDES.__getitem__, measures)]
    return Table(title, [*columns, ("", guides)], ("",))
