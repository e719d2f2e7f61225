"""The names, signatures and results that programs are written against."""

import copy
import inspect
import pickle
from functools import cached_property, reduce

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.kept import kept
from fastclust._base.record import Record
from tests.contract.calls import CALLS, PUBLIC, assert_same, each, fits, result_of, with_predict


def promised_rock(
    data,
    n_clusters,
    *,
    theta=None,
    f=None,
    metric="jaccard",
    radius=None,
    min_cluster_size=None,
    min_neighbors=1,
    sample_size="auto",
    refine=None,
    item_weights=None,
    taxonomy=None,
): ...


def promised_cure(
    X,
    n_clusters,
    *,
    n_representatives=10,
    shrink=0.3,
    sample_size="auto",
    n_partitions=1,
    drop_outliers=True,
): ...


def promised_kmeans(
    X, n_clusters, *, init="k-means++", n_init="auto", max_iter=300, tol=1e-4, sample_weight=None
): ...


def promised_cftree(
    *,
    threshold=0.0,
    max_entries=None,
    memory=None,
    branching=50,
    leaf_size=50,
    absorb="radius",
    distance="D0",
): ...


# Each takes at least these parameters, in this order if they are positional.
SIGNATURES = {
    "cluster": lambda data, n_clusters=None, *, metric=None, sample_weight=None: 0,
    "rock": promised_rock,
    "dbscan": lambda X, eps, min_samples=5, *, metric="euclidean", sample_weight=None: 0,
    "birch": lambda X, n_clusters, *, refine_passes=1, sample_weight=None, **tree_options: 0,
    "cure": promised_cure,
    "mixture": lambda data, n_clusters=None, *, covariance="full", prior=True, init=None: 0,
    "communities": lambda X, n_clusters=None, *, metric="cosine", n_neighbors=15: 0,
    "kmeans": promised_kmeans,
    "kmedians": lambda X, n_clusters, *, init="k-means++", n_init="auto", sample_weight=None: 0,
    "kmedoids": lambda X, n_clusters, *, metric="euclidean", sample_weight=None: 0,
    "linkage": lambda X, method="ward", *, metric="euclidean", sample_weight=None: 0,
    "divisive": lambda X, n_clusters: 0,
    "cut": lambda Z, n_clusters=None, *, height=None: 0,
    "CFTree": promised_cftree,
    "CFTree.insert": lambda self, X, sample_weight=None: 0,
    "CFTree.merge": lambda self, other: 0,
    "CFTree.cluster": lambda self, n_clusters: 0,
    "Sets.from_table": lambda table: 0,
    "Sets.from_baskets": lambda baskets: 0,
    "Sets.from_pairs": lambda ids, items: 0,
    "neighbor_graph": lambda X, radius, *, metric="euclidean": 0,
    "nearest": lambda X, k, *, queries=None, metric="euclidean", exact=True: 0,
    "leader": lambda X, radius, *, metric="euclidean", order="given": 0,
    "k_distances": lambda X, k, *, metric="euclidean": 0,
    "suggest_eps": lambda X, min_samples=5, *, metric="euclidean": 0,
    "evaluate": lambda X, labels, *, truth=None: 0,
    "choose_k": lambda X, candidates, *, method=fc.kmeans: 0,
    "load": lambda path: 0,
}
ATTRIBUTES = {
    "rock": "theta merges sample_indices criterion describe",
    "dbscan": "is_core is_border",
    "birch": "centers tree",
    "cure": "representatives merges sample_indices",
    "communities": "merges leaves exemplars cut describe",
    "kmeans": "centers cost n_iter",
    "mixture": "probabilities log_likelihood bic shares means covariances describe",
    "kmedians": "centers cost n_iter",
    "kmedoids": "medoid_indices cost",
    "divisive": "centers splits",
    "CFTree.insert": "threshold weights centers radii outlier_weight",
    "nearest": "indices distances recall to_scipy",
    "leader": "leader_indices",
    "neighbor_graph": "indptr indices data to_scipy",
    "links": "indptr indices data to_scipy",
}
SHARED_DEFAULTS = {"n_threads": None, "progress": False, "random_state": 0, "memory": None}
# These take no rows, or only hand on what another call made.
WITHOUT_A_CALL = {
    "load",
    "show_config",
    "Sets.take",
    "CFTree.copy",
    "CFTree.classic",
    "CFTree.save",
}
# Their time is that of a few passes over the input, so they need not take `progress`.
BRIEF = {"cut", "HDBSCANResult.cut", "RockResult.describe"} | {
    f"metrics.{name}"
    for name in (
        *("sse", "ssb", "sae", "calinski_harabasz", "davies_bouldin", "purity", "entropy"),
        *("adjusted_rand", "adjusted_mutual_info", "normalized_mutual_info", "contingency_table"),
    )
}
BRIEF |= {name for name in PUBLIC if name.startswith("Sets.")}
# Rows go into a tree in order, and the trials of a comparison are the caller's own functions.
SERIAL = {"CFTree.insert", "CFTree.merge", "metrics.compare_with_random"}


def named(name):
    return reduce(getattr, name.split("."), fc)


def test_every_public_function_has_a_call():
    names = [*fc.__all__, *(f"metrics.{name}" for name in fc.metrics.__all__)]
    names += [f"Sets.{name}" for name in vars(fc.Sets)]
    names += [f"CFTree.{name}" for name in dir(fc.CFTree)]
    public = [name for name in names if "._" not in name and not name.endswith(".rows")]
    functions = {name for name in public if inspect.isfunction(named(name))}
    functions |= {name for name in public if inspect.ismethod(named(name))}
    assert functions - set(PUBLIC) == WITHOUT_A_CALL


def test_every_kind_of_clustering_has_a_call():
    classes = [named(name) for name in fc.__all__ if inspect.isclass(named(name))]
    kinds = {kind for kind in classes if issubclass(kind, fc.Clustering)} - {fc.Clustering}
    assert kinds == {type(result_of(name)) for name, call in PUBLIC.items() if fits(call)}


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    actual = inspect.signature(named(name)).parameters
    for position, wanted in enumerate(inspect.signature(SIGNATURES[name]).parameters.values()):
        assert actual[wanted.name].replace(annotation=wanted.empty) == wanted
        if wanted.kind == wanted.POSITIONAL_OR_KEYWORD:
            assert list(actual)[position] == wanted.name


@pytest.mark.parametrize("name", PUBLIC)
def test_shared_keywords(name):
    parameters = inspect.signature(named(name)).parameters
    for keyword in SHARED_DEFAULTS.keys() & parameters.keys():
        assert parameters[keyword].kind == inspect.Parameter.KEYWORD_ONLY
        assert parameters[keyword].default == SHARED_DEFAULTS[keyword]
    assert "progress" in parameters or name in BRIEF
    assert "n_threads" in parameters or name in BRIEF | SERIAL


@pytest.mark.parametrize(
    "bad",
    [{"n_threads": 0}, {"progress": "yes"}, {"random_state": 0.5}, {"memory": "lots"}],
    ids=lambda bad: next(iter(bad)),
)
def test_a_bad_shared_keyword_is_named(bad):
    (keyword,) = bad
    for call in with_predict(CALLS).values():
        if call.takes(keyword):
            with pytest.raises((TypeError, ValueError), match=keyword):
                call(call.data, **bad)


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attributes(name):
    assert [a for a in ATTRIBUTES[name].split() if getattr(result_of(name), a) is None] == []


@each(CALLS, fits)
def test_a_clustering(call):
    result = call(call.data)
    predicted = result.predict(call.data)
    assert predicted.dtype == np.int32 and predicted.shape == (call.n_rows,)
    assert predicted.min() >= -1 and predicted.max() == result.n_clusters - 1 > 0
    assert result.sizes.tolist() == sorted(result.sizes, reverse=True)
    if result.labels is not None:  # a tree keeps no rows
        assert result.labels.dtype == np.int32 and result.labels.min() >= -1
        assert np.bincount(result.labels + 1)[1:].tolist() == result.sizes.tolist()
        assert (predicted == result.labels).mean() > 0.9
    assert "auto" not in result.params.values()
    assert f"{result.n_clusters} clusters" in repr(result) and repr(result).count("\n") < 10
    if "sample_size" in call.keywords:
        assert any("sample" in note for note in result.notes)


@each(CALLS, lambda call: call.function in (fc.rock, fc.cure))
def test_merges_have_scipys_layout(call):
    result = call(call.data)
    n_merged = call.keywords.get("sample_size", call.n_rows)
    assert len(np.unique(result.sample_indices)) == n_merged
    sizes = dict.fromkeys(range(n_merged), 1)
    for number, (first, second, _, size) in enumerate(result.merges, n_merged):
        sizes[number] = sizes.pop(first) + sizes.pop(second)
        assert sizes[number] == size


def arrays_in(value):
    """Each array that a result holds or hands out."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)
    elif isinstance(value, Record | fc.CFTree):
        derived = inspect.getmembers(
            type(value), lambda m: type(m) in (property, cached_property, kept)
        )
        names = [*getattr(value, "__dataclass_fields__", ()), *dict(derived)]
        yield from arrays_in([getattr(value, name) for name in names if name[0] != "_"])


@each(CALLS)
def test_results_are_read_only_and_pickle(call):
    result = call(call.data)
    for held in (result, pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert_same(held, result)
        assert repr(held) == repr(result)
        if fits(call):
            assert_same(held.predict(call.data), result.predict(call.data))
        if isinstance(held, Record):
            with pytest.raises(AttributeError):
                held.labels = None
        if isinstance(held, Record | fc.CFTree):
            # An array that is worked out afresh for each reader may be writable.
            for array, again in zip(arrays_in(held), arrays_in(held), strict=True):
                assert not (array.flags.writeable and np.shares_memory(array, again))


@each(with_predict(CALLS))
def test_the_input_is_neither_changed_nor_kept(call):
    for dtype in {call.data.dtype, np.dtype("f4") if call.data.dtype == "f8" else call.data.dtype}:
        data = call.data.astype(dtype)
        weights = np.full(call.n_rows, 2.0)
        result = call(data, **{"sample_weight": weights} if call.takes("sample_weight") else {})
        assert np.array_equal(data, call.data.astype(dtype)) and (weights == 2).all()
        assert data.flags.writeable and weights.flags.writeable
        for array in arrays_in(result):
            assert not np.shares_memory(array, data) and not np.shares_memory(array, weights)


@each(CALLS, lambda call: call.takes("random_state"))
def test_a_seed_repeats_and_numpys_global_state_is_left_alone(call):
    before = np.random.get_state()[1:3]
    assert_same(call(call.data), call(call.data, random_state=0))
    assert_same(*(call(call.data, random_state=np.random.default_rng(5)) for _ in range(2)))
    np.testing.assert_equal(np.random.get_state()[1:3], before)
