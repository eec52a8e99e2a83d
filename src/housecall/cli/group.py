"""The top of the command line: its help, and the end of every error."""

import sys
from collections.abc import Iterator
from typing import Any

import typer
from typer.core import TyperGroup

from housecall.cli.conventions import apply_conventions
from housecall.cli.interrupts import Terminated, status_of
from housecall.cli.streams import BAD_INPUT, attempt, complain, note_plainly, printing


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        apply_conventions({"": self} | dict(walk(self)))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with printing():  # of help
            # Straight to the command: to parse the groups above it, Typer would import pydantic.
            path = " ".join(args[:-1])
            if args and args[-1] in ctx.help_option_names and (command := dict(walk(self)).get(path)):
                command.make_context(path, args[-1:], parent=ctx, resilient_parsing=ctx.resilient_parsing)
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
