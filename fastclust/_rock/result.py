"""What `rock` returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.parameters import check_integer
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.types import Floats, Indices, Progress
from fastclust._describe.items import Description
from fastclust._native.run import number_by_size
from fastclust._native.space import count_distinct
from fastclust._rock.cut import Forest
from fastclust._rock.item_model import ItemModel
from fastclust._rock.scan import ThetaScan
from fastclust._rock.voters import Voters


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

    Internal
    --------
    description, forest, labeller, label_of
    """

    _title = "ROCK"

    theta: float | None
    forest: Forest
    sample_indices: Indices
    criterion: float
    scan: ThetaScan | None
    description: Description | None
    labeller: Voters | ItemModel
    label_of: Indices  # the final number of each of the labeller's clusters, then -1

    @property
    def merges(self) -> Floats:
        return self.forest.merges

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
                run.progress("labelling", 0, len(rows))
                labels = self.labeller.likeliest(run, rows)
            else:
                space = self.labeller.nearness.read_new(new, self.labeller.kept, n_threads)
                labels = self.labeller.label(run, space)
        return self.label_of[labels]

    def cut(
        self,
        data: Any,
        n_clusters: int,
        *,
        n_threads: int | None = None,
        progress: Progress = False,
    ) -> Indices:
        """The labels of the fitted `data` for another number of clusters, from the same merges.

        As in the fit, the links may not allow exactly that number.
        """
        if not isinstance(self.labeller, Voters):
            raise ValueError("a refined result has left its merges behind: call rock again")
        if not isinstance(self.labels, np.ndarray):
            raise ValueError("cut needs the labels in memory: on Dask, call .compute() first")
        k, nearness = check_integer(n_clusters, "n_clusters"), self.labeller.nearness
        space = nearness.read_new(data, self.labeller.kept, n_threads)
        if len(space) != len(self.labels):
            raise ValueError(
                f"data must be the {len(self.labels):,} fitted rows, not {len(space):,}"
            )
        sample = space.take(self.sample_indices)
        with start_run(n_threads, progress) as run:
            k = min(count_distinct(run, sample), k)
            known = self.forest.cut(k, self.forest.size_for(k))[0]
            voters = Voters.of(sample, known, nearness)
            labels = voters.label(run, space, self.sample_indices, known)
            number_by_size(run, labels, len(voters))
        return labels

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
        expect(self.scan is None or self.theta is not None, "scan")
        expect(self.description is not None or isinstance(self.labeller, Voters), "description")
        shape = self.forest.leaf_of.shape
        expect_array(self.sample_indices, "sample", (np.int32, np.int64), shape, low=0)
        shape = (len(self.labeller) + 1,)
        expect_array(self.label_of, "numbering", np.int32, shape, -1, self.n_clusters - 1)
