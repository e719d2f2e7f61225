"""`cluster`, mixtures, BIRCH, DBSCAN, ROCK, CURE and k-means on Dask arrays and frames.

Each takes the parameters of the local function, and gives the same kind of result with lazy labels.
They run on the current `distributed.Client`, or without one on Dask's local scheduler.
"""

try:
    import dask.array
    import dask.dataframe  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastclust.dask needs dask[array,dataframe]: install it, or fastclust with its `dask` extra"
    ) from error

from fastclust.dask._assign import assign
from fastclust.dask._birch import birch
from fastclust.dask._cluster import cluster
from fastclust.dask._cure import cure
from fastclust.dask._dbscan import dbscan
from fastclust.dask._kmeans import kmeans
from fastclust.dask._mixture import mixture
from fastclust.dask._result import predict
from fastclust.dask._rock import rock

__all__ = ["assign", "birch", "cluster", "cure", "dbscan", "kmeans", "mixture", "predict", "rock"]
