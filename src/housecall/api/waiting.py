"""Wait for sources that may never answer, in such a way that Ctrl-C is heard and the process can end."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Thread
from typing import Any, ParamSpec, TypeVar

from housecall.api.running import start

WAKE_SECONDS = 0.2

P = ParamSpec("P")
T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    async def abandonable() -> T:
        asyncio.get_running_loop().set_default_executor(_Abandonable())
        return await work

    future = start(abandonable())
    # Polars installs a handler for Ctrl-C under which an endless wait is resumed, and Python never hears of it.
    while not future.done():
        wait([future], WAKE_SECONDS)
    return future.result()


class _Abandonable(ThreadPoolExecutor):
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
