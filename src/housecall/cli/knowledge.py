"""`housecall knowledge`: a team's handbooks, runbooks and post-mortems."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from housecall.cli.conventions import Listing
from housecall.cli.options import LimitOption
from housecall.cli.output import JsonOption, print_json, print_text, terminal
from housecall.cli.streams import BAD_INPUT, complain, emit, note, safe

if TYPE_CHECKING:
    from housecall.core.documents import Document

commands = typer.Typer(cls=Listing, help="Keep handbooks, runbooks and post-mortems, which reports then cite.")

Services = Annotated[list[str] | None, typer.Option("--service", metavar="NAME", help="For this service.")]
Skills = Annotated[list[str] | None, typer.Option("--skill", metavar="NAME", help="For this Skill.")]


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="knowledge")


@commands.command()
def add(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, folders, or exports as .zip.")],
    services: Services = None,
    skills: Skills = None,
    as_json: JsonOption = False,
) -> None:
    """Store Markdown, text or HTML, or bring it up to date.

    Exit status 2 if a file could not be read. The others are still stored.
    """
    from housecall.api import knowledge
    from housecall.cli.progress import progress
    from housecall.reports.knowledge import tally

    with progress("knowledge") as update:
        results = knowledge.add(*paths, services=services or (), skills=skills or (), progress=update)
    for each in results:
        if each.outcome == "failed":
            complain(f"{each.name}: {each.detail}.")
        elif each.detail:
            note(f"{each.outcome}: {each.name}: {each.detail}.")
    for name in knowledge.unknown_skills(results):
        note(f"warning: there is no Skill {name}, so what is only for it is not cited. See `housecall skills list`.")
    if as_json:
        print_json(
            (_fields(each.document) if each.document else {})
            | {"name": each.name, "outcome": each.outcome}
            | ({"error" if each.outcome == "failed" else "detail": each.detail} if each.detail else {})
            for each in results
        )
    else:
        emit(tally(results) + "\n")
    if any(each.outcome == "failed" for each in results):
        raise typer.Exit(BAD_INPUT)


@commands.command("list")
def list_documents(as_json: JsonOption = False) -> None:
    """List the stored documents."""
    from housecall.api import knowledge
    from housecall.reports.knowledge import render_list

    listed = knowledge.documents()
    if as_json:
        print_json(map(_fields, listed))
    elif listed:
        print_text(render_list(listed, **_screen()))
    else:
        note("No document is stored yet. `housecall knowledge add PATH` stores some.")


@commands.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="A question, an error or an alert's name.")],
    services: Services = None,
    skills: Skills = None,
    limit: LimitOption = 5,
    as_json: JsonOption = False,
) -> None:
    """Show the passages that bear on a question, best first."""
    from housecall.api import knowledge
    from housecall.reports.knowledge import render_passages

    hits = knowledge.search(" ".join(words), services=services or (), skills=skills or (), limit=limit)
    if not hits:
        note("No passage bears on that. `housecall knowledge list` shows what is stored.")
    elif as_json:
        print_json(each.model_dump(mode="json") for each in hits)
    else:
        print_text(render_passages([each.passage for each in hits], **_screen()))


@commands.command()
def show(
    name: Annotated[str, typer.Argument(metavar="DOCUMENT", help="Its name or id; or a citation, as in db.md:42.")],
    as_json: JsonOption = False,
) -> None:
    """Show a document as it is stored, or one passage of it."""
    from housecall.api import knowledge
    from housecall.reports.knowledge import render_passages

    document, sections = knowledge.show(name)
    if as_json:
        print_json([_fields(document) | {"sections": [each.model_dump(mode="json") for each in sections]}])
    else:
        print_text(render_passages([each.cited(document.name) for each in sections], **_screen()))


@commands.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="DOCUMENT", help="A name or id, or a folder's name.")],
    as_json: JsonOption = False,
) -> None:
    """Forget documents. Their files stay, and so do the passages in stored reports."""
    from housecall.api import knowledge

    removed = knowledge.remove(*names)
    if as_json:
        print_json(map(_fields, removed))
    else:
        emit("".join(safe(f"Removed {each.name}.") + "\n" for each in removed))


def _screen() -> dict[str, Any]:
    console = terminal()
    return {"width": console.width, "encoding": console.encoding}


def _fields(document: "Document") -> dict[str, object]:
    return document.model_dump(mode="json", exclude={"given", "digest"})
