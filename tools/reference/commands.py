"""The page of commands. It says what `--help` says, from the same declarations."""

import inspect
from collections import Counter
from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from housecall.cli import app
from housecall.cli.contents import RENAMED, examples
from housecall.cli.conventions import Listing
from housecall.cli.group import walk
from housecall.cli.help import listed, meaning, sections, spelling, usage
from tools.reference.markdown import link, split_default, table

SHARED_BY = 8  # an option that this many commands word alike is explained once

INTRODUCTION = """\
`housecall COMMAND --help` prints the same. Results go to standard output; notes, warnings and errors go to standard
error. Exit status 2 means an error, unless a command says otherwise; a signal gives 128 and its number, so Ctrl-C
gives 130. Only a terminal gets colour and a spinner. A `DURATION` is written as `30s`, `15m`, `12h` or `7d`, and a
`TIME` as `"2026-12-17 03:12"` or in RFC 3339."""

Row = tuple[str, str, str]


def page() -> Iterator[str]:
    top = get_command(app)
    commands = {path: command for path, command in walk(top) if not command.hidden}
    uses = Counter(row for command in commands.values() for row in _rows(command) if row[0].startswith("`-"))
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    grouped = {title: names for title, names in sections("", top).items() if names}

    yield from ("# Commands", INTRODUCTION)
    links = [(title, ", ".join(link(f"`{n}`", f"housecall {n}") for n in names)) for title, names in grouped.items()]
    yield table(("To", "Commands"), links)
    yield from ("## Shared options", "Before any command:", _table(_rows(top)))
    yield from ("Where a command below names them:", _table(_first_wording(shared)))
    for title, names in grouped.items():
        yield f"## {title}"
        for name in names:
            yield from _command(name, commands[name], shared)
    yield from ("## Old spellings", "These go on working.")
    yield table(("Old", "Now"), [(f"`{old}`", f"`{old.rpartition(' ')[0]} {new}`") for old, new in RENAMED.items()])


def _first_wording(rows: list[Row]) -> list[Row]:
    return sorted({row[0]: row for row in reversed(rows)}.values())


def _command(path: str, command: Any, shared: list[Row]) -> Iterator[str]:
    yield f"{'#' * (3 + path.count(' '))} housecall {path}"
    yield from (" ".join(paragraph.split()) for paragraph in inspect.cleandoc(command.help).split("\n\n"))
    below = {name: command.commands[name] for name in sections(path, command)["Commands"]}
    if isinstance(command, Listing):
        yield f"With no command it runs `{command.usual}`."
    elif not command.no_args_is_help:
        yield from _call(path, command, shared)
    if below:
        yield "Commands: " + ", ".join(link(f"`{name}`", f"housecall {path} {name}") for name in below) + "."
    for name, each in below.items():
        yield from _command(f"{path} {name}", each, shared)


def _call(path: str, command: Any, shared: list[Row]) -> Iterator[str]:
    rows = _rows(command)
    common = ", ".join(f"{row[0].split()[0].rstrip('`')}`" for row in rows if row in shared)
    yield f"`housecall {path} {' '.join(usage(command))}`" + (f" takes {common}." if common else "")
    if own := [row for row in rows if row not in shared]:
        yield _table(own)
    yield "\n".join(["```sh", *examples(path, below=False), "```"])


def _rows(command: Any) -> list[Row]:
    return [(f"`{spelling(each)}`", *split_default(meaning(each))) for each in listed(command.params)]


def _table(rows: list[Row]) -> str:
    return table(("Argument or option", "Meaning", "Default"), rows)
