"""`housecall skills`: look at the Skills in force, and check your own."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from housecall.skills.pool import Pool

app = typer.Typer(help="List, show and check Skills: what is read for an event, and how it is judged.")

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


@app.command("list")
def list_skills(as_json: AsJson = False) -> None:
    """List the Skills in force: built-in ones, and yours from the home's skills folder."""
    raise NotImplementedError
