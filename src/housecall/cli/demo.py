"""`housecall demo`."""

from pathlib import Path
from typing import Annotated

import typer

from housecall.cli.output import HtmlOption, JsonOption, Output
from housecall.cli.streams import emit, note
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
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Break a small real shop and diagnose it.

    The shop's six services run on 127.0.0.1 for about 30 seconds. The diagnosis sees only their telemetry.
    """
    import tempfile

    from housecall.api import diagnose
    from housecall.demo.outcome import reveal
    from housecall.demo.story import record

    output = Output(json=as_json, markdown=None, html=html, verbose=False)
    output.check()
    with tempfile.TemporaryDirectory(prefix="housecall-demo-") as scratch:
        folder = out or Path(scratch, "demo-shop")
        truth = record(folder, fault, service, seed, say=note)
        note(f"Diagnosing the recording in {out}" if out else "Diagnosing the recording")
        report = diagnose(folder)
    if output.on_screen:
        emit("\n")
    output.show(report)
    if output.on_screen:
        emit("\n".join(["", *reveal(truth, report), ""]))
    else:
        for line in reveal(truth, report):
            note(line)
    output.save(report)
