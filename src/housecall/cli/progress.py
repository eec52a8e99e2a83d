"""Signs of life during long work: a spinner on a terminal, a plain line now and then in a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from housecall.cli.streams import note, safe

QUIET_SECONDS = 2.0  # work that ends sooner leaves nothing in a log


@contextmanager
def progress(subject: str) -> Iterator[Callable[[str], None]]:
    """Give a function to call with the name of each stage as it starts."""
    with (_spinner if sys.stderr.isatty() else _lines)(subject) as update:
        yield update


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


@contextmanager
def _lines(subject: str) -> Iterator[Callable[[str], None]]:
    stages = ["starting"]
    finished = threading.Event()

    def announce() -> None:
        announced = None
        while not finished.wait(QUIET_SECONDS):
            if stages[-1] != announced:
                announced = stages[-1]
                note(f"{subject}: {announced}")

    # A thread, because the stage worth announcing is the one that is taking long.
    announcer = threading.Thread(target=announce, daemon=True)
    announcer.start()
    try:
        yield stages.append
    finally:
        finished.set()
        announcer.join()
