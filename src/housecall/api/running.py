"""What every public function does around its agent: make the event, run, and keep the result."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import copy_context
from functools import wraps
from pathlib import Path
from threading import Thread
from typing import Any, ParamSpec, TypeVar

from housecall.api.waiting import Abandonable, Interruptible
from housecall.core.credentials import learn_credentials
from housecall.core.errors import HousecallError, StoreError
from housecall.core.events import Alert, Event, Focus
from housecall.core.home import home as default_home
from housecall.core.redaction import redact
from housecall.core.report import Run
from housecall.store import open_store
from housecall.store.location import following
from housecall.store.sqlite import is_full

MOST_KEPT_BYTES = 256 * 2**20  # a larger bundle would swell the database more than its replay is worth

Progress = Callable[[str], None]
P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Run)


def silent(step: str) -> None:
    """The progress of a caller who asked for none."""


def home_folder(home: Path | str | None) -> Path:
    """Every public function starts here, so that none sees a user's text before the redactor knows the credentials."""
    folder = Path(home) if home else default_home()
    learn_credentials(folder / "housecall.yaml")
    return folder


def on_configured_database(function: Callable[P, T]) -> Callable[P, T]:
    """For a function with the keyword `config`: that file may name the database, which code far from here opens."""

    @wraps(function)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        config = options.get("config")
        with following(Path(config).absolute() if isinstance(config, str | Path) and config else None):
            return function(*arguments, **options)

    return run


def new_id() -> str:
    return secrets.token_hex(6)


def event_of(alert: Alert | None, focus: Focus) -> Event:
    if alert:
        focus = focus.over(Focus(at=alert.started_at, service=alert.service, namespace=alert.namespace))
    return Event(alert=alert, at=focus.at, service=focus.service, namespace=focus.namespace)


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """A thread of its own gives the work its own event loop, even when the caller has one, as in a notebook."""
    future: Future[T] = Interruptible()

    async def finish() -> None:
        asyncio.get_running_loop().set_default_executor(Abandonable())
        try:
            future.set_result(await work)
        except BaseException as error:  # noqa: BLE001 - raised again by `result`
            future.set_exception(error)

    # A daemon, so that Ctrl-C does not wait for a server.
    Thread(target=copy_context().run, args=(asyncio.run, finish()), daemon=True).start()
    return future


def keep(report: R, packed: bytes, home: Path) -> R:
    """Store a run with its bundle. A full disk must not cost the user the result."""
    try:
        with open_store(home) as store:
            obstacle = f"The bundle is over {MOST_KEPT_BYTES >> 20} MiB"
            if len(packed) <= MOST_KEPT_BYTES:
                try:
                    store.runs.add(report, packed)
                except StoreError as error:
                    if not is_full(error):
                        raise
                    obstacle = "The disk has no room for the bundle"
                else:
                    return report
            store.runs.add(alone := warn(report, f"{obstacle}, so only the report was stored."), None)
            return alone
    except HousecallError as error:
        return warn(report, f"This run was not stored: {error}")


def warn(report: R, text: str) -> R:
    return report.model_copy(update={"warnings": (*report.warnings, redact(text))})
