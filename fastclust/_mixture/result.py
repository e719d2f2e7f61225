"""What `mixture` returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclust._base.blocks import row_blocks
from fastclust._base.kept import kept
from fastclust._base.record import expect, expect_array, record
from fastclust._base.result import Clustering
from fastclust._base.run import start_run
from fastclust._base.text import plural
from fastclust._base.types import Floats, Indices, Progress
from fastclust._describe.table import TableDescription
from fastclust._inputs.shapes import listed
from fastclust._mixture.components import Scores
from fastclust._mixture.model import Blocks, MixtureModel
from fastclust._mixture.scan import MixtureScan
from fastclust._native.mixture import exp


class _Description:
    """A field that may be given as a function, which is called when the field is first read."""

    def __get__(self, result: MixtureResult | None, owner: type) -> TableDescription:
        if result is None:
            raise AttributeError("description")  # so that `dataclass` finds no default
        if callable(found := vars(result)["description"]):
            found = vars(result)["description"] = found()
        return found  # type: ignore[no-any-return]

    def __set__(self, result: MixtureResult, description: Any) -> None:
        vars(result)["description"] = description


@record
class MixtureResult(Clustering):
    """The result of `mixture`.

    Attributes
    ----------
    probabilities : ndarray, rows by clusters
        Each row's probability of belonging to each cluster. Past 4 million cells they are computed
        from the fitted data when first asked for, and are not saved.
    log_likelihood : float
        The weighted sum of `score_rows` over the fitted rows.
    bic : float
        -2 `log_likelihood` + `n_parameters` times the log of the rows' number or weight.
    n_parameters, n_iter : int
        The second counts the steps of EM on all rows.
    scan : MixtureScan or None
        The numbers of clusters that were tried, if that was chosen.
    shares : ndarray
        Each cluster's probability before a row is seen.
    number_columns : tuple of str
        The columns that are Gaussian within a cluster.
    means, covariances : ndarray
        By cluster, then by those columns, in their own units. For a column whose log was taken,
        the mean is the median and the covariances are those of the log. They are full matrices for
        "full" and "tied", and else their diagonals.

    Internal
    --------
    model, order, description, kept_probabilities
    """

    _title = "Mixture"

    log_likelihood: float
    bic: float
    n_parameters: int
    n_iter: int
    scan: MixtureScan | None
    model: MixtureModel
    order: Indices  # the model's number for each cluster
    description: TableDescription = _Description()  # type: ignore[assignment]
    kept_probabilities: Floats | None

    @property
    def probabilities(self) -> Floats:
        if self.kept_probabilities is not None:
            return self.kept_probabilities
        return self._computed_probabilities

    @kept
    def _computed_probabilities(self) -> Floats:
        if "_source" not in vars(self):
            raise AttributeError(
                "this result has not kept the probabilities of its rows: call predict_proba(data)"
            )
        data, checksum = vars(self)["_source"]
        scores = self._score(data, None, False, probabilities=True)
        if scores.log_densities.sum() != checksum:
            raise ValueError("the data has changed since the fit: call predict_proba(data)")
        scores.probabilities.flags.writeable = False
        return scores.probabilities

    @kept
    def shares(self) -> Floats:
        with start_run(1) as run:
            shares = exp(run, self.model.components.log_shares[self.order])
        return _read_only(shares / shares.sum())

    @property
    def number_columns(self) -> tuple[str, ...]:
        names = self.model.schema.layout.used_names
        return tuple(names[c] for c in self.model.features.numbers)

    @kept
    def means(self) -> Floats:
        with start_run(1) as run:
            means = self.model.components.means[self.order]
            return _read_only(self.model.features.unscaled_means(run, means))

    @kept
    def covariances(self) -> Floats:
        with start_run(1) as run:
            covariances = self.model.components.covariances[self.order]
            return _read_only(self.model.features.unscaled_covariances(run, covariances))

    def predict(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """The likeliest cluster of each new row. Unseen categories count as missing cells."""
        return self._score(new, n_threads, progress).labels

    def predict_proba(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Floats:
        """Each new row's probability of belonging to each cluster."""
        return self._score(new, n_threads, progress, probabilities=True).probabilities

    def score_rows(
        self, new: Any, *, n_threads: int | None = None, progress: Progress = False
    ) -> Floats:
        """The log-density of each new row's filled cells, in their own units. Odd rows are low."""
        return self._score(new, n_threads, progress).log_densities

    def describe(self) -> TableDescription:
        """Each cluster's share, the columns that set it apart, and a typical row.

        It prints as text, renders in a notebook, and has `to_frame()`.
        """
        return self.description

    def _score(
        self, new: Any, n_threads: int | None, progress: Progress, *, probabilities: bool = False
    ) -> Scores:
        with start_run(n_threads, progress) as run:
            blocks = Blocks(run, self.model.features, self.model.read(run, new))
            scores = self.model.score(run, blocks, probabilities=probabilities)
        label_of = np.argsort(self.order).astype(np.int32)
        for rows in row_blocks(len(scores.labels), self.n_clusters if probabilities else 1):
            scores.labels[rows] = label_of[scores.labels[rows]]
            if probabilities:
                scores.probabilities[rows] = scores.probabilities[rows].take(self.order, axis=1)
        return scores

    def _details(self) -> list[str]:
        features, names = self.model.features, self.model.schema.layout.used_names
        n_coded = sum(own.usual is None for own in features.categories)
        counts = plural(len(features.numbers), "number"), plural(n_coded, "category", "categories")
        reading = ["read as {} and {}".format(*counts)]
        if logged := [names[c] for c in features.logged]:
            reading.append(f"logs of {listed(logged)}")
        if features.subspace is not None:
            reading.append(f"the numbers along {len(features.rounding)} principal axes")
        if features.repeats:
            repeats = listed([names[c] for c, _ in features.repeats])
            reading.append(f"left out {repeats}, which other columns determine")
        lines = [
            "; ".join(reading),
            f"log-likelihood: {self.log_likelihood:.6g}, BIC: {self.bic:.6g}",
        ]
        if self.scan is not None:
            lines.append(f"k chosen among {len(self.scan.candidates)} (see .scan)")
        return lines

    def _validate(self) -> None:
        super()._validate()
        k = self.n_clusters
        expect_array(self.order, "numbering", np.int32, (k,), 0, k - 1)
        expect(len(self.model) == len(np.unique(self.order)) == len(self.description), "clusters")
        expect(len(self.model) == k, "clusters")
        if self.kept_probabilities is not None:
            expect_array(self.kept_probabilities, "probabilities", np.float64, (None, k), 0, 1)


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
