"""docs/reference.md is current, and leaves no public name unexplained."""

import inspect
import runpy
from types import SimpleNamespace

import pytest

import fastclust as fc
from tests.interpreter import ROOT

script = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "write_reference.py")))
CLASSES = {name: thing for name, thing in script.PUBLIC.items() if inspect.isclass(thing)}


def unexplained(cls, names):
    """Those with neither a docstring nor an entry in that of the class."""
    known = script.listed(cls, "Attributes") | script.listed(cls, "Internal")
    for each in cls.__mro__:
        known |= {name for name, member in script.members(each).items() if member.__doc__}
    return sorted(name for name in names if name not in known and not name.startswith("_"))


def test_the_page_is_current():
    is_current = script.PAGE.read_text(encoding="utf-8") == script.page()
    assert is_current, "run python scripts/write_reference.py"


def test_every_public_module_is_covered():
    covered = {module.__name__ for module in script.MODULES.values()}
    assert covered == {"fastclust", *(f"fastclust.{name}" for name in fc._SUBMODULES)}


def test_every_public_name_has_a_docstring():
    def is_written(thing):  # a dataclass makes one up from its signature
        return thing.__doc__ and not thing.__doc__.startswith(f"{thing.__name__}(")

    assert [name for name, thing in script.PUBLIC.items() if not is_written(thing)] == []


@pytest.mark.parametrize("name", CLASSES)
def test_every_attribute_is_explained(name):
    cls = CLASSES[name]
    names = {*getattr(cls, "__dataclass_fields__", ()), *script.members(cls)}
    assert unexplained(cls, names) == []


@pytest.mark.parametrize("name", fc.estimators.__all__)
def test_every_fitted_attribute_is_explained(name):
    model = getattr(fc.estimators, name)().fit(fc.datasets.make_blobs(200, 8)[0].round())
    assert unexplained(type(model), [key for key in vars(model) if key.endswith("_")]) == []
