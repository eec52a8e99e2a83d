"""The successful runs of one space, as its index reads them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from housecall.core.trajectories import CHUNK, CONTEXT, Source, Turn
from housecall.store.database import Database
from housecall.store.schema.trajectories import memory_runs as runs
from housecall.store.schema.trajectories import memory_sources as sources
from housecall.store.schema.trajectories import memory_spaces as spaces
from housecall.store.schema.trajectories import memory_steps as steps
from housecall.store.schema.trajectories import memory_vectors as vectors
from housecall.store.trajectories import restamp, source_of, turn_of

STEPS_AT_ONCE = 2_000
PLACES_AT_ONCE = 100  # SQLite limits how many conditions a query may have

_NUMBERS: sa.BindParameter[Any] = sa.bindparam("numbers", expanding=True)
_STAMP = sa.select(spaces.c.stamp).where(spaces.c.name == sa.bindparam("space"))
_TASKS = sa.select(runs.c.number, runs.c.task, runs.c.length).where(runs.c.number.in_(_NUMBERS))
# An agent that does the same thing every hour gives one run thousands of ids.
_FIRSTS = sa.select(sa.func.min(sources.c.number)).where(sources.c.run.in_(_NUMBERS))
_FIRST_OF_EACH = _FIRSTS.group_by(sources.c.run, sources.c.producer).correlate(None)
_SOURCES = sa.select(sources).where(sources.c.number.in_(_FIRST_OF_EACH)).order_by(sources.c.number)
_STEPS = sa.select(steps).where(steps.c.run.in_(_NUMBERS)).order_by(steps.c.run, steps.c.position)
_VECTORS = sa.select(vectors.c.run, vectors.c.vectors).where(
    vectors.c.run.in_(_NUMBERS), vectors.c.embedder == sa.bindparam("embedder")
)


class Entry(NamedTuple):
    """All that an index depends on. The digest is needed because a restore can give a number to another run."""

    number: int
    digest: str
    length: int
    embedded: bool


class Content(NamedTuple):
    entry: Entry
    task: str
    observations: list[str]
    actions: list[str]
    vectors: bytes | None


class Excerpt(NamedTuple):
    """A run, around one step."""

    sources: tuple[Source, ...]
    task: str
    length: int
    before: tuple[Turn, ...]
    steps: tuple[Turn, ...]


class Chunks:
    def __init__(self, database: Database, space: str) -> None:
        self._database, self._space = database, space

    def stamp(self) -> str:
        """It changes whenever the space does."""
        with self._database.reading() as connection:
            return connection.scalar(_STAMP, {"space": self._space}) or ""

    def entries(self, embedder: str) -> list[Entry]:
        embedded = sa.exists().where(vectors.c.run == runs.c.number, vectors.c.embedder == embedder)
        query = sa.select(runs.c.number, runs.c.digest, runs.c.length, embedded)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(runs.c.space == self._space, runs.c.success)).all()
        return sorted(map(Entry._make, rows))

    def contents(self, entries: Sequence[Entry], embedder: str) -> Iterator[Content]:
        """A run that has gone in the meantime is left out."""
        for some in in_groups(entries, STEPS_AT_ONCE):
            chosen = {"numbers": [each.number for each in some]}
            texts: dict[int, tuple[list[str], list[str]]] = {each.number: ([], []) for each in some}
            with self._database.snapshot() as connection:
                tasks = {row.number: row.task for row in connection.execute(_TASKS, chosen)}
                blobs = {row.run: row.vectors for row in connection.execute(_VECTORS, chosen | {"embedder": embedder})}
                for run, _, observation, action in connection.execute(_STEPS, chosen).all():
                    texts[run][0].append(observation)
                    texts[run][1].append(action)
            for each in some:
                if len(texts[each.number][0]) == each.length:
                    blob = blobs.get(each.number) if each.embedded else None
                    yield Content(each, tasks[each.number], *texts[each.number], blob)

    def excerpts(self, places: Sequence[tuple[int, int]]) -> list[Excerpt | None]:
        """For each run's number and position. None where the run has gone."""
        chosen = {"numbers": list({run for run, _ in places})}
        named: dict[int, list[Source]] = {}
        turns: dict[tuple[int, int], Turn] = {}
        with self._database.snapshot() as connection:
            heads = {row.number: row for row in connection.execute(_TASKS, chosen)}
            for row in connection.execute(_SOURCES, chosen):
                named.setdefault(row.run, []).append(source_of(row))
            for start in range(0, len(places), PLACES_AT_ONCE):
                some = places[start : start + PLACES_AT_ONCE]
                values = {
                    f"{name}{order}": value
                    for order, (run, position) in enumerate(some)
                    for name, value in (("run", run), ("first", position - CONTEXT), ("last", position + CHUNK - 1))
                }
                turns |= {
                    (row.run, row.position): turn_of(row) for row in connection.execute(_around(len(some)), values)
                }

        def between(run: int, start: int, end: int) -> tuple[Turn, ...]:
            return tuple(turns[run, place] for place in range(start, end) if (run, place) in turns)

        return [
            Excerpt(
                tuple(named[run]),
                heads[run].task,
                heads[run].length,
                between(run, position - CONTEXT, position),
                between(run, position, position + CHUNK),
            )
            if run in named
            else None
            for run, position in places
        ]

    def put_vectors(self, embedder: str, made: Mapping[int, bytes]) -> None:
        """By a run's number. Another worker may have embedded or deleted the run in the meantime."""
        with self._database.writing() as connection:
            numbers = connection.scalars(sa.select(runs.c.number).where(runs.c.number.in_(list(made)))).all()
            if numbers:
                connection.execute(vectors.delete().where(vectors.c.run.in_(numbers), vectors.c.embedder == embedder))
                rows = [{"run": number, "embedder": embedder, "vectors": made[number]} for number in numbers]
                connection.execute(vectors.insert(), rows)
                restamp(connection, self._space)


def in_groups(entries: Sequence[Entry], most_steps: int) -> Iterator[list[Entry]]:
    """A run that is longer than `most_steps` is a group by itself."""
    group: list[Entry] = []
    size = 0
    for each in entries:
        if group and size + each.length > most_steps:
            yield group
            group, size = [], 0
        group.append(each)
        size += each.length
    if group:
        yield group


@lru_cache(maxsize=PLACES_AT_ONCE)  # building one takes longer than running it
def _around(count: int) -> sa.Select[Any]:
    ranges = (
        (steps.c.run == sa.bindparam(f"run{order}"))
        & steps.c.position.between(sa.bindparam(f"first{order}"), sa.bindparam(f"last{order}"))
        for order in range(count)
    )
    return sa.select(steps).where(sa.or_(*ranges))
