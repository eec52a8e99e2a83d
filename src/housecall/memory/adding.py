"""Rows into the store, a batch at a time, so that a file of any size takes little memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from housecall.core.errors import HousecallError
from housecall.core.trajectories import Added, Rejected, Trajectory
from housecall.memory.rows import trajectory_of

# What one transaction writes. Alerts wait for the same lock.
BATCH_RUNS = 200
BATCH_CHARACTERS = 4_000_000

Put = Callable[[Sequence[Trajectory]], tuple[Added, list[int]]]


def store_rows(
    rows: Iterable[tuple[int, object]], producer: str | None, put: Put, progress: Callable[[str], None]
) -> tuple[Added, set[int]]:
    """Also gives the numbers of the runs."""
    rejected: list[Rejected] = []
    ids: list[str] = []
    numbers: set[int] = set()
    merged = replaced = 0
    for batch in _batches(_accepted(rows, producer, rejected)):
        result, stored = put(batch)
        ids += result.ids
        numbers.update(stored)
        merged, replaced = merged + result.merged, replaced + result.replaced
        progress(f"Stored {len(ids):,} runs")
    return Added(added=len(ids), merged=merged, replaced=replaced, ids=tuple(ids), rejected=tuple(rejected)), numbers


def _accepted(
    rows: Iterable[tuple[int, object]], producer: str | None, rejected: list[Rejected]
) -> Iterator[Trajectory]:
    for line, row in rows:
        try:
            if isinstance(row, HousecallError):
                raise row
            yield trajectory_of(row, producer)
        except HousecallError as error:
            rejected.append(Rejected(line=line, error=str(error)))


def _batches(runs: Iterable[Trajectory]) -> Iterator[list[Trajectory]]:
    batch: list[Trajectory] = []
    size = 0
    for run in runs:
        batch.append(run)
        size += len(run.task) + sum(len(each.observation) + len(each.action) + 100 for each in run.steps)
        if len(batch) >= BATCH_RUNS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
