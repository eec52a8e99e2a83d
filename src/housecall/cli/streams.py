"""Results go to standard output; notes, warnings and errors go to standard error."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

import typer

from housecall.cli.interrupts import raise_if_heard

BAD_INPUT = 2
CLOSED_PIPE = 141  # what a shell reports of a program ended by SIGPIPE

T = TypeVar("T")


def open_streams() -> None:
    """One that the caller closed leads nowhere. Its number would otherwise go to the next file that is opened."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115 - for the life of the process
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a character that the terminal lacks must not cost a report


def emit(result: str | bytes) -> None:
    """Write at once, so that a reader sees each result when it is ready."""
    with printing():
        if isinstance(result, bytes):
            sys.stdout.buffer.write(result)
        else:
            sys.stdout.write(result)
        sys.stdout.flush()


@contextmanager
def printing() -> Iterator[None]:
    """Around writes to standard output. If the reader has gone, stop quietly."""
    try:
        yield
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(CLOSED_PIPE) from None
        complain(f"Cannot write to standard output: {error.strerror}.")
        raise typer.Exit(BAD_INPUT) from None


def note(message: str) -> None:
    """Tell the user something. If nobody is listening, the work still goes on."""
    note_plainly(safe(message))


def note_plainly(words: str) -> None:
    """Only for fixed words. It imports nothing, so it works after an import that was interrupted."""
    try:
        sys.stderr.write(words + "\n")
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
    except (KeyboardInterrupt, SystemExit, BrokenPipeError, typer.Exit, typer.TyperException):
        raise
    except typer.Abort:  # which is what Ctrl-C becomes at a prompt
        raise_if_heard()
        raise
    except BaseException as error:  # noqa: BLE001 - a panic in a native library is not an Exception
        if not any(kind.__name__ == "HousecallError" for kind in type(error).__mro__):  # which may not import now
            raise_if_heard()
        return None, _account(error)


def _account(error: BaseException) -> str:
    import traceback

    from housecall.core.errors import HousecallError
    from housecall.core.files import lacks_room
    from housecall.core.redaction import redact

    if isinstance(error, HousecallError):
        return redact(str(error))
    if isinstance(error, OSError) and lacks_room(error):
        return redact(
            f"Cannot write {error.filename or 'a file'}: {error.strerror}. "
            "Free some space in the home and in the temporary folder, or set TMPDIR to another."
        )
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
