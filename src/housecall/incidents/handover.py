"""Sum up a shift."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from housecall.agents.inspection.ledger import as_it_stands
from housecall.core.corrections import Correction
from housecall.core.fixes import ENDED, Fix
from housecall.core.handover import Handover, ShiftCorrection, ShiftFix, ShiftRelease
from housecall.core.incidents import Incident, Status
from housecall.core.inspection import Finding
from housecall.core.phrases import clip
from housecall.core.report import SUMMARY_LIMIT
from housecall.core.stabilizing import Account
from housecall.store import Store

USUAL_SHIFT = timedelta(days=1)
LONGEST_SHIFT = timedelta(days=366)
MOST_LISTED = 10
MOST_READ = 500  # of the latest of each kind, among which those of the shift are looked for
OVERHANG = timedelta(days=1)  # a fix that began this long before the shift may still have ended in it
AFTERGLOW = timedelta(minutes=30)  # for so long after an outage, an inspection may still see its errors as a fast burn


def handover(store: Store, since: datetime, now: datetime) -> Handover:
    def of_the_shift(*, noise: bool, status: Status | None) -> tuple[Incident, ...]:
        latest = store.incidents.list(status=status, noise=noise, limit=MOST_READ).items
        return tuple(each for each in latest if not each.resolved_at or each.resolved_at >= since)

    unresolved = store.incidents.list(status="open", noise=False, limit=MOST_LISTED)
    resolved = of_the_shift(noise=False, status="resolved")
    findings = store.findings.page("open", now, MOST_READ)
    standing = [as_it_stands(each, now).model_copy(update={"outlook": None}) for each in findings.items]
    stabilizing, stabilized = _sessions(store, since, now)
    releases, fixes = _releases(store, since), _fixes(store, since)
    stopped = [each for each in releases if each.verdict != "pass"]
    said = [
        each for each in store.corrections.recent(MOST_READ) if each.status == "active" and each.created_at >= since
    ]
    corrections = [each for each in said if each.kind == "correction"]
    return Handover(
        since=since,
        until=now,
        open=unresolved.items,
        open_count=unresolved.total,
        noise=of_the_shift(noise=True, status=None)[:MOST_LISTED],
        resolved=resolved[:MOST_LISTED],
        resolved_count=len(resolved),
        findings=_old_news_last(standing, resolved, unresolved.items)[:MOST_LISTED],
        finding_count=findings.total,
        figures=store.incidents.figures(since, now),
        spend=store.model_calls.spend(since),
        models=store.model_calls.spend_by_model(since),
        savings=store.routing.savings(since),
        undelivered=store.outbox.undelivered(since),
        stop=store.guard.stopped(),
        stabilizing=stabilizing,
        stabilized=stabilized[:MOST_LISTED],
        stabilized_count=len(stabilized),
        releases=tuple(stopped[:MOST_LISTED]),
        release_count=len(stopped),
        passed_count=len(releases) - len(stopped),
        fixes=tuple(_in_brief(store, each) for each in fixes[:MOST_LISTED]),
        fix_count=len(fixes),
        corrections=_learned(store, corrections[:MOST_LISTED]),
        correction_count=len(corrections),
        confirmation_count=len(said) - len(corrections),
        proposal_count=store.skills.count_pending(),
    )


def _old_news_last(
    findings: Sequence[Finding], resolved: Sequence[Incident], unresolved: Sequence[Incident]
) -> tuple[Finding, ...]:
    """A burn that was measured during an outage, or just after it. Only the next inspection can close it."""
    ailing = {name for each in unresolved for name in each.services}
    news, old = [], []
    for finding in findings:
        seen, burning = finding.last_seen, set(finding.affected or [finding.component])
        outages = [
            each
            for each in resolved
            if seen and each.resolved_at and each.opened_at <= seen <= each.resolved_at + AFTERGLOW
        ]
        explained = {name for each in outages for name in each.services} - ailing
        if finding.kind == "risk.budget" and burning <= explained:
            summary = f"May be over: it was measured around an incident that has since resolved. {finding.summary}"
            old.append(finding.model_copy(update={"summary": clip(summary, SUMMARY_LIMIT)}))
        else:
            news.append(finding)
    return (*news, *old)


def _sessions(store: Store, since: datetime, now: datetime) -> tuple[tuple[Account, ...], tuple[Account, ...]]:
    """Those that somebody must know of now, and those that are over."""
    if not (kept := store.stabilizing.since(since, MOST_READ)):
        return (), ()
    from housecall.control.live.accounts import account_of  # most homes never load it

    accounts = [account_of(each, now) for each in kept]
    over = (each for each in accounts if each.status == "ended" and each.session.grant and each.seen_at >= since)
    return tuple(each for each in accounts if each.status not in ("watching", "ended")), tuple(over)


def _releases(store: Store, since: datetime) -> list[ShiftRelease]:
    """Each as it was last judged. A fail is never hidden: with no version named, a later pass may be another's."""
    runs = [each for each in store.runs.recent(MOST_READ, "gate") if each.created_at >= since]
    titles = store.runs.titles([each.id for each in runs])
    verdicts: dict[str, set[str]] = {}
    releases = []
    for run in runs:
        title = titles.get(run.id) or run.id
        later = verdicts.setdefault(title, set())
        if not later or (run.verdict == "fail" and "fail" not in later):
            about = {"title": title, "verdict": run.verdict, "summary": run.summary}
            releases.append(ShiftRelease(run_id=run.id, at=run.created_at, **about))
        later.add(run.verdict)
    return releases


def _fixes(store: Store, since: datetime) -> list[Fix]:
    unfinished = sorted((each.fix for each in store.fixes.unfinished()), key=lambda fix: fix.status != "waiting")
    ended = store.fixes.latest(MOST_READ, statuses=ENDED, since=since - OVERHANG)
    return [*unfinished, *(each for each in ended if each.updated_at >= since)]


def _in_brief(store: Store, fix: Fix) -> ShiftFix:
    approvers = (each.by for each in store.guard.decisions(fix.id) if each.verdict == "approved")
    undos = store.fixes.latest(1, statuses=["succeeded"], undoes=fix.id)
    return ShiftFix(
        **fix.model_dump(include={"id", "task", "status", "reason", "updated_at", "incident_id"}),
        approved_by=tuple(dict.fromkeys(approvers)),
        verified=fix.verification is not None and fix.verification.verdict == "recovered",
        undone_by=undos[0].id if undos else "",
    )


def _learned(store: Store, corrections: Sequence[Correction]) -> tuple[ShiftCorrection, ...]:
    if not corrections:
        return ()
    lessons = [each for each in store.corrections.lessons() if each.status == "active"]
    resting = {correction: lesson.id for lesson in lessons for correction in lesson.corrections}
    edits = {each.id: {"skill": each.skill, "edit": each.status} for each in store.skills.proposals()}
    return tuple(
        ShiftCorrection(correction=each, lesson=resting.get(each.id, ""), **edits.get(each.proposal, {}))
        for each in corrections
    )
