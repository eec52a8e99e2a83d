"""The top of the command line: its help, and the end of every error."""

import sys
from collections.abc import Iterator
from typing import Any

import typer
from typer.core import TyperGroup

from housecall.cli.contents import SECTIONS, examples
from housecall.cli.interrupts import Terminated, status_of
from housecall.cli.streams import BAD_INPUT, attempt, complain, note_plainly, printing

NO_WRAPPING = "\b"  # begins a paragraph that help leaves as it is


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for path, command in walk(self):
            command.short_help = command.get_short_help_str(limit=200)  # a whole sentence, not one cut to fit
            if lines := examples(path):
                command.epilog = "\n".join([NO_WRAPPING, "For example:", *(f"  {line}" for line in lines)])

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        placed = {name for names in SECTIONS.values() for name in names}
        for title, names in (*SECTIONS.items(), ("Other", tuple(self.commands.keys() - placed))):
            if known := [name for name in names if name in self.commands]:
                with formatter.section(title):
                    formatter.write_dl([(name.ljust(width), self.commands[name].short_help) for name in known])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with printing():  # of help
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Whatever goes wrong in a command ends as one redacted line, never as a traceback."""
        invoke = super().invoke
        try:
            result, problem = attempt(lambda: invoke(ctx))
        except (KeyboardInterrupt, Terminated) as ending:
            note_plainly("\nInterrupted." if sys.stderr.isatty() else "Interrupted.")  # a terminal has shown ^C
            raise typer.Exit(status_of(ending)) from None
        except BrokenPipeError:  # from a command's help
            with printing():
                raise
        if problem is not None:
            complain(problem)
            raise typer.Exit(BAD_INPUT)
        return result


def walk(group: Any, above: str = "") -> Iterator[tuple[str, Any]]:
    """Every command below a group, with the words that call it."""
    for name, command in getattr(group, "commands", {}).items():
        yield above + name, command
        yield from walk(command, f"{above}{name} ")
