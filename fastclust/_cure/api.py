"""CURE: clusters of any shape, each described by a few scattered representatives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.parameters import (
    check_flag,
    check_integer,
    check_memory,
    check_n_clusters,
    check_random_state,
    check_real,
    check_sample_size,
    seed_of,
)
from fastclust._base.run import start_run
from fastclust._base.types import (
    Counts,
    Floats,
    Indices,
    Memory,
    Progress,
    RandomState,
    Reals,
    SampleSize,
)
from fastclust._base.warnings import warn
from fastclust._centers.steps import Centers
from fastclust._cure.result import CureResult, label_rows
from fastclust._cure.sampling import Net, Pool, pool_size, survey
from fastclust._cure.vote import Vote
from fastclust._inputs.points import read_points
from fastclust._native.cure import represent
from fastclust._native.run import Run, number_by_size

_PAPER_SAMPLE = 2500
_SAMPLED_PER_CLUSTER = 100
_AGREEING_FITS, _MOST_FITS = 3, 9
_CELLS_FOR_VOTE = 100_000  # a wider or longer sample is too slow to be fitted often


@dataclass(frozen=True)
class CureSettings:
    """The checked parameters, with `sample_size` worked out."""

    n_clusters: int
    n_representatives: int
    shrink: float
    sample_size: int
    n_partitions: int
    drop_outliers: bool
    is_automatic: bool  # sample_size was "auto", and so not the paper's
    memory: int


@dataclass(frozen=True, eq=False)
class SampleFit:
    """The clusters of a sample, before they are numbered by size. Fields as in `CureResult`."""

    sites: Centers
    representative_labels: Indices
    sample_labels: Indices
    merges: Floats

    @property
    def n_clusters(self) -> int:
        return int(self.representative_labels.max()) + 1


def cure(
    X: Any,
    n_clusters: int,
    *,
    n_representatives: int = 10,
    shrink: float = 0.3,
    sample_size: SampleSize = "auto",
    n_partitions: int = 1,
    drop_outliers: bool = True,
    random_state: RandomState = 0,
    memory: Memory = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> CureResult:
    """Find clusters of unequal shapes and sizes (Guha, Rastogi and Shim, 1998).

    The clusters of a random sample merge by their closest representatives. Then every row takes
    the label of its nearest representative.

    Parameters
    ----------
    X : array-like or data frame
        Points, compared by Euclidean distance.
    n_clusters : int
    n_representatives : int
        The most that a cluster has. More can follow a longer or more winding shape.
    shrink : float
        How far they move towards their cluster's mean: from 0, which follows any shape but also
        any chain of noise, to 1, which is centroid linkage.
    sample_size : int, "auto" or None
        A number draws one uniform sample, as the paper does, and None is every row. "auto" is 2,500
        rows, or 100 for each cluster if that is more, chosen to cover small clusters too.
        It fits a few such samples and keeps the most typical.
    n_partitions : int
        Random parts of the sample that are first reduced to a third, apart and in parallel.
    drop_outliers : bool
        Leave rows that are slow to merge out of the clusters' shapes. They are still labelled.
    random_state : int, Generator or None
        For the sample and the partitions.
    memory : int or str, optional
        The most for tables of distances, which speed up wide samples. Over it they are left out,
        and the result is the same. By default it is half of the machine's.
    n_threads : int, optional
        By default every processor that the process may use. It does not change the result.
    progress : bool or callable
        True for a bar, or a callable that takes (stage, done, total).

    Returns
    -------
    CureResult

    Examples
    --------
    >>> import fastclust as fc
    >>> result = fc.cure([[0, 0], [1, 0], [2, 0], [3, 0], [0, 4], [1, 4]], 2)
    >>> result.labels
    array([0, 0, 0, 0, 1, 1], dtype=int32)
    >>> result.predict([[5, 1]])
    array([0], dtype=int32)
    """
    points = read_points(X, packed=True)
    settings = check_settings(
        len(points),
        n_clusters,
        n_representatives,
        shrink,
        sample_size,
        n_partitions,
        drop_outliers,
        memory,
    )
    rng = check_random_state(random_state)
    rows = draw_pool(rng, len(points), points.n_columns, settings)
    pool = Pool(rows, points.values if len(rows) == len(points) else points.values[rows])
    with start_run(n_threads, progress) as run:
        fit, sample = fit_pool(
            run, pool, len(points), lambda net: net.cast(run, points.values), settings, rng
        )
        labels = label_rows(run, points.values, fit.sites, fit.representative_labels)
        order, sizes = number_by_size(run, labels, fit.n_clusters)
        fit = renumber(run, fit, order, sample.values)
    return build_result(fit, settings, sample.rows, labels, sizes, points.columns, random_state)


def build_result(
    fit: SampleFit,
    settings: CureSettings,
    sample: Indices | Counts,
    labels: Indices | None,
    sizes: Counts,
    columns: tuple[str, ...] | None,
    random_state: RandomState,
) -> CureResult:
    """From a renumbered fit, and the sizes of its clusters among all rows."""
    notes, n_rows = [], int(sizes.sum())
    if settings.sample_size < n_rows:
        notes.append(f"The clusters were found in a random sample of {len(sample):,} rows.")
    elif len(sample) < n_rows:
        notes.append(f"The clusters were found without {n_rows - len(sample):,} scattered rows.")
    if len(sizes) < settings.n_clusters:
        notes.append(_explain_shortfall(fit, settings, n_rows))
        warn(notes[-1])
    params = vars(settings) | {"random_state": seed_of(random_state)}
    del params["is_automatic"], params["memory"]
    return CureResult(
        labels=labels,
        sizes=sizes,
        params=params,
        notes=tuple(notes),
        sample_indices=sample,
        columns=columns,
        **vars(fit),
    )


def check_settings(
    n_rows: int,
    n_clusters: Any,
    n_representatives: Any,
    shrink: Any,
    sample_size: Any,
    n_partitions: Any,
    drop_outliers: Any,
    memory: Memory = None,
) -> CureSettings:
    n_clusters = check_integer(n_clusters, "n_clusters")
    size = check_sample_size(sample_size, n_clusters) or n_rows
    is_automatic = size == "auto"
    if size == "auto":
        size = max(_PAPER_SAMPLE, _SAMPLED_PER_CLUSTER * n_clusters)
    sample_size = min(size, n_rows)
    return CureSettings(
        n_clusters=check_n_clusters(n_clusters, sample_size),
        n_representatives=check_integer(n_representatives, "n_representatives"),
        shrink=check_real(shrink, "shrink", high=1),
        sample_size=sample_size,
        n_partitions=min(check_integer(n_partitions, "n_partitions"), sample_size),
        drop_outliers=check_flag(drop_outliers, "drop_outliers"),
        is_automatic=is_automatic,
        memory=check_memory(memory),
    )


def draw_pool(
    rng: np.random.Generator, n_rows: int, n_columns: int, settings: CureSettings
) -> Indices:
    """The uniform sample that `fit_pool` needs."""
    size = settings.sample_size
    return draw_sample(rng, n_rows, pool_size(size, n_columns) if settings.is_automatic else size)


def fit_pool(
    run: Run,
    pool: Pool,
    n_rows: int,
    cast: Callable[[Net], Pool],
    settings: CureSettings,
    rng: np.random.Generator,
) -> tuple[SampleFit, Pool]:
    """A fit and its sample. `cast` casts a net over all rows."""
    if not settings.is_automatic:
        return next(
            _fit_samples(run, pool.values, iter([np.arange(len(pool.rows))]), 1, settings, rng)
        )[0], pool
    found = survey(run, pool, n_rows, settings.n_clusters, cast)
    pool, size = found.pool, settings.sample_size
    is_voted = size < n_rows and size * pool.values.shape[1] <= _CELLS_FOR_VOTE

    # One early merge can decide where two clusters part, so samples are fitted until a few agree.
    tried: list[tuple[SampleFit, Counts]] = []
    vote, may_clean = Vote(settings.n_clusters), settings.drop_outliers
    samples = found.samples(size, rng, clean=False) if size < n_rows else iter([np.arange(size)])
    most = _MOST_FITS if is_voted else 1
    fits = _fit_samples(run, pool.values, samples, most, settings, rng)
    while len(tried) < most and vote.most_alike < _AGREEING_FITS:
        fit, positions = next(fits)
        if may_clean and found.has_cluster_of_scatter(positions, fit.sample_labels):
            samples, may_clean = found.samples(size, rng, clean=True), False
            fits = _fit_samples(run, pool.values, samples, most, settings, rng)
            continue
        if not is_voted:
            return fit, pool.take(positions)
        if not tried:
            witnesses = pool.values[positions[~found.is_scatter(positions)]]
        tried.append((fit, positions))
        vote.add(label_rows(run, witnesses, fit.sites, fit.representative_labels))
    fit, positions = tried[vote.winner]
    return fit, pool.take(positions)


def _fit_samples(
    run: Run,
    values: Reals,
    samples: Iterator[Counts],
    most: int,
    settings: CureSettings,
    rng: np.random.Generator,
) -> Iterator[tuple[SampleFit, Counts]]:
    """Up to `most` fits, each with its sample's positions among these checked rows.

    Threads fit some ahead. `rng` is put back to where it was after each one's own draws, so that
    their number changes nothing.
    """
    for n_done in range(0, most, run.n_threads):
        given, draws = [], []
        for positions in islice(samples, min(run.n_threads, most - n_done)):
            rows = values if len(positions) == len(values) else values.take(positions, 0)
            partitions = np.zeros(len(rows), np.int32)
            if settings.n_partitions > 1:
                partitions = np.arange(len(rows), dtype=np.int32) % settings.n_partitions
                rng.shuffle(partitions)
            given.append((rows, partitions))
            draws.append((positions, rng.bit_generator.state))
        fits = represent(run, given, settings)
        for (rows, _), (positions, state), fit in zip(given, draws, fits, strict=True):
            labels, scattered, offsets, merges = fit
            sites = Centers(anchors=rows[scattered].astype(np.float64, copy=False), offsets=offsets)
            rng.bit_generator.state = state
            yield SampleFit(sites, labels[scattered], labels, merges), positions


def renumber(run: Run, fit: SampleFit, order: Indices, values: Reals) -> SampleFit:
    """Give cluster order[i] the number i. One that is not listed, as no row was nearest to it, is
    dissolved: its rows, among the sample's `values`, go to their nearest representatives."""
    numbers = np.full(fit.n_clusters + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    site_labels, labels = numbers[fit.representative_labels], numbers[fit.sample_labels]
    sites, site_labels = fit.sites.take(site_labels >= 0), site_labels[site_labels >= 0]
    orphans = (labels < 0) & (fit.sample_labels >= 0)
    if orphans.any():
        labels[orphans] = label_rows(run, values[orphans], sites, site_labels)
    return replace(fit, sites=sites, representative_labels=site_labels, sample_labels=labels)


def _explain_shortfall(fit: SampleFit, settings: CureSettings, n_rows: int) -> str:
    n_distinct = len(fit.sample_labels) - np.count_nonzero(fit.merges[:, 2] == 0)
    if n_distinct >= settings.n_clusters:
        cause = "no row is nearest to the representatives of the others: lower shrink"
    elif settings.sample_size < n_rows:
        cause = "the sample has no more distinct rows: raise sample_size or lower n_clusters"
    else:
        cause = "X has no more distinct rows: lower n_clusters"
    return f"Found only {fit.n_clusters} of {settings.n_clusters} clusters, because {cause}."
