"""Named arrays in an .npz file that says what it holds, and in which version of its format."""

import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from housecall.core.errors import HousecallError
from housecall.core.files import write_whole

Floats = NDArray[np.float32]
Weights = dict[str, Floats]

MOST_BYTES = 512 * 2**20  # unpacked; several times a routing policy that carries its whole history
_HEADER = "header.json"
_UNZIPPING = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_DAMAGE = (*_UNZIPPING, KeyError, MemoryError, OverflowError, TypeError, ValueError, TokenError, SyntaxError)


def pack(kind: str, version: int, arrays: Mapping[str, NDArray[Any]], notes: Mapping[str, Any] | None = None) -> bytes:
    """The same arrays and notes always give the same bytes. `notes` is anything that JSON can hold."""
    header = {"kind": kind, "version": version, "arrays": sorted(arrays), "notes": notes or {}}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False), zipfile.ZIP_DEFLATED)
        for name, array in sorted(arrays.items()):
            written = io.BytesIO()
            np.save(written, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), written.getvalue(), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def unpack(data: bytes, kind: str, version: int, where: str) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and the notes. Raises HousecallError, naming `where`, unless it is a `kind` of at most `version`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise HousecallError(f"{where} unpacks to more than {MOST_BYTES >> 20} MiB.")
            header = json.loads(archive.read(_HEADER))
            if header["kind"] != kind:
                raise HousecallError(f"{where} holds a {str(header['kind'])[:40]}, not a {kind}.")
            if header["version"] > version:
                raise HousecallError(f"{where} was written by a newer Housecall. Upgrade to read it.")
            arrays = {
                name: np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                for name in header["arrays"]
            }
            return arrays, dict(header["notes"])
    except _DAMAGE:
        raise HousecallError(f"{where} is not a {kind}, or is damaged.") from None


def read_file(path: Path) -> bytes:
    """Raises HousecallError."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # a pipe has none
            content = b"" if size > MOST_BYTES else file.read(size or MOST_BYTES)  # what is cut short is damaged
    except OSError as error:
        raise HousecallError(f"Cannot read {path}: {error.strerror}.") from None
    if size > MOST_BYTES:
        raise HousecallError(f"{path} is larger than {MOST_BYTES >> 20} MiB.")
    return content


def write_file(path: Path, data: bytes, *, private: bool = False) -> None:
    """What was there stays until the new file is whole. Raises HousecallError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data, private=private)
    except OSError as error:
        raise HousecallError(f"Cannot write {path}: {error.strerror}.") from None
