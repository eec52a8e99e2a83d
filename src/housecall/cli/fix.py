"""`housecall fix`, `housecall run` and `housecall fixes`."""

from pathlib import Path
from typing import Annotated

import typer

from housecall.cli import options
from housecall.cli.conventions import Listing
from housecall.cli.fix_session import FAILED, Session, opened
from housecall.cli.output import JsonOption, print_text, write_file
from housecall.cli.streams import complain, emit, note

FixId = Annotated[str, typer.Argument(metavar="ID", help="A fix's id, a unique start of it, or `last`.")]
Apply = Annotated[bool, typer.Option("--apply", help="Carry it out, as far as the policy allows. Default: a dry run.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="If it needs an approval, leave it waiting, and exit with 3.")]

commands = typer.Typer(cls=Listing, help="List fixes, or show, resume, cancel or undo one.")


def register(app: typer.Typer) -> None:
    app.command()(fix)
    app.command()(run)
    app.add_typer(commands, name="fixes")


def fix(
    run_id: Annotated[str, typer.Argument(metavar="ID", help="A diagnosis's or an incident's id, or `last`.")],
    apply: Apply = False,
    device: Annotated[
        str, typer.Option("--device", metavar="NAME", help="Where to act. Default: the one that serves the cause.")
    ] = "",
    no_wait: NoWait = False,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the fix that a diagnosis offers, or carry it out.

    Exit status: 0 done or possible, 1 stopped or not possible, 3 left waiting, 4 done but not seen to recover.
    """
    from housecall.api.fixing import preview_offer
    from housecall.core.offers import NoOfferError

    with opened(config, as_json=as_json, no_wait=no_wait) as session:
        try:
            preview = session.looking(lambda: preview_offer(session.store, session.settings, run_id, device=device))
        except NoOfferError as error:
            complain(str(error))
            raise typer.Exit(FAILED) from None
        session.offer(preview, ["fix", preview.fix.run_id, *(["--device", device] if device else [])], apply=apply)


def run(
    task: Annotated[
        list[str], typer.Argument(metavar="TASK", help="ACTION NAME=VALUE..., a plan file, or a sentence.")
    ],
    apply: Apply = False,
    devices: Annotated[
        list[str] | None,
        typer.Option("--device", metavar="NAME", help="Where to act. Those after the first are fallbacks."),
    ] = None,
    no_wait: NoWait = False,
    no_model: options.NoModelOption = False,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a task would change, or carry it out. Only declared actions are ever run.

    Exit status: 0 done or possible, 1 stopped or not possible, 3 left waiting.
    """
    from housecall.api.fixing import preview_task

    with opened(config, as_json=as_json, no_wait=no_wait) as session:
        preview = session.looking(
            lambda: preview_task(
                session.store, session.settings, task, device=devices or (), use_model=not no_model, files=True
            )
        )
        if preview.fix.spend and not apply:  # asked again, the model may plan otherwise
            if len(preview.fix.plan) == 1:
                [step] = preview.fix.plan
                task = [step.action, *(f"{name}={value}" for name, value in step.arguments.items())]
                devices = list(dict.fromkeys([step.device, *step.devices]))
            else:
                anew = "With --apply the model plans anew, and may plan otherwise. A plan file would not change."
                preview = preview.model_copy(update={"warnings": (*preview.warnings, anew)})
        flags = [word for name in devices or () for word in ("--device", name)] + ["--no-model"] * no_model
        session.offer(preview, ["run", *task, *flags], apply=apply)


@commands.command("list")
def list_fixes(
    limit: options.LimitOption = 20,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List fixes, newest first."""
    from housecall.reports.fix_terminal import render_fixes

    with opened(config, as_json=as_json) as session:
        found, total = session.store.fixes.latest(limit), session.store.fixes.count()
        if as_json:
            emit("".join(each.model_dump_json() + "\n" for each in found))
        elif found:
            print_text(render_fixes([(each, session.is_orphaned(each)) for each in found], session.screen))
        else:
            note("No fix has been carried out yet. `housecall fix ID` shows the one that a diagnosis offers.")
    if total > limit:
        note(f"There are {total:,} in all; `housecall fixes list --limit N` lists more.")


@commands.command()
def show(
    fix_id: FixId,
    screenshots: Annotated[
        Path | None, typer.Option("--screenshots", metavar="FOLDER", help="Save its screenshots in this folder.")
    ] = None,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a fix, with every attempt and approval."""
    with opened(config, as_json=as_json) as session:
        found = session.store.fixes.find(fix_id)
        session.show(found, whole=True)
        pictures = [name for attempt in found.attempts for name in attempt.screenshots]
        if screenshots:
            _save(session, found.id, pictures, screenshots)
        elif pictures:
            note(f"It has screenshots: `housecall fixes show {found.id} --screenshots DIR` saves them.")


def _save(session: Session, fix_id: str, pictures: list[str], folder: Path) -> None:
    from housecall.core.errors import HousecallError

    if not pictures:
        note("It has no screenshots: only the GUI strategy takes them.")
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HousecallError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for number, name in enumerate(pictures, 1):
        if png := session.store.guard.screenshot(name):
            write_file(str(folder / f"{fix_id}-{number}.png"), png)
        else:
            note(f"Screenshot {number} is no longer stored.")


@commands.command()
def resume(
    fix_id: FixId, no_wait: NoWait = False, config: options.ConfigOption = None, as_json: JsonOption = False
) -> None:
    """Go on with a fix that was interrupted or left waiting. Nothing is sent twice."""
    with opened(config, as_json=as_json, no_wait=no_wait) as session:
        session.resume(fix_id)


@commands.command()
def cancel(fix_id: FixId, config: options.ConfigOption = None, as_json: JsonOption = False) -> None:
    """Call a fix off. What it has done stays; `undo` takes that back."""
    from housecall.api import fixing
    from housecall.core.fixes import ENDED

    with opened(config, as_json=as_json) as session:
        found = session.looking(lambda: fixing.cancel(session.store, session.settings, fix_id, by=session.user))
        if found.status not in ENDED:
            note("Its runner has been told, and stops once the outcome of what was sent is known.")
        if found.status in ENDED or as_json:
            session.show(found)


@commands.command()
def undo(
    fix_id: FixId,
    apply: Apply = False,
    no_wait: NoWait = False,
    config: options.ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what taking a fix back would change, or do it. The policy and approvals apply as to any fix."""
    from housecall.api.fixing import preview_undo

    with opened(config, as_json=as_json, no_wait=no_wait) as session:
        preview = session.looking(lambda: preview_undo(session.store, session.settings, fix_id))
        session.offer(preview, ["fixes", "undo", preview.fix.undoes], apply=apply)
