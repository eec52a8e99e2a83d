"""The memory, for the command line and for Python."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from housecall.core.home import home as default_home
from housecall.core.trajectories import Added, Turn
from housecall.memory.library import Memory, Progress, open_space
from housecall.memory.reading import open_rows
from housecall.memory.rows import turns_of
from housecall.store import has_store, open_store
from housecall.store.location import following


@contextmanager
def open_memory(
    space: str | None = None, *, home: Path | str | None = None, config: Path | str | None = None
) -> Iterator[Memory]:
    """Open one space of the memory; by default, the configured one. Raises HousecallError."""
    with ExitStack() as stack:
        with following(Path(config).absolute() if config else None):  # the file may name the database
            opened = stack.enter_context(open_space(Path(home or default_home()), space, config=config))
        yield opened


def add_file(into: Memory, file: str, producer: str | None, progress: Progress) -> Added:
    with open_rows(file) as rows:
        return into.add_numbered(rows, producer=producer, progress=progress)


def read_steps(file: str) -> Sequence[Turn]:
    """A consumer's steps so far, one a line."""
    with open_rows(file) as rows:
        return turns_of(rows)


def embed_stored(home: Path, progress: Progress) -> None:
    """Once the embedder is pulled, for the runs that were added without it."""
    if has_store(home):
        with open_store(home) as store:
            for space in store.trajectories.spaces():
                Memory(store, home, space).catch_up(progress)
