import io
import queue
import sys

from housecall.cli import progress as progress_module
from housecall.cli.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_quick_work_leaves_nothing_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(progress_module, "QUIET_SECONDS", 3600)
    with progress("incident") as update:
        update("reading")
    assert capsys.readouterr() == ("", "")


def test_a_long_stage_is_announced_while_it_runs(monkeypatch):
    notes = queue.Queue()
    monkeypatch.setattr(progress_module, "QUIET_SECONDS", 0.001)
    monkeypatch.setattr(progress_module, "note", notes.put)
    with progress("incident") as update:
        update("reading logs")
        announced = list(iter(lambda: notes.get(timeout=60), "incident: reading logs"))
    assert announced in ([], ["incident: starting"])
    assert notes.empty()


def test_a_terminal_gets_a_spinner_that_clears_itself(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress("[red]incident") as update:
        update("reading \x1b]0;title")
    drawn = sys.stderr.getvalue()
    assert r"[red]incident: reading \x1b]0;title" in drawn
    assert drawn.endswith("\x1b[2K")
