"""Writes docs/reference.md from the docstrings, which are in NumPy's style.

A class names under "Internal" the attributes that are no part of its interface.
"""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from fastclust._base.kept import kept

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = {
    prefix: importlib.import_module(prefix.replace("fc", "fastclust", 1))
    for prefix in ("fc", "fc.metrics", "fc.plot", "fc.datasets", "fc.estimators", "fc.dask")
}
PUBLIC = {
    f"{prefix}.{name}": getattr(module, name)
    for prefix, module in MODULES.items()
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name.lower()))
}
HEAD = """# Reference

Every public name, with `import fastclust as fc`. The [glossary](glossary.md) explains the terms.
`python scripts/write_reference.py` writes this page from the docstrings."""


def sections(thing: Any) -> dict[str, str]:
    """A docstring's text by heading. The opening has the heading ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def entries(section: str) -> Iterator[tuple[list[str], str, str]]:
    """The names, type and text of each entry. A sentence among them has no names."""
    for head, body in re.findall(r"^(\S.*)((?:\n +.*)*)", section, re.M):
        names, _, kind = head.partition(" : ")
        if re.fullmatch(r"[*\w]+(, [*\w]+)*", names):
            yield names.split(", "), kind, " ".join(body.split())
        else:
            yield [], "", " ".join((head + body).split())


def own_classes(cls: type) -> list[type]:
    """It and its private bases, which have no entry of their own."""
    shown = {base for public in public_bases(cls) for base in PUBLIC[public].__mro__}
    return [c for c in cls.__mro__ if c.__module__.startswith("fastclust") and c not in shown]


def public_bases(cls: type) -> list[str]:
    return [name for name, other in PUBLIC.items() if any(other is c for c in cls.__mro__[1:])]


def listed(cls: type, heading: str) -> set[str]:
    texts = (sections(each).get(heading, "") for each in cls.__mro__)
    return {name for text in texts for names, _, _ in entries(text) for name in names}


def members(cls: type) -> dict[str, Any]:
    """Its public methods and properties, by name."""
    found = {name: value for c in own_classes(cls)[::-1] for name, value in vars(c).items()}
    return {
        name: getattr(cls, name)
        for name, value in sorted(found.items())
        if inspect.isfunction(value)
        or type(value) in (classmethod, property, cached_property, kept)
        if not name.startswith("_") and name not in listed(cls, "Internal")
    }


def signature(name: str, function: Any) -> str:
    """Without annotations, whose text depends on the version of Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = re.sub(r"<function (\w+) at \w+>", r"fc.\1", f"{name}{inspect.Signature(bare)}")
    return "```text\n" + textwrap.fill(text, 100, subsequent_indent="    ") + "\n```"


def bullet(names: list[str], kind: str, text: str) -> str:
    head = ", ".join(f"`{name}`" for name in names) + (f" ({kind})" if kind else "")
    return "- " + ": ".join(filter(None, [head, text]))


def describe(parts: dict[str, str]) -> Iterator[str]:
    for heading, text in parts.items():
        if heading == "Examples":
            yield f"```pycon\n{text}\n```"
        elif heading in ("Parameters", "Attributes") or (heading == "Returns" and " : " in text):
            yield f"**{heading}**\n\n" + "\n".join(bullet(*entry) for entry in entries(text))
        elif heading == "Returns":
            yield "**Returns** " + " ".join(text.replace("\n    ", ": ", 1).split())
        elif heading != "Internal":
            yield f"**{heading}**\n\n{text}" if heading else text


def describe_class(name: str, cls: type) -> Iterator[str]:
    if inspect.isfunction(vars(cls).get("__init__")) and not hasattr(cls, "__dataclass_fields__"):
        yield signature(name, cls)
    attributes = [sections(each).get("Attributes", "") for each in own_classes(cls)]
    methods = {key: value for key, value in members(cls).items() if callable(value)}
    for key, value in members(cls).items():
        if key not in methods and key not in listed(cls, "Attributes"):
            attributes.append(f"{key}\n" + textwrap.indent(sections(value)[""], " "))
    parts = sections(cls) | ({"Attributes": "\n".join(attributes)} if any(attributes) else {})
    yield from describe(dict(sorted(parts.items(), key=lambda part: part[0] == "Examples")))
    yield from (f"It also has all that {link(base)} has." for base in public_bases(cls))
    for key, method in methods.items():
        yield f"#### {cls.__name__}.{key}"
        yield signature(key, method)
        yield from describe(sections(method))


def link(name: str) -> str:
    return f"[`{name.rpartition('.')[2]}`](#{name.replace('.', '').lower()})"


def blocks() -> Iterator[str]:
    yield HEAD
    for prefix, module in MODULES.items():
        names = [name for name in PUBLIC if name.rpartition(".")[0] == prefix]
        yield from (f"## {module.__name__}", sections(module)[""], ", ".join(map(link, names)))
        for name in names:
            yield f"### {name}"
            if inspect.isclass(PUBLIC[name]):
                yield from describe_class(name, PUBLIC[name])
            else:
                yield from (signature(name, PUBLIC[name]), *describe(sections(PUBLIC[name])))


def page() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
