"""Some runs, indexed. A segment never changes, and holds hashes and vectors but no text."""

import json
from array import array
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from tempfile import mkstemp

import numpy as np

from housecall.core import terms
from housecall.memory.index import vectors
from housecall.memory.index.vectors import Numbers
from housecall.memory.index.words import bag_of, gist_of, key_of, key_of_term, pieces_of
from housecall.ml.embedder import DIMENSIONS
from housecall.store.chunks import Content, Entry

FORMAT = f"2.{terms.VERSION} {vectors.NAME}"  # a segment of any other is built again
FIELDS = ("tasks", "gists", "observations", "actions")


@dataclass(frozen=True, eq=False)
class Field:
    """The distinct texts of one kind. Runs repeat themselves, and each text is compared with a query only once."""

    uses: Numbers  # for each run or step, its text's row
    keys: Numbers  # each text's hash, sorted
    lengths: Numbers  # in terms
    vectors: Numbers  # none at all, or a row for each text: zeros where it is not embedded
    scales: Numbers
    terms: Numbers  # each term's hash, sorted
    frequencies: Numbers  # in how many runs or steps it occurs whole
    starts: Numbers  # where its postings start
    rows: Numbers
    counts: Numbers  # 0 where the term is only a piece of one of the text's words

    @cached_property
    def total_length(self) -> int:
        return int(self.lengths[self.uses].sum())

    def row_of(self, key: int) -> int | None:
        row = int(self.keys.searchsorted(np.uint64(key)))
        return row if row < len(self.keys) and int(self.keys[row]) == key else None

    def places_of(self, terms: Numbers) -> Numbers:
        """Of each term; -1 for one that no text has."""
        if not len(self.terms):
            return np.full(len(terms), -1)
        places = np.minimum(self.terms.searchsorted(terms), len(self.terms) - 1)
        return np.where(self.terms[places] == terms, places, -1)


@dataclass(frozen=True, eq=False)
class Segment:
    entries: tuple[Entry, ...]
    fields: dict[str, Field]

    @cached_property
    def name(self) -> str:
        """From what it holds, so that processes which index the same runs write the same file."""
        return blake2b(json.dumps([FORMAT, self.entries]).encode(), digest_size=12).hexdigest() + ".npz"

    @cached_property
    def numbers(self) -> Numbers:
        return np.array([each.number for each in self.entries])

    @cached_property
    def lengths(self) -> Numbers:
        return np.array([each.length for each in self.entries])

    @cached_property
    def firsts(self) -> Numbers:
        """Each run's first step. Steps are numbered through the runs in order."""
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def runs(self) -> Numbers:
        """Of each step."""
        return np.repeat(np.arange(len(self.entries)), self.lengths)

    @cached_property
    def positions(self) -> Numbers:
        return np.asarray(np.arange(self.size) - self.firsts[self.runs], np.int32)

    @property
    def size(self) -> int:
        return len(self.fields["actions"].uses)


def build(contents: Iterable[Content]) -> Segment | None:
    entries, builders = [], {name: _Builder(with_pieces=name == "tasks") for name in FIELDS}
    for entry, task, observations, actions, blob in contents:
        entries.append(entry)
        whole = blob and len(blob) == (1 + 2 * entry.length) * DIMENSIONS
        rows = iter(vectors.rows_of(blob) if blob and whole else ())
        for name, texts in (("tasks", [task]), ("observations", observations), ("actions", actions)):
            for text in texts:
                builders[name].add(text, next(rows, None))
        builders["gists"].add(gist_of(task, observations[0], actions), None)
    return Segment(tuple(entries), {name: each.field() for name, each in builders.items()}) if entries else None


class _Builder:
    def __init__(self, *, with_pieces: bool) -> None:
        self._with_pieces = with_pieces
        self._rows: dict[int, int] = {}
        self._vectors: dict[int, Numbers] = {}
        self._uses, self._lengths, self._sizes, self._counts = (array("i") for _ in range(4))
        self._terms = array("Q")

    def add(self, text: str, vector: Numbers | None) -> None:
        if (row := self._rows.get(key := key_of(text))) is None:
            row = self._rows[key] = len(self._rows)
            bag = bag_of(text)
            if self._with_pieces:
                bag.update({piece: 0 for term in bag for piece in pieces_of(term)})
            self._lengths.append(bag.total())
            self._sizes.append(len(bag))
            self._terms.extend(map(key_of_term, bag))
            self._counts.extend(bag.values())
        self._uses.append(row)
        if vector is not None:
            self._vectors.setdefault(row, vector)

    def field(self) -> Field:
        keys = np.fromiter(self._rows, np.uint64)
        by_key = np.argsort(keys)
        renumbered = np.argsort(by_key).astype(np.int32)
        uses = renumbered[np.array(self._uses)]
        matrix = np.zeros((len(keys) if self._vectors else 0, DIMENSIONS), np.int8)
        if self._vectors:
            matrix[renumbered[list(self._vectors)]] = list(self._vectors.values())
        rows, hashes = np.repeat(renumbered, self._sizes), np.array(self._terms, np.uint64)
        by_term = np.lexsort((rows, hashes))
        distinct, starts = np.unique(hashes[by_term], return_index=True)
        counts = np.minimum(np.array(self._counts)[by_term], 255).astype(np.uint8)
        # Counted by uses and not by distinct texts, so that a score does not depend on how runs fall into segments.
        frequencies = np.add.reduceat(np.bincount(uses)[rows[by_term]] * (counts > 0), starts)
        return Field(
            uses=uses,
            keys=keys[by_key],
            lengths=np.array(self._lengths, np.float32)[by_key],
            vectors=matrix,
            scales=vectors.scales_of(matrix),
            terms=distinct,
            frequencies=frequencies,
            starts=np.append(starts, len(rows)),
            rows=rows[by_term],
            counts=counts,
        )


def load(path: Path) -> Segment | None:
    """None if it is damaged, which the zip's checksums show, or of another format or embedder."""
    with suppress(Exception), path.open("rb") as file:  # a damaged zip raises errors of a dozen kinds
        saved = np.load(file)
        written, entries = json.loads(saved["about"].tobytes())
        if written == FORMAT:
            parts = {name: Field(*(saved[f"{name}.{each.name}"] for each in fields(Field))) for name in FIELDS}
            return Segment(tuple(map(Entry._make, entries)), parts)
    return None


def save(segment: Segment, folder: Path) -> None:
    """A home that cannot be written to only makes the next start slower."""
    arrays = {
        f"{name}.{part.name}": getattr(each, part.name)
        for name, each in segment.fields.items()
        for part in fields(Field)
    }
    about = np.frombuffer(json.dumps([FORMAT, segment.entries]).encode(), np.uint8)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, scratch = mkstemp(dir=folder)
        try:
            with open(descriptor, "wb") as file:  # noqa: PTH123
                np.savez(file, about=about, **arrays)
            Path(scratch).replace(folder / segment.name)
        finally:
            Path(scratch).unlink(missing_ok=True)
