"""Draws the pictures of the manual, from generated data, into this folder."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import fastclust as fc


def save(figure: Figure, name: str) -> None:
    path = Path(__file__).with_name(f"{name}.png")
    figure.savefig(path, dpi=80)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        path, optimize=True
    )


def pair(height: float = 4.2) -> tuple[Figure, np.ndarray]:
    return plt.subplots(1, 2, figsize=(11, height), layout="constrained")


def rings() -> np.ndarray:
    rng = np.random.default_rng(0)
    angles, radii = (
        rng.uniform(0, 2 * np.pi, 1500),
        rng.choice([0.3, 2, 4], 1500, p=[0.1, 0.3, 0.6]),
    )
    on_rings = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    return np.vstack([on_rings + rng.normal(0, 0.13, (1500, 2)), rng.uniform(-6, 6, (120, 2))])


def uneven_blobs() -> np.ndarray:
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(5), [700, 500, 400, 250, 150])
    centers = np.array([[0, 0], [11, 6], [1, 8], [10, -1], [19, 1]])
    spreads = np.array([[1.5, 1.3], [1.9, 0.8], [1.1, 1], [0.9, 1.1], [0.7, 1.4]])
    return rng.normal(centers[labels], spreads[labels])


def uneven_densities() -> np.ndarray:
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, np.pi, 1500)
    arc = 9 * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.5, (1500, 2))
    tight = rng.normal([[-1, 3], [0.4, 3]] * 300, 0.2)
    wide = rng.normal([17, 4], 1.6, (500, 2))
    return np.r_[arc, tight, wide, rng.uniform([-11, -2], [23, 12], (200, 2))]


def gps_fixes() -> np.ndarray:
    places = np.array([[48.8530, 2.3340, 5], [48.8530, 2.3348, 5], [48.8470, 2.3372, 70]])
    rows = np.repeat(places, [300, 200, 400], axis=0)
    degrees = rows[:, 2:] / 111_200 / [1, np.cos(np.radians(48.85))]
    walk = np.linspace(places[1, :2], places[2, :2], 9)[1:-2]
    return np.r_[np.random.default_rng(0).normal(rows[:, :2], degrees), walk]


def kinds_of_points() -> dict[str, tuple[np.ndarray, int]]:
    rng = np.random.default_rng(1)
    turns, side = rng.uniform(0, np.pi, 1200), rng.choice([-1, 1], (1200, 1))
    moons = side * np.c_[np.cos(turns) - 0.5, np.sin(turns) - 0.25] + rng.normal(0, 0.08, (1200, 2))
    tilted = rng.normal(size=(1200, 2)) @ [[2, 2], [-0.3, 0.3]] + rng.integers(
        3, size=(1200, 1)
    ) * [4, 0]
    touching = np.repeat([[0, 0, 1.5], [4.6, 0, 0.5], [0, 5, 0.4]], [1100, 150, 80], axis=0)
    return {
        "blobs": (uneven_blobs(), 5),
        "tilted": (tilted, 3),
        "touching": (rng.normal(touching[:, :2], touching[:, 2:]), 3),
        "curved": (moons, 2),
        "in noise": (rings(), 3),
        "no clusters": (rng.random((1200, 2)), 3),
    }


plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})

X = rings()
figure, (left, right) = pair()
fc.plot.k_distances(X, 8, ax=left)
fc.plot.clusters(X, fc.dbscan(X, fc.suggest_eps(X, 8), 8), ax=right)
save(figure, "dbscan")

X = uneven_blobs()
figure, (left, right) = pair()
fc.plot.clusters(X, fc.cure(X, 5), ax=left)
fc.plot.clusters(X, fc.birch(X, 5, threshold=0.8), ax=right)
save(figure, "summaries")

scan = fc.choose_k(X, range(1, 13))
figure, (left, right) = pair()
fc.plot.elbow(scan, ax=left)
fc.plot.silhouettes(X, scan.labels, ax=right)
save(figure, "choosing")

figure, (left, right) = pair()
fc.plot.dendrogram(fc.linkage(X), n_clusters=5, max_leaves=30, ax=left)
fc.plot.similarity_matrix(X, scan.labels, max_rows=250, ax=right)
save(figure, "structure")

rock = fc.rock(fc.datasets.make_baskets(2000, 5, outliers=0.3)[0], 5)
figure, (left, right) = pair()
fc.plot.theta_scan(rock, ax=left)
fc.plot.item_profile(rock, n_items=3, ax=right)
save(figure, "rock")

for name, (X, options) in {
    "hdbscan": (uneven_densities(), {}),
    "hdbscan-gps": (gps_fixes(), {"min_cluster_size": 50, "metric": "geographic", "epsilon": 60}),
}.items():
    result = fc.hdbscan(X, **options)
    figure, (left, right) = pair()
    fc.plot.clusters(X, result, ax=left)
    fc.plot.condensed_tree(result, ax=right)
    save(figure, name)

readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
names: dict[str, Any] = {}
exec(readme.split("```python")[1].split("```")[0], names)
figure, (left, right) = pair(3.4)
columns = np.column_stack([names["customers"]["age"], names["customers"]["spend"]])
fc.plot.clusters(columns, names["segments"].labels, ax=left)
left.set(xlabel="age", ylabel="spend", aspect="auto", title="fc.cluster(customers)")
fc.plot.community_map(names["topics"], ax=right)
right.set(title="fc.cluster(embeddings)")
save(figure, "cluster")

METHODS = {
    "kmeans": fc.kmeans,
    "Ward linkage": lambda X, k: fc.cut(fc.linkage(X), k),
    "mixture": fc.mixture,
    "hdbscan": lambda X, k: fc.hdbscan(X),
    "cluster(X, k)": fc.cluster,
    "cluster(X)": lambda X, k: fc.cluster(X),
}
kinds = kinds_of_points()
figure, grid = plt.subplots(len(kinds), len(METHODS), figsize=(11, 9.5), layout="constrained")
for axes, (kind, (X, k)) in zip(grid, kinds.items(), strict=True):
    for ax, (name, method) in zip(axes, METHODS.items(), strict=True):
        labels = getattr(found := method(X, k), "labels", found)
        colours = np.array([*(f"C{number}" for number in (0, 1, 2, 3, 4, 5, 6, 8, 9)), "0.75"])
        ax.scatter(*X.T, s=3, c=colours[np.where(labels < 0, -1, labels % 9)], linewidths=0)
        ax.set(xticks=[], yticks=[], frame_on=False, title=name if ax in grid[0] else "")
    axes[0].set_ylabel(kind, fontsize="large")
save(figure, "methods")
