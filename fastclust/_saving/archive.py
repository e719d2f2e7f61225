"""The container: an uncompressed .npz of one JSON header and numbered arrays, with a checksum.

The checksum is the zip file's comment, and covers every byte before it. So a damaged file is
refused before anything is parsed.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fastclust._base.record import expect

ARRAY_KINDS = "biufmM"
_HEADER = "fastclust.npy"
_FIRST_NAME_AT = 30  # in any zip file
_CHECKSUM_BYTES = 64  # SHA-256 in hexadecimal
_CHUNK_BYTES = 1 << 20


class Archive(NamedTuple):
    header: Any
    arrays: list[NDArray[Any]]


def write_archive(path: str | os.PathLike[str], archive: Archive) -> None:
    text = json.dumps(archive.header, allow_nan=False, separators=(",", ":"))
    members = {_HEADER: np.frombuffer(text.encode("ascii"), np.uint8)}
    members |= {f"{number}.npy": array for number, array in enumerate(archive.arrays)}
    with _replacing(Path(path)) as file:
        with zipfile.ZipFile(file, "w") as zipped:
            zipped.comment = bytes(_CHECKSUM_BYTES)
            for name, array in members.items():
                with zipped.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    portable = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
                    npy.write_array(member, portable, version=(1, 0), allow_pickle=False)
        file.write(checksum(file))


def read_archive(file: BinaryIO, newest_format: int) -> Archive:
    if not file.read(_FIRST_NAME_AT + len(_HEADER)).endswith(_HEADER.encode()):
        raise ValueError("it is not a file that fastclust saved")
    if checksum(file) != file.read():
        raise ValueError("it is cut short or altered (its checksum does not match)")
    n_bytes = file.tell()
    with zipfile.ZipFile(file) as zipped:
        # With these two, reading takes no more memory than the file's size.
        members = zipped.infolist()
        expect(all(member.compress_type == zipfile.ZIP_STORED for member in members), "compression")
        expect(sum(member.compress_size for member in members) < n_bytes, "sizes of the arrays")
        header = json.loads(_parse_array(zipped.read(_HEADER)).tobytes())
        expect(type(header["format"]) is int and header["format"] >= 1, "format number")
        if header["format"] > newest_format:
            raise ValueError(
                f"it is in format {header['format']}, and this fastclust reads up to format "
                f"{newest_format}: upgrade fastclust"
            )
        arrays = [_parse_array(zipped.read(f"{n}.npy")) for n in range(len(members) - 1)]
    return Archive(header, arrays)


def checksum(file: BinaryIO) -> bytes:
    """The checksum that the file should end with. Leaves the position where that starts."""
    left = file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES
    file.seek(0)
    digest = hashlib.sha256()
    while left > 0:
        digest.update(file.read(min(left, _CHUNK_BYTES)))
        left -= _CHUNK_BYTES
    return digest.hexdigest().encode()


def _parse_array(member: bytes) -> NDArray[Any]:
    """A view of the bytes. NumPy's own reader would allocate whatever shape they claim."""
    stream = io.BytesIO(member)
    expect(npy.read_magic(stream) == (1, 0), "array header")
    shape, by_columns, dtype = npy.read_array_header_1_0(stream)
    expect(dtype.kind in ARRAY_KINDS and not by_columns, "type of array")
    array = np.frombuffer(member, dtype, offset=stream.tell()).reshape(shape)
    expect(dtype.kind != "b" or array.view(np.uint8).max(initial=0) <= 1, "array of flags")
    return np.require(array, dtype.newbyteorder("="), ["ALIGNED"])


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole and on disk."""
    target = path.resolve()  # a link stays a link
    if target.exists() and not target.is_file():
        raise ValueError(f"can't save to {str(path)!r}: it exists and is not a regular file")
    temporary = target.with_name(f".fastclust-{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("x+b") as file:
            if target.exists():
                shutil.copymode(target, temporary)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
