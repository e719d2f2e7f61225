"""Measures of agreement between a clustering and known classes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastclust._base.parameters import check_choice, check_threads
from fastclust._base.record import expect_array, record
from fastclust._base.run import start_run
from fastclust._base.tables import Report, Table
from fastclust._base.types import Counts, Floats, Indices, Memory
from fastclust._inputs.labels import Groups, read_classes, read_labels
from fastclust._native.labels import count_cells, count_pairs, expected_bits
from fastclust._native.run import Run

NoiseRule: TypeAlias = Literal["miss", "omit", "cluster"]

_CLUSTERS_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Agreement:
    """The filled cells of the contingency table, which take linear memory at any size."""

    cell_class: Counts
    cell_cluster: Counts
    cell_count: Counts
    missed: Counts  # by class: noise rows that count against the clustering
    n_clusters: int

    @property
    def class_sizes(self) -> Counts:
        return self.missed + _add_up(self.cell_class, self.cell_count, len(self.missed))

    @property
    def cluster_sizes(self) -> Counts:
        return _add_up(self.cell_cluster, self.cell_count, self.n_clusters)

    @property
    def n_missed(self) -> int:
        return int(self.missed.sum())

    @property
    def n_rows(self) -> int:
        return self.n_missed + int(self.cell_count.sum())

    def majorities(self) -> tuple[Counts, Counts]:
        """Each cluster's commonest class (the first of equals, or -1), and its count there."""
        counts = np.zeros(self.n_clusters, np.int64)
        np.maximum.at(counts, self.cell_cluster, self.cell_count)
        top = np.flatnonzero(self.cell_count == counts[self.cell_cluster])
        clusters, first = np.unique(self.cell_cluster[top], return_index=True)
        classes = np.full(self.n_clusters, -1, np.int64)
        classes[clusters] = self.cell_class[top[first]]
        return classes, counts

    def cluster_bits(self) -> Floats:
        """Each cluster's entropy times its size."""
        surprise = np.log2(self.cluster_sizes[self.cell_cluster] / self.cell_count)
        bits = np.bincount(self.cell_cluster, self.cell_count * surprise, self.n_clusters)
        return bits.astype(np.float64)

    def purity(self) -> float:
        return int(self.majorities()[1].sum()) / self.n_rows

    def entropy(self) -> float:
        worst = math.log2(max(2, int(np.count_nonzero(self.class_sizes))))
        return (float(self.cluster_bits().sum()) + self.n_missed * worst) / self.n_rows

    def adjusted_rand(self) -> float:
        both, by_class, by_cluster = map(
            _count_pairs, (self.cell_count, self.class_sizes, self.cluster_sizes)
        )
        pairs = math.comb(self.n_rows, 2)
        room = pairs * (by_class + by_cluster) - 2 * by_class * by_cluster
        if room == 0:
            return 1 - self.n_missed / self.n_rows
        return 2 * (pairs * both - by_class * by_cluster) / room

    def normalized_mutual_info(self) -> float:
        return max(0.0, self._shared_above(0.0))

    def adjusted_mutual_info(self, run: Run) -> float:
        return self._shared_above(expected_bits(run, self.class_sizes, self.cluster_sizes))

    def _shared_above(self, chance: float) -> float:
        """The mutual information, on a scale from `chance` to the mean of the two entropies."""
        classes, clusters, n_rows = self.class_sizes, self.cluster_sizes, self.n_rows
        scale = (_entropy_of(classes) + _entropy_of(np.append(clusters, self.n_missed))) / 2
        if scale - chance <= 1e-12 * scale:
            return 1 - self.n_missed / n_rows
        lift = self.cell_count * n_rows / (classes[self.cell_class] * clusters[self.cell_cluster])
        shared = float((self.cell_count * np.log2(lift)).sum()) / n_rows
        return min(1.0, (shared - chance) / (scale - chance))


def _add_up(groups: Counts, counts: Counts | Indices, n_groups: int) -> Counts:
    return np.bincount(groups, counts, n_groups).astype(np.int64)


def _count_pairs(sizes: Counts) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _entropy_of(sizes: Counts) -> float:
    filled = sizes[sizes > 0]
    return float((filled * np.log2(filled.sum() / filled)).sum() / filled.sum())


def count_agreement(
    classes: Groups, clusters: Groups, noise: NoiseRule = "miss", repeats: Indices | None = None
) -> Agreement:
    """Under "cluster", the noise rows form one more cluster, after the others."""
    check_choice(noise, "noise", ("miss", "omit", "cluster"))
    width = len(clusters) + 1
    with start_run(1) as run:
        cells, counts = count_cells(run, classes.codes, len(classes), clusters.codes, width)
    if repeats is not None:
        places = cells.searchsorted(classes.codes * np.int64(width) + clusters.codes % width)
        counts = _add_up(places, repeats, len(cells))
    of_class, of_cluster = np.divmod(cells, width)
    is_noise = (of_cluster == len(clusters)) & (noise != "cluster")
    missed = _add_up(of_class[is_noise], counts[is_noise] * (noise == "miss"), len(classes))
    if -1 in classes.names:
        missed[classes.names.index(-1)] = 0
    kept = ~is_noise
    n_clusters = len(clusters) + (noise == "cluster")
    agreement = Agreement(of_class[kept], of_cluster[kept], counts[kept], missed, n_clusters)
    if agreement.n_rows == 0:
        raise ValueError("no row is left to compare: each is noise or has no known class")
    return agreement


def _compare(truth: Any, labels: Any, noise: NoiseRule, n_threads: int | None) -> Agreement:
    check_threads(n_threads)
    repeats = None
    if _are_many_integers(truth) and _are_many_integers(labels) and len(truth) == len(labels):
        with start_run(1) as run:  # the distinct pairs spare a code for each row
            truth, labels, repeats = count_pairs(run, truth, labels) or (truth, labels, None)
    classes = read_classes(truth)
    return count_agreement(classes, read_labels(labels, len(classes.codes)), noise, repeats)


def _are_many_integers(labels: Any) -> bool:
    is_plain = type(labels) is np.ndarray and labels.dtype in ("i4", "i8")
    return is_plain and labels.ndim == 1 and 100_000 <= len(labels) < 2**31


def purity(
    truth: Any, labels: Any, *, noise: NoiseRule = "miss", n_threads: int | None = None
) -> float:
    """The share of rows that belong to their cluster's commonest class. 1 is best.

    Parameters
    ----------
    truth : array-like
        The known class of each row, of any type. Rows whose class is missing are left out.
    labels : array-like or Clustering
        The cluster of each row, of any type. -1 and missing values are noise.
    noise : {"miss", "omit", "cluster"}
        With "miss", a noise row is never right: here, it counts as a row of the wrong class.
        Rows that `truth` marks -1 as well are left out. "omit" leaves all noise out, which
        flatters a method that drops the hard rows. "cluster" scores it as one more cluster,
        as scikit-learn does.
    n_threads : int, optional
        A limit, as for every measure. Counting labels takes one thread.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.purity(["cat", "cat", "dog", "dog"], [0, 0, 1, -1])
    0.75
    """
    return _compare(truth, labels, noise, n_threads).purity()


def entropy(
    truth: Any, labels: Any, *, noise: NoiseRule = "miss", n_threads: int | None = None
) -> float:
    """The entropy of the classes in a cluster, in bits, averaged over the rows. 0 is best.

    A noise row has the worst entropy there is: log2 of the number of classes. The parameters
    are those of `purity`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.entropy(["cat", "cat", "cat", "dog"], [0, 0, 1, 1])
    0.5
    """
    return _compare(truth, labels, noise, n_threads).entropy()


def adjusted_rand(
    truth: Any, labels: Any, *, noise: NoiseRule = "miss", n_threads: int | None = None
) -> float:
    """Agreement on which pairs of rows belong together: 1 if complete, about 0 by chance.

    A noise row is together with no other. The parameters are those of `purity`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.adjusted_rand(["cat", "cat", "dog", "dog"], [1, 1, 0, 0])
    1.0
    """
    return _compare(truth, labels, noise, n_threads).adjusted_rand()


def normalized_mutual_info(
    truth: Any, labels: Any, *, noise: NoiseRule = "miss", n_threads: int | None = None
) -> float:
    """The information shared by classes and clusters, over the mean of their entropies. 1 is best.

    A noise row tells nothing about its class. The parameters are those of `purity`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.normalized_mutual_info(["cat", "cat", "dog", "dog"], [0, 0, -1, -1])
    0.5
    """
    return _compare(truth, labels, noise, n_threads).normalized_mutual_info()


def adjusted_mutual_info(
    truth: Any, labels: Any, *, noise: NoiseRule = "miss", n_threads: int | None = None
) -> float:
    """`normalized_mutual_info` less what chance would give: 1 is best, and about 0 is chance.

    Unlike that measure, it doesn't rise with the number of clusters. Chance is the mean over all
    shufflings of the labels (Vinh, Epps and Bailey, 2010). The parameters are those of `purity`.

    Examples
    --------
    >>> import fastclust as fc
    >>> round(fc.metrics.adjusted_mutual_info(["cat", "cat", "dog", "dog"], [0, 0, 1, 2]), 3)
    0.571
    """
    with start_run(n_threads) as run:
        return _compare(truth, labels, noise, n_threads).adjusted_mutual_info(run)


@record
class ContingencyTable(Report):
    """How many rows of each class are in each cluster. `np.asarray` gives the counts.

    Attributes
    ----------
    counts : ndarray of int64
        One row for each class and one column for each cluster.
    classes, clusters : tuple
        Their labels, sorted. If there is noise, it is the first cluster, -1.
    """

    counts: Counts
    classes: tuple[Any, ...]
    clusters: tuple[Any, ...]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.counts, dtype) if copy else np.asarray(self.counts, dtype)

    def _validate(self) -> None:
        expect_array(self.counts, "counts", np.int64, (len(self.classes), len(self.clusters)), 0)

    def _tables(self) -> list[Table]:
        shown = zip(self.clusters[:_CLUSTERS_SHOWN], self.counts.T, strict=False)
        columns = [("noise" if name == -1 else str(name), counts) for name, counts in shown]
        title = f"{len(self.classes):,} classes in {len(self.clusters):,} clusters"
        if len(self.clusters) > _CLUSTERS_SHOWN:
            title += f" (the first {_CLUSTERS_SHOWN} are shown)"
        return [Table(title, [("class", self.classes), *columns])]


def contingency_table(
    truth: Any, labels: Any, *, memory: Memory = None, n_threads: int | None = None
) -> ContingencyTable:
    """Count the rows of each class in each cluster, and in the noise.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.metrics.contingency_table(["cat", "cat", "dog", "dog"], [0, 0, 1, -1]).counts
    array([[0, 2, 0],
           [1, 0, 1]])
    """
    classes = read_classes(truth)
    clusters = read_labels(labels, len(classes.codes))
    names = (-1, *clusters.names) if clusters.coverage < 1 else clusters.names
    with start_run(n_threads, memory=memory) as run:
        run.advice = "The scores against `truth` need no table. For the table, raise `memory`."
        run.require(8 * len(classes) * len(names))
    cells = count_agreement(classes, clusters, "cluster")
    counts = np.zeros((len(classes), len(names)), np.int64)
    columns = (cells.cell_cluster + len(names) - len(clusters)) % len(names)
    counts[cells.cell_class, columns] = cells.cell_count
    return ContingencyTable(counts=counts, classes=classes.names, clusters=names)
