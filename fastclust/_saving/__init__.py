"""Saves results and trees to one .npz file, and loads them back. docs/saving.md has the format."""

from __future__ import annotations

import os
from typing import Any

from fastclust._base import VERSION
from fastclust._saving.archive import Archive, read_archive, write_archive
from fastclust._saving.migrations import newest_format
from fastclust._saving.values import Decoder, Encoder


def save(saved: object, path: str | os.PathLike[str]) -> None:
    """Write a record or a tree. On any failure, a file already at `path` is left as it was."""
    encoder = Encoder()
    content = encoder.encode(saved, type(saved).__name__)
    header = {"format": newest_format(), "fastclust": VERSION, "content": content}
    write_archive(path, Archive(header, encoder.arrays))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result or a `CFTree` that its `save` method wrote.

    The file holds only arrays and JSON, so loading runs no code from it.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    An object of the class that was saved. A result predicts as it did, and a tree goes on as if
    it had never stopped.

    Raises
    ------
    ValueError
        If the file is cut short, altered, not fastclust's, or in a newer format.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.kmeans([[0.0], [1.0], [2.0], [10.0], [11.0]], 2).save("model.npz")
    >>> fc.load("model.npz").predict([[0.5], [9.0]]).tolist()
    [0, 1]
    """
    with open(os.fspath(path), "rb") as file:
        try:
            return _decode(read_archive(file, newest_format()))
        except MemoryError:
            raise
        except Exception as error:
            # Only a file with a right checksum and wrong contents raises other than ValueError.
            cause = error if type(error) is ValueError else f"invalid contents ({error!r})"
            raise ValueError(f"can't load {os.fspath(path)!r}: {cause}") from error


def _decode(archive: Archive) -> Any:
    content = archive.header["content"]
    if not content.keys() & {"record", "tree"}:
        raise ValueError("it holds neither a result nor a tree")
    return Decoder(archive.arrays, archive.header["format"]).decode(content)
