"""What reaches a real pseudo-terminal, and what reaches a pipe beside one."""

import fcntl
import json
import os
import pty
import re
import struct
import sys
import termios
import threading
from contextlib import suppress

import pytest

from housecall.cli import app
from tests.explained import busy
from tests.servers.models import configure, scripted_model

ESCAPE = r"\x1b\[[\d;?]*[A-Za-z]"
COLOUR = r"\x1b\[(?:\d+;)*(?:3[0-8]|9[0-7])[;m]"
ERASE = "\x1b[2K"
SPINNER = "\x1b[?25l"  # it begins by hiding the cursor


@pytest.fixture
def typed(monkeypatch, tmp_path):
    """Runs a command with this process's own descriptors on a terminal. Gives the screen, and what was redirected."""

    def run(*words, columns=80, redirected=False, **variables):
        for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
            monkeypatch.delenv(name, raising=False)
        for name, value in ({"TERM": "xterm-256color"} | variables).items():
            monkeypatch.setenv(name, value)
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        drawn, before = [], [os.dup(each) for each in (0, 1, 2)]
        (reading := threading.Thread(target=_drain, args=(screen, drawn))).start()
        with (tmp_path / "out").open("w") as file:
            for number, target in enumerate((terminal, file.fileno() if redirected else terminal, terminal)):
                os.dup2(target, number)
        try:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
                for number, name in ((1, "stdout"), (2, "stderr")):
                    patch.setattr(sys, name, os.fdopen(number, "w", 1, "utf-8", closefd=False))
                app(list(map(str, words)), prog_name="housecall")
        finally:
            for number, saved in enumerate(before):
                os.dup2(saved, number)
            for each in (*before, terminal):
                os.close(each)
            reading.join()
            os.close(screen)
        return b"".join(drawn).decode().replace("\r\n", "\n"), (tmp_path / "out").read_text()

    return run


def plain(screen):
    return re.sub(ESCAPE, "", screen)


def _drain(screen, drawn):
    with suppress(OSError):  # how Linux says that the other side has closed
        while chunk := os.read(screen, 65536):
            drawn.append(chunk)


@pytest.fixture
def bundle(world):
    return busy(world).write()


def test_a_terminal_gets_colour_and_a_spinner(typed, bundle):
    screen, _ = typed("diagnose", bundle)
    assert re.search(COLOUR, screen)
    assert SPINNER in screen
    assert plain(screen.rpartition(ERASE)[2]).startswith("CAUSE FOUND")


def test_no_color_leaves_out_every_colour(typed, bundle):
    screen, _ = typed("diagnose", bundle, NO_COLOR="1")
    assert "CAUSE FOUND" in plain(screen)
    assert not re.search(COLOUR, screen)


def test_a_dumb_terminal_gets_the_answer_first_and_no_escape(typed, bundle):
    screen, _ = typed("diagnose", bundle, TERM="dumb")
    assert screen.startswith("CAUSE FOUND")
    assert "\x1b" not in screen


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_a_narrow_terminal_gets_lines_that_fit_but_for_what_is_pasted(typed, bundle, term):
    screen, _ = typed("diagnose", bundle, columns=40, TERM=term)
    lines = plain(screen.rpartition(ERASE)[2]).splitlines()
    assert len(lines) > 10
    assert [line for line in lines if len(line) > 40 and len(line.split()) > 1 and "housecall " not in line] == []


def test_redirected_output_is_plain_and_the_terminal_stays_quiet(typed, bundle):
    screen, file = typed("diagnose", bundle, redirected=True)
    assert (screen, file[:11], "\x1b" in file) == ("", "CAUSE FOUND", False)


@pytest.mark.parametrize("variables", [{}, {"FORCE_COLOR": "1"}], ids=["plain", "forced"])
def test_json_is_all_that_a_pipe_gets(typed, bundle, variables):
    screen, file = typed("diagnose", bundle, "missing", "--json", redirected=True, **variables)
    assert [next(iter({"verdict", "error"} & json.loads(line).keys())) for line in file.splitlines()] == [
        "verdict",
        "error",
    ]
    assert re.fullmatch(r"error: missing.*\n", screen)


@pytest.mark.parametrize("command", ["models log", "router log", "router status"])
def test_the_logs_of_models_fit_a_narrow_terminal_and_stay_whole_in_a_pipe(typed, home, command):
    with scripted_model({"answer": "4"}) as model:
        configure(home, small=model.settings())
        typed("router", "ask", "What is 2 + 2?")
    shown = plain(typed(*command.split(), columns=40)[0])
    piped = typed(*command.split(), columns=40, redirected=True)[1]
    assert max(map(len, shown.splitlines())) <= 40 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()
