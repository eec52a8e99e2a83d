"""`housecall demo`."""

from pathlib import Path
from typing import Annotated

import typer

from housecall.demo.layout import SERVICES, Fault


def demo(
    fault: Annotated[Fault, typer.Option(metavar="NAME", help=f"One of: {', '.join(Fault)}.")] = Fault.SLOW_DEPENDENCY,
    service: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The service to break: {', '.join(SERVICES)}.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Varies the traffic and any harmless release.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the bundle in this new or empty folder.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as an HTML page.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one line of JSON.")] = False,
) -> None:
    """Start a small real shop on loopback, break it, and diagnose it. Takes about 30 seconds."""
    import tempfile

    from housecall.api import diagnose
    from housecall.cli.output import print_report
    from housecall.demo.outcome import reveal
    from housecall.demo.story import record

    def say(line: str) -> None:
        typer.echo(line, err=True)

    with tempfile.TemporaryDirectory(prefix="housecall-demo-") as scratch:
        folder = out or Path(scratch, "demo-shop")
        truth = record(folder, fault, service, seed, say=say)
        say("Diagnosing the recording\n")
        report = diagnose(folder)
    print_report(report)
    typer.echo(f"\n{reveal(truth, report)}", err=as_json)
