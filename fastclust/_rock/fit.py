"""The steps of one fit: sample, choose theta, merge, then label or refine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fastclust._base.draws import draw_sample
from fastclust._base.text import plural
from fastclust._base.types import Counts, Floats, Indices
from fastclust._base.warnings import warn
from fastclust._describe.items import profile_clusters
from fastclust._inputs.sets import Sets
from fastclust._mixture.search import STARTS, pool_size
from fastclust._native.run import Run, number_by_size
from fastclust._native.space import count_distinct
from fastclust._rock.hierarchy import Cut, Merging, criterion, merge_and_cut, seeds
from fastclust._rock.item_model import ItemModel
from fastclust._rock.nearness import Lists, Nearness
from fastclust._rock.recipe import Recipe
from fastclust._rock.refinement import MAX_PASSES, Refined, Refiner
from fastclust._rock.result import RockResult
from fastclust._rock.sampling import affordable_size, require_room, subset
from fastclust._rock.scan import ThetaScan, is_unanimous, scan_size, scan_thetas
from fastclust._rock.search import improve
from fastclust._rock.voters import Voters
from fastclust._spaces.space import Space

_SMALLEST_FALLBACK = 500
_FEWEST_COPIES = 10_000  # whole weights are exactly copies, up to this total or the number of rows


@dataclass(frozen=True)
class Request:
    space: Space
    sets: Sets | None
    nearness: Nearness
    options: Merging
    sample_size: int | Literal["auto"]
    refine: bool
    rng: np.random.Generator
    seed: int | None
    weights: Floats | None = None

    @property
    def n_rows(self) -> int:
        """How many rows there are to draw, with the copies that weights stand for."""
        if self.weights is None:
            return len(self.space)
        return min(round(self.weights.sum()), max(len(self.space), _FEWEST_COPIES))

    def draw(self, size: int) -> Indices:
        """Rising row numbers. A row comes about as often as its weight says."""
        drawn = draw_sample(self.rng, self.n_rows, size)
        if self.weights is None:
            return drawn
        ends = self.weights.cumsum()
        return np.asarray(ends.searchsorted((drawn + 0.5) * (ends[-1] / self.n_rows)), np.int32)


class Merged(NamedTuple):
    nearness: Nearness  # with its theta
    scan: ThetaScan | None
    rows: Indices
    sample: Space
    graph: Lists
    cut: Cut
    recipe: Recipe | None = None  # where the scan has made it from all rows


class Labelled(NamedTuple):
    labels: Indices
    labeller: Voters | ItemModel
    is_stable: bool = True
    recipe: Recipe | None = None


def fit(run: Run, request: Request) -> RockResult:
    merged = merge_within_budget(run, request)
    labelled = label_rows(run, request, merged)
    order, sizes = number_by_size(run, labelled.labels, len(labelled.labeller))
    return build_result(run, request, merged, labelled, order, sizes, len(request.space))


def label_rows(run: Run, request: Request, merged: Merged) -> Labelled:
    """Every row of the request, in the labeller's numbering."""
    if request.refine:
        found = _refine_all(run, request, merged)
        return Labelled(found.labels, found.estimate.model(), found.is_stable, found.recipe)
    voters = Voters.of(merged.sample, merged.cut.labels, merged.nearness)
    return Labelled(voters.label(run, request.space, merged.rows, merged.cut.labels), voters)


def final_numbers(order: Indices, n_clusters: int) -> Indices:
    """The place in `order` of each of a labeller's clusters, and then -1 for outliers."""
    label_of = np.full(n_clusters + 1, -1, np.int32)
    label_of[order] = np.arange(len(order))
    return label_of


def build_result(
    run: Run,
    request: Request,
    merged: Merged,
    labelled: Labelled,
    order: Indices,
    sizes: Counts,
    n_rows: int,
) -> RockResult:
    """From renumbered labels. On Dask, `sizes` and `n_rows` count more rows than the request's."""
    space, sets, options = request.space, request.sets, request.options
    nearness, rows, cut = merged.nearness, merged.rows, merged.cut
    labels, labeller, is_stable, _ = labelled
    notes = []
    if len(rows) < (request.n_rows if n_rows == len(space) else n_rows):
        rest = "all rows were then refined" if request.refine else "the rest were labelled"
        notes.append(f"merged a random sample of {len(rows):,} rows; {rest}")
    if not is_stable:
        notes.append(f"a few rows were still moving after {MAX_PASSES} passes of refinement")
    if len(sizes) != options.n_clusters:
        warn(_advice(run, request, merged, len(sizes)))
    params = {
        "n_clusters": options.n_clusters,
        "theta": nearness.theta,
        "radius": nearness.radius,
        "f": nearness.f,
        "metric": nearness.metric,
        "p": space.p,
        "min_cluster_size": cut.min_cluster_size,
        "min_neighbors": options.min_neighbors,
        "weed_at": options.weed_at,
        "weed_below": None if options.weed_at is None else options.weed_below,
        "sample_size": len(rows),
        "refine": request.refine,
        "random_state": request.seed,
    }
    return RockResult(
        labels=labels,
        sizes=sizes,
        params=params,
        notes=tuple(notes),
        theta=nearness.theta,
        forest=cut.forest,
        sample_indices=rows,
        criterion=criterion(run, merged.graph, labels[rows], len(sizes), nearness.f),
        scan=merged.scan,
        description=None if sets is None else profile_clusters(run, sets, labels, len(sizes)),
        labeller=labeller,
        label_of=final_numbers(order, len(labeller)),
    )


def merge_within_budget(run: Run, request: Request) -> Merged:
    """A sample size of our own choosing is halved until its need fits the budget."""
    k, size = request.options.n_clusters, request.sample_size
    if size != "auto":
        return _merge(run, request, size)
    if request.nearness.theta is None and request.sets is not None:
        size = min(scan_size(k), request.n_rows)
    else:
        space = request.space
        space = space if request.weights is None else space.take(request.draw(request.n_rows))
        size = affordable_size(run, space, request.nearness, k)
    while True:
        try:
            return _merge(run, request, size)
        except MemoryError:
            size //= 2
            if size < max(_SMALLEST_FALLBACK, k) or not run.forgive_budget():
                raise


def _merge(run: Run, request: Request, size: int) -> Merged:
    space, nearness, options, scan = request.space, request.nearness, request.options, None
    rows = request.draw(size)
    sample = subset(space, rows) if request.weights is None else space.take(rows)
    # Past the number of distinct rows, a cut could only part equal ones.
    possible = replace(options, n_clusters=min(count_distinct(run, sample), options.n_clusters))
    if nearness.theta is None and request.sets is not None:
        scanned = subset(sample, draw_sample(request.rng, len(rows), scan_size(options.n_clusters)))
        assert scanned.sets is not None
        recipe = Recipe.of(scanned.sets, request.sets.encoding)
        scan, graph, cut = scan_thetas(
            run, scanned, recipe, nearness, options, request.refine, request.rng
        )
        nearness = replace(nearness, theta=float(scan.thetas[scan.best]))
        if len(scanned) == len(sample) and possible == options:
            is_all = len(rows) == request.n_rows
            return Merged(nearness, scan, rows, sample, graph, cut, recipe if is_all else None)
    require_room(run, sample, nearness)
    graph = nearness.graph(run, sample)
    [cut] = merge_and_cut(run, [graph], [nearness.f], possible)
    return Merged(nearness, scan, rows, sample, graph, cut)


def _refine_all(run: Run, request: Request, merged: Merged) -> Refined:
    """Settles the sample first, and searches a pool of rows, so that few passes read them all."""
    sets, cut, sample = request.sets, merged.cut, merged.sample.sets
    assert sets is not None and sample is not None
    wanted = request.options.n_clusters if merged.scan else len(cut.sizes)
    start, k = seeds(run, merged.graph, cut, wanted)
    pooled = request.rng.permutation(request.draw(max(pool_size(wanted), len(sample))))
    pool = sets.rows.take(pooled)
    refiner = Refiner(run, sample, merged.recipe or Recipe.of(pool, sets.encoding), request.rng)
    of_sample = refiner.with_evidence(start, k).refine(start, k, in_full=False).estimate
    refiner = replace(refiner, rows=pool)
    n_starts = None
    if merged.scan is not None:
        n_starts = 0 if is_unanimous(merged.scan, wanted) else STARTS
    found = improve(refiner, of_sample.likeliest(pool), k, wanted, n_starts)
    refiner = replace(refiner, rows=sets.rows, recipe=found.recipe, weights=request.weights)
    return refiner.refine(found.estimate.likeliest(sets.rows), found.k)


def _advice(run: Run, request: Request, merged: Merged, found: int) -> str:
    asked, cut = request.options.n_clusters, merged.cut
    looser, tighter = "lower theta", "raise theta"
    if merged.nearness.theta is None:
        looser, tighter = "raise radius", "lower radius"
    if found > asked:
        cause = "no links are left between them"
        fix = f"{looser}, or raise min_cluster_size (now {cut.min_cluster_size})"
    elif count_distinct(run, merged.sample) == found:
        cause, fix = "the merged rows have no more distinct ones", "ask for fewer"
    elif request.refine and (len(cut.sizes) >= asked or (merged.scan and found)):
        cause, fix = (
            "refinement could part the rows no further",
            "ask for fewer, or set refine=False",
        )
    elif merged.scan is not None and not len(merged.graph[1]):
        cause, fix = "the rows have no items in common", "check how the data was read"
    elif merged.scan is not None:
        cause, fix = (
            "no theta gave more",
            "ask for fewer, or lower min_cluster_size or min_neighbors",
        )
    else:
        cause = f"no step of the merging had more of size {cut.min_cluster_size} or above"
        few_linked = 2 * len(cut.forest.merges) < len(merged.rows)
        fix = f"{looser if few_linked else tighter}, or lower min_cluster_size or min_neighbors"
    if found < asked and request.options.weed_at is not None:
        fix += ", or lower weed_at or weed_below"
    return f"found {plural(found, 'cluster')} and not {asked:,}, since {cause}: {fix}"
