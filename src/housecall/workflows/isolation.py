"""Run a job in a process of its own, where a crash, a hang or a greed for memory costs only that job."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from housecall.core.errors import HousecallError
from housecall.core.redaction import redact

NICENESS = 5  # acknowledging alerts comes first
OUTPUT_LOGGED = 8_000  # bytes, from the end
REFUSED = 2  # the exit status of a job that met a HousecallError

_log = logging.getLogger(__name__)


class Abandoned(BaseException):
    """The worker is stopping. DBOS records an Exception as an outcome, but leaves the workflow pending on this."""


class JobError(HousecallError):
    """A job crashed, ran out of time, or refused its input."""


class Children:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = self._killed = False

    def check_open(self) -> None:
        """Raises Abandoned."""
        if self._closed:
            raise Abandoned

    def run(self, module: str, order: dict[str, Any], limit: timedelta) -> None:
        """Run a module that calls `serve_order`. Raises Abandoned, or JobError with words to follow "The job"."""
        with _output_file() as output, self._start(module, output) as child:
            try:
                assert child.stdin is not None
                with suppress(BrokenPipeError):
                    child.stdin.write(json.dumps(order).encode() + b"\n")
                status = child.wait(limit.total_seconds())
            except subprocess.TimeoutExpired:
                raise JobError(f"was stopped after {limit.total_seconds():g} s (`schedule.time_limit`).") from None
            finally:
                _kill(child)
                with self._changed:
                    self._running.discard(child)
                    self._changed.notify_all()
            if status and self._killed:
                raise Abandoned
            _judge(status, output)

    def close(self, grace: float) -> None:
        """Start no more, wait this long for those that run, and kill the rest."""
        with self._changed:
            self._closed = True
            busy = bool(self._running)
            self._changed.wait_for(lambda: not self._running, grace)
            self._killed = True
            for child in self._running:
                _kill(child)
        if busy:
            time.sleep(0.2)  # for DBOS to note those that finished; otherwise they are found done on their next run

    def _start(self, module: str, output: IO[bytes]) -> subprocess.Popen[bytes]:
        with self._changed:
            self.check_open()
            try:
                # In a session of its own, so that Ctrl-C reaches only the worker, which decides when its jobs end.
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", module],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise JobError(f"could not be started: {error.strerror}.") from error
            self._running.add(child)
        with suppress(OSError, AttributeError):
            os.setpriority(os.PRIO_PROCESS, child.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
        with suppress(OSError):
            Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")  # when memory runs out, Linux takes it first
        return child


def serve_order(work: Callable[[dict[str, Any]], None]) -> None:
    """The child's side. It ends with its worker, whose death closes the pipe."""
    order = json.loads(sys.stdin.buffer.readline())

    def follow_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=follow_worker, daemon=True).start()
    try:
        work(order)
    except HousecallError as error:
        print(" ".join(redact(str(error)).split()), file=sys.stderr)
        sys.exit(REFUSED)


def _output_file() -> IO[bytes]:
    """With no room for one, a job still runs, unheard."""
    try:
        return tempfile.TemporaryFile()
    except OSError:
        return Path(os.devnull).open("w+b")


def _kill(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL) if hasattr(os, "killpg") else child.kill()


def _judge(status: int, output: IO[bytes]) -> None:
    start = output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_LOGGED))
    # A line that was cut may begin inside a secret, where redaction would not know it.
    said = redact(b"".join(output.readlines()[bool(start) :]).decode(errors="replace")).strip()
    if status == REFUSED:
        raise JobError("failed: " + said.rpartition("\n")[2])
    if said:
        _log.log(logging.ERROR if status else logging.WARNING, "A job wrote: %s", said)
    if status < 0:
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        raise JobError(f"was ended by signal {-status}{hint}.")
    if status:
        raise JobError("crashed; the server's log has more.")
