"""`housecall incidents`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import LimitOption
from housecall.cli.output import JsonOption, print_json, print_text, screen
from housecall.cli.streams import emit, note
from housecall.core.phrases import counted
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.incidents import Incident
    from housecall.store import Store

IncidentId = Annotated[str, typer.Argument(metavar="ID", help="An incident's id, or a unique start of it.")]

commands = typer.Typer(
    cls=Listing, help="List the incidents that alerts were grouped into, or show, merge, split or resolve one."
)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="incidents")


@commands.command("list")
def list_incidents(
    status: Annotated[
        Literal["open", "resolved"] | None, typer.Option("--status", metavar="WORD", help="Only these.")
    ] = None,
    service: Annotated[
        str | None, typer.Option("--service", metavar="NAME", help="Only those with an alert on it.")
    ] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    """List incidents: the open ones, then the latest."""
    from housecall.incidents.views import render_incidents

    with _store() as store:
        page = store.incidents.list(status=status, service=service, limit=limit)
    if as_json:
        print_json(incident.model_dump(mode="json") for incident in page.items)
    elif page.items:
        print_text(render_incidents(page.items, screen()))
    else:
        note("No incident matches." if status or service else "No incident yet. `housecall serve` takes in alerts.")
    if page.total > limit:
        note(f"There are {page.total:,} in all; `housecall incidents list --limit N` lists more.")


@commands.command()
def show(incident_id: IncidentId, limit: LimitOption = 20, as_json: JsonOption = False) -> None:
    """Show an incident's cause, its alerts with the reason why each is there, and its journal."""
    from housecall.incidents.views import render_incident

    with _store() as store:
        incident = store.incidents.get(incident_id)
        alerts = store.incidents.episodes(incident_id=incident.id, limit=limit)
        journal = store.incidents.journal(incident.id, limit)
    if as_json:
        parts = {"alerts": alerts.items, "journal": journal}
        listed = {name: [record.model_dump(mode="json") for record in records] for name, records in parts.items()}
        emit(json.dumps(incident.model_dump(mode="json") | listed) + "\n")
    else:
        print_text(render_incident(incident, alerts, journal, screen()))


@commands.command()
def merge(
    incident_id: IncidentId,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The incident that lives on.")],
    as_json: JsonOption = False,
) -> None:
    """Move all of an incident's alerts into another."""
    from housecall.incidents import editing

    _edit(lambda store, actor, now: editing.merge(store, incident_id, into, actor, now), "Merged into", as_json)


@commands.command()
def split(
    incident_id: IncidentId,
    alerts: Annotated[
        list[str] | None, typer.Argument(metavar="ALERT", help="Alerts' ids, as `show` prints them.")
    ] = None,
    services: Annotated[
        list[str] | None, typer.Option("--service", metavar="NAME", help="All its alerts on this service.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Move some alerts to a new incident, or, given only the id of a merged incident, undo that merge."""
    from housecall.incidents import editing

    def change(store: "Store", actor: str, now: datetime) -> "Incident":
        if not (alerts or services) and store.incidents.get(incident_id).merged_into:
            return editing.unmerge(store, incident_id, actor, now)
        return editing.split(store, incident_id, alerts or (), actor, now, services or ())

    _edit(change, "Split off", as_json)


@commands.command()
def resolve(incident_id: IncidentId, as_json: JsonOption = False) -> None:
    """Resolve an incident in Housecall. No alert is silenced at its source."""
    from housecall.incidents import editing

    _edit(lambda store, actor, now: editing.resolve(store, incident_id, actor, now), "Resolved", as_json)


@commands.command()
def noise(
    incident_id: IncidentId,
    reason: Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why it needs no action.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the mark off.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Mark an incident as noise, or take the mark off. Noise is listed, but notifies nobody."""
    from housecall.core.errors import HousecallError
    from housecall.incidents import editing

    if undo == (reason is not None):
        raise HousecallError("Give either --reason TEXT, or --undo.")
    if reason is None:
        _edit(lambda store, actor, now: editing.unmark_noise(store, incident_id, actor, now), "Not noise:", as_json)
    else:
        _edit(lambda store, actor, now: editing.mark_noise(store, incident_id, reason, actor, now), "Noise:", as_json)


def _edit(change: Callable[["Store", str, datetime], "Incident"], done: str, as_json: bool) -> None:
    from housecall.reports.text import plain

    with _store() as store:
        incident = change(store, local_user(""), datetime.now(UTC))
    said = plain(f"{done} {incident.id}, {incident.title} ({counted(incident.alert_count, 'alert')}).")
    emit((json.dumps(incident.model_dump(mode="json")) if as_json else said) + "\n")


@contextmanager
def _store() -> Iterator["Store"]:
    from housecall.core.home import home
    from housecall.store import open_store

    with open_store(home()) as store:
        yield store
