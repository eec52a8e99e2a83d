"""`housecall capture`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from housecall.cli import options
from housecall.cli.output import JsonOption
from housecall.cli.progress import progress
from housecall.cli.streams import emit, note, safe


def capture(
    out: Annotated[str, typer.Argument(metavar="BUNDLE", help="A new .zip, or a new or empty folder.")],
    as_json: JsonOption = False,
    at: options.AtOption = None,
    service: options.ServiceOption = None,
    namespace: options.NamespaceOption = None,
    since: options.SinceOption = None,
    alert: options.AlertOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Save what a live diagnosis would read, redacted, to diagnose it later or elsewhere."""
    from housecall.api import capturing
    from housecall.core.errors import HousecallError
    from housecall.core.events import Focus
    from housecall.core.folding import folded
    from housecall.core.home import home
    from housecall.reports.story import answer

    if out in ("", "-"):
        raise HousecallError("Name the .zip or the folder to write.")
    focus = Focus(at=options.moment("--at", at), service=service, namespace=namespace)
    age = options.duration("--since", since)
    with progress("live") as update:
        bundle = capturing.capture(Path(out), focus, age, alert, config, home(), update)
    if as_json:
        sources = [source.model_dump(mode="json") for source in bundle.sources]
        emit(json.dumps({"bundle": out, "sources": sources}) + "\n")
    else:
        emit("".join(safe(f"{source.name}: {answer(source)}") + "\n" for source in folded(bundle.sources)))
    note(f"Wrote {out}. Diagnose it with: housecall diagnose {shlex.quote(out)}")
