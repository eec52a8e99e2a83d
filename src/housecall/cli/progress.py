"""Signs of life during long work, for a person at a terminal. A pipe, a file and a log get none."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from housecall.cli.streams import safe


@contextmanager
def progress(subject: str) -> Iterator[Callable[[str], None]]:
    """Give a function to call with the name of each stage as it starts."""
    # The next program of a pipeline draws on the same terminal, and a spinner would erase its lines.
    with (_spinner if sys.stdout.isatty() and sys.stderr.isatty() else _silence)(subject) as update:
        yield update


@contextmanager
def _silence(subject: str) -> Iterator[Callable[[str], None]]:
    yield lambda stage: None


@contextmanager
def _spinner(subject: str) -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console = Console(stderr=True)
    spinner = Spinner("line" if console.options.ascii_only else "dots", Text(safe(subject)))
    with Live(spinner, console=console, transient=True, redirect_stdout=False, refresh_per_second=10):
        yield lambda stage: spinner.update(text=Text(safe(f"{subject}: {stage}")))
