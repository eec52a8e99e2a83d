"""Asking the person at the terminal for an approval. Only an answer typed after the question counts."""

import sys

import typer

from housecall.cli.streams import note


def has_terminal() -> bool:
    """One that shows the question, as well as taking the answer."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    """Waits for the answer."""
    _forget_typed()
    return typer.confirm(question, err=True)


class Prompt:
    """A question that never blocks, so that an answer from the console or from Slack is heard too."""

    def __init__(self) -> None:
        self._open = False

    def ask(self, question: str) -> None:
        _forget_typed()
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        self._open = True

    def answer(self) -> bool | None:
        """None while nothing is asked, or nothing typed."""
        if not (self._open and _has_typed()):
            return None
        typed, self._open = sys.stdin.readline(), False
        return typed.strip().lower() in ("y", "yes")

    def withdraw(self) -> None:
        """Ends its line, so that something else can be printed."""
        if self._open:
            self._open = False
            note("")


def _has_typed() -> bool:
    if sys.platform == "win32":  # where a console cannot be selected on
        return True
    import select

    return bool(select.select([sys.stdin], [], [], 0)[0])


def _forget_typed() -> None:
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
