import io
import sys

import pytest

from housecall.cli.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("out", "err"), [(io.StringIO, io.StringIO), (io.StringIO, Terminal), (Terminal, io.StringIO)])
def test_nothing_is_drawn_unless_both_streams_are_a_terminal(monkeypatch, out, err):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdout", out())
    monkeypatch.setattr(sys, "stderr", err())
    with progress("incident") as update:
        update("reading")
    assert sys.stdout.getvalue() + sys.stderr.getvalue() == ""


def test_a_terminal_gets_a_spinner_that_clears_itself(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdout", Terminal())
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress("[red]incident") as update:
        update("reading \x1b]0;title")
    drawn = sys.stderr.getvalue()
    assert r"[red]incident: reading \x1b]0;title" in drawn
    assert drawn.endswith("\x1b[2K")
