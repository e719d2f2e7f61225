"""Chooses theta: fits several on one sample, refines each, and keeps the most likely."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.record import Record, expect, expect_array, record
from fastclust._base.text import first_few
from fastclust._base.types import Counts, Floats
from fastclust._inputs.item_rows import ItemRows
from fastclust._native.rock import set_graphs
from fastclust._native.run import Run
from fastclust._native.space import distances
from fastclust._rock.hierarchy import Cut, Merging, merge_and_cut, seeds
from fastclust._rock.nearness import Lists, Nearness
from fastclust._rock.recipe import Recipe
from fastclust._rock.refinement import Refiner
from fastclust._spaces.space import Space

# The mean number of neighbours at each candidate, as a share of an even cluster.
_NEIGHBOR_SHARES = (0.02, 0.04, 0.08, 0.15, 0.3, 0.55, 1.0)
_ENOUGH_THETAS = 4
_SAME_CLUSTERS = 0.01  # of the rows: what their sizes may differ by, in all
_FEWEST_NEIGHBORS = 2
_PROBED_PAIRS = 1_000_000
_PROBED_ITEMS = 20_000_000  # over all those pairs
_THETA_WITHOUT_OVERLAP = 0.5
_FEW_ROWS = 1_000
_BYTES_PER_PAIR, _BYTES_PER_ITEM, _SPARE_BYTES = 64, 1_000, 2**22  # well over one theta's need


@record
class ThetaScan(Record):
    """Each theta that was tried, rising, and what it gave on the sample.

    Attributes
    ----------
    thetas : ndarray
    scores : ndarray
        The log-likelihood a row, in nats, that the clusters gain over a single cluster.
        Each row is judged by the counts of the others. The highest wins.
    coverage : ndarray
        The share of rows in ROCK's own clusters, before refinement.
    sizes : tuple of ndarray
        The sizes of the clusters. These and the scores are after refinement, unless that is off.
    best : int
        The place of the chosen theta.
    """

    thetas: Floats
    scores: Floats
    coverage: Floats
    sizes: tuple[Counts, ...]
    best: int

    def __repr__(self) -> str:
        lines = ["  theta    score  coverage  sizes"]
        for i, sizes in enumerate(self.sizes):
            shown = first_few(sizes, 10)
            figures = f"{self.thetas[i]:<6g}{self.scores[i]:8.3f}{self.coverage[i]:10.0%}"
            lines.append(f"{'*' if i == self.best else ' '} {figures}  {shown}")
        return "\n".join(lines)

    def _validate(self) -> None:
        expect(isinstance(self.sizes, tuple), "scan")
        expect(type(self.best) is int and 0 <= self.best < len(self.sizes), "scan")
        for values in (self.thetas, self.scores, self.coverage):
            expect_array(values, "scan", np.float64, (len(self.sizes),))
        for sizes in self.sizes:
            expect_array(sizes, "scan", np.int64, (None,), low=0)


def is_unanimous(scan: ThetaScan, n_clusters: int) -> bool:
    """Whether most thetas were refined into the best clusters, so that more starts would be too."""
    best = scan.sizes[scan.best]
    moved = [abs(own - best).sum() for own in scan.sizes if len(own) == len(best) == n_clusters]
    return sum(n_moved <= _SAME_CLUSTERS * best.sum() for n_moved in moved) >= _ENOUGH_THETAS


def scan_size(n_clusters: int) -> int:
    """Enough rows to show each cluster, and few enough to fit several times over."""
    return max(2_000, min(100 * n_clusters, 10_000), 20 * n_clusters)


def scan_thetas(
    run: Run,
    sample: Space,
    recipe: Recipe,
    nearness: Nearness,
    options: Merging,
    refining: bool,
    rng: np.random.Generator,
) -> tuple[ThetaScan, Lists, Cut]:
    """With the graph and the cut of the chosen theta."""
    assert sample.sets is not None
    thetas = _candidates(run, sample, options.n_clusters, rng)
    scores, coverage, sizes, ranks = [], [], [], []
    plain = Refiner(run, sample.sets, recipe, rng)
    for graph, cut in _fit_each(run, sample.sets, thetas, nearness, options):
        start, k = seeds(run, graph, cut, options.n_clusters)
        refiner = plain.with_evidence(start, k)
        score = own_score = float(refiner.estimate(start, k).fits().sum() / len(sample))
        counts = cut.sizes
        if refining:
            labels, _, _, score, _ = refiner.refine(start, k, in_full=False)
            counts = np.bincount(labels + 1)[1:].astype(np.int64)
            counts = -np.sort(-counts[counts > 0])
        scores.append(score)
        coverage.append(cut.sizes.sum() / len(sample))
        sizes.append(counts)
        # Thetas that are refined into the same clusters differ only by rounding.
        ranks.append((round(score, 9), -abs(len(counts) - options.n_clusters), own_score))
        if ranks.index(max(ranks)) == len(ranks) - 1:
            chosen = graph, cut
    scan = ThetaScan(
        thetas=np.array(thetas),
        scores=np.array(scores),
        coverage=np.array(coverage),
        sizes=tuple(sizes),
        best=ranks.index(max(ranks)),
    )
    return scan, *chosen


def _fit_each(
    run: Run, rows: ItemRows, thetas: list[float], nearness: Nearness, options: Merging
) -> Iterator[tuple[Lists, Cut]]:
    """Few rows are fitted side by side, if the budget can't then depend on the threads' timing."""
    n_items = len(rows.indices) + rows.n_items
    need = _BYTES_PER_PAIR * len(rows) ** 2 + _BYTES_PER_ITEM * n_items + _SPARE_BYTES
    is_small = len(rows) <= _FEW_ROWS and len(thetas) * need <= run.budget
    for batch in [thetas] if is_small else [[theta] for theta in thetas]:
        graphs = set_graphs(run, rows, np.array(batch))
        fs = [replace(nearness, theta=theta).f for theta in batch]
        yield from zip(graphs, merge_and_cut(run, graphs, fs, options), strict=True)


def _candidates(run: Run, sample: Space, n_clusters: int, rng: np.random.Generator) -> list[float]:
    """Distinct thetas that give the mean row each of the wanted numbers of neighbours."""
    n_rows = len(sample)
    others = draw_sample(rng, n_rows, 100 * n_clusters)
    assert sample.sets is not None
    n_pairs = min(_PROBED_PAIRS, _PROBED_ITEMS * n_rows // (len(sample.sets.indices) + 1))
    probes = draw_sample(rng, n_rows, min(256, max(32, n_pairs // len(others))))
    apart = distances(run, sample.take(probes), sample.take(others))[probes[:, None] != others]
    values, counts = np.unique(apart[apart < 1], return_counts=True)
    shares = np.cumsum(counts) / len(apart)
    thetas, place = set(), -1
    for share in _NEIGHBOR_SHARES:
        wanted = max(share / n_clusters, _FEWEST_NEIGHBORS / n_rows)
        place = max(place + 1, min(int(np.searchsorted(shares, wanted)), len(values) - 1))
        if place < len(values):  # rounded down, so that the pairs at this similarity stay in
            thetas.add(max(math.floor((1 - values[place]) * 1000 + 1e-9), 1) / 1000)
    return sorted(thetas) or [_THETA_WITHOUT_OVERLAP]
