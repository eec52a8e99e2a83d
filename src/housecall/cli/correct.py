"""`housecall correct`, `confirm`, `corrections`, `lessons` and `replay`."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import LimitOption
from housecall.cli.output import JsonOption
from housecall.cli.streams import emit, note, safe
from housecall.core.users import local_user

if TYPE_CHECKING:
    from pydantic import BaseModel

    from housecall.core.corrections import Learned

Id = Annotated[str, typer.Argument(metavar="ID", help="A run's or a finding's id, a unique start of it, or `last`.")]
Author = Annotated[str | None, typer.Option("--author", metavar="NAME", help="Who says so. Default: your login.")]
# How a lesson is matched is not part of the output, so that it can change.
_LESSON = {"id", "status", "title", "sign", "no_action", "support", "against", "updated_at"}
_LESSON |= {"corrections", "runs", "authors", "contradicted_by"}


def register(app: typer.Typer) -> None:
    app.command()(correct)
    app.command()(confirm)
    group = typer.Typer(cls=Listing, help="List corrections and confirmations, or undo one.")
    group.command("list")(list_corrections)
    group.command()(undo)
    app.add_typer(group, name="corrections")
    app.command()(lessons)
    app.command()(replay)


def correct(
    run: Id,
    cause: Annotated[
        str | None, typer.Option("--cause", metavar="COMPONENT", help="The real cause, or `none`: it needed no action.")
    ] = None,
    verdict: Annotated[
        str | None, typer.Option("--verdict", metavar="WORD", help="For a gate or a finding: the right verdict.")
    ] = None,
    text: Annotated[str, typer.Option("--note", metavar="TEXT", help="What was wrong, in your words.")] = "",
    accept: Annotated[bool, typer.Option("--accept", help="Apply the edit, if it breaks no settled case.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Take a cause that looks misspelt.")] = False,
    author: Author = None,
    as_json: JsonOption = False,
) -> None:
    """Say what was really wrong. The case is remembered, and an edit to a Skill proposed."""
    from housecall.api import correcting

    said = partial(correcting.correct, run, cause=cause, verdict=verdict, note=text, accept=accept, force=force)
    _teach(said, author, as_json)


def confirm(run: Id, author: Author = None, as_json: JsonOption = False) -> None:
    """Say that a diagnosis, a gate or a finding was right."""
    from housecall.api import correcting

    _teach(partial(correcting.confirm, run), author, as_json)


def list_corrections(limit: LimitOption = 20, as_json: JsonOption = False) -> None:
    """List corrections and confirmations, newest first."""
    from housecall.api import correcting
    from housecall.reports.learning import corrections_text

    found = correcting.corrections(limit + 1)
    if not found:
        note("Nothing has been corrected or confirmed yet. `housecall correct last --cause X --note ...` does that.")
    emit(_lines(found[:limit]) if as_json else corrections_text(found[:limit]))
    if len(found) > limit:
        note("There are older ones; --limit N lists more.")


def undo(
    correction: Annotated[str, typer.Argument(metavar="ID", help="A correction's id, its run's, or `last`.")],
    author: Author = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a correction or a confirmation, with its lesson and its edit."""
    from housecall.api import correcting

    _teach(partial(correcting.undo, correction), author, as_json)


def lessons(
    every: Annotated[bool, typer.Option("--all", help="Retired lessons too.")] = False, as_json: JsonOption = False
) -> None:
    """List what corrections have taught, and the cases that each lesson rests on."""
    from housecall.api import correcting
    from housecall.reports.learning import lessons_text

    found = correcting.lessons(every)
    if not found:
        note("No lesson is in force. Lessons come from `housecall correct`; --all lists retired ones.")
    emit(_lines(found, _LESSON) if as_json else lessons_text(found))


def replay(as_json: JsonOption = False) -> None:
    """Score today's Skills and lessons on your own confirmed and corrected incidents."""
    from housecall.api import correcting
    from housecall.cli.progress import progress
    from housecall.reports.learning import replay_text

    with progress("replay") as step:
        found = correcting.replay(progress=step)
    if not found:
        note("There is no case to replay yet. `housecall confirm` and `housecall correct` keep them.")
    emit(_lines(found) if as_json else replay_text(found))


def _teach(say: "Callable[..., Learned]", author: str | None, as_json: bool) -> None:
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.incidents.feedback import pass_on
    from housecall.reports.learning import learned_text
    from housecall.store import open_store

    try:
        learned = say(author=local_user("") if author is None else author)
    except HousecallError as error:
        if as_json:  # a script that settles many runs reads one line for each
            emit(json.dumps({"error": safe(str(error))}) + "\n")
        raise
    with open_store(home()) as store:
        pass_on(store, learned, datetime.now(UTC))
    if as_json:
        shown = {
            name: [each.model_dump(mode="json", include=_LESSON) for each in getattr(learned, name)]
            for name in ("lessons", "retired")
        }
        emit(json.dumps(learned.model_dump(mode="json") | shown) + "\n")
    else:
        emit(learned_text(learned))


def _lines(records: "Iterable[BaseModel]", fields: set[str] | None = None) -> str:
    return "".join(json.dumps(each.model_dump(mode="json", include=fields)) + "\n" for each in records)
