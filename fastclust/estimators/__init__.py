"""The algorithms as scikit-learn estimators, for pipelines, searches and existing programs."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastclust.estimators needs scikit-learn 1.6 or later: install it, or fastclust with its "
        "`sklearn` extra"
    ) from error

from fastclust.estimators._agglomerative import AgglomerativeClustering
from fastclust.estimators._birch import Birch
from fastclust.estimators._communities import Communities
from fastclust.estimators._cure import CURE
from fastclust.estimators._dbscan import DBSCAN
from fastclust.estimators._gaussian_mixture import GaussianMixture
from fastclust.estimators._hdbscan import HDBSCAN
from fastclust.estimators._kmeans import KMeans
from fastclust.estimators._kmedians import KMedians
from fastclust.estimators._kmedoids import KMedoids
from fastclust.estimators._mixture import Mixture
from fastclust.estimators._rock import ROCK

__all__ = [
    "CURE",
    "DBSCAN",
    "HDBSCAN",
    "ROCK",
    "AgglomerativeClustering",
    "Birch",
    "Communities",
    "GaussianMixture",
    "KMeans",
    "KMedians",
    "KMedoids",
    "Mixture",
]
