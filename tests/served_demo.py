"""`housecall demo --serve` as a person runs it, in a process group of its own."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.servers.process import wait_until

LONGEST_STORY = 1200  # seconds; it only ends a test that would otherwise hang


@dataclass
class Demo:
    process: subprocess.Popen
    link: str
    home: Path
    terminal: Path

    @property
    def url(self):
        return self.link.partition("/enter")[0]

    @property
    def said(self):
        return self.terminal.read_text()

    def hear(self, *words):
        """Wait for any of them."""

        def heard():
            assert (self.process.poll(), "That failed" in self.said) == (None, False), self.said
            return any(each in self.said for each in words)

        wait_until(heard, f"the demo to say {words}", LONGEST_STORY)


@contextmanager
def served_demo(folder, path, start=("-m", "housecall")):
    """It must end well on Ctrl-C, and leave no process and no file."""
    (scratch := folder / "scratch").mkdir()
    environment = os.environ | {
        "PATH": path,
        "TMPDIR": str(scratch),
        "HOUSECALL_HOME": str(scratch / "the user's own"),
        "HOUSECALL_DATABASE_URL": "a team's database, which the demo must not open",
    }
    command, terminal = [sys.executable, *start, "demo", "--serve"], folder / "terminal.txt"
    with (
        terminal.open("w") as told,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=told, text=True, env=environment, start_new_session=True
        ) as process,
    ):
        try:
            link = process.stdout.readline().strip()
            assert link, terminal.read_text()
            yield Demo(process, link, next(scratch.glob("housecall-demo-*")), terminal)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.wait(120) == 0
    assert psutil.wait_procs(children, timeout=60)[1] == []
    assert list(scratch.iterdir()) == []
    assert "Traceback" not in terminal.read_text()
