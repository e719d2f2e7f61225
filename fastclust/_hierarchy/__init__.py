"""Agglomerative clustering: linkage, its cuts, and CURE."""
