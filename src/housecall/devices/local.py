"""Run a program on this machine, within limits."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE

MOST_OUTPUT = 4 * 2**20  # of each stream; the rest is read and dropped, so that the program is not stalled
LINGER_SECONDS = 0.5  # for output after a program has ended: a daemon that it started may hold the pipes for ever


@dataclass(frozen=True)
class Ran:
    exit: int | None  # None if it ran out of time, and negative if a signal ended it
    stdout: bytes = b""
    stderr: bytes = b""
    cut: bool = False  # stdout was longer than is kept


class Output:
    """What a program has printed so far, as much of it as is kept."""

    def __init__(self, most: int = MOST_OUTPUT) -> None:
        self.stdout, self.stderr, self.cut, self._most = bytearray(), bytearray(), False, most

    def add(self, data: bytes, *, error: bool) -> None:
        kept = self.stderr if error else self.stdout
        self.cut |= not error and len(kept) + len(data) > self._most
        kept += data[: self._most - len(kept)]

    def ran(self, exit: int | None) -> Ran:
        return Ran(exit, bytes(self.stdout), bytes(self.stderr), self.cut)


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, output: Output) -> None:
        self.output, self.exited, self.drained = output, asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self.output.add(data, error=fd == 2)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_program(
    argv: Sequence[str],
    seconds: float,
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    most: int = MOST_OUTPUT,
) -> Ran:
    """`env` is the whole environment, or None for Housecall's own. Raises OSError if the program cannot start."""
    watcher = _Watcher(Output(most))
    transport, _ = await asyncio.get_running_loop().subprocess_exec(
        lambda: watcher, *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd=cwd, start_new_session=True
    )
    try:
        pipe = transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(stdin)
        pipe.close()
        if not await happens(watcher.exited, seconds):
            return watcher.output.ran(None)
        await happens(watcher.drained, LINGER_SECONDS)
        return watcher.output.ran(transport.get_returncode())
    finally:
        try:
            if not watcher.exited.is_set():  # out of time, or cancelled
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(transport.get_pid(), signal.SIGKILL)
                await happens(watcher.exited, 1)
        finally:
            with suppress(PermissionError):  # it runs as another user, through sudo
                transport.close()


async def happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
