"""Results go to standard output; notes, warnings and errors go to standard error."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TextIO, TypeVar

import typer

BAD_INPUT = 2
CLOSED_PIPE = 141  # what a shell reports of a program ended by SIGPIPE

T = TypeVar("T")


def emit(result: str | bytes) -> None:
    """Write at once, so that a reader sees each result when it is ready. If the reader has gone, stop quietly."""
    try:
        if isinstance(result, bytes):
            sys.stdout.buffer.write(result)
        else:
            sys.stdout.write(result)
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(CLOSED_PIPE) from None
        complain(f"Cannot write to standard output: {error.strerror}.")
        raise typer.Exit(BAD_INPUT) from None


def note(message: str) -> None:
    """Tell the user something. If nobody is listening, the work still goes on."""
    try:
        sys.stderr.write(safe(message) + "\n")
        sys.stderr.flush()
    except OSError:
        _discard(sys.stderr)


def complain(message: str) -> None:
    note(f"error: {message}")


def safe(message: str) -> str:
    """One line, with no secret and no control character."""
    from housecall.core.redaction import redact
    from housecall.reports.text import plain

    return plain(redact(message))


def attempt(work: Callable[[], T]) -> tuple[T, None] | tuple[None, str]:
    """The result of some work, or else a redacted account of why there is none."""
    try:
        return work(), None
    except (KeyboardInterrupt, SystemExit, BrokenPipeError, typer.Exit, typer.Abort, typer.TyperException):
        raise
    except BaseException as error:  # noqa: BLE001 - a panic in a native library is not an Exception
        return None, _account(error)


def _account(error: BaseException) -> str:
    import traceback

    from housecall.core.errors import HousecallError
    from housecall.core.redaction import redact

    if isinstance(error, HousecallError):
        return redact(str(error))
    package = Path(__file__).parents[1]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if package in Path(frame.filename).parents]
    place = f" at {Path(frames[-1].filename).relative_to(package.parent)}:{frames[-1].lineno}" if frames else ""
    # Libraries quote the offending data after the first line.
    first_line = redact(str(error)).partition("\n")[0]
    return f"Unexpected {type(error).__name__}{place}: {first_line} (This is a bug in Housecall; please report it.)"


def _discard(stream: TextIO) -> None:
    """Python flushes its streams again on exit, and would print a traceback for a dead one."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)
