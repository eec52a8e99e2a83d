"""The public functions. `housecall` exports them."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from housecall.agents.diagnose import diagnose_event
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.events import Event
from housecall.core.home import home as default_home
from housecall.core.redaction import redact
from housecall.core.report import Report
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.skills.pool import load_pool
from housecall.store import open_store

MOST_KEPT_BYTES = 256 * 2**20  # a larger bundle would swell the database more than its replay is worth


def diagnose(
    bundle: Path | str,
    *,
    at: datetime | None = None,
    service: str | None = None,
    namespace: str | None = None,
    home: Path | str | None = None,
    save: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Diagnose one bundle: a folder, `.zip` or `.tar.gz`.

    `at`, `service` and `namespace` take the place of the alert's; `at` with no offset is UTC. `home` holds your
    Skills and the database, where the run is stored unless `save` is false. Raises `HousecallError` on bad input.
    """
    progress = progress or (lambda step: None)
    folder = Path(home) if home else default_home()
    progress("Reading the bundle")
    content = read_bundle(Path(bundle))
    run = diagnose_event(
        _event(content, at, service, namespace),
        content,
        load_pool(folder),
        run_id=secrets.token_hex(6),
        clock=datetime.now(UTC),
        progress=progress,
    )
    # A thread of its own gives the run its own event loop, even when the caller has one, as in a notebook.
    thread = ThreadPoolExecutor(1)
    running = thread.submit(asyncio.run, run)
    thread.shutdown(wait=False)
    packed = pack_bundle(content) if save else None
    report = running.result()
    if packed is None:
        return report
    progress("Storing the run")
    return _store(report, packed, folder)


def _event(bundle: Bundle, at: datetime | None, service: str | None, namespace: str | None) -> Event:
    alert = bundle.alert
    if at:
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    return Event(
        alert=alert,
        at=at or (alert.started_at if alert else None),
        service=service or (alert.service if alert else None),
        namespace=namespace or (alert.namespace if alert else None),
    )


def _store(report: Report, packed: bytes, home: Path) -> Report:
    """A full disk must not cost the user the diagnosis."""
    keep = len(packed) <= MOST_KEPT_BYTES
    if not keep:
        report = _warn(report, f"The bundle is over {MOST_KEPT_BYTES >> 20} MiB, so only the report was stored.")
    try:
        with open_store(home) as store:
            store.runs.add(report, packed if keep else None)
    except HousecallError as error:
        return _warn(report, f"This run was not stored: {error}")
    return report


def _warn(report: Report, text: str) -> Report:
    return report.model_copy(update={"warnings": (*report.warnings, redact(text))})
