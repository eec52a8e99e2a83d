"""Diagnose a bundle or the live sources, and capture what they hold."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from housecall.agents.diagnose import diagnose_event
from housecall.api.consulting import with_knowledge
from housecall.api.noticing import with_proposals
from housecall.api.offering import with_offer, with_way_to_stabilize
from housecall.api.reasoning import with_reasoning
from housecall.api.running import Progress, event_of, home_folder, keep, new_id, on_configured_database, silent, start
from housecall.core.bundle import Bundle
from housecall.core.catalogue import AFTER
from housecall.core.errors import BundleError, HousecallError
from housecall.core.events import Alert, Focus
from housecall.core.lessons import Lesson
from housecall.core.redaction import redact, redact_record
from housecall.core.report import Report
from housecall.core.times import in_utc
from housecall.signals.alerts import read_alert
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.signals.bundle.documents import load_json
from housecall.skills.pool import Pool, load_pool
from housecall.store import has_store, open_store

USUAL_SINCE = timedelta(minutes=30)
LONGEST_SINCE = timedelta(days=7)
CLOCK_SKEW = timedelta(minutes=2)  # between this machine and the one that dated an alert

AlertBody = Path | str | Mapping[str, Any]


@on_configured_database
def diagnose(
    bundle: Path | str | None = None,
    *,
    at: datetime | None = None,
    service: str | None = None,
    namespace: str | None = None,
    since: timedelta | None = None,
    alert: AlertBody | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    save: bool = True,
    use_model: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Diagnose one bundle (a folder, `.zip` or `.tar.gz`), or with none, the live sources that `config` names.

    `at`, `service` and `namespace` take the place of the alert's; `at` with no offset is UTC. `home` holds your
    Skills and the database, where the run is stored unless `save` is false. A model that `config` names explains
    the result, unless `use_model` is false. Raises `HousecallError` on bad input.
    """
    progress, folder = progress or silent, home_folder(home)
    focus = Focus(at=at and in_utc(at), service=service, namespace=namespace)
    if bundle is None:
        pool = load_pool(folder)
        content = read_live(focus, since, alert, config, folder, pool, progress)
    else:
        if since is not None or alert is not None:
            raise HousecallError("--since and --alert are for live sources. A bundle has its own time and alert.json.")
        progress("Reading the bundle")
        content, pool = read_bundle(Path(bundle)), load_pool(folder)
        content = replace(content, focus=redact_record(focus).over(content.focus))
    event = event_of(content.alert, content.focus)
    lessons, pool = _with_lessons(folder, pool)
    now = datetime.now(UTC)
    running = start(
        diagnose_event(event, content, pool, run_id=new_id(), clock=now, progress=progress, lessons=lessons)
    )
    packed = pack_bundle(content) if save else None
    report, live, read = with_knowledge(running.result(), folder), bundle is None, content
    if use_model:
        report, read = with_reasoning(
            report, content, pool, config, folder, live=live, progress=progress, remember=save
        )
    if packed is None:
        return report
    report = with_offer(with_proposals(report, read, pool, folder), config, folder)
    if live:
        report = with_way_to_stabilize(report, config, folder)
    progress("Storing the run")
    return keep(report, packed if read is content else pack_bundle(read), folder)


def known_lessons(home: Path) -> list[Lesson]:
    """Those in force. Creates no database. Raises StoreError."""
    if not has_store(home):
        return []
    with open_store(home) as store:
        return [lesson for lesson in store.corrections.lessons() if lesson.status == "active"]


def _with_lessons(home: Path, pool: Pool) -> tuple[list[Lesson], Pool]:
    """Lessons that cannot be read cost a warning, and not the diagnosis."""
    try:
        return known_lessons(home), pool
    except HousecallError as error:
        return [], pool.model_copy(update={"notes": pool.notes or (f"Lessons were left out: {error}",)})


def read_live(
    focus: Focus,
    since: timedelta | None,
    alert: AlertBody | None,
    config: Path | str | None,
    home: Path,
    pool: Pool,
    progress: Progress,
) -> Bundle:
    # Imported here, so that a bundle does not wait for what only live sources need.
    from housecall.agents.collecting import Reach
    from housecall.api.live import Live

    if since is not None and focus.at:
        raise HousecallError("Give --at for a moment, or --since for the time up to now, but not both.")
    if since is not None and not timedelta(0) < since <= LONGEST_SINCE:
        raise HousecallError(f"--since must be above zero and at most {LONGEST_SINCE.days}d. For older, use --at.")
    event = event_of(None if alert is None else _alert(alert), focus)
    live, now = Live.load(config, home), datetime.now(UTC)
    if since or not event.at:
        since = since or USUAL_SINCE
        reach = Reach(now - since, now, since, now)
        if event.at and event.at < reach.begin:
            raise HousecallError("The alert began before the time that --since covers. Leave --since out.")
    elif event.at > now + CLOCK_SKEW:
        raise HousecallError(
            f"{event.at:%Y-%m-%d %H:%M} UTC is in the future: it is {now:%H:%M} UTC now. "
            "A time with no offset is read as UTC; for local time add yours, as in 03:12+02:00."
        )
    else:
        reach = Reach(min(event.at, now), min(event.at + AFTER, now), live.config.lookback, now)
    return live.read(event, pool, reach, progress)


def _alert(body: AlertBody) -> Alert:
    name = "The alert" if isinstance(body, Mapping) else str(body)
    try:
        return redact_record(read_alert(dict(body) if isinstance(body, Mapping) else load_json(Path(body))))
    except OSError as error:
        raise HousecallError(redact(f"Cannot read {name}: {error.strerror}.")) from None
    except BundleError as error:
        raise HousecallError(redact(f"{name}: {error}")) from None
