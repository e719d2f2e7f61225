"""The C core's includes point only down, and none of it knows Python."""

import re
from pathlib import Path

import pytest

CSRC = Path(__file__).parents[2] / "csrc"
# From the bottom up. A folder may include itself and any before it.
SHARED = ["simd", "base", "spaces", "neighbors", "items", "spanning"]
# A family may include the shared folders, and only the families that are listed for it.
FAMILIES = {
    "encode": [],
    "centers": [],
    "dbscan": [],
    "linkage": [],
    "birch": ["linkage"],
    "cure": ["linkage"],
    "mixture": ["centers"],
    "communities": [],
    "hdbscan": ["linkage"],
    "rock": ["mixture"],
    "validity": [],
}
ORDER = [*SHARED, *FAMILIES]


def includes(folder, opening):
    pattern = re.compile(rf'^\s*#\s*include\s*{opening}([^">]+)', re.MULTILINE)
    return [
        (path.name, name)
        for path in (CSRC / folder).rglob("*.[ch]")
        for name in pattern.findall(path.read_text(encoding="utf-8"))
    ]


def test_every_folder_has_a_place_in_the_order():
    assert {path.relative_to(CSRC).parts[0] for path in CSRC.rglob("*.[ch]")} == set(ORDER)


@pytest.mark.parametrize("folder", ORDER)
def test_includes_point_down(folder):
    below = set(ORDER[: ORDER.index(folder)])
    allowed = {folder} | below & {*SHARED, *FAMILIES.get(folder, [])}
    found = includes(folder, '"')
    assert found
    assert [(file, name) for file, name in found if name.split("/")[0] not in allowed] == []


@pytest.mark.parametrize("folder", ORDER)
def test_system_headers_are_neither_python_nor_ours(folder):
    for file, name in includes(folder, "<"):
        assert name.split("/")[0] not in {*ORDER, "numpy"}, file
        assert Path(name).name != "Python.h", file


def test_no_two_headers_declare_one_function():
    """The core is a static library, so the linker would take either of them in silence."""
    pattern = re.compile(r"^(?:FC_DECLARE_KERNEL\(.*?, |\w[\w *]*?)\b(fc_\w+)[(,]", re.MULTILINE)
    homes = {}
    for path in CSRC.rglob("*.h"):
        for name in pattern.findall(path.read_text(encoding="utf-8")):
            homes.setdefault(name, set()).add(path.relative_to(CSRC).as_posix())
    assert homes["fc_stage"] == {"base/run.h"}
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
