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
    serve: Annotated[
        bool, typer.Option("--serve", help="Show the web console live on the shop, until Ctrl-C.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="With --serve: the port. Default: a free one.")
    ] = None,
) -> None:
    """Break a small real shop and diagnose it.

    The shop's six services run on 127.0.0.1 for about 30 seconds. The diagnosis sees only their telemetry.
    With --serve they run until you stop them, and the web console has buttons that break them.
    """
    from housecall.core.errors import HousecallError

    if serve:
        if service or out or html or as_json or fault != Fault.SLOW_DEPENDENCY:
            raise HousecallError("--serve takes only --port and --seed. The console has a button for each fault.")
        from housecall.demo import serving

        serving.serve(port or 0, seed, note, _invite)
        return
    if port is not None:
        raise HousecallError("--port goes with --serve.")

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


def _invite(address: str) -> None:
    note("Open this address, which signs you in. Ctrl-C ends the demo and removes all that it made.")
    emit(f"{address}\n")
