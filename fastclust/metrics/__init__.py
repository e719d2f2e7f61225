"""Measures of how good a clustering is, and of whether there is anything to find."""

from fastclust._rock import rock_criterion
from fastclust.metrics._centroids import calinski_harabasz, davies_bouldin, sae, ssb, sse
from fastclust.metrics._cohesion import cohesion, separation, validity
from fastclust.metrics._cophenetic import cophenetic_correlation, cophenetic_distances
from fastclust.metrics._dbcv import dbcv
from fastclust.metrics._external import (
    ContingencyTable,
    adjusted_mutual_info,
    adjusted_rand,
    contingency_table,
    entropy,
    normalized_mutual_info,
    purity,
)
from fastclust.metrics._pairs import incidence_correlation, silhouette, silhouette_samples
from fastclust.metrics._tendency import RandomComparison, compare_with_random, hopkins

__all__ = [
    "ContingencyTable",
    "RandomComparison",
    "adjusted_mutual_info",
    "adjusted_rand",
    "calinski_harabasz",
    "cohesion",
    "compare_with_random",
    "contingency_table",
    "cophenetic_correlation",
    "cophenetic_distances",
    "davies_bouldin",
    "dbcv",
    "entropy",
    "hopkins",
    "incidence_correlation",
    "normalized_mutual_info",
    "purity",
    "rock_criterion",
    "sae",
    "separation",
    "silhouette",
    "silhouette_samples",
    "ssb",
    "sse",
    "validity",
]
