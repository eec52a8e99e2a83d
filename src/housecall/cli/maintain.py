"""`housecall backup` and `housecall restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli.options import ConfigOption
from housecall.cli.output import JsonOption
from housecall.cli.streams import emit, note, safe
from housecall.core.phrases import counted

if TYPE_CHECKING:
    from housecall.store.archive import Backup

FileArgument = Annotated[str, typer.Argument(metavar="FILE", help="A zip file.")]


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


def backup(
    file: FileArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Save the database and your Skill folders, even while serving."""
    from housecall.api import backups

    made = backups.backup(Path(file), _home(config), force=force)
    emit((made.model_dump_json() if as_json else safe(f"Saved {_contents(made)} to {file}.")) + "\n")


def restore(
    file: FileArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace all that the database holds.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Bring a backup back, into SQLite or PostgreSQL."""
    from housecall.api import backups
    from housecall.api.stabilizing.checking import debts

    done = backups.restore(Path(file), _home(config), force=force)
    said = f"Restored {_contents(done.backup)}, as of {done.backup.created_at:%Y-%m-%d %H:%M} UTC, to {done.database}."
    emit((done.model_dump_json() if as_json else safe(said)) + "\n")
    for path in done.set_aside:
        note(f"What was there before is kept as {path}.")
    for debt in debts(_home(config)):
        note(f"warning: {debt.detail}")


def _home(config: str | None) -> Path:
    """A mistyped --config must not mean another database."""
    from housecall.core.config import Settings
    from housecall.core.home import home

    return home() if config is None else Settings.load(config, home()).home


def _contents(made: "Backup") -> str:
    counts = {
        "incident": made.rows.get("incidents", 0),
        "alert": made.rows.get("episodes", 0),
        "run": made.rows.get("runs", 0),
    }
    skills = {"Skill file": made.skill_files, "Skill version": made.rows.get("skill_versions", 0)}
    counts |= {noun: count for noun, count in skills.items() if count}
    named = ", ".join(counted(count, noun) for noun, count in counts.items())
    return f"the database ({named})"
