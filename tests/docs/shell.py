"""Types a line as a person at a terminal would, and says yes to each question."""

import glob
import io
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache

import pytest
from typer.main import get_command

from housecall.cli import app
from housecall.core.home import home
from housecall.store import follow
from tests.servers.process import program

TOOLS = ("cat", "grep", "head", "jq", "ls", "sqlite3", "env")  # none of these opens a connection


@cache
def top():
    return get_command(app)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def __repr__(self):
        return f"exit status {self.status}\n{self.out[-600:]}{self.err[-600:]}"


class _Screen(io.StringIO):
    def __init__(self, keyboard):
        super().__init__()
        self.keyboard = keyboard

    def isatty(self):
        return True

    def write(self, text):
        if "[y/N]" in text:
            os.write(self.keyboard, b"y\n")
        return super().write(text)


def housecall(words):
    """In this process, which saves a second or two of imports each time."""
    keyboard, terminal = pty.openpty()
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), _Screen(keyboard)
    try:
        with os.fdopen(terminal) as stdin, pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
                top().main(words, prog_name="housecall")
    finally:
        os.close(keyboard)
        follow(None, home())  # a process of its own would forget its --config
    return Ran(ended.value.code or 0, out.buffer.getvalue().decode(errors="replace"), err.getvalue())


def words_of(command):
    words = shlex.split(command)[1:]
    return [name for word in words for name in (sorted(glob.glob(word)) if "*" in word else []) or [word]]  # noqa: PTH207


class Bash:
    """For pipes and other programs. Its PATH holds only what cannot get past the fence."""

    def __init__(self, folder, fence):
        self.folder, self.fence, self.variables = folder, fence, {}
        folder.mkdir(exist_ok=True)

    def run(self, line, server=None):
        """Whatever address curl is given, it is connected to `server`."""
        self.fence.vet(line)
        tools = {name: [program(name)] for name in TOOLS if re.search(rf"\b{name}\b", f"{line} env")}
        if server:
            only = ["--connect-to", f"::{server.removeprefix('http://')}"]
            tools["curl"] = [program("curl"), "--disable", "--silent", "--fail-with-body", *only]
        for name, command in tools.items():
            (self.folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (self.folder / name).chmod(0o755)
        kept = self.folder / "variables"
        script = f"{line}\nstatus=$?; env -0 > {shlex.quote(str(kept))}; exit $status"
        done = subprocess.run(
            [program("bash"), "-a", "-o", "pipefail", "-c", script],
            env=os.environ | self.variables | {"PATH": str(self.folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if kept.exists():
            self.variables = dict(pair.split("=", 1) for pair in kept.read_text().split("\0") if pair)
        return Ran(done.returncode, done.stdout, done.stderr)
