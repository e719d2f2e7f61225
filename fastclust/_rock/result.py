"""What `rock` returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._profile import Description
from fastclust._record import expect, expect_array, record
from fastclust._result import Clustering
from fastclust._rock.refinement import ItemModel
from fastclust._rock.scan import ThetaScan
from fastclust._rock.voters import Voters
from fastclust._runtime import start_run
from fastclust._types import Floats, Indices, Progress


@record
class RockResult(Clustering):
    """The result of `rock`.

    Attributes
    ----------
    theta : float or None
        The threshold, given or chosen. None with a distance metric.
    merges : ndarray
        Every merge until no links were left, over the rows in `sample_indices`, in SciPy's linkage
        layout with the goodness in the third column.
    sample_indices : ndarray
        The rows that were merged, rising.
    criterion : float
        The paper's criterion function for the labels of those rows.
    scan : ThetaScan or None
        The thetas that were tried, if theta was chosen.
    """

    _title = "ROCK"

    theta: float | None
    merges: Floats
    sample_indices: Indices
    criterion: float
    scan: ThetaScan | None
    description: Description | None
    labeller: Voters | ItemModel
    label_of: Indices  # the final number of each of the labeller's clusters, then -1

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The cluster of each new row, or -1. The rows are read as the fitted ones were.

        A refined result gives the likeliest cluster, and any other the paper's labelling rule.
        With "similarity" or "precomputed", `new` has a column for each fitted row.
        """
        with start_run(n_threads, progress) as run:
            if isinstance(self.labeller, ItemModel):
                rows = self.describe().encoding.encode(new, n_threads=n_threads)
                labels = self.labeller.likeliest(run, rows)
            else:
                space = self.labeller.nearness.read_new(new, self.labeller.kept, n_threads)
                labels = np.full(len(space), -1, np.int32)
                self.labeller.label(run, space, labels)
        return self.label_of[labels]

    def describe(self) -> Description:
        """Each cluster's size, most distinctive items and typical row.

        It prints as text, renders in a notebook, and has `to_frame()`.
        """
        if self.description is None:
            raise ValueError(
                "describe() lists items, which only metric='jaccard' has: use "
                "fastclust.evaluate(X, result.labels) for points"
            )
        return self.description

    def _details(self) -> list[str]:
        lines = (
            [f"read as {self.description.encoding.reading}"] if self.description is not None else []
        )
        if self.scan is not None:
            lines.append(f"theta {self.theta:g} chosen among {len(self.scan.thetas)} (see .scan)")
        return lines

    def _validate(self) -> None:
        super()._validate()
        expect(self.labels is not None and isinstance(self.criterion, float), "result")
        expect(isinstance(self.theta, float | None), "theta")
        expect(self.scan is None or (isinstance(self.scan, ThetaScan) and self.theta), "scan")
        expect(isinstance(self.labeller, Voters | ItemModel), "labelling rule")
        expect(isinstance(self.description, Description | None), "description")
        expect(self.description is not None or isinstance(self.labeller, Voters), "description")
        expect_array(self.sample_indices, "sample", np.int32, (None,), low=0)
        expect_array(self.merges, "merges", np.float64, (None, 4), low=0)
        expect((self.merges[:, :2] < len(self.sample_indices) + len(self.merges)).all(), "merges")
        shape = (len(self.labeller) + 1,)
        expect_array(self.label_of, "numbering", np.int32, shape, -1, self.n_clusters - 1)
