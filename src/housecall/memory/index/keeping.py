"""Keeps a space's segments in step with the database. Processes share the files, and need no lock to do so."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path

from housecall.memory.index import segments
from housecall.memory.index.segments import Segment
from housecall.memory.index.vectors import NAME, Encoder, Numbers
from housecall.store.chunks import Chunks, Entry, in_groups

CACHE = Path("cache", "memory")
SEGMENT_STEPS = 32_768  # deleting a run builds its segment again, which at this size takes a second or two
GROWTH = 2  # new runs take in a segment of up to this many times their size, so that there are few segments
MOST_PASSES = 3  # while others keep writing
OPEN_SPACES = 32

_FINDING = threading.Lock()


class Index:
    """One for each space in a process, shared by its threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.encoder = Encoder(self._vector)
        self._segments: tuple[Segment, ...] = ()
        self._stamp: str | None = None
        self._lock = threading.Lock()

    def current(self, chunks: Chunks) -> tuple[Segment, ...]:
        if chunks.stamp() != self._stamp:
            with self._lock:
                # A run that was deleted during a pass must not stay in the file that the pass wrote.
                for _ in range(MOST_PASSES):
                    if (stamp := chunks.stamp()) == self._stamp:
                        break
                    self._segments, self._stamp = self._updated(chunks), stamp
        return self._segments

    def discard(self) -> None:
        with self._lock:
            self._segments, self._stamp, self.encoder = (), None, Encoder(self._vector)
            self._write(())

    def _updated(self, chunks: Chunks) -> tuple[Segment, ...]:
        missing = set(chunks.entries(NAME))
        kept = []
        for segment in sorted([*self._segments, *self._saved()], key=lambda each: (-each.size, each.name)):
            if missing.issuperset(segment.entries):
                missing.difference_update(segment.entries)
                kept.append(segment)
        size = sum(each.length for each in missing)
        while kept and kept[-1].size <= min(GROWTH * size, SEGMENT_STEPS - size):
            size += kept[-1].size
            missing.update(kept.pop().entries)
        kept += filter(None, (_built(chunks, group) for group in in_groups(sorted(missing), SEGMENT_STEPS)))
        self._write(kept)
        return tuple(kept)

    def _saved(self) -> Iterator[Segment]:
        """Those that other processes have built."""
        for name in self._files() - {each.name for each in self._segments}:
            if name.endswith(".npz"):
                if segment := segments.load(self.folder / name):
                    yield segment
                else:
                    self._remove(name)

    def _write(self, kept: Sequence[Segment]) -> None:
        """If this removes what another process has just written, that costs only the time to build it again."""
        present = self._files()
        for segment in kept:
            if segment.name not in present:
                segments.save(segment, self.folder)
        for name in present - {each.name for each in kept}:
            self._remove(name)

    def _files(self) -> set[str]:
        try:
            return {each.name for each in self.folder.iterdir()}
        except OSError:
            return set()

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            (self.folder / name).unlink()

    def _vector(self, name: str, key: int) -> Numbers | None:
        for field in (segment.fields[name] for segment in self._segments):
            if len(field.vectors) and (row := field.row_of(key)) is not None and field.scales[row]:
                return field.vectors[row : row + 1]
        return None


def _built(chunks: Chunks, entries: Sequence[Entry]) -> Segment | None:
    return segments.build(chunks.contents(entries, NAME))


_index_at = lru_cache(maxsize=OPEN_SPACES)(Index)


def index_of(home: Path, space: str) -> Index:
    # Hashed, since some file systems would take `Shop` for `shop`.
    folder = home.absolute() / CACHE / blake2b(space.encode(), digest_size=8).hexdigest()
    with _FINDING:
        return _index_at(folder)
