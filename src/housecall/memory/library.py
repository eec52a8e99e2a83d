"""One space of the memory: add runs, search them, and take them out again."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from housecall.core.access import SPACE
from housecall.core.config import Settings
from housecall.core.errors import HousecallError
from housecall.core.phrases import first_few
from housecall.core.trajectories import Added, Candidate, Hit, Listed, MemoryStats, Situation, Source, Trajectory
from housecall.memory.adding import store_rows
from housecall.memory.embedding import embed
from housecall.memory.index.keeping import index_of
from housecall.memory.index.scoring import Stage, best
from housecall.memory.index.vectors import NAME
from housecall.memory.ranking import Reranker
from housecall.memory.rows import LONGEST_NAME, cleaned, situation_of
from housecall.memory.settings import MemorySettings
from housecall.ml import embedder
from housecall.store import Store, open_store
from housecall.store.chunks import Chunks, in_groups
from housecall.store.values import storable

CANDIDATES = 20
MOST_HITS = 100
MOST_CANDIDATES = 1_000
BACKLOG_STEPS = 100  # of other runs that lack vectors, embedded along with new ones

Progress = Callable[[str], None]
Row = Trajectory | Mapping[str, Any]


def _silent(stage: str) -> None:
    pass


@contextmanager
def open_space(home: Path, space: str | None = None, *, config: Path | str | None = None) -> Iterator["Memory"]:
    """Without a `space`, the configured one. Opening is cheap, since a process keeps its indexes."""
    if space is None:
        space = Settings.load(config, home).section("memory", MemorySettings).space
    with open_store(home) as store:
        yield Memory(store, home, space)


class Memory:
    """Threads may share one. Its methods raise HousecallError."""

    def __init__(
        self, store: Store, home: Path, space: str, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        if not re.fullmatch(SPACE, space):
            raise HousecallError("A space's name is 1 to 64 letters, digits, dots, dashes and underscores.")
        self.store, self.home, self.space = store, home, space
        self.warnings: list[str] = []
        self.reranker = Reranker(store, space, clock)
        self._clock = clock
        self._runs, self._chunks = store.trajectories, Chunks(store.database, space)
        self._index = index_of(home, space)

    @cached_property
    def embedder(self) -> embedder.Embedder | None:
        try:
            return embedder.load(self.home)
        except HousecallError as error:
            self.warnings.append(f"{error} Until then, the memory goes by words alone.")
            return None

    def add(
        self,
        rows: Row | Iterable[Row],
        *,
        producer: str | None = None,
        progress: Progress = _silent,
    ) -> Added:
        """`producer` is for rows that name none. A malformed row is reported by its place, and the others are kept."""
        if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
            raise HousecallError("Give a run or a list of them, each a dict or a Trajectory.")
        listed = [rows] if isinstance(rows, Trajectory | Mapping) else rows
        return self.add_numbered(enumerate(listed, 1), producer=producer, progress=progress)

    def add_numbered(
        self, rows: Iterable[tuple[int, object]], *, producer: str | None = None, progress: Progress = _silent
    ) -> Added:
        """For rows as `reading.read_rows` gives them."""
        if self.embedder:
            self._index.current(self._chunks)  # its vectors need not be made again
        added, numbers = store_rows(
            rows, producer, lambda some: self._runs.add(self.space, some, self._clock()), progress
        )
        self.catch_up(progress, numbers)
        return added

    def search(self, situation: Situation | str, limit: int = 5) -> list[Hit]:
        """At most one hit for each run, best first, and none if nothing fits. Text alone is a task."""
        _check(limit, MOST_HITS)
        if not isinstance(situation, Situation | str):
            raise HousecallError("Give a Situation, or a task as text.")
        here = situation_of(Situation(task=situation) if isinstance(situation, str) else situation)
        return self.reranker.rerank(here, lambda runs: self._candidates(here, 1, "fused", runs), limit)

    def candidates(
        self, situation: Situation, limit: int = CANDIDATES, *, stage: Stage = "fused", runs: int = 0
    ) -> list[Candidate]:
        """The first stage alone: the best `limit` steps, and the best step of each of the best `runs` runs."""
        _check(limit, MOST_CANDIDATES)
        if stage == "dense" and not self.embedder:
            raise HousecallError(f"Dense search needs the embedder: {embedder.INSTALL} && housecall models pull")
        return self._candidates(situation_of(situation), limit, stage, runs)

    def report(
        self,
        receipts: Sequence[str],
        success: bool | None = None,
        *,
        score: float | None = None,
        consumer: str | None = None,
    ) -> int:
        """How the run that followed these hits ended, by `success` or by `score`. Says how many receipts counted."""
        if (score is None) == (success is None) or success not in (None, True, False):
            raise HousecallError("Say whether the run succeeded, or give it a score from 0 to 1, but not both.")
        if score is not None and not 0 <= score <= 1:
            raise HousecallError("A score must be from 0 to 1.")
        given = [storable(each) for each in ([receipts] if isinstance(receipts, str) else receipts)]
        name = consumer and cleaned(consumer)[:LONGEST_NAME]
        return self.reranker.report(given, float(bool(success)) if score is None else score, name)

    def get(self, id: str, producer: str | None = None) -> Trajectory | None:
        named = self._named(id, producer)
        return self._runs.get(self.space, cleaned(id), named[1]) if named else None

    def sources(self, id: str, producer: str | None = None) -> tuple[Source, ...]:
        """Every id and producer of a run, oldest first."""
        named = self._named(id, producer)
        return self._runs.sources(named[0]) if named else ()

    def listing(
        self, *, producer: str | None = None, containing: str = "", limit: int = 50, offset: int = 0
    ) -> tuple[list[Listed], int]:
        """Newest first, and how many there are in all. `containing` is looked for in the task."""
        _check(limit, 1_000_000)
        return self._runs.listing(self.space, producer and cleaned(producer), containing, limit, max(offset, 0))

    def latest(self, limit: int, *, tasks: Collection[str]) -> list[Trajectory]:
        """Runs of exactly these tasks, newest first, failed ones too."""
        return self._runs.latest(self.space, [cleaned(each) for each in tasks], limit)

    def delete(self, id: str | None = None, *, producer: str | None = None) -> int:
        """Says how many ids went. A run stays as long as it has another."""
        if id is None and producer is None:
            raise HousecallError("Name a run's id, or a producer.")
        if id is not None and not self._named(id, producer):
            return 0
        deleted = self._runs.delete(self.space, id and cleaned(id), producer and cleaned(producer))
        if id is None and producer:
            self.reranker.forget(cleaned(producer))
        self._index.current(self._chunks)
        return deleted

    def rebuild(self, progress: Progress = _silent) -> MemoryStats:
        """Index the space anew from the database, and embed what is not yet."""
        self._index.discard()
        self.catch_up(progress)
        return self.stats()

    def catch_up(self, progress: Progress = _silent, only: Collection[int] | None = None) -> None:
        """Do now what a search must not wait for. With `only`, embed those runs and a few others."""
        if self.embedder:
            waiting = [each for each in self._chunks.entries(NAME) if not each.embedded]
            if only is not None:
                others = [each for each in waiting if each.number not in only and each.length <= BACKLOG_STEPS]
                waiting = [each for each in waiting if each.number in only] + next(in_groups(others, BACKLOG_STEPS), [])
            embed(self._chunks, waiting, partial(self._index.encoder.encode, self.embedder), progress)
        progress("Indexing")
        self._index.current(self._chunks)

    def stats(self) -> MemoryStats:
        entries = self._chunks.entries(NAME)
        dense = embedder.pulled(self.home) and embedder.installed()
        return MemoryStats(
            space=self.space,
            runs=self._runs.count(self.space),
            successful=len(entries),
            chunks=sum(each.length for each in entries),
            producers=self._runs.producers(self.space),
            embedder=embedder.NAME if dense else None,
            unembedded=sum(not each.embedded for each in entries) if dense else 0,
        )

    def _candidates(self, situation: Situation, limit: int, stage: Stage, runs: int) -> list[Candidate]:
        segments = self._index.current(self._chunks)
        model = self.embedder if segments and stage != "lexical" else None
        begin = partial(self._index.encoder.begin, model) if model else None
        if not (matches := best(segments, situation, limit, stage, begin, runs)):
            return []
        excerpts = self._chunks.excerpts([(each.run, each.position) for each in matches])
        present = [(match, excerpt) for match, excerpt in zip(matches, excerpts, strict=True) if excerpt]
        return [
            Candidate(**(match._asdict() | excerpt._asdict()), rank=rank)
            for rank, (match, excerpt) in enumerate(present)
        ]

    def _named(self, id: str, producer: str | None) -> tuple[int, str] | None:
        """The run's number, and the first producer that gave it this id."""
        found = self._runs.named(self.space, cleaned(id), producer and cleaned(producer))
        if len(found) > 1:
            names = first_few([name for names in found.values() for name in names], 5)
            raise HousecallError(f"{len(found)} different runs have that id. Name the producer too: {names}.")
        return next(((number, names[0]) for number, names in found.items()), None)


def _check(limit: int, most: int) -> None:
    if not 1 <= limit <= most:
        raise HousecallError(f"The limit must be from 1 to {most:,}.")
