"""A bundle's files by name, whether they lie in a folder or in an archive."""

import codecs
import gzip
import io
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import charset_normalizer

from housecall.core.errors import BundleError

GIB = 1024**3
MAX_FILES = 20_000  # a large namespace has a few thousand logs and manifests
MAX_BYTES = 16 * GIB  # thirty million rows of CSV take about five
# Repetitive logs shrink a few hundred times; only filler nears deflate's ceiling of 1,032.
MOST_PIPED = 256 * 2**20  # a pipe may never end
MAX_RATIO = 500
RATIO_FLOOR = GIB // 4  # below this, any ratio is harmless
_CHUNK = 1024**2

ENCODING_SAMPLE = 4 * _CHUNK
UTF8 = "utf-8-sig"
_CODECS = {"utf_8": UTF8, "utf_16": "utf-16", "cp1252": "cp1252"}

# Text has a few control characters at most: Docker's stream headers make a tenth of a log of short lines.
BINARY_SAMPLE = 65_536
CONTROL_SHARE = 0.3
# Compressed data is a tenth control characters too, but much of it is not UTF-8 either.
MIXED_CONTROL_SHARE, MIXED_UNDECODED_SHARE = 0.03, 0.2
_CONTROLS = bytes(sorted(set(range(32)) - set(b"\b\t\n\f\r\x1b")))
_PACKED = (b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass
class Files:
    paths: dict[str, Path] = field(default_factory=dict)  # by name within the bundle, with forward slashes
    refused: dict[str, str] = field(default_factory=dict)  # name to reason


@contextmanager
def open_files(path: Path) -> Iterator[Files]:
    """An archive is unpacked into a private folder under numbered names, so no member can choose where it lands."""
    if path.is_dir():
        yield _list_folder(path)
        return
    if not path.is_file():
        raise BundleError("there is no such file or folder")
    with TemporaryDirectory(prefix="housecall-") as folder:
        try:
            files = _Unpacker(Path(folder), path.stat().st_size).unpack(path)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            raise BundleError(f"the archive cannot be unpacked: {error}") from None
        yield files


def encoding_of(path: Path) -> str:
    """Raises BundleError if the file is not text."""
    with path.open("rb") as file:
        return _encoding(file.read(ENCODING_SAMPLE))


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    """It is opened once, so a pipe will do. Raises BundleError if it is too large, or not text."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # a pipe has none
        most_bytes = most_bytes if size else min(most_bytes, MOST_PIPED)
        content = b"" if size > most_bytes else file.read() if size else file.read(most_bytes + 1)
    if max(size, len(content)) > most_bytes:
        raise BundleError(f"it is larger than {most_bytes >> 20:,} MiB")
    return io.TextIOWrapper(io.BytesIO(content), _encoding(content[:ENCODING_SAMPLE]), "replace").read()


def _encoding(sample: bytes) -> str:
    _require_text(sample)
    if len(sample) == ENCODING_SAMPLE:  # end on a whole character, in UTF-8 and UTF-16 alike
        sample = sample[: (sample.rfind(b"\n") + 1) // 2 * 2]
    # The first that fits is taken, with no scoring: colour codes and hex dumps score as a wrong encoding.
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=list(_CODECS), threshold=100, steps=1, chunk_size=128, preemptive_behaviour=False
    )
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _CODECS.items() if name in fitting), UTF8)


def _require_text(start: bytes) -> None:
    if start.startswith(_PACKED):
        raise BundleError("it is a workbook, an archive or Parquet, not text; unpack it or save it as text")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    sample = start.strip(b"\0")[:BINARY_SAMPLE]  # rotating a log in place pads it with zeros
    size = max(len(sample), 1)
    controls = (len(sample) - len(sample.translate(None, _CONTROLS))) / size
    undecoded = sample.decode(errors="replace").count("\ufffd") / size
    if controls > CONTROL_SHARE or (controls > MIXED_CONTROL_SHARE and undecoded > MIXED_UNDECODED_SHARE):
        raise BundleError("it is binary, not text; export it as UTF-8 text")


def _is_litter(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in _LITTER


def _list_folder(root: Path) -> Files:
    def unreadable(error: OSError) -> None:
        files.refused[Path(error.filename).relative_to(root).as_posix()] = error.strerror or "cannot be listed"

    files, seen = Files(), 0
    for folder, subfolders, names in os.walk(root, onerror=unreadable):
        subfolders[:] = [name for name in subfolders if not _is_litter(name)]
        if (seen := seen + len(names) + len(subfolders)) > MAX_FILES:
            raise BundleError(f"it holds more than {MAX_FILES:,} files; name the folder of one bundle")
        for path in (Path(folder, name) for name in names + subfolders if not _is_litter(name)):
            name = _printable(path.relative_to(root).as_posix())
            if path.is_file():
                files.paths[name] = path
            elif path.is_symlink() or not path.is_dir():
                files.refused[name] = "not a regular file, nor a link to one"
    if sum(path.stat().st_size for path in files.paths.values()) > MAX_BYTES:
        raise BundleError(f"it is larger than {MAX_BYTES // GIB} GiB; export a shorter window")
    return files


def _printable(name: str) -> str:
    """A name that is not UTF-8 arrives with lone surrogates, which cannot be stored."""
    return name.encode(errors="replace").decode()


class _Unpacker:
    def __init__(self, folder: Path, packed_size: int) -> None:
        self.folder = folder
        self.limit = min(MAX_BYTES, max(RATIO_FLOOR, packed_size * MAX_RATIO))
        self.files = Files()
        self.members = 0
        self.size = 0

    def unpack(self, path: Path) -> Files:
        with path.open("rb") as packed:
            start = packed.read(262)
            packed.seek(0)
            if start.startswith(b"PK"):
                self._zip(packed)
            elif start.startswith(b"\x1f\x8b"):
                self._tar(gzip.GzipFile(fileobj=packed))
            elif start.endswith(b"ustar"):  # a browser may have removed the gzip layer
                self._tar(packed)
            else:
                raise BundleError("a bundle is a folder, a .zip or a .tar.gz; put this file in a folder and name that")
        return self.files

    def _zip(self, packed: IO[bytes]) -> None:
        with zipfile.ZipFile(packed) as archive:
            members = archive.infolist()
            for member in members:
                self._count(member.file_size)
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # Python unpacks the other methods with no bound on memory.
                    raise BundleError("the archive is not compressed with deflate; unpack it and name the folder")
            for member in members:
                regular = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
                if member.filename and not member.is_dir() and (target := self._place(member.filename, regular)):
                    with archive.open(member) as content:  # yields no more than the size counted above
                        _copy(content, target)

    def _tar(self, stream: io.BufferedIOBase) -> None:
        with tarfile.open(fileobj=io.BufferedReader(_Metered(stream, self.limit)), mode="r|") as archive:
            for member in archive:
                self._count(member.size)
                target = None if member.isdir() else self._place(member.name, member.isreg())
                if target and (content := archive.extractfile(member)):
                    _copy(content, target)
        while stream.read(_CHUNK):  # gzip checks its sum only at the end
            self._count(_CHUNK)

    def _count(self, size: int) -> None:
        self.members += 1
        self.size += size
        if self.members > MAX_FILES:
            raise BundleError(f"the archive holds more than {MAX_FILES:,} files")
        if self.size > self.limit:
            raise _too_large(self.limit)

    def _place(self, written: str, regular: bool) -> Path | None:
        name = _printable(written).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts:
            self.files.refused[name] = "its path leads outside the bundle"
        elif name.endswith("/") or any(map(_is_litter, parts)):
            pass
        elif not regular:
            self.files.refused[name] = "links and devices in an archive are not followed"
        else:
            return self.files.paths.setdefault("/".join(parts), self.folder / str(len(self.files.paths)))
        return None


class _Metered(io.RawIOBase):
    """Counts all of a tar stream, since its headers can be made as large as its members."""

    def __init__(self, stream: io.BufferedIOBase, limit: int) -> None:
        self.stream, self.limit, self.size = stream, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.size += count
        if self.size > self.limit:
            raise _too_large(self.limit)
        return count


def _too_large(limit: int) -> BundleError:
    return BundleError(
        f"the archive unpacks to more than {limit / _CHUNK:,.0f} MiB, the limit for its size "
        f"({MAX_RATIO} times, and at most {MAX_BYTES // GIB} GiB); if you trust it, unpack it and name the folder"
    )


def _copy(content: IO[bytes], target: Path) -> None:
    with target.open("wb") as output:
        shutil.copyfileobj(content, output, _CHUNK)
