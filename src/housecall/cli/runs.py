"""`housecall show` and `housecall runs`: what the home has kept."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import LimitOption
from housecall.cli.output import (
    HtmlOption,
    JsonOption,
    MarkdownOption,
    Output,
    VerboseOption,
    print_json,
    print_text,
    terminal,
    write_file,
)
from housecall.cli.streams import emit, note
from housecall.core.phrases import counted

SHORTEST_AGE = timedelta(hours=1)  # whoever writes 6m for six months must not lose all but the last six minutes

app = typer.Typer(cls=Listing, help="List stored runs, or delete some.")


def show(
    run: Annotated[str, typer.Argument(metavar="ID", help="A run's id, a unique start of it, or `last`.")],
    as_json: JsonOption = False,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    bundle: Annotated[
        str | None, typer.Option("--bundle", metavar="FILE.zip", help="Save what the run read, to diagnose it again.")
    ] = None,
    verbose: VerboseOption = False,
) -> None:
    """Bring back the report of a stored run."""
    from housecall.core.errors import StoreError
    from housecall.core.home import home
    from housecall.store import open_store
    from housecall.store.runs import IncidentNotRunError

    output = Output(json=as_json, markdown=markdown, html=html, verbose=verbose, bundle=bundle)
    output.check()
    with open_store(home()) as store:
        try:
            report = store.runs.get(run)
        except IncidentNotRunError as incident:
            report = store.runs.get(incident.run_id)
        if bundle is not None:
            archive = store.runs.bundle(report.id)
            if archive is None:
                raise StoreError(f"Run {report.id} was stored without its bundle.")
            write_file(bundle, archive, private=True)  # telemetry, as a capture is
    output.save(report)
    output.show(report)


@app.command("list")
def list_runs(
    as_json: JsonOption = False,
    limit: LimitOption = 20,
) -> None:
    """List stored runs, newest first."""
    from housecall.core.home import home
    from housecall.reports.listing import render_listing
    from housecall.store import open_store

    with open_store(home()) as store:
        recent = store.runs.recent(limit + 1)
    if as_json:
        print_json(run.model_dump(mode="json") for run in recent[:limit])
    elif recent:
        console = terminal()
        print_text(render_listing(recent[:limit], width=console.width, encoding=console.encoding))
    else:
        note("No run is stored yet. `housecall diagnose BUNDLE` makes one.")
    if len(recent) > limit:
        note("There are older runs; --limit N lists more.")


@app.command()
def delete(
    chosen: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="A run's id, a unique start of it, or `last`.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option("--older-than", metavar="DURATION", help="Delete all runs older than this: 12h, 30d.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Delete runs for good, with their bundles and the text of their calls to models."""
    from housecall.core.errors import HousecallError
    from housecall.core.home import home
    from housecall.core.times import parse_duration
    from housecall.store import open_store

    if bool(chosen) == (older_than is not None):
        raise HousecallError("Give either the ids of the runs to delete, or --older-than DURATION.")
    age = None if older_than is None else parse_duration(older_than)
    if age is not None and age < SHORTEST_AGE:
        raise HousecallError("--older-than must be at least 1h. Note that m means minutes: six months is 180d.")
    with open_store(home()) as store:
        deleted = store.runs.delete_before(datetime.now(UTC) - age) if age else store.runs.delete(*(chosen or []))
    emit((json.dumps({"deleted": deleted}) if as_json else f"Deleted {counted(deleted, 'run')}.") + "\n")
