"""The package's one warning."""

import sys
import warnings
from types import FrameType


class ClusteringWarning(UserWarning):
    """The result is valid, but not quite what was asked for. The message says what to change."""


def warn(message: str) -> None:
    """Warn at the first line outside the package, however deep the call."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "fastclust":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ClusteringWarning, stacklevel=level)
