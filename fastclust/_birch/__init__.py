"""BIRCH (Zhang, Ramakrishnan and Livny, SIGMOD 1996). Its first phase is in `_cftree`."""

from fastclust._birch.api import birch, birch_scan
from fastclust._birch.result import BirchResult

__all__ = ["BirchResult", "birch", "birch_scan"]
