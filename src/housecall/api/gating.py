"""Judge a release, from a bundle or from the live sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import sleep as real_sleep

import polars as pl

from housecall.agents.diagnose import diagnose_event
from housecall.agents.gate import gate_release, release_event
from housecall.analysis.releases.scope import with_bystanders
from housecall.analysis.releases.twins import with_twin
from housecall.api.consulting import with_knowledge
from housecall.api.diagnosis import CLOCK_SKEW, LONGEST_SINCE, USUAL_SINCE, known_lessons
from housecall.api.reasoning import explain_gate
from housecall.api.running import Progress, home_folder, keep, new_id, on_configured_database, silent, start, warn
from housecall.api.watching import Clock, Watch, watch_release
from housecall.core.bundle import Bundle
from housecall.core.errors import HousecallError
from housecall.core.events import Event, Focus, Release
from housecall.core.gate import GateReport
from housecall.core.lessons import Lesson
from housecall.core.redaction import redact_record
from housecall.core.times import in_utc, minute_of
from housecall.signals.bundle import pack_bundle, read_bundle
from housecall.skills.pool import Pool, load_pool


@on_configured_database
def gate(
    bundle: Path | str | None = None,
    *,
    service: str | None = None,
    canary: str | None = None,
    baseline: str | None = None,
    baseline_service: str | None = None,
    started_at: datetime | None = None,
    since: timedelta | None = None,
    namespace: str | None = None,
    watch: bool = False,
    interval: timedelta | None = None,
    deadline: timedelta | None = None,
    config: Path | str | None = None,
    home: Path | str | None = None,
    save: bool | Callable[[GateReport], bool] = True,
    use_model: bool = True,
    progress: Progress | None = None,
    waiting: Progress | None = None,
    clock: Clock = lambda: datetime.now(UTC),
    sleep: Callable[[float], None] = real_sleep,
) -> GateReport:
    """Say whether a release may go on, from one bundle or, with none, from the live sources that `config` names.

    `service`, `canary`, `baseline` and `started_at` take the place of the bundle's release.json. With `watch`, the
    sources are read every `interval` until there is a pass or a fail, or until `deadline`; `waiting` is told what each
    hold waits for. `save` may be a function that says whether this report is to be stored. A model that `config` names
    explains a fail, unless `use_model` is false; it has no say in the verdict. `baseline_service` is the old version's
    name in the live sources, where it has one of its own. Raises `HousecallError` on bad input.
    """
    progress, folder = progress or silent, home_folder(home)
    _check(service=service, canary=canary, baseline=baseline, namespace=namespace)
    if not watch and (interval is not None or deadline is not None):
        raise HousecallError("--interval and --deadline go with --watch.")
    if bundle is not None and (watch or since is not None):
        raise HousecallError("--watch and --since are for live sources. A bundle does not change.")
    if baseline_service is not None and (bundle is not None or baseline_service.strip() in ("", service)):
        raise HousecallError("baseline_service is for live sources, and names another service than the one released.")
    began = _start(started_at and in_utc(started_at), since, clock() if bundle is None else None)
    judge = _Judge(load_pool(folder), clock, progress)

    if bundle is not None:
        progress("Reading the bundle")
        content = _as_asked(read_bundle(Path(bundle)), service, canary, baseline, began, namespace)
        report = judge.look(content)
    else:
        asked = _as_asked(Bundle(""), service, canary, baseline, began, namespace)
        watching = Watch.of(interval, deadline) if watch else None
        report, content = _live(judge, asked, baseline_service, watching, config, folder, waiting, sleep)
    if report.verdict == "fail":
        report = judge.diagnosed(report, content, _lessons(folder))
    report = with_knowledge(report, folder)
    kept = save(report) if callable(save) else save
    if use_model and (kept or not callable(save)):  # a caller that polls must not pay for every look
        report = explain_gate(report, content, judge.pool, config, folder, progress=progress)
    if not kept:
        return report
    progress("Storing the run")
    return keep(report, pack_bundle(content), folder)


@dataclass(frozen=True)
class _Judge:
    pool: Pool
    clock: Clock
    progress: Progress

    def look(self, content: Bundle) -> GateReport:
        assert content.release
        work = gate_release(
            content.release, content, self.pool, run_id=new_id(), clock=self.clock(), progress=self.progress
        )
        return start(work).result()

    def diagnosed(self, report: GateReport, content: Bundle, lessons: Sequence[Lesson]) -> GateReport:
        """Nothing that goes wrong in the explanation may cost the verdict."""
        work = diagnose_event(
            _incident(report),
            content,
            self.pool,
            run_id=report.id,
            clock=report.created_at,
            progress=self.progress,
            lessons=lessons,
        )
        try:
            return report.model_copy(update={"diagnosis": start(work).result()})
        except Exception as error:  # noqa: BLE001 - the verdict stands without it
            return warn(
                report, f"The diagnosis failed with {type(error).__name__}. Run `housecall diagnose` to see why."
            )


def _lessons(home: Path) -> Sequence[Lesson]:
    try:
        return known_lessons(home)
    except HousecallError:  # the search of the documents, in the same database, warns of it
        return ()


def _incident(report: GateReport) -> Event:
    return Event(at=report.event.at, service=report.event.service, namespace=report.event.namespace)


def _live(
    judge: _Judge,
    asked: Bundle,
    twin: str | None,
    watch: Watch | None,
    config: Path | str | None,
    home: Path,
    waiting: Progress | None,
    sleep: Callable[[float], None],
) -> tuple[GateReport, Bundle]:
    # Imported here, so that a bundle does not wait for what only live sources need.
    from housecall.agents.collecting import Reach
    from housecall.api.live import Live

    assert asked.release
    live, event = Live.load(config, home), release_event(asked.release, asked.focus.namespace)
    begin, service = event.at or judge.clock() - USUAL_SINCE, asked.release.service

    def look() -> tuple[GateReport, Bundle]:
        now = judge.clock()
        reach = Reach(min(begin, now), now, live.config.lookback, now)
        content = live.read(event, judge.pool, reach, judge.progress)
        if twin:
            old = release_event(Release(service=twin, started_at=event.at), event.namespace)
            content = with_twin(content, live.read(old, judge.pool, reach, judge.progress), service, twin)
        if (report := judge.look(content)).verdict != "fail":
            return report, content
        # Only now read the rest of the system: for the diagnosis, and in case a dependency is behind it after all.
        reach = replace(reach, begin=min(report.event.at or begin, now))
        content = _widened(content, live.read(_incident(report), judge.pool, reach, judge.progress), service)
        return judge.look(content), content

    return watch_release(look, watch, judge.clock, sleep, waiting or silent) if watch else look()


def _widened(judged: Bundle, wider: Bundle, service: str) -> Bundle:
    """What was read about the service stays as it is."""
    own, more = judged.signals, wider.signals
    others = more.logs.filter(pl.col("service") != service)
    signals = replace(
        own,
        metrics=with_bystanders(own.metrics, more.metrics, service),
        logs=pl.concat([own.logs, others], how="diagonal"),
        spans=own.spans if own.spans.height else more.spans,
        cluster=own.cluster or more.cluster,
        citations=pl.concat([own.citations, more.citations]),
    )
    asked = {source.capability for source in judged.sources}
    added = (
        source for source in wider.sources if source.capability not in asked or source.outcome in ("partial", "failed")
    )
    return replace(judged, signals=signals, sources=tuple(dict.fromkeys((*judged.sources, *added))))


def _check(**names: str | None) -> None:
    for flag, name in names.items():
        if name is not None and not name.strip():  # an unset variable in a pipeline, most likely
            raise HousecallError(f"--{flag} is empty.")


def _start(started_at: datetime | None, since: timedelta | None, now: datetime | None) -> datetime | None:
    """`now` is None for a bundle, which may be of any time."""
    if now is None:
        return started_at
    if since is not None and started_at:
        raise HousecallError("Give --started-at or --since, but not both.")
    began = started_at if since is None else now - since
    if began and began > now + CLOCK_SKEW:
        raise HousecallError(
            f"{minute_of(began)} is in the future: it is {now:%H:%M} UTC now. "
            "A time with no offset is read as UTC; for local time add yours, as in 03:12+02:00."
        )
    if began and now - began > LONGEST_SINCE:
        raise HousecallError(f"The release must have started within the last {LONGEST_SINCE.days} days.")
    return began


def _as_asked(
    content: Bundle,
    service: str | None,
    canary: str | None,
    baseline: str | None,
    started_at: datetime | None,
    namespace: str | None,
) -> Bundle:
    """The bundle with the user's words over its own, so that a replay asks the same."""
    known = content.release
    if service and (known is None or known.service != service):  # another service's versions and time do not apply
        known = Release(service=service)
    if known is None:
        broken = next((each.detail for each in content.sources if each.name == "release.json" and each.detail), None)
        if broken:
            raise HousecallError(f"release.json cannot be read: {broken.rstrip('.')}.")
        where = "The bundle has no release.json. " if content.name else ""
        raise HousecallError(f"{where}Name the service that is being released with --service.")
    given = {"canary": canary, "baseline": baseline, "started_at": started_at}
    release = redact_record(known.model_copy(update={name: value for name, value in given.items() if value}))
    if release.canary and release.canary == release.baseline:
        raise HousecallError(f"The canary and the baseline are both {release.canary}. Name two versions.")
    return replace(content, release=release, focus=redact_record(Focus(namespace=namespace)).over(content.focus))
