"""Agglomerative clustering: linkage and its cuts."""
