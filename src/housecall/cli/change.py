"""`housecall change`: releases and other changes, reported by a pipeline or a person."""

import json
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli import options
from housecall.cli.conventions import Listing
from housecall.cli.output import JsonOption
from housecall.cli.streams import emit, note, safe

if TYPE_CHECKING:
    from housecall.store.changes import Change

_LARGEST = 2**31 - 1  # what both databases take as a number
_AHEAD = timedelta(minutes=2)  # more than clocks disagree by

app = typer.Typer(cls=Listing, help="Record releases and other changes, so that they can be suspected.")


@app.command()
def add(
    service: Annotated[str, typer.Argument(metavar="SERVICE", help="As your metrics name it.")],
    description: Annotated[str, typer.Argument(metavar="DESCRIPTION", help="Such as: 2.8.0 in place of 2.7.1")],
    kind: Annotated[str, typer.Option("--kind", metavar="WORD", help="Such as release, config or flag.")] = "release",
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="TIME", help="When it began. UTC, unless it has an offset. Default: now."),
    ] = None,
    namespace: options.NamespaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a change. Do it as the change begins."""
    from housecall.core.home import home
    from housecall.store import open_store
    from housecall.store.changes import new_change

    now = datetime.now(UTC)
    change = new_change(options.moment("--at", at) or now, service, namespace, kind, description)
    with open_store(home()) as store:
        change = store.changes.add(change)
    _print(change, as_json)
    if change.time > now + _AHEAD:
        note(
            f"warning: That is in the future: it is {now:%H:%M} UTC now. If you meant local time, run "
            f"`housecall change delete {change.id}`, and add it again with your offset, as in 03:12+02:00."
        )


@app.command("list")
def list_changes(
    as_json: JsonOption = False,
    limit: options.LimitOption = 20,
) -> None:
    """List recorded changes, newest first."""
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        found = store.changes.recent(limit + 1)
    for change in found[:limit]:
        _print(change, as_json)
    if not found:
        note("No change is recorded yet. `housecall change add SERVICE DESCRIPTION` records one.")
    if len(found) > limit:
        note("There are older changes; --limit N lists more.")


@app.command()
def delete(number: Annotated[int, typer.Argument(metavar="ID", help="As `housecall change list` shows it.")]) -> None:
    """Delete a change that was recorded by mistake."""
    from housecall.core.errors import StoreError
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        if not (0 < number <= _LARGEST and store.changes.delete(number)):
            raise StoreError(f"There is no change {number}. `housecall change list` lists them.")
    note(f"Deleted change {number}.")


def _print(change: "Change", as_json: bool) -> None:
    place = f"{change.service} in {change.namespace}" if change.namespace else change.service
    line = f"{change.id}  {change.time:%Y-%m-%d %H:%M:%S} UTC  {change.kind} of {place}: {change.description}"
    emit((json.dumps(change.model_dump(mode="json")) if as_json else safe(line)) + "\n")
