import dataclasses
import importlib
import json
import math
import os
import pkgutil
import stat
import sys

import numpy as np
import pytest

import fastclust as fc
from fastclust._base.record import Record
from fastclust._saving.kinds import KINDS, record_class
from tests.saving.models import MODELS, NEW, X, answers, mixed, named, points, tree
from tests.state import state

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(model, path):
    model.save(path)
    return fc.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_saved_one(name, path):
    model = MODELS[name][0]()
    loaded = reloaded(model, path)
    assert state(loaded) == state(model)
    assert repr(loaded) == repr(model)
    assert answers(name, loaded) == answers(name, model)


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith(("rock", "dbscan"))])
def test_the_small_models_are_not_all_noise(name):
    fit, new = MODELS[name]
    assert len(set(fit().predict(new))) > 1


@pytest.mark.parametrize("name", ["rock-table", "dbscan", "birch", "cure", "kmeans", "kmedoids"])
def test_column_names_are_kept(name, path):
    fit, new = MODELS[name]
    backwards = named(new).iloc[:, ::-1]
    assert np.array_equal(reloaded(fit(), path).predict(backwards), fit().predict(new))


def test_item_names_and_bins_are_kept(path):
    model = fc.rock(named(mixed(60)), 3, theta=0.4)
    assert repr(reloaded(model, path).describe()) == repr(model.describe())


def test_a_loaded_tree_goes_on_as_if_never_stopped(path):
    unbroken, resumed = tree(), tree()
    for start in (1000, 2000, 3000):
        resumed = reloaded(resumed, path)
        for each in (unbroken, resumed):
            each.insert(points(200, start) * start / 1000)
    assert resumed.threshold > tree().threshold
    assert state(resumed) == state(unbroken)


@pytest.mark.parametrize("method", ["kmeans", "kmedians", "kmedoids", "divisive", "cure"])
@pytest.mark.parametrize("make_state", [np.random.default_rng, np.random.RandomState, np.int64])
def test_any_random_state_can_be_saved(method, make_state, path):
    model = getattr(fc, method)(X, 3, random_state=make_state(1))
    assert np.array_equal(reloaded(model, path).predict(NEW), model.predict(NEW))


def with_params(**params):
    model = fc.kmeans(X, 3)
    return dataclasses.replace(model, params=model.params | params)


def test_every_type_of_value_comes_back(path):
    model = with_params(
        numbers=(1, 1.0, True, -0.0, 5e-324, 10**40, math.inf, -math.inf, math.nan, None),
        text=("", "\0", "\ud800", "é" * 3, "</script>"),
        keys={1: "one", (2, ("a", None)): {"array": 0}},
        arrays=(np.arange(6).reshape(2, 3).T, np.empty((0, 2)), np.array(True), X[::2, 0]),
        times=(np.array(["2020-02-29"], "M8[D]"), np.array([1], "m8[ns]")),
    )
    assert state(reloaded(model, path)) == state(model)


def test_a_loaded_result_is_read_only(path):
    loaded = reloaded(fc.kmeans(X, 3), path)
    with pytest.raises(ValueError, match="read-only"):
        loaded.centers[0] = 0


def test_numpy_reads_the_file_without_pickle(path):
    model = fc.kmeans(X, 3)
    model.save(path)
    with np.load(path, allow_pickle=False) as arrays:
        header = json.loads(arrays["fastclust"].tobytes())
        assert (header["format"], header["content"]["record"]) == (1, "kmeans")
        labels = arrays[str(header["content"]["fields"]["labels"]["array"])]
    assert np.array_equal(labels, model.labels)


def test_the_name_is_used_as_given_and_the_bytes_repeat(tmp_path):
    for name in ("first", "second.model"):
        fc.kmeans(X, 3).save(str(tmp_path / name))
    assert sorted(os.listdir(tmp_path)) == ["first", "second.model"]
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second.model").read_bytes()


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_no_other(path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        fc.kmeans(X, 3).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_what_the_format_cannot_hold_is_refused_before_writing(path):
    with pytest.raises(TypeError, match=r"KMeansResult.params\['hook'\].* function"):
        with_params(hook=lambda: None).save(path)
    assert not path.exists()


def test_a_bad_path_is_named(tmp_path):
    model = fc.kmeans(X, 3)
    with pytest.raises(FileNotFoundError, match=r"absent.*model\.npz"):
        model.save(tmp_path / "absent" / "model.npz")
    with pytest.raises(ValueError, match="not a regular file"):
        model.save(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        fc.load(tmp_path / "absent")


@posix_only
def test_saving_over_a_file_keeps_its_links_and_permissions(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    fc.kmeans(X, 3).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert fc.load(path).n_clusters == 3


def test_the_table_of_kinds_has_every_record():
    def is_local(module_name):  # a result on Dask is saved as the local one
        return module_name.startswith("fastclust.") and "dask" not in module_name

    for module in pkgutil.walk_packages(fc.__path__, "fastclust."):
        if is_local(module.name) and "._" in module.name:
            importlib.import_module(module.name)
    pending, leaves = [Record], set()
    while pending:
        cls = pending.pop()
        children = [c for c in cls.__subclasses__() if is_local(c.__module__)]
        pending += children
        if not children:
            leaves.add(cls)
    never_saved = {"ExemplarDescription", "Features", "Graph", "RandomComparison", "Sets"}
    assert {cls.__name__ for cls in leaves - set(map(record_class, KINDS))} == never_saved
