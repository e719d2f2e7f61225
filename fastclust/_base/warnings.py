"""The package's one warning."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_is_muted = ContextVar("is_muted", default=False)


class ClusteringWarning(UserWarning):
    """The result is valid, but not quite what was asked for. The message says what to change."""


@contextmanager
def muted() -> Iterator[None]:
    """For trial fits that the user never sees. Unlike a filter, it leaves other threads alone."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def warn(message: str) -> None:
    """Warn at the first line outside the package, however deep the call."""
    if _is_muted.get():
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "fastclust":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ClusteringWarning, stacklevel=level)
