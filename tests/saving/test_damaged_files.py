"""A damaged file gets a ValueError. One that is let through must be safe to use."""

import contextlib
import functools
import io
import json
import math
import os
import pickle
import random
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fastclust as fc
from fastclust._saving.archive import Archive, checksum, read_archive, write_archive
from tests.saving.models import MODELS, answers

TRIALS = int(os.environ.get("DAMAGE_TRIALS", "60"))
ODD_VALUES = [
    *(None, True, -1, 0, 1, 2, 1000, 2**31 - 1, 2**31, 2**63, 10**400, -0.5, 1e300, "", "cosine"),
    *([], [[]], ["a"], {}, {"dict": []}, {"float": "nan"}, {"float": "inf"}, {"array": 10**6}),
]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # most of a small file's time
    return tmp_path / "damaged.npz"


@functools.cache
def sound_bytes(name):
    with tempfile.TemporaryDirectory() as folder:
        MODELS[name][0]().save(file := Path(folder, "sound.npz"))
        return file.read_bytes()


def sound_archive(name):
    return read_archive(io.BytesIO(sound_bytes(name)), 1)


def assert_refused(path, message):
    with pytest.raises(ValueError, match=f"can't load .*damaged.npz.*({message})"):
        fc.load(path)


@pytest.mark.parametrize("name", ["kmeans", "rock-table", "tree"])
def test_any_change_of_bytes_is_noticed(name, path):
    whole, rng = sound_bytes(name), random.Random(name)
    edges = [*range(48), *range(len(whole) - 96, len(whole))]
    for at in edges + rng.sample(range(len(whole)), 50):
        flipped = bytes([whole[at] ^ 1 << rng.randrange(8)])
        before, after = whole[:at], whole[at + 1 :]
        for damaged in (before, before + after, before + flipped + after, whole + before + b"\n"):
            path.unlink(missing_ok=True)  # overwriting waits for the disk
            path.write_bytes(damaged)
            assert_refused(path, "cut short or altered" if at > 43 else "altered|not a file that")


def test_foreign_files(path):
    for content in (b"", b"x,y\n1,2\n", pickle.dumps(MODELS["kmeans"][0]())):
        path.write_bytes(content)
        assert_refused(path, "not a file that fastclust saved")
    np.savez(path, labels=np.arange(3))
    assert_refused(path, "not a file that fastclust saved")


def test_a_newer_format_asks_for_an_upgrade(path):
    write_archive(path, Archive({"format": 2, "all else": "may differ"}, [np.array(["text"])]))
    assert_refused(path, "format 2.*upgrade")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"record": "os.system", "fields": {}}, "doesn't know"),
        ({"record": "fastclust._centers.kmeans.KMeansResult", "fields": {}}, "doesn't know"),
        ({"record": "kmeans", "fields": {}}, "invalid fields of kmeans"),
        ({"tree": 3}, "invalid"),
        ({"dict": []}, "neither a result nor a tree"),
        (None, "invalid"),
    ],
)
def test_a_file_cannot_choose_what_is_built(content, message, path):
    write_archive(path, Archive({"format": 1, "content": content}, []))
    assert_refused(path, message)


def as_npy(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


def write_members(path, changes, compression=zipfile.ZIP_STORED):
    """A sound k-means file with some members replaced, and a right checksum."""
    with zipfile.ZipFile(io.BytesIO(sound_bytes("kmeans"))) as source, path.open("w+b") as file:
        with zipfile.ZipFile(file, "w", compression) as target:
            target.comment = source.comment
            for name in source.namelist():
                target.writestr(name, changes.get(name, source.read(name)))
        file.write(checksum(file))


VAST = as_npy(np.int32([1])).replace(b"(1,), }" + b" " * 12, b"(%d,), }" % 10**12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"0.npy": as_npy(np.array([{}]))}, "type of array"),
        ({"0.npy": as_npy(np.uint8([2]).view(bool))}, "flags"),
        ({"0.npy": VAST}, "shape"),
        ({"fastclust.npy": as_npy(np.frombuffer(b"[" * 100_000, np.uint8))}, "invalid contents"),
        ({"fastclust.npy": as_npy(np.frombuffer(b"{", np.uint8))}, "invalid contents"),
    ],
    ids=["pickled objects", "flag of 2", "vast shape", "deep JSON", "broken JSON"],
)
def test_members_that_are_not_what_they_claim(changes, message, path):
    write_members(path, {})
    assert fc.load(path).n_clusters == 3
    write_members(path, changes)
    assert_refused(path, message)


def test_compressed_members_are_not_unpacked(path):
    write_members(path, {}, zipfile.ZIP_DEFLATED)
    assert_refused(path, "compression")


def places(node):
    """Each (container, key) in a tree of JSON."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def spoil_header(header, rng):
    everywhere = list(places(header["content"]))
    # Long lists of names would otherwise take most of the draws.
    in_fields = [(node, key) for node, key in everywhere if isinstance(node, dict)]
    node, key = rng.choice(rng.choice([everywhere, in_fields]))
    other, other_key = rng.choice(everywhere)
    changes = [rng.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))]
    if isinstance(node[key], int | float):
        changes += [node[key] + 1, node[key] - 1, node[key] * 100]
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = rng.choice(changes)
    return f"{key!r} changed"


def spoil_array(array, rng):
    if array.size and array.dtype.kind in "if" and rng.random() < 0.6:
        spoilt, cell = array.copy(), rng.randrange(array.size)
        values = [-2, -1, 0, array.flat[cell] + 1, array.max() + 1, array.size, 2**31 - 1]
        values += [math.nan, math.inf, np.finfo(array.dtype).max] if array.dtype.kind == "f" else []
        spoilt.flat[cell] = rng.choice(values)
        return spoilt
    reshaped = [array[:0], array[:-1], array[1:], array[::-1], array[..., :-1], array.T]
    reshaped += [np.concatenate([array, array]), array[None], array.ravel(), np.zeros_like(array)]
    with np.errstate(all="ignore"):
        return rng.choice([*reshaped, array.astype(rng.choice(["i1", "i4", "i8", "f4", "f8"]))])


def use(name, model):
    """All that a user would do next. A model that is wrong may refuse its data or its budget."""
    repr(model)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError, MemoryError):
        given = answers(name, model)
        assert all(-1 <= label < model.n_clusters for label in given.get("predictions", []))
        if isinstance(model, fc.CFTree):
            model.cluster(2)
        elif hasattr(model, "describe"):
            repr(model.describe())


@pytest.mark.parametrize("name", MODELS)
def test_wrong_contents_under_a_right_checksum(name, path):
    n_refused = 0
    for trial in range(TRIALS):
        rng = random.Random(f"{name} {trial}")
        header, arrays = sound_archive(name)
        if arrays and rng.random() < 0.5:
            number = rng.randrange(len(arrays))
            arrays[number], change = spoil_array(arrays[number], rng), f"array {number} changed"
        else:
            change = spoil_header(header, rng)
        path.unlink(missing_ok=True)
        write_archive(path, Archive(header, arrays))
        try:
            model = fc.load(path)
        except ValueError:
            n_refused += 1
            continue
        try:
            use(name, model)
        except Exception as error:
            error.add_note(f"trial {trial} loaded with {change}")
            raise
    assert n_refused > TRIALS // 5
