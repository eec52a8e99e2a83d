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
        Path | None, typer.Option(metavar="FOLDER", help="Keep the bundle in this new or empty folder.")
    ] = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Play a week on call in the web console, and stay until Ctrl-C.")
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Release a bug, diagnose it, and roll it back once you approve.")
    ] = False,
    stabilize: Annotated[
        bool, typer.Option("--stabilize", help="Overload the shop, and keep it standing once you approve.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="With --serve: the port. Default: a free one.")
    ] = None,
) -> None:
    """Break a small real shop and diagnose it.

    The shop's six services run on 127.0.0.1 for about 30 seconds. The diagnosis sees only their telemetry.
    With --serve they run until you stop them: a story shows every part at work, and then buttons break them.
    """
    from housecall.core.errors import HousecallError

    if stabilize:
        if (
            service
            or out
            or html
            or serve
            or fix
            or port is not None
            or fault not in (Fault.SLOW_DEPENDENCY, Fault.OVERLOAD)
        ):
            raise HousecallError("--stabilize takes only --seed and --json. Its fault is a crowd at the front door.")
        _stabilize(seed, as_json)
        return
    if serve:
        if service or out or html or as_json or fix or fault != Fault.SLOW_DEPENDENCY:
            raise HousecallError("--serve takes only --port and --seed. The console has a button for each fault.")
        from housecall.demo import serving

        serving.serve(port or 0, seed, note, _announce, _invite)
        return
    if port is not None:
        raise HousecallError("--port goes with --serve.")
    if fix:
        if out or html or fault not in (Fault.SLOW_DEPENDENCY, Fault.BAD_RELEASE):
            raise HousecallError("--fix takes only --service, --seed and --json. Its fault is bad-release.")
        _fix(service, seed, as_json)
        return

    import tempfile

    from housecall.demo.outcome import diagnose_recording, reveal
    from housecall.demo.story import record

    output = Output(json=as_json, markdown=None, html=html, verbose=False)
    output.check()
    with tempfile.TemporaryDirectory(prefix="housecall-demo-") as scratch:
        folder = out or Path(scratch, "demo-shop")
        truth = record(folder, fault, service, seed, say=note)
        note(f"Diagnosing the recording in {out}" if out else "Diagnosing the recording")
        report = diagnose_recording(folder)
    if output.on_screen:
        emit("\n")
    output.show(report)
    if output.on_screen:
        emit("\n".join(["", *reveal(truth, report), ""]))
    else:
        for line in reveal(truth, report):
            note(line)
    output.save(report)


def _fix(service: str | None, seed: int, as_json: bool) -> None:
    from housecall.api.fixing import preview_offer
    from housecall.cli.fix_session import FAILED, Session
    from housecall.cli.prompts import has_terminal
    from housecall.core.offers import NoOfferError
    from housecall.demo.fixing import diagnosed
    from housecall.store import open_store

    def approve(_: object) -> bool:
        note("There is no terminal to ask on, so the demo approves this itself. `housecall fix` would wait.")
        return True

    with diagnosed(service, seed, note) as scene, open_store(scene.settings.home) as store:
        gap = "" if as_json else "\n"
        emit(gap)
        Output(json=as_json, markdown=None, html=None, verbose=False).show(scene.report)
        emit(gap)
        note(f"$ housecall fix {scene.report.id} --apply")
        session = Session(store, scene.settings, as_json=as_json, answer=None if has_terminal() else approve)
        try:
            session.offer(preview_offer(store, scene.settings, scene.report.id), ["fix", scene.report.id], apply=True)
        except NoOfferError as error:
            note(str(error))
            raise typer.Exit(FAILED) from None
        finally:
            emit(gap)
            note(scene.reveal())
            note("The shop and this demo's home are now removed, so the commands above no longer apply.")


def _stabilize(seed: int, as_json: bool) -> None:
    from datetime import timedelta

    from housecall.api.stabilizing.running import Wish
    from housecall.cli.output import UNWELL
    from housecall.cli.prompts import has_terminal
    from housecall.cli.stabilize_session import attend
    from housecall.demo.stabilizing import AFTER, ATTENDED, overloaded
    from housecall.store import open_store

    with overloaded(seed, note) as scene, open_store(scene.settings.home) as store:
        note(f"$ housecall stabilize --apply --for {ATTENDED + AFTER:g}s")
        if not has_terminal():
            note("There is no terminal to ask on, so the demo approves this itself. `housecall stabilize` would wait.")
        wish = Wish(apply=True, lasts=timedelta(seconds=ATTENDED + AFTER))
        well = attend(store, scene.settings, wish, as_json=as_json, meter=scene.meter, approves=not has_terminal())
        for line in scene.reveal():
            note(line)
        note("The shop and this demo's home are now removed, so the commands above no longer apply.")
    if not well:
        raise typer.Exit(UNWELL)


def _announce(title: str) -> None:
    note("")
    note(title)


def _invite(address: str) -> None:
    note("Open this address, which signs you in. Ctrl-C ends the demo and removes all that it made.")
    emit(f"{address}\n")
