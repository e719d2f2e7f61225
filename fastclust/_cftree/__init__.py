"""BIRCH's first phase: the CF tree."""

from fastclust._cftree.features import Features
from fastclust._cftree.tree import CFTree

__all__ = ["CFTree", "Features"]
