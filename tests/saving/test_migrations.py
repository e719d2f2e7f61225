"""Records can change, and the files from before still load."""

from dataclasses import field

import pytest

import fastclust as fc
from fastclust._base.record import record
from fastclust._saving import migrations, values
from fastclust._saving.archive import read_archive, write_archive
from tests.saving.write_format_1 import FOLDER

KEPT = FOLDER / "kmeans.npz"


def rewritten(path, change, number=1):
    with KEPT.open("rb") as file:
        archive = read_archive(file, 1)
    change(archive.header["content"]["fields"])
    archive.header["format"] = number
    write_archive(path, archive)
    return path


def test_a_field_added_since_takes_its_default(monkeypatch):
    @record
    class Later(fc.KMeansResult):
        spherical: bool = False
        history: tuple = field(default_factory=tuple)

    today, cost = values.record_class, fc.load(KEPT).cost
    monkeypatch.setattr(values, "record_class", lambda n: Later if n == "kmeans" else today(n))
    monkeypatch.setattr(values, "_field_types", values._field_types.__wrapped__)
    loaded = fc.load(KEPT)
    assert (loaded.spherical, loaded.history, loaded.cost) == (False, (), cost)


def test_a_field_without_a_default_must_be_there(tmp_path):
    with pytest.raises(ValueError, match="invalid fields of kmeans"):
        fc.load(rewritten(tmp_path / "model.npz", lambda fields: fields.pop("cost")))


def test_a_field_from_a_later_version_is_not_dropped(tmp_path):
    with pytest.raises(ValueError, match=r"'spherical'.*upgrade"):
        fc.load(rewritten(tmp_path / "model.npz", lambda fields: fields.update(spherical=True)))


def test_a_file_goes_through_the_migrations_after_its_own_format(tmp_path, monkeypatch):
    cost = fc.load(KEPT).cost

    def rename(state):
        return {"cost" if name == "error" else name: value for name, value in state.items()}

    steps = [{"kmeans": rename}, {}, {"kmeans": lambda state: state | {"cost": 2 * state["cost"]}}]
    monkeypatch.setattr(migrations, "MIGRATIONS", steps)
    path = tmp_path / "model.npz"
    loaded = fc.load(rewritten(path, lambda fields: fields.update(error=fields.pop("cost"))))
    assert loaded.cost == 2 * cost
    assert fc.load(rewritten(path, len, number=3)).cost == 2 * cost
    loaded.save(path)
    assert fc.load(path).cost == 2 * cost
    with pytest.raises(ValueError, match=r"format 5.*up to format 4"):
        fc.load(rewritten(path, len, number=5))
