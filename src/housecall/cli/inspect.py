"""`housecall inspect` and `housecall findings`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import typer

from housecall.cli import options
from housecall.cli.batch import run_each
from housecall.cli.conventions import Listing
from housecall.cli.output import (
    HtmlOption,
    JsonOption,
    MarkdownOption,
    Output,
    VerboseOption,
    print_json,
    print_text,
    terminal,
)
from housecall.cli.streams import emit, note, safe

if TYPE_CHECKING:
    from housecall.core.inspection import Finding, Inspection
    from housecall.core.report import Run

findings = typer.Typer(cls=Listing, help="List, dismiss or snooze what inspections have found.")

Ids = Annotated[list[str], typer.Argument(metavar="ID", help="A finding's id, or a unique start of it.")]
AllOption = Annotated[bool, typer.Option("--all", help="Also those that are snoozed, dismissed or closed.")]


@dataclass(frozen=True)
class _OnlyNews(Output):
    """For cron, which mails whatever is printed."""

    silent: ClassVar[bool] = True  # no progress either

    def show(self, report: "Run") -> None:
        from housecall.core.inspection import Inspection
        from housecall.reports.inspection.story import has_news

        if isinstance(report, Inspection) and has_news(report):
            super().show(report)


def inspect(
    bundles: Annotated[
        list[str] | None,
        typer.Argument(metavar="BUNDLE", help="A folder of telemetry, or a .zip or .tar.gz of one."),
    ] = None,
    as_json: JsonOption = False,
    service: Annotated[str | None, typer.Option("--service", metavar="NAME", help="Only this service.")] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", metavar="NAME", help="Only this namespace.")] = None,
    config: options.ConfigOption = None,
    scope: Annotated[
        str | None, typer.Option("--scope", metavar="NAME", help="Keep this system's findings apart from others'.")
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print nothing unless something is new or worse, or a source fails.")
    ] = False,
    no_model: options.NoModelOption = False,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Look for what will page next, in the live sources or in bundles."""
    kind = _OnlyNews if quiet else Output
    output = kind(json=as_json, markdown=markdown, html=html, verbose=verbose, reports=len(bundles or [None]))
    output.check()

    def work(bundle: str | None, progress: Callable[[str], None]) -> "Inspection":
        from housecall.api import inspecting

        return inspecting.inspect(
            bundle,
            service=service,
            namespace=namespace,
            scope=scope,
            config=config,
            use_model=not no_model,
            progress=progress,
        )

    run_each(bundles, work, output)


@findings.command("list")
def list_findings(as_json: JsonOption = False, everything: AllOption = False) -> None:
    """List the open findings, worst first."""
    from housecall.api import inspecting
    from housecall.reports.inspection.terminal import render_list

    listed = inspecting.findings(everything=everything)
    if as_json:
        print_json(_fields(finding) | {"scope": scope} for scope, finding in listed)
    elif listed:
        console = terminal()
        print_text(render_list(listed, width=console.width, encoding=console.encoding))
    else:
        note("Nothing has been found. `housecall inspect` looks." if everything else "Nothing is open. See also --all.")


@findings.command()
def dismiss(ids: Ids, as_json: JsonOption = False) -> None:
    """Leave a finding out, until it gets materially worse."""
    from housecall.api import inspecting

    _tell(inspecting.dismiss(*ids), as_json, "is dismissed. It returns if it gets materially worse.")


@findings.command()
def snooze(
    ids: Ids,
    length: Annotated[str, typer.Option("--for", metavar="DURATION", help="How long, such as 12h or 2w.")] = "7d",
    as_json: JsonOption = False,
) -> None:
    """Leave a finding out for a time, or until it gets materially worse."""
    from datetime import timedelta

    from housecall.api import inspecting
    from housecall.reports.text import instant

    changed = inspecting.snooze(*ids, length=options.duration("--for", length) or timedelta(0))
    until = next((f" until {instant(each.snoozed_until)}" for each in changed if each.snoozed_until), "")
    _tell(changed, as_json, f"is snoozed{until}.")


@findings.command()
def reopen(ids: Ids, as_json: JsonOption = False) -> None:
    """Undo a dismissal or a snooze."""
    from housecall.api import inspecting

    _tell(inspecting.reopen(*ids), as_json, "is neither dismissed nor snoozed now.")


def _tell(changed: Sequence["Finding"], as_json: bool, what: str) -> None:
    for finding in changed:
        name = f"{finding.id} ({finding.component}{', closed for now' * (finding.status == 'closed')})"
        emit((json.dumps(_fields(finding)) if as_json else safe(f"{name} {what}")) + "\n")


def _fields(finding: "Finding") -> dict[str, object]:
    return finding.model_dump(mode="json", exclude={"outlook", "knowledge", "explanation", "new", "worse", "checked"})
