"""`housecall diagnose`."""

import json
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.output import HtmlOption, JsonOption, MarkdownOption, Output, VerboseOption
from housecall.cli.progress import progress
from housecall.cli.streams import BAD_INPUT, attempt, complain, emit, safe

if TYPE_CHECKING:
    from housecall.core.report import Report


def diagnose(
    bundles: Annotated[
        list[str], typer.Argument(metavar="BUNDLE", help="A folder of telemetry, or a .zip or .tar.gz of one.")
    ],
    as_json: JsonOption = False,
    at: Annotated[
        str | None, typer.Option("--at", metavar="TIME", help="About when it began. UTC, unless it has an offset.")
    ] = None,
    service: Annotated[
        str | None, typer.Option("--service", metavar="NAME", help="The service that shows the trouble.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", metavar="NAME", help="Its Kubernetes namespace.")
    ] = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Find the cause of an incident in its telemetry.

    With several bundles, files are numbered in the same order: report-1.html, report-2.html.
    """
    output = Output(json=as_json, markdown=markdown, html=html, verbose=verbose, reports=len(bundles))
    output.check()
    moment = None if at is None else _moment(at)
    failed = False
    for position, bundle in enumerate(bundles, start=1):
        subject = bundle if len(bundles) == 1 else f"[{position}/{len(bundles)}] {bundle}"
        report, problem = attempt(partial(_diagnose, bundle, subject, moment, service, namespace))
        if output.on_screen and len(bundles) > 1:
            emit("\n" * (position > 1) + safe(subject) + "\n")
        if report is not None:
            _, problem = attempt(partial(output.save, report, position))
            output.show(report)
        elif problem is not None:
            problem = _about(bundle, problem)
            if as_json:
                emit(json.dumps({"error": problem}) + "\n")
        if problem is not None:
            complain(problem)
            failed = True
    if failed:
        raise typer.Exit(BAD_INPUT)


def _moment(text: str) -> datetime:
    from housecall.core.errors import HousecallError
    from housecall.core.times import parse_time

    try:
        return parse_time(text)
    except HousecallError as error:
        raise HousecallError(f"--at: {error}") from error


def _diagnose(bundle: str, subject: str, at: datetime | None, service: str | None, namespace: str | None) -> "Report":
    from housecall.core.errors import BundleError

    if not bundle:  # an unset shell variable, most likely; as a path it would mean the current folder
        raise BundleError("A bundle's name is empty.")
    with progress(subject) as update:
        from housecall import api

        return api.diagnose(bundle, at=at, service=service, namespace=namespace, progress=update)


def _about(bundle: str, problem: str) -> str:
    from housecall.core.redaction import redact

    name = redact(bundle)
    return problem if not name or problem.startswith((f"{name}:", f"{name} ")) else f"{name}: {problem}"
