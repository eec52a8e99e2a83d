"""Tell Housecall that it was right or wrong, and see what it has learned."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from housecall.api.precedents import settle
from housecall.api.running import Progress, home_folder, on_configured_database, silent, start
from housecall.core.corrections import Correction, Learned, Replayed
from housecall.core.errors import HousecallError, StoreError
from housecall.core.lessons import Lesson
from housecall.core.phrases import first_few
from housecall.core.report import Report, Run
from housecall.learning import replay as replaying
from housecall.learning.settling import MOST_NOTE, clean
from housecall.learning.teaching import Teacher
from housecall.skills.pool import load_pool
from housecall.store import Store, open_store

T = TypeVar("T")


@on_configured_database
def correct(
    id: str,
    *,
    cause: str | None = None,
    verdict: str | None = None,
    note: str = "",
    accept: bool = False,
    author: str = "",
    force: bool = False,
    config: Path | str | None = None,
    home: Path | str | None = None,
) -> Learned:
    """Give a diagnosis its real `cause` (`none` if it needed no action), or a gate or a finding its `verdict`.

    The case is remembered at once. An edit to a Skill is proposed, and with `accept` applied, unless it breaks a
    settled case. `force` takes a cause that looks misspelt. Raises `HousecallError` on bad input.
    """
    home, note = home_folder(home), clean(note, "note", MOST_NOTE)
    cause, verdict = clean(cause or "", "cause") or None, clean(verdict or "", "verdict") or None
    if (cause is None) == (verdict is None):
        raise HousecallError("Give --cause for a diagnosis, or --verdict for a gate or a finding, but not both.")

    def work(teacher: Teacher) -> Learned:
        run, finding = _locate(teacher.store, id)
        if isinstance(run, Report) != (verdict is None):
            wanted = "a diagnosis: give --cause" if verdict else "no diagnosis: give --verdict"
            raise HousecallError(f"{finding or run.id} is {wanted}.")
        if isinstance(run, Report):
            return teacher.on_diagnosis(run, cause, note, accept=accept, force=force)
        return teacher.on_verdict(run, finding, verdict, note, accept=accept)

    return _teach(work, author, home)


@on_configured_database
def confirm(id: str, *, author: str = "", config: Path | str | None = None, home: Path | str | None = None) -> Learned:
    """Say that a diagnosis, a gate or a finding was right. From then on, an edit that would break it is refused."""

    def work(teacher: Teacher) -> Learned:
        run, finding = _locate(teacher.store, id)
        if isinstance(run, Report):
            return teacher.on_diagnosis(run, None, "", accept=False, force=False)
        return teacher.on_verdict(run, finding, None, "", accept=False)

    return _teach(work, author, home)


@on_configured_database
def undo(id: str, *, author: str = "", config: Path | str | None = None, home: Path | str | None = None) -> Learned:
    """Take back a correction or a confirmation, by its own id, its run's or its finding's, or `last`."""

    def work(teacher: Teacher) -> Learned:
        stored = teacher.store.corrections
        found = stored.active()[-1:] if id == "last" else stored.starting(id)
        if len(found) > 1:
            raise StoreError(f"Several corrections fit '{id}': {first_few([each.id for each in found], 5)}. Give one.")
        if not found:
            raise StoreError(f"No correction in force fits '{id}'. `housecall corrections` lists them.")
        return teacher.undo(found[0])

    return _teach(work, author, home)


def corrections(limit: int = 50, run: str | None = None, *, home: Path | str | None = None) -> list[Correction]:
    """Newest first, with confirmations and with those that were withdrawn."""
    with open_store(home_folder(home)) as store:
        return store.corrections.recent(limit, run)


def lessons(retired: bool = False, *, home: Path | str | None = None) -> list[Lesson]:
    """Those in force, and if asked the retired ones too. The latest to change come first."""
    with open_store(home_folder(home)) as store:
        found = [each for each in store.corrections.lessons() if retired or each.status == "active"]
    return sorted(found, key=lambda each: each.updated_at, reverse=True)


@on_configured_database
def replay(
    *, config: Path | str | None = None, home: Path | str | None = None, progress: Progress | None = None
) -> list[Replayed]:
    """Judge every settled case with today's Skills and lessons. No model is asked, and no source."""
    folder = home_folder(home)
    return _aside(lambda: replaying.replay(folder, load_pool(folder), progress or silent))


def _teach(work: Callable[[Teacher], Learned], author: str, home: Path | str | None) -> Learned:
    folder, author = home_folder(home), clean(author, "author")
    with open_store(folder) as store:
        learned = _aside(lambda: work(Teacher(folder, store, author, datetime.now(UTC))))
        settle(store, folder, learned.correction.run)
        return learned


def _aside(work: Callable[[], T]) -> T:
    """Replays start event loops, which they cannot do on a thread that has one, as in a notebook."""
    return start(asyncio.to_thread(work)).result()


def _locate(store: Store, name: str) -> tuple[Run, str]:
    with suppress(StoreError):
        if (run := store.runs.get(name)).id == name:
            return run, ""
    if store.routing.has(name):
        raise HousecallError(
            f"{name} is a workflow of the router. Judge an answer of `router ask` with `housecall router confirm` "
            "or `housecall router correct`, and any other by its run's id."
        )
    from housecall.learning.verdicts import locate  # brings in the gate and the inspection

    return locate(store, name)
