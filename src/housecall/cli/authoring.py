"""`housecall skills new`, `refine`, and the commands that decide, show and undo edits."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.options import ConfigOption, NoModelOption
from housecall.cli.output import JsonOption, print_json, print_text, prose_screen
from housecall.cli.streams import emit, note, safe
from housecall.core.users import local_user

if TYPE_CHECKING:
    from housecall.core.proposals import Proposal, SkillVersion

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `housecall skills list` shows it.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="A proposal's id, or a unique start of it.")]
Bundle = Annotated[Path | None, typer.Option("--bundle", metavar="BUNDLE", help="Work from this bundle.")]
Run = Annotated[str | None, typer.Option("--run", metavar="ID", help="Work from this stored run's data.")]
Accept = Annotated[bool, typer.Option("--accept", help="Put it in force, if it breaks no confirmed case.")]
Force = Annotated[bool, typer.Option("--force", help="Do it even if it breaks a confirmed case.")]


def register(app: typer.Typer) -> None:
    for command in (new, refine, proposals, accept, reject, history, diff, rollback):
        app.command()(command)
    app.command("import")(import_skills)
    app.command()(export)


def new(
    wish: Annotated[
        str, typer.Argument(metavar="SERVICE|SENTENCE", help="A service, or what to watch, in your words.")
    ],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to call it.")] = None,
    bundle: Bundle = None,
    run: Run = None,
    config: ConfigOption = None,
    no_model: NoModelOption = False,
    at_once: Accept = False,
    as_json: JsonOption = False,
) -> None:
    """Draft a Skill from what your sources hold, and try it. With no source, the last run is used."""
    from housecall.api.authoring import new_skill
    from housecall.cli.progress import progress

    with progress("skills new") as step:
        made = new_skill(
            wish,
            bundle=bundle,
            run=run,
            name=name,
            config=config,
            use_model=not no_model,
            author=local_user(""),
            progress=step,
        )
    _offer(made, at_once, as_json)


def refine(
    name: Name,
    wish: Annotated[str, typer.Argument(metavar="SENTENCE", help='Such as "also look at the connection pool".')],
    bundle: Bundle = None,
    run: Run = None,
    config: ConfigOption = None,
    no_model: NoModelOption = False,
    at_once: Accept = False,
    as_json: JsonOption = False,
) -> None:
    """Propose the smallest edit that does what a sentence says, and show its diff."""
    from housecall.api.authoring import refine_skill
    from housecall.cli.progress import progress

    with progress("skills refine") as step:
        made = refine_skill(
            name,
            wish,
            bundle=bundle,
            run=run,
            config=config,
            use_model=not no_model,
            author=local_user(""),
            progress=step,
        )
    _offer(made, at_once, as_json)


def proposals(
    chosen: Annotated[str | None, typer.Argument(metavar="ID", help="Show this one, with its diff.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Also those that were accepted or rejected.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the edits that wait for your word."""
    from housecall.core.home import home
    from housecall.learning import edits
    from housecall.reports import proposals as view

    if chosen is not None:
        _offer(edits.proposal(home(), chosen), False, as_json)
        return
    found = edits.proposals(home(), None if every else "pending")
    if as_json:
        print_json(view.proposal_row(each) for each in found)
    elif found:
        print_text(view.render_proposals(found, prose_screen()))
    else:
        note("No proposal is waiting.")


def accept(chosen: Id, as_json: JsonOption = False) -> None:
    """Put a proposal in force. It is refused if it breaks a confirmed case."""
    from housecall.core.home import home
    from housecall.learning import edits

    _announce(edits.accept(home(), chosen, local_user("")), as_json)


def reject(
    chosen: Id,
    why: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the record.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Turn a proposal down. Housecall does not make it again by itself."""
    from housecall.core.home import home
    from housecall.learning import edits
    from housecall.reports.proposals import proposal_row

    rejected = edits.reject(home(), chosen, local_user(""), why)
    emit((json.dumps(proposal_row(rejected)) if as_json else f"Rejected {rejected.id}.") + "\n")


def history(name: Name, as_json: JsonOption = False) -> None:
    """List a Skill's versions, newest first."""
    from housecall.core.home import home
    from housecall.learning import edits
    from housecall.reports import proposals as view
    from housecall.skills.pool import load_pool

    if not (versions := edits.history(home(), name)):
        note(f"{load_pool(home()).get(name).name} has no stored version. Its history begins with its first edit.")
    elif as_json:
        print_json(view.version_row(each) for each in reversed(versions))
    else:
        print_text(view.render_history(versions, prose_screen()))


def diff(
    name: Name,
    old: Annotated[int | None, typer.Argument(metavar="FROM", help="Default: before the latest change.")] = None,
    to: Annotated[int | None, typer.Argument(metavar="TO", help="Default: what is in force.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two versions of a Skill."""
    from housecall.core.home import home
    from housecall.core.redaction import redact
    from housecall.learning import edits
    from housecall.reports.proposals import render_diff

    text = edits.version_diff(home(), name, old, to)
    if as_json:
        emit(json.dumps({"skill": name, "diff": redact(text)}) + "\n")
    elif text:
        print_text(render_diff(text, prose_screen()))
    else:
        note("There is no difference.")


def rollback(
    name: Name,
    to: Annotated[
        int | None, typer.Argument(metavar="VERSION", help="Default: the one before. 0: none stored.")
    ] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Go back to an earlier version. That makes a new one, so nothing is lost."""
    from housecall.core.home import home
    from housecall.learning import edits

    _announce(edits.rollback(home(), name, to, local_user(""), force=force), as_json)


def import_skills(
    paths: Annotated[list[Path], typer.Argument(metavar="FOLDER", help="Skills, or folders of them.")],
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Store folders as the next versions of their Skills, for every worker that shares the database."""
    from housecall.core.home import home
    from housecall.learning import edits
    from housecall.skills.pool import folders_at, parents_first

    for folder in parents_first([folder for path in paths for folder in folders_at(path)]):
        if version := edits.import_folder(home(), folder, local_user(""), force=force):
            _announce(version, as_json)
        else:
            note(f"{folder.name} is unchanged.")


def export(
    name: Name,
    parent: Annotated[Path | None, typer.Argument(metavar="FOLDER", help="Default: the home's skills folder.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that hold other text.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a Skill's text to FOLDER/NAME, to edit it by hand or keep it in Git."""
    from housecall.core.home import home
    from housecall.learning import edits

    folder = edits.export_folder(home(), name, parent or home() / "skills", local_user(""), force=force)
    emit((json.dumps({"skill": name, "folder": str(folder)}) if as_json else safe(f"Wrote {folder}")) + "\n")


def _offer(proposal: "Proposal", at_once: bool, as_json: bool) -> None:
    from housecall.core.home import home
    from housecall.learning import edits
    from housecall.reports import proposals as view

    if not as_json:
        print_text(view.render_proposal(proposal, prose_screen()))
    version = edits.accept(home(), proposal.id, local_user("")) if at_once else None
    if as_json:
        emit(json.dumps(view.proposal_row(edits.proposal(home(), proposal.id))) + "\n")
    elif version:
        emit("\n")
        _announce(version, as_json)
    elif proposal.status == "pending":
        emit(f"\nNothing has changed yet. To put it in force: housecall skills accept {proposal.id}\n")


def _announce(version: "SkillVersion", as_json: bool) -> None:
    from housecall.reports.proposals import version_row

    said = f"{version.skill} is now at version {version.number}. To undo: housecall skills rollback {version.skill}"
    emit((json.dumps(version_row(version)) if as_json else said) + "\n")
