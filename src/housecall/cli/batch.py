"""Run an agent on each bundle in turn, or on the live sources when none is named."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import typer

from housecall.cli.output import Output
from housecall.cli.progress import progress
from housecall.cli.streams import BAD_INPUT, attempt, complain, emit, safe

if TYPE_CHECKING:
    from housecall.core.report import Run

R = TypeVar("R", bound="Run")
Work = Callable[[str | None, Callable[[str], None]], R]  # takes the bundle and a function to report progress to


def run_each(bundles: Sequence[str] | None, work: Work[R], output: Output) -> list[R]:
    """Show each result as it comes. A bad bundle does not stop the rest, but ends the command with status 2."""
    wanted: Sequence[str | None] = bundles or [None]
    reports, failed = [], False
    for position, bundle in enumerate(wanted, start=1):
        subject = "live" if bundle is None else bundle if len(wanted) == 1 else f"[{position}/{len(wanted)}] {bundle}"
        report, problem = attempt(partial(_run, work, bundle, None if output.silent else subject))
        if output.on_screen and not output.silent and len(wanted) > 1:
            emit("\n" * (position > 1) + safe(subject) + "\n")
        if report is not None:
            reports.append(report)
            _, problem = attempt(partial(output.save, report, position))
            output.show(report)
        elif problem is not None:
            problem = _about(bundle or "", problem)
            if output.json:
                emit(json.dumps({"error": problem}) + "\n")
        if problem is not None:
            complain(problem)
            failed = True
    if failed:
        raise typer.Exit(BAD_INPUT)
    return reports


def _run(work: Work[R], bundle: str | None, subject: str | None) -> R:
    from housecall.core.errors import BundleError

    if bundle == "":  # an unset shell variable, most likely; as a path it would mean the current folder
        raise BundleError("A bundle's name is empty.")
    if subject is None:
        return work(bundle, lambda stage: None)
    with progress(subject) as update:
        return work(bundle, update)


def _about(bundle: str, problem: str) -> str:
    from housecall.core.redaction import redact

    name = redact(bundle)
    return problem if not name or problem.startswith((f"{name}:", f"{name} ")) else f"{name}: {problem}"
