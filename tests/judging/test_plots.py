import io

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import fastclust as fc
from tests.helpers import col

X, TRUTH = fc.datasets.make_blobs(300, 3, outliers=0.1)
PRICE = r"$5 to $9^_"  # not valid mathematics, so drawing it as such raises


@pytest.fixture
def ax():
    return Figure(figsize=(4, 3)).subplots()


def rendered(ax):
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(page := io.StringIO(), format="svg")
    return page.getvalue()


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_dbscan_shows_noise_core_and_border(ax):
    fit = fc.dbscan(X, 0.6, 8)
    assert fc.plot.clusters(X, fit, ax=ax) is ax
    for dots, rows in zip(
        ax.collections, (fit.labels < 0, fit.is_core, fit.is_border), strict=True
    ):
        assert sorted(dots.get_offsets().tolist()) == sorted(X[rows].tolist())
    assert np.ptp(ax.collections[0].get_facecolor()[0, :3]) == 0
    assert len(np.unique(ax.collections[1].get_facecolor(), axis=0)) == fit.n_clusters


def test_representatives_and_entries(ax):
    cure, birch = fc.cure(X, 3), fc.birch(X, 3, threshold=1)
    fc.plot.clusters(X, cure, ax=ax)
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), cure.representatives)
    fc.plot.clusters(X, birch, ax=ax)
    circles, dots = ax.collections[-2:]
    ax.figure.draw_without_rendering()
    assert circles.get_transforms()[:, 0, 0].min() > 0 and dots.get_sizes().min() > 0
    drawn = [*circles.get_offsets().tolist(), *dots.get_offsets().tolist()]
    assert sorted(drawn) == sorted(birch.tree.centers.tolist())
    assert "tree entry" in rendered(ax)


def test_a_frames_columns_are_matched_by_name(ax):
    frame = pd.DataFrame({"b": X[:, 1], "name": "text", "a": X[:, 0], "other": 1.0})
    cure = fc.cure(frame[["a", "b"]], 3)
    fc.plot.clusters(frame, cure, columns=("b", "a"), ax=ax)
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), cure.representatives[:, ::-1])
    ax.clear()
    fc.plot.clusters(frame, cure, columns=("other", "b"), ax=ax)
    assert len(ax.collections) == 2 and (ax.collections[1].get_offsets()[:, 0] == 1).all()


def test_a_sample_of_rows_keeps_a_tiny_cluster(ax):
    rows = np.arange(200_000.0)
    fc.plot.clusters(np.c_[rows, rows], np.where(rows < 2, 1, 0), max_rows=500, ax=ax)
    drawn = ax.collections[1].get_offsets()[:, 0]
    assert len(drawn) == 502 and {0, 1} <= set(drawn)
    assert ax.get_title("right") == "502 of 200,000 rows"


def test_wide_data_is_projected_on_its_principal_components(ax):
    wide = np.random.default_rng(0).normal(size=(300, 40)) * np.r_[np.ones(38), 5, 20]
    fc.plot.clusters(wide + 1.7e9, np.zeros(300), ax=ax)
    expected = np.linalg.svd(wide - wide.mean(axis=0), compute_uv=False)[:2]
    found = np.linalg.norm(ax.collections[1].get_offsets(), axis=0)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_dendrogram_has_scipys_leaves_and_heights(ax):
    Z = fc.linkage(X, "average")
    fc.plot.dendrogram(Z, max_leaves=12, n_clusters=3, ax=ax)
    expected = hierarchy.dendrogram(Z, 12, "lastp", no_plot=True)
    assert ticks(ax.xaxis) == expected["ivl"]
    assert {y for line in ax.collections[0].get_segments() for _, y in line} == {0, *Z[-11:, 2]}
    assert len(np.unique(ax.collections[0].get_color(), axis=0)) == 4


@pytest.mark.parametrize("max_leaves", [40, 1500])
def test_dendrogram_of_equal_rows(ax, max_leaves):
    chain = np.array([[i + 1, 1499 + i if i else 0, 0, i + 2] for i in range(1499)])
    if max_leaves == 40:
        chain = fc.linkage(np.ones((1500, 2)), "single")
    fc.plot.dendrogram(chain, max_leaves=max_leaves, ax=ax)
    assert len(ax.collections[0].get_segments()) == 4 * (max_leaves - 1)


@pytest.mark.parametrize("style", ["default", "dark_background"])
@pytest.mark.parametrize("facecolor", [None, "none", "black", "white"])
def test_dendrogram_stands_out_from_any_background(style, facecolor):
    with mpl.style.context(style):
        ax = Figure().add_subplot(facecolor=facecolor)
        fc.plot.dendrogram(fc.linkage(X), ax=ax)
    behind = (ax.figure if facecolor == "none" else ax).get_facecolor()
    assert np.abs(ax.collections[0].get_color() - behind)[:, :3].min() > 0.7


def test_dendrograms_of_results(ax):
    fit = fc.divisive(X, 3)
    assert sorted(ticks(fc.plot.dendrogram(fit, ax=ax).xaxis)) == [
        f"{label} ({size})" for label, size in enumerate(fit.sizes)
    ]
    cure = fc.cure(X, 3, sample_size=100)
    names = ticks(fc.plot.dendrogram(cure, names=np.arange(300) + 1000, ax=ax).xaxis)
    assert {int(name) - 1000 for name in names if name.isdigit()} <= set(cure.sample_indices)
    assert len(names) == 40
    rock = fc.rock(col(3, 6, 0, 1, 2, 20, 21, 22, 50), 2, metric="euclidean", radius=3.5)
    leaves = ticks(fc.plot.dendrogram(rock, ax=ax).xaxis)
    assert (set(leaves[:5]), set(leaves[5:8]), leaves[8]) == (set("01234"), set("567"), "8")
    assert ax.yaxis_inverted() and "goodness" in rendered(ax)


def test_similarity_matrix_is_ordered_by_cluster(ax):
    baskets = [{1, 2}, {3}, {9}, {1}, {3}]
    fc.plot.similarity_matrix(baskets, ["a", "b", None, "a", "b"], metric="jaccard", ax=ax)
    expected = np.eye(5)
    expected[[0, 1, 2, 3], [1, 0, 3, 2]] = 0.5, 0.5, 1, 1
    np.testing.assert_array_equal(ax.images[0].get_array(), expected)
    assert sorted(ticks(ax.yaxis)) == ["a", "b", "noise"]


def test_the_diagonal_stands_out_among_a_hundred_clusters(ax):
    fc.plot.similarity_matrix(*fc.datasets.make_blobs(500, 100), ax=ax)
    shades = ax.images[0].get_array()
    assert shades[:5, :5].min() > 0.75 and np.mean(shades > 0.5) < 0.05


def test_silhouettes_leave_out_noise(ax):
    fc.plot.silhouettes(X, TRUTH, ax=ax)
    scores = fc.metrics.silhouette_samples(X, TRUTH)
    tips = [band.vertices[:, 0].max() for band in ax.collections[0].get_paths()]
    assert tips == [scores[label == TRUTH].max() for label in range(3)]
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(np.nanmean(scores))


def test_curves_mark_what_was_chosen(ax):
    fc.plot.k_distances(X, 8, ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), np.sort(fc.k_distances(X, 8)))
    assert ax.lines[1].get_ydata()[0] == fc.suggest_eps(X, 8)
    scan = fc.choose_k(X[TRUTH >= 0], range(1, 7))
    assert fc.plot.elbow(scan, ax=ax) is ax and ax.lines[-1].get_xdata()[0] == scan.elbow == 3
    ax.clear()
    rock = fc.rock(fc.datasets.make_table(200, 3)[0], 3)
    assert fc.plot.theta_scan(rock, ax=ax) is ax and ax.lines[-1].get_xdata()[0] == rock.theta


def test_item_profile(ax):
    rock = fc.rock([{PRICE, "a"}] * 6 + [{"b", "c"}] * 4, 2)
    fc.plot.item_profile(rock, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [1] * 4
    assert ax.lines[0].get_xdata() == pytest.approx([0.6, 0.6, 0.4, 0.4])
    assert PRICE in rendered(ax)


@pytest.mark.parametrize("name", ["clusters", "silhouettes", "similarity_matrix", "dendrogram"])
def test_user_text_is_drawn_as_typed(ax, name):
    frame, labels = pd.DataFrame({PRICE: [0, 1, 8, 9]}), [PRICE, PRICE, "_b", "_b"]
    if name == "dendrogram":
        fc.plot.dendrogram(fc.linkage(frame), names=labels, ax=ax)
    else:
        getattr(fc.plot, name)(frame, labels, ax=ax)
    assert PRICE in rendered(ax)
    assert {PRICE, "_b"} <= {text.get_text() for text in ax.findobj(mpl.text.Text)}


@pytest.mark.parametrize("change", ["shared axes", "moved spine"])
@pytest.mark.parametrize("name", ["dendrogram", "similarity_matrix"])
def test_ticks_that_are_made_later_keep_user_text(name, change):
    ax, _ = Figure().subplots(2, sharex=change == "shared axes")
    points, labels = [[0], [1], [8], [9]], [PRICE, PRICE, "b", "b"]
    if name == "dendrogram":
        fc.plot.dendrogram(fc.linkage(points), names=labels, ax=ax)
    else:
        fc.plot.similarity_matrix(points, labels, ax=ax)
    if change == "moved spine":
        ax.spines["bottom"].set_position(("outward", 5))
    assert PRICE in rendered(ax)


def test_leaves_keep_their_names_when_ticks_are_thinned(ax):
    fc.plot.dendrogram(fc.linkage([[0], [1], [8], [10]]), names=list("abcd"), ax=ax)
    ax.set_xticks([1, 3])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["b", "d"]


@pytest.mark.parametrize("labels", [np.full(300, -1), np.zeros(300), np.arange(300)])
def test_degenerate_labels_are_drawn(ax, labels):
    fc.plot.clusters(X, labels, ax=ax)
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 300
    assert fc.plot.similarity_matrix(X, labels, ax=ax).images[0].get_array().shape == (300, 300)


def test_refusals(ax):
    with pytest.raises(TypeError, match="has no merges"):
        fc.plot.dendrogram(fc.kmeans(X, 3), ax=ax)
    with pytest.raises(ValueError, match="needs 300"):
        fc.plot.dendrogram(fc.linkage(X), names=["a"], ax=ax)
    with pytest.raises(ValueError, match="lacks the columns"):
        fc.plot.clusters(X, TRUTH, columns=("age", 0), ax=ax)
    with pytest.raises(ValueError, match="no scan"):
        fc.plot.theta_scan(fc.rock([{1}, {1}, {1}], 1, theta=0.5), ax=ax)


def test_pieces_that_merge_at_infinity_stand_side_by_side(ax):
    graph = fc.neighbor_graph(col(0, 1, 2, 3, 10, 11, 12, 50), 5)
    result = fc.hdbscan(graph, 3, min_samples=2, metric="precomputed")
    for tree in (result, result.merges):
        ax.clear()
        leaves = ticks(fc.plot.dendrogram(tree, ax=ax).xaxis)
        assert (set(leaves[:4]), set(leaves[4:7]), leaves[7]) == (set("0123"), set("456"), "7")
        assert len(ax.collections[1].get_segments()) == 3
        assert ax.get_ylim() == (0, 1.05)
