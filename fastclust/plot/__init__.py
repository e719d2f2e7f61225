"""Pictures of clusterings. Each draws on `ax`, or on a new figure, and returns the axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastclust.plot needs matplotlib: install it, or fastclust with its `plot` extra"
    ) from error

from fastclust.plot._communities import community_map
from fastclust.plot._condensed import condensed_tree
from fastclust.plot._curves import elbow, k_distances, theta_scan
from fastclust.plot._dendrogram import dendrogram
from fastclust.plot._profiles import item_profile, silhouettes, similarity_matrix
from fastclust.plot._scatter import clusters
from fastclust.plot._segments import column_profile, mixture_scan

__all__ = [
    "clusters",
    "column_profile",
    "community_map",
    "condensed_tree",
    "dendrogram",
    "elbow",
    "item_profile",
    "k_distances",
    "mixture_scan",
    "silhouettes",
    "similarity_matrix",
    "theta_scan",
]
