"""`housecall skills`: look at the Skills in force, and check your own."""

import json
from pathlib import Path
from typing import Annotated

import typer

from housecall.cli.conventions import Listing
from housecall.cli.output import JsonOption, print_text, prose_screen
from housecall.cli.streams import BAD_INPUT, emit, note

app = typer.Typer(
    help="List, check, write and change Skills: what is read for an event, and how it is judged.", cls=Listing
)


@app.command("list")
def list_skills(as_json: JsonOption = False) -> None:
    """List the Skills in force: the built-in ones, and yours from the home's folder and database."""
    from housecall.core.home import home
    from housecall.reports import skills as view
    from housecall.skills.pool import load_pool

    pool = load_pool(home())
    if as_json:
        for skill in pool.skills.values():
            emit(json.dumps(view.as_row(skill)) + "\n")
    else:
        print_text(view.render_pool(pool, home() / "skills", prose_screen()))
    for broken in pool.broken:
        note(f"warning: {broken.folder} was left out: {broken.problems[0]}")
    for warning in pool.notes:
        note(f"warning: {warning}")


@app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `housecall skills list` shows it.")],
    as_json: JsonOption = False,
) -> None:
    """Show one Skill: what it matches, reads and checks, with all that it inherits."""
    from housecall.core.home import home
    from housecall.core.redaction import redact_record
    from housecall.reports import skills as view
    from housecall.skills.pool import load_pool

    skill = redact_record(load_pool(home()).get(name))
    if as_json:
        emit(json.dumps(skill.model_dump(mode="json")) + "\n")
    else:
        print_text(view.render_skill(skill, prose_screen()))


@app.command()
def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FOLDER", help="Skills, or folders of them. Default: all in force."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check Skills without running them. Exit status 2 if one is not valid."""
    from housecall.cli.streams import safe
    from housecall.core.home import home
    from housecall.skills.pool import check_skills

    results = check_skills(home(), paths or [])
    for folder, found in results:
        problems = [safe(problem) for problem in found]
        if as_json:
            emit(json.dumps({"name": folder.name, "folder": str(folder), "ok": not found, "problems": problems}) + "\n")
        else:
            heading = safe(f"INVALID {folder}" if found else f"ok {folder.name}")
            emit("\n  - ".join([heading, *problems]) + "\n")
    if any(found for _, found in results):
        raise typer.Exit(BAD_INPUT)


@app.command()
def catalogue(as_json: JsonOption = False) -> None:
    """List what a Skill can use: the data calls, and the kinds of fact that checks can test."""
    from housecall.reports import skills as view

    if as_json:
        for entry in view.vocabulary():
            emit(json.dumps(entry) + "\n")
    else:
        print_text(view.render_vocabulary(prose_screen()))
