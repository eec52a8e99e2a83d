"""Wait for work that may never end, in such a way that Ctrl-C is heard and the process can end."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Thread
from typing import ParamSpec, TypeVar

WAKE_SECONDS = 0.2

P = ParamSpec("P")
T = TypeVar("T")


class Interruptible(Future[T]):
    """Polars installs a handler for Ctrl-C under which an endless wait is resumed, and Python never hears of it."""

    def result(self, timeout: float | None = None) -> T:
        while timeout is None and not self.done():
            wait([self], WAKE_SECONDS)
        return super().result(timeout)


class Abandonable(ThreadPoolExecutor):
    """A pool's own threads are waited for at exit, even one that is stuck on a dead mount."""

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(*args, **kwargs))
                except BaseException as error:  # noqa: BLE001 - raised again in the task that awaits it
                    future.set_exception(error)

        Thread(target=run, daemon=True).start()
        return future
