"""Writes `docs/reference/` from the code: `python -m tools.reference`."""

from pathlib import Path

from tools.reference import commands, configuration

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
COMMAND = ".venv/bin/python -m tools.reference"


def pages() -> dict[Path, str]:
    mark = f"<!-- Generated from the code by `{COMMAND}`. Edit the code, not this page. -->"
    written = {"cli.md": commands.page(), "configuration.md": configuration.page()}
    return {FOLDER / name: "\n\n".join([mark, *paragraphs]) + "\n" for name, paragraphs in written.items()}
