"""The checked options of a CF tree."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict, get_args

from fastclust._base.parameters import check_choice, check_integer, check_memory, check_real
from fastclust._base.run import UNLIMITED
from fastclust._base.types import Memory
from fastclust._inputs.points import LARGEST_VALUE
from fastclust._native.birch import least_memory
from fastclust._native.run import format_bytes

DEFAULT_ENTRIES = 5_000
DEFAULT_NODE = 50
LARGEST_NODE = 2_048  # a split compares all pairs of a node, and can't be interrupted
Absorb: TypeAlias = Literal["radius", "diameter"]
Distance: TypeAlias = Literal["D0", "D1", "D2", "D3", "D4"]


class TreeOptions(TypedDict, total=False):
    """The keywords of `CFTree`."""

    threshold: float
    max_entries: int | None
    memory: Memory
    branching: int
    leaf_size: int
    page_size: int | None
    absorb: Absorb
    distance: Distance


DISTANCES = get_args(Distance)
NAMES = tuple(TreeOptions.__annotations__)


def check_options(given: dict[str, Any]) -> dict[str, Any]:
    """Plain values for all of NAMES, with the default entry limit where nothing else bounds it."""
    options: dict[str, Any] = dict.fromkeys(NAMES)
    options["threshold"] = check_real(given["threshold"], "threshold", high=LARGEST_VALUE**1.1)
    for name in ("branching", "leaf_size"):
        options[name] = check_integer(given[name], name, 2, LARGEST_NODE)
    options["absorb"] = check_choice(given["absorb"], "absorb", get_args(Absorb))
    options["distance"] = check_choice(given["distance"], "distance", DISTANCES)
    if given["page_size"] is not None:
        options["page_size"] = check_integer(given["page_size"], "page_size")
        if options["branching"] != DEFAULT_NODE or options["leaf_size"] != DEFAULT_NODE:
            raise ValueError("page_size sets branching and leaf_size: give either it or them")
    if given["memory"] is not None:
        options["memory"] = check_memory(given["memory"])
    if given["max_entries"] is not None:
        options["max_entries"] = check_integer(given["max_entries"], "max_entries", 1, UNLIMITED)
    elif options["threshold"] == 0 and options["memory"] is None:
        options["max_entries"] = DEFAULT_ENTRIES
    return options


def node_sizes(options: dict[str, Any], n_columns: int) -> tuple[int, int]:
    """(branching, leaf_size). As in the paper, a page holds (N, LS, SS) entries of 8-byte numbers:
    each with a pointer in an inner node, and with two pointers for the whole of a leaf.
    """
    page = options["page_size"]
    if page is None:
        return options["branching"], options["leaf_size"]
    entry = 8 * (n_columns + 2)
    if page < 2 * (entry + 8):
        raise ValueError(
            f"page_size must be at least {2 * (entry + 8)} bytes to hold two entries of "
            f"{n_columns} columns, not {page}"
        )
    return min(page // (entry + 8), LARGEST_NODE), min((page - 16) // entry, LARGEST_NODE)


def native_options(options: dict[str, Any], n_columns: int) -> dict[str, int]:
    """The C core's fc_cf_options."""
    branching, leaf_size = node_sizes(options, n_columns)
    return {
        "n_columns": n_columns,
        "max_entries": options["max_entries"] or UNLIMITED,
        "memory": options["memory"] or UNLIMITED,
        "branching": branching,
        "leaf_size": leaf_size,
        "distance": DISTANCES.index(options["distance"]),
        "by_diameter": options["absorb"] == "diameter",
        "has_guards": options["threshold"] == 0,
    }


def require_memory(native: dict[str, int]) -> None:
    needed = least_memory(native)
    if needed > native["memory"]:
        raise MemoryError(
            f"a CF tree of {native['n_columns']} columns needs at least {format_bytes(needed)}, "
            f"and the memory budget is {format_bytes(native['memory'])}. Raise `memory`, or lower "
            "`branching` and `leaf_size`."
        )
