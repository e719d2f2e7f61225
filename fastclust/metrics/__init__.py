"""Measures of how good a clustering is, and of whether there is anything to find."""

from fastclust.metrics._centroids import calinski_harabasz, davies_bouldin, sae, ssb, sse
from fastclust.metrics._external import (
    ContingencyTable,
    adjusted_rand,
    contingency_table,
    entropy,
    normalized_mutual_info,
    purity,
)

__all__ = [
    "ContingencyTable",
    "adjusted_rand",
    "calinski_harabasz",
    "contingency_table",
    "davies_bouldin",
    "entropy",
    "normalized_mutual_info",
    "purity",
    "sae",
    "ssb",
    "sse",
]
