"""Housecall as a real process, and a disk that is full for that process alone."""

import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 120  # only ends a test that would otherwise hang
ROOT = Path(__file__).parents[2]
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
# A job in the background inherits these as ignored.
_SIGNALS = "import signal; signal.signal(2, signal.default_int_handler); signal.signal(1, signal.SIG_DFL)"


@contextmanager
def started(*words, first="", under=(), **options):
    """`first` is Python to run before the command, and `under` a program to start it with."""
    code = "\n".join([_SIGNALS, first, "from housecall.__main__ import main; main()"])
    command = [*under, sys.executable, "-B", "-c", code, *map(str, words)]
    with subprocess.Popen(command, text=True, cwd=ROOT, **_PIPES | options) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process):
    """Its exit status, its output and its errors. Its input stays open, as a terminal's would."""
    process.wait(PATIENCE)
    out, errors = (stream.read() if stream else "" for stream in (process.stdout, process.stderr))
    assert "Traceback" not in errors
    assert "a bug in Housecall" not in errors
    return process.returncode, out, errors


def run(*words, **options):
    with started(*words, **options) as process:
        return ended(process)


def hear(process, words):
    """Its errors, up to the line with these words."""
    said = ""
    while words not in said:
        line = process.stderr.readline()
        assert line, f"it ended without saying {words!r}:\n{said}"
        said += line
    return said


def room_for(size):
    """As `first`: no file can be written beyond this many bytes. Mounting a small disk would need root."""
    return f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({size}, r.getrlimit(r.RLIMIT_FSIZE)[1]))"


@contextmanager
def disk_full(process):
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    yield
    if process.poll() is None:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
