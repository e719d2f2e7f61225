"""Fast, exact clustering of large data."""

import importlib
from typing import TYPE_CHECKING

from fastclust._base import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from fastclust import dask as dask
    from fastclust import datasets as datasets
    from fastclust import estimators as estimators
    from fastclust import metrics as metrics
    from fastclust import plot as plot
    from fastclust._base.graph import Graph as Graph
    from fastclust._base.graph import Neighbors as Neighbors
    from fastclust._base.result import Clustering as Clustering
    from fastclust._base.run import show_config as show_config
    from fastclust._base.warnings import ClusteringWarning as ClusteringWarning
    from fastclust._birch.api import birch as birch
    from fastclust._birch.result import BirchResult as BirchResult
    from fastclust._birch.result import CFTree as CFTree
    from fastclust._centers.divisive import DivisiveResult as DivisiveResult
    from fastclust._centers.divisive import divisive as divisive
    from fastclust._centers.kmeans import KMeansResult as KMeansResult
    from fastclust._centers.kmeans import kmeans as kmeans
    from fastclust._centers.kmedians import KMediansResult as KMediansResult
    from fastclust._centers.kmedians import kmedians as kmedians
    from fastclust._centers.kmedoids import KMedoidsResult as KMedoidsResult
    from fastclust._centers.kmedoids import kmedoids as kmedoids
    from fastclust._cluster.api import cluster as cluster
    from fastclust._communities.api import communities as communities
    from fastclust._communities.result import CommunitiesResult as CommunitiesResult
    from fastclust._cure.api import cure as cure
    from fastclust._cure.result import CureResult as CureResult
    from fastclust._density.condensed import CondensedTree as CondensedTree
    from fastclust._density.dbscan import DBSCANResult as DBSCANResult
    from fastclust._density.dbscan import dbscan as dbscan
    from fastclust._density.eps import suggest_eps as suggest_eps
    from fastclust._density.hdbscan import hdbscan as hdbscan
    from fastclust._density.hdbscan_result import HDBSCANResult as HDBSCANResult
    from fastclust._describe.items import Description as Description
    from fastclust._describe.table import TableDescription as TableDescription
    from fastclust._hierarchy.cut import cut as cut
    from fastclust._hierarchy.linkage import linkage as linkage
    from fastclust._hierarchy.result import CutResult as CutResult
    from fastclust._inputs.sets import Sets as Sets
    from fastclust._judging.choose_k import KScan as KScan
    from fastclust._judging.choose_k import choose_k as choose_k
    from fastclust._judging.evaluate import Comparison as Comparison
    from fastclust._judging.evaluate import Evaluation as Evaluation
    from fastclust._judging.evaluate import evaluate as evaluate
    from fastclust._mixture.api import mixture as mixture
    from fastclust._mixture.result import MixtureResult as MixtureResult
    from fastclust._mixture.scan import MixtureScan as MixtureScan
    from fastclust._neighbors.graph import k_distances as k_distances
    from fastclust._neighbors.graph import neighbor_graph as neighbor_graph
    from fastclust._neighbors.leader import LeaderResult as LeaderResult
    from fastclust._neighbors.leader import leader as leader
    from fastclust._neighbors.nearest import nearest as nearest
    from fastclust._rock import RockResult as RockResult
    from fastclust._rock import links as links
    from fastclust._rock import rock as rock
    from fastclust._saving import load as load
else:
    from fastclust._base.threadpoolctl import accept_limits as _accept_limits

    _accept_limits()

    # Each name is imported on first use, so that `import fastclust` costs next to nothing.
    _EXPORTS = {
        "_birch.api": ["birch"],
        "_birch.result": ["BirchResult", "CFTree"],
        "_judging.choose_k": ["KScan", "choose_k"],
        "_cluster.api": ["cluster"],
        "_hierarchy.result": ["CutResult"],
        "_communities.api": ["communities"],
        "_communities.result": ["CommunitiesResult"],
        "_cure.api": ["cure"],
        "_cure.result": ["CureResult"],
        "_hierarchy.cut": ["cut"],
        "_density.eps": ["suggest_eps"],
        "_density.dbscan": ["DBSCANResult", "dbscan"],
        "_density.condensed": ["CondensedTree"],
        "_density.hdbscan": ["hdbscan"],
        "_density.hdbscan_result": ["HDBSCANResult"],
        "_centers.divisive": ["DivisiveResult", "divisive"],
        "_judging.evaluate": ["Comparison", "Evaluation", "evaluate"],
        "_base.graph": ["Graph", "Neighbors"],
        "_inputs.sets": ["Sets"],
        "_centers.kmeans": ["KMeansResult", "kmeans"],
        "_centers.kmedians": ["KMediansResult", "kmedians"],
        "_centers.kmedoids": ["KMedoidsResult", "kmedoids"],
        "_hierarchy.linkage": ["linkage"],
        "_neighbors.graph": ["k_distances", "neighbor_graph"],
        "_neighbors.leader": ["LeaderResult", "leader"],
        "_neighbors.nearest": ["nearest"],
        "_describe.items": ["Description"],
        "_describe.table": ["TableDescription"],
        "_mixture.api": ["mixture"],
        "_mixture.result": ["MixtureResult"],
        "_mixture.scan": ["MixtureScan"],
        "_base.result": ["Clustering"],
        "_rock": ["RockResult", "links", "rock"],
        "_base.run": ["show_config"],
        "_saving": ["load"],
        "_base.warnings": ["ClusteringWarning"],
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
