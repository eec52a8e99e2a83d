"""Which passages hold each term. It is a local cache: the database has all that it is made from."""

import zipfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from housecall.core.documents import Document, Section
from housecall.core.terms import VERSION, terms

HEADING_WEIGHT = 3  # a word in a heading says what the whole passage is about
DOCUMENTS_AT_ONCE = 500

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Index:
    """Passages are numbered through the documents in order. Postings are sorted by term."""

    version: Numbers
    digests: Numbers  # of each document
    sizes: Numbers  # how many passages each has
    lengths: Numbers  # of each passage, in terms
    keys: Numbers  # each term's hash
    starts: Numbers  # where its postings start
    passages: Numbers
    counts: Numbers

    def postings(self, term: str) -> tuple[Numbers, Numbers]:
        key = np.uint64(_key(term))
        start, end = (self.starts[np.searchsorted(self.keys, key, side)] for side in ("left", "right"))
        return self.passages[start:end], self.counts[start:end]


_NONE = np.zeros(0, np.int32)
EMPTY = Index(
    np.array(VERSION), np.zeros(0, "U1"), _NONE, _NONE, np.zeros(0, np.uint64), np.zeros(1, np.int64), _NONE, _NONE
)


def current(
    path: Path, documents: Sequence[Document], read: Callable[[list[str]], Mapping[str, Sequence[Section]]]
) -> Index:
    """The index of these documents. Only those that the cache lacks are read."""
    index, wanted = _load(path), {each.digest: each for each in documents}
    known = set(index.digests.tolist())
    if known == wanted.keys():
        return index
    new = [each for digest, each in wanted.items() if digest not in known]
    parts = [_kept(index, np.array([digest in wanted for digest in index.digests.tolist()], bool))]
    for start in range(0, len(new), DOCUMENTS_AT_ONCE):
        some = new[start : start + DOCUMENTS_AT_ONCE]
        found = read([each.id for each in some])
        # One that is being replaced just now is left for the next time.
        parts.append(
            _analysed(
                {each.digest: found[each.id] for each in some if each.digest == digest_of(found.get(each.id, ()))}
            )
        )
    _save(index := _joined(parts), path)
    return index


def digest_of(sections: Sequence[Section]) -> str:
    text = "\0".join(f"{each.heading}\0{each.line}\0{each.text}" for each in sections)
    return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


@dataclass(frozen=True)
class _Part:
    """Some documents, with a key beside every posting."""

    digests: Numbers
    sizes: Numbers
    lengths: Numbers
    keys: Numbers
    passages: Numbers
    counts: Numbers


def _analysed(documents: Mapping[str, Sequence[Section]]) -> _Part:
    bags = [
        Counter(terms(section.heading) * HEADING_WEIGHT + terms(section.text))
        for sections in documents.values()
        for section in sections
    ]
    return _Part(
        np.array(list(documents), str),
        np.array([len(sections) for sections in documents.values()], np.int32),
        np.array([bag.total() for bag in bags], np.int32),
        np.fromiter((_key(term) for bag in bags for term in bag), np.uint64),
        np.repeat(np.arange(len(bags), dtype=np.int32), [len(bag) for bag in bags]),
        np.fromiter((count for bag in bags for count in bag.values()), np.int32),
    )


def _kept(index: Index, documents: Numbers) -> _Part:
    passages = np.repeat(documents, index.sizes)
    postings, renumbered = passages[index.passages], np.cumsum(passages, dtype=np.int32) - 1
    keys = np.repeat(index.keys, np.diff(index.starts))
    return _Part(
        index.digests[documents],
        index.sizes[documents],
        index.lengths[passages],
        keys[postings],
        renumbered[index.passages[postings]],
        index.counts[postings],
    )


def _joined(parts: Sequence[_Part]) -> Index:
    def of(name: str) -> Numbers:
        return np.concatenate([getattr(part, name) for part in parts])

    offsets = np.cumsum([0, *(len(part.lengths) for part in parts)], dtype=np.int32)
    passages = np.concatenate([part.passages + offset for part, offset in zip(parts, offsets, strict=False)])
    order = np.argsort(of("keys"), kind="stable")
    keys, starts = np.unique(of("keys")[order], return_index=True)
    counts = np.minimum(of("counts")[order], 255).astype(np.uint8)
    starts = np.append(starts, len(order))
    return Index(EMPTY.version, of("digests"), of("sizes"), of("lengths"), keys, starts, passages[order], counts)


@lru_cache(maxsize=200_000)
def _key(term: str) -> int:
    return int.from_bytes(blake2b(term.encode(errors="replace"), digest_size=8).digest())


def _load(path: Path) -> Index:
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        saved = np.load(file)
        if saved["version"] == VERSION:
            return Index(**{field.name: saved[field.name] for field in fields(Index)})
    return EMPTY


def _save(index: Index, path: Path) -> None:
    """A home that cannot be written to only makes the next search slower."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            np.savez(written := Path(scratch) / path.name, **vars(index))
            written.replace(path)
