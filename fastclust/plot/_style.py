"""Colours, axes and text that all plots share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.ticker import FixedLocator, Formatter
from matplotlib.transforms import ScaledTranslation

from fastclust._base.tables import shorten
from fastclust._base.types import Floats

NOISE, BLUE, ORANGE = "#b4b4b4", "#1f77b4", "#d95f02"
# Twenty paired hues, the dark ones first, without the greys that stand for noise.
PALETTE: Floats = colormaps["tab20"](
    [i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]
)
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 40
_MOST_TICKS = 25


def open_axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def ink(ax: Axes) -> str:
    """A neutral colour that stands out from what lies behind the axes, be that light or dark."""
    red, green, blue, opacity = to_rgba(ax.get_facecolor())
    if not opacity:  # the page shows through, and the text was chosen to suit it
        red, green, blue = 1 - np.array(to_rgba(rcParams["text.color"])[:3])
    return "#333333" if 0.3 * red + 0.59 * green + 0.11 * blue > 0.5 else "#e0e0e0"


def color_of(cluster: Any) -> Any:
    return PALETTE[cluster % len(PALETTE)]


def short(name: Any) -> str:
    return shorten(name, _LONGEST_NAME)


def name_bands(axis: Axis, edges: Floats, names: Sequence[Any], **style: Any) -> None:
    """A tick in the middle of each band, but for those that would crowd the one before."""
    middles, room = (edges[:-1] + edges[1:]) / 2, (edges[-1] - edges[0]) / _MOST_TICKS
    kept = [len(middles) - 1]
    for band in reversed(range(len(middles) - 1)):
        if middles[kept[-1]] - middles[band] >= room:
            kept.append(band)
    name_ticks(axis, middles[kept], [short(names[band]) for band in kept], **style)


def name_ticks(axis: Axis, places: Any, names: Sequence[str], **style: Any) -> None:
    """Ticks are slow to make, so that is left until they are needed."""
    axis.set_major_locator(FixedLocator(places))
    axis.set_major_formatter(_Names(dict(zip(places, names, strict=True))))
    axis.set_tick_params(**{"labelsize": "small", **style})


class _Names(Formatter):
    """User text by place, drawn as typed."""

    def __init__(self, names: dict[float, str]) -> None:
        self.names = names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.names.get(x, "")

    def format_ticks(self, values: list[float]) -> list[str]:
        """New ticks don't inherit `parse_math`, nor do those of axes that share this one."""
        assert isinstance(self.axis, Axis)
        for ax in {self.axis.axes, *self.axis.axes.figure.figure.axes}:
            for axis in (ax.xaxis, ax.yaxis):
                if axis.get_major_formatter() is self:
                    for tick in axis.get_major_ticks(len(values)):
                        tick.label1.update(AS_TYPED)
                        tick.label2.update(AS_TYPED)
        return super().format_ticks(values)


def legend_below(ax: Axes, keys: list[Any]) -> None:
    """Under the axis title, where it hides no data."""
    if keys:
        below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)  # inches
        place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        ax.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False, **place)


def remark(ax: Axes, *parts: str) -> None:
    """Says what the picture leaves out, above its right corner."""
    ax.set_title("; ".join(filter(None, parts)), loc="right", fontsize="small", alpha=0.65)


def part_of(n_shown: int, total: int, what: str = "rows") -> str:
    return f"{n_shown:,} of {total:,} {what}" if n_shown < total else ""


def thin_curve(values: Floats, most: int) -> tuple[Floats, Floats]:
    """Evenly spaced points of a sorted curve, with their places from 0 to 1."""
    places = np.linspace(0, 1, max(2, min(most, len(values))))
    return places, values[np.round(places * (len(values) - 1)).astype(np.intp)]
