"""Ctrl-C, SIGTERM and a closed terminal all unwind the command, so that what it had begun is cleared away."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NoReturn

BY_SIGNAL = 128  # plus its number, as a shell reports it
AGAIN_SECONDS = 0.01  # by when a finaliser that swallowed a signal has returned
LOOP_SECONDS = 5.0  # for an event loop to come to a signal, which one that is blocked or closing never does
LEAVING_SECONDS = 1.0  # for threads, once the command has unwound

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_heard: list[int] = []
_put_off: list[int] = []  # whoever takes it out acts on it


class Terminated(SystemExit):
    """Unlike Ctrl-C, it may come from no person, so it cancels nothing that another process can finish."""

    code: int


@contextmanager
def heeded() -> Iterator[None]:
    """For the whole life of a process. A signal that it was started to ignore, as under nohup, stays ignored."""
    numbers = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    sys.unraisablehook = _swallowed
    for number in numbers:
        signal.signal(number, _caught)
    try:
        yield
    except SystemExit as ending:
        if _heard:  # Python waits for every thread, even one that reads a standard input which stays open
            _later(LEAVING_SECONDS, os._exit, ending.code or 0)
        raise
    finally:
        for number in numbers:  # Python's own shutdown would answer one with a traceback
            signal.signal(number, lambda number, _: os._exit(BY_SIGNAL + number))


def raise_if_heard() -> None:
    """A native library that is interrupted, above all while it is imported, raises an error of its own instead."""
    if _heard:
        _unwind(_heard[-1])


def status_of(ending: KeyboardInterrupt | Terminated) -> int:
    return ending.code if isinstance(ending, Terminated) else BY_SIGNAL + signal.SIGINT


def _caught(number: int, _: object) -> None:
    _heard.append(number)
    # Raised inside a task, it would be logged as that task's failure. A second one does not wait for the loop.
    if len(_heard) == 1 and (running := getattr(sys.modules.get("asyncio"), "get_running_loop", None)):
        with suppress(RuntimeError):
            running().call_soon_threadsafe(_take_up, _unwind)
            _put_off.append(number)
            _later(LOOP_SECONDS, _take_up, partial(os.kill, os.getpid()))
            return
    _put_off.clear()
    _unwind(number)


def _take_up(act: Callable[[int], object]) -> None:
    with suppress(IndexError):
        act(_put_off.pop())


def _unwind(number: int) -> NoReturn:
    raise KeyboardInterrupt if number == signal.SIGINT else Terminated(BY_SIGNAL + number)


def _swallowed(event: "sys.UnraisableHookArgs") -> None:
    """What a finaliser raises is dropped, and the command would go on. What was cut short may also fail in its own."""
    if not _heard:
        sys.__unraisablehook__(event)
    elif isinstance(event.exc_value, KeyboardInterrupt | Terminated):
        _later(AGAIN_SECONDS, os.kill, os.getpid(), _heard[-1])


def _later(seconds: float, work: Callable[..., object], *arguments: object) -> None:
    timer = threading.Timer(seconds, work, arguments)
    timer.daemon = True
    timer.start()
