"""What the clusters of a table are, column by column and in the columns' own units."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastclust._base.record import expect, expect_array, record
from fastclust._base.tables import make_frame
from fastclust._base.types import Counts, Floats, Indices
from fastclust._describe.profiles import Profiles

Kind: TypeAlias = Literal["number", "date", "duration", "category"]
FIGURES = ("low", "median", "high", "share")
_DAY = 86_400
_MANY_GAPS = 0.2  # a share of missing cells that is worth a mention


class Spread(NamedTuple):
    """A column in some rows. A category has only `share`, and times are in seconds."""

    low: float  # the 10th percentile
    median: float
    high: float  # the 90th
    share: float  # of the rows that have the category, or that lack a number


class ColumnProfile(NamedTuple):
    """A column of one cluster."""

    name: str
    kind: Kind
    difference: float
    value: str | None  # the category that the cluster has most in excess; None for a gap
    inside: Spread
    overall: Spread
    typical: str | None  # the typical row's cell


class SegmentProfile(NamedTuple):
    cluster: int
    size: int
    share: float  # of all rows, or of their weight
    columns: tuple[ColumnProfile, ...]  # the most different first
    typical_row: int  # its number; -1 in a cluster without rows
    typical_id: Any  # None if the rows have no ids


@record
class TableDescription(Profiles):
    """What each cluster of a table is. Print it, show it in a notebook, or call `to_frame()`.

    `description[c]` is cluster c as a named tuple, with `size`, `share`, `typical_row`,
    `typical_id` and up to 30 `columns`. Each of those has a `name`, `kind`, `difference`, `value`
    and `typical`, and `low`, `median`, `high` and `share` for both `inside` and `overall`.

    Columns rank by their difference: the share of the cluster's rows that would have to change
    category, or tenth of the overall range of ranks, to look like all rows. A number shows its
    median and its 10th to 90th percentiles. The typical row is the one nearest to the cluster's
    medians and common categories.

    Attributes
    ----------
    sizes : ndarray of int64
    shares : ndarray
        Of all rows, or of their weight.
    n_rows : int
        Noise included.
    typical_rows : ndarray of int32
    typical_ids : tuple or None
        The ids of the typical rows, if the rows have ids.
    is_sampled : bool
        Whether the figures of a large cluster, or of all rows, are those of a sample.

    Internal
    --------
    names, kinds, ranked, differences, figures, values, typical_cells
    """

    _headings = ("column", "here", "overall")

    shares: Floats
    is_sampled: bool
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    # By cluster, then rank.
    ranked: Indices
    differences: Floats
    figures: Floats  # then inside and overall, then a `Spread`
    values: tuple[tuple[str | None, ...], ...]
    typical_cells: tuple[tuple[str | None, ...], ...]

    def _profile(self, cluster: int) -> SegmentProfile:
        tables = self.ranked, self.differences, self.figures
        lines = zip(
            *(table[cluster].tolist() for table in tables),
            self.values[cluster],
            self.typical_cells[cluster],
            strict=True,
        )
        columns = tuple(
            ColumnProfile(
                self.names[c], self.kinds[c], difference, value, Spread(*own), Spread(*every), cell
            )
            for c, difference, (own, every), value, cell in lines
            if self.sizes[cluster]
        )
        size, share = int(self.sizes[cluster]), float(self.shares[cluster])
        row = int(self.typical_rows[cluster])
        return SegmentProfile(cluster, size, share, columns, row, self._typical_id(cluster))

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row for each column of each cluster.

        Its columns are cluster, size, column, difference, value, low, median, high and share; the
        last four again for all rows, as overall_low and so on; typical_row; and typical_id if the
        rows have ids. The share is that of the value, or for a number that of missing cells. Times
        are in seconds, and dates count from 1970.
        """
        clusters = np.repeat(np.arange(len(self)), self.ranked.shape[1])
        figures = self.figures.reshape(len(clusters), -1)
        headings = [*FIGURES, *(f"overall_{name}" for name in FIGURES)]
        columns = {
            "cluster": clusters,
            "size": self.sizes[clusters],
            "column": [self.names[c] for c in self.ranked.ravel().tolist()],
            "difference": self.differences.ravel(),
            "value": [value for own in self.values for value in own],
            **dict(zip(headings, figures.T, strict=True)),
        }
        return make_frame(columns | self._typical_columns(clusters), library)

    def _lines(self, cluster: SegmentProfile) -> list[tuple[str, str, str]]:
        return list(map(line_of, cluster.columns))

    def _typical_cells(self, cluster: SegmentProfile, most: int) -> list[str]:
        return [_equation(column.name, column.typical) for column in cluster.columns]

    def _notes(self) -> list[str]:
        notes = ["Numbers are medians, with the range of the middle 80% of rows."]
        notes = notes if set(self.kinds) != {"category"} else []
        return [*notes, "The figures are those of a sample."] if self.is_sampled else notes

    def _validate(self) -> None:
        super()._validate()
        expect(len(self.names) == len(self.kinds), "columns")
        expect_array(self.shares, "shares", np.float64, (len(self),), 0, 2)
        expect_array(self.ranked, "columns", np.int32, (len(self), None), 0, len(self.names) - 1)
        expect_array(self.differences, "differences", np.float64, self.ranked.shape)
        expect(self.figures.shape == (*self.ranked.shape, 2, len(FIGURES)), "figures")
        expect(self.figures.dtype == float and not np.isinf(self.figures).any(), "figures")
        for texts in (self.values, self.typical_cells):
            expect([len(own) for own in texts] == [self.ranked.shape[1]] * len(self), "values")


def widened(
    found: TableDescription, rows: Any, n_rows: int, sizes: Counts, shares: Floats
) -> TableDescription:
    """The description of these rows, as that of the larger table with such clusters."""
    return replace(
        found,
        n_rows=n_rows,
        sizes=sizes,
        shares=shares,
        is_sampled=found.is_sampled or len(rows) < n_rows,
        typical_rows=np.where(found.typical_rows < 0, -1, rows[found.typical_rows]),
    )


def line_of(column: ColumnProfile) -> tuple[str, str, str]:
    """Its name, and what it is in the cluster and in all rows."""
    inside, overall = column.inside, column.overall
    if column.kind == "category":
        return _equation(column.name, column.value), f"{inside.share:.0%}", f"{overall.share:.0%}"

    def show(spread: Spread) -> str:
        if np.isnan(spread.median):
            return "missing"
        low, median, high = (format_measure(value, column.kind, spread) for value in spread[:3])
        text = median if low == high else f"{median} ({low} to {high})"
        has_gaps = abs(inside.share - overall.share) >= _MANY_GAPS
        return f"{text}, {spread.share:.0%} missing" if has_gaps else text

    return column.name, show(inside), show(overall)


def format_measure(value: float, kind: Kind, spread: Spread) -> str:
    """With as many digits as it takes to tell the ends of the spread apart."""
    width = spread.high - spread.low
    if kind == "date" and abs(value) < 1e15:
        unit: Any = "D" if width >= 10 * _DAY or not value % _DAY else "s"
        return str(np.datetime64(round(value), "s").astype(f"M8[{unit}]")).replace("T", " ")
    if kind == "duration":
        units = ((_DAY, "days"), (3600, "h"), (60, "min"))
        seconds, name = next((unit for unit in units if abs(value) >= 2 * unit[0]), (1, "s"))
        return f"{value / seconds:.3g} {name}"
    digits = 3 + (min(len(f"{abs(value) / width:.0f}") - 1, 12) if width > 0 else 3)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:.0f}" if abs(value) < 1e4 else f"{value:,.0f}"
    return f"{value:.{digits}g}"


def _equation(name: str, value: str | None) -> str:
    return f"{name} is missing" if value is None else f"{name} = {value}"
