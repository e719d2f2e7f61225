"""Fast, exact clustering of large data."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from fastclust import dask as dask
    from fastclust import datasets as datasets
    from fastclust import estimators as estimators
    from fastclust import metrics as metrics
    from fastclust import plot as plot
    from fastclust._birch import BirchResult as BirchResult
    from fastclust._birch import birch as birch
    from fastclust._cftree import CFTree as CFTree
    from fastclust._choose_k import KScan as KScan
    from fastclust._choose_k import choose_k as choose_k
    from fastclust._cure import CureResult as CureResult
    from fastclust._cure import cure as cure
    from fastclust._cut import cut as cut
    from fastclust._dbscan import DBSCANResult as DBSCANResult
    from fastclust._dbscan import dbscan as dbscan
    from fastclust._divisive import DivisiveResult as DivisiveResult
    from fastclust._divisive import divisive as divisive
    from fastclust._evaluate import Comparison as Comparison
    from fastclust._evaluate import Evaluation as Evaluation
    from fastclust._evaluate import evaluate as evaluate
    from fastclust._graph import Graph as Graph
    from fastclust._inputs.sets import Sets as Sets
    from fastclust._kmeans import KMeansResult as KMeansResult
    from fastclust._kmeans import kmeans as kmeans
    from fastclust._kmedians import KMediansResult as KMediansResult
    from fastclust._kmedians import kmedians as kmedians
    from fastclust._kmedoids import KMedoidsResult as KMedoidsResult
    from fastclust._kmedoids import kmedoids as kmedoids
    from fastclust._linkage import linkage as linkage
    from fastclust._neighbors import k_distances as k_distances
    from fastclust._neighbors import neighbor_graph as neighbor_graph
    from fastclust._neighbors import suggest_eps as suggest_eps
    from fastclust._profile import Description as Description
    from fastclust._result import Clustering as Clustering
    from fastclust._rock import RockResult as RockResult
    from fastclust._rock import links as links
    from fastclust._rock import rock as rock
    from fastclust._runtime import show_config as show_config
    from fastclust._saving import load as load
    from fastclust._warnings import ClusteringWarning as ClusteringWarning
else:
    from fastclust._threadpoolctl import accept_limits as _accept_limits

    _accept_limits()

    # Each name is imported on first use, so that `import fastclust` costs next to nothing.
    _EXPORTS = {
        "_birch": ["BirchResult", "birch"],
        "_cftree": ["CFTree"],
        "_choose_k": ["KScan", "choose_k"],
        "_cure": ["CureResult", "cure"],
        "_cut": ["cut"],
        "_dbscan": ["DBSCANResult", "dbscan"],
        "_divisive": ["DivisiveResult", "divisive"],
        "_evaluate": ["Comparison", "Evaluation", "evaluate"],
        "_graph": ["Graph"],
        "_inputs.sets": ["Sets"],
        "_kmeans": ["KMeansResult", "kmeans"],
        "_kmedians": ["KMediansResult", "kmedians"],
        "_kmedoids": ["KMedoidsResult", "kmedoids"],
        "_linkage": ["linkage"],
        "_neighbors": ["k_distances", "neighbor_graph", "suggest_eps"],
        "_profile": ["Description"],
        "_result": ["Clustering"],
        "_rock": ["RockResult", "links", "rock"],
        "_runtime": ["show_config"],
        "_saving": ["load"],
        "_warnings": ["ClusteringWarning"],
    }
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    _SUBMODULES = ("dask", "datasets", "estimators", "metrics", "plot")
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f"fastclust.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'fastclust' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"fastclust.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        # The modules that need an extra are left out, since help() reads all that is listed.
        return [*__all__, "__version__", "datasets", "metrics"]
