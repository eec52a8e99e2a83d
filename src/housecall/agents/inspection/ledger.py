"""A finding's life: new, worse, dismissed, snoozed, closed, and back again."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from housecall.agents.inspection.observing import Observation, in_focus
from housecall.agents.inspection.regrades import regraded
from housecall.agents.inspection.sightings import INFO, severity_of
from housecall.core.errors import HousecallError
from housecall.core.inspection import SEVERITIES, Finding, Level, Status, Tracked
from housecall.skills.pool import Pool

WORSE_SIZE = 2.0
WORSE_SCORE = 0.05  # a higher severity counts only with this much more score, so that a hair's breadth does not
FLAPPING = timedelta(days=1)  # a finding that keeps coming back is announced once in this time
REMEMBERED = timedelta(days=30)  # a closed finding, and so its dismissal, is forgotten after this
LAPSES = timedelta(days=3)  # when live sources have answered for this long without its subject, that is gone


@dataclass
class Changes:
    """What one inspection has to tell."""

    current: list[Finding] = field(default_factory=list)  # open, snoozed or dismissed
    closed: list[Finding] = field(default_factory=list)


def reconcile(known: dict[str, Tracked], look: Observation, clock: datetime, *, live: bool) -> Changes:
    """Bring `known` up to date. The clock only ends snoozes: all else goes by the data's time."""
    changes, sighted = Changes(), set()
    for seen in look.seen:
        old = known.get(seen.finding.id)
        opens = seen.level.score >= INFO
        if old and _outdated(old, look):  # a replay of the past changes nothing
            shown = _with(seen, status=_status(old, clock, closed="open"), snoozed_until=old.finding.snoozed_until)
            changes.current += [shown.finding] * opens
        elif opens or (old and not _is_closed(old)):
            now = _again(old, seen, look, clock) if old else _with(seen, new=True)
            changes.current.append(now.finding)
            known[seen.finding.id] = _with(now, new=False, worse=False, outlook=None, knowledge=())
        else:
            continue
        sighted.add(seen.finding.id)
    for name, old in list(known.items()):
        if name in sighted or _outdated(old, look):
            continue
        if _is_closed(old):
            if old.closed_at and look.now and look.now - old.closed_at > REMEMBERED and _related(old, look, live):
                del known[name]
        elif name in look.folded or _cleared(old, look) or (live and _lapsed(old, look)):
            known[name] = _closed(old, look, clock)
            told = name not in look.folded and _status(old, clock) == "open" and old.finding.verdict != "noise"
            changes.closed += [known[name].finding] * told
        elif _related(old, look, live):
            changes.current.append(_with(old, checked=False, status=_status(old, clock)).finding)
    return changes


def _again(old: Tracked, seen: Tracked, look: Observation, clock: datetime) -> Tracked:
    worse, status = _is_worse(seen.level, old.told), _status(old, clock, closed="open")
    # What was played down is news when that no longer holds.
    worse = _rank(seen.finding) > _rank(old.finding) if old.finding.verdict and not worse else worse
    back = _is_closed(old) and status == "open"
    flapping = bool(old.returned_at and look.now and look.now - old.returned_at < FLAPPING)
    woke = old.finding.status == "snoozed" and status == "open"
    new = (back and not flapping) or woke
    status = "open" if worse else status
    told = seen.level if new else _highest(old.told, seen.level) if worse else _eased(old.told, seen.level, status)
    return _with(
        seen.model_copy(update={"told": told, "returned_at": look.now if back and new else old.returned_at}),
        status=status,
        new=new,
        worse=worse and not new,
        first_seen=old.finding.first_seen or look.now,
        snoozed_until=old.finding.snoozed_until if status == "snoozed" else None,
    )


def _rank(finding: Finding) -> int:
    return -1 if finding.verdict == "noise" else SEVERITIES.index(finding.severity)


def _is_worse(level: Level, told: Level) -> bool:
    graver = level.score >= told.score + WORSE_SCORE and severity_of(level.score) != severity_of(told.score)
    larger = level.size >= WORSE_SIZE * told.size and level.score >= INFO
    return graver or larger or not set(level.parts) <= set(told.parts)


def _highest(told: Level, level: Level) -> Level:
    parts = tuple(sorted({*told.parts, *level.parts}))
    return Level(score=max(told.score, level.score), size=max(told.size, level.size), parts=parts)


def _eased(told: Level, level: Level, status: Status) -> Level:
    """After a real improvement, a relapse is news again."""
    return level if status == "open" and level.size * WORSE_SIZE**2 <= told.size and level.score < told.score else told


def _is_closed(old: Tracked) -> bool:
    return old.closed_at is not None or old.finding.status == "closed"


def _closed(old: Tracked, look: Observation, clock: datetime) -> Tracked:
    """A dismissal or a snooze outlives the closing, in case the finding comes back."""
    status = _status(old, clock)
    kept = status if status != "open" and look.now else "closed"
    return _with(old.model_copy(update={"closed_at": look.now}), status=kept)


def _status(old: Tracked, clock: datetime, closed: Status = "closed") -> Status:
    finding = old.finding
    if finding.status == "snoozed" and finding.snoozed_until and finding.snoozed_until <= clock:
        return "open"
    return closed if finding.status == "closed" else finding.status


def _outdated(old: Tracked, look: Observation) -> bool:
    """Whether this data is older than what is known. Data with no time is older than any that has one."""
    known = old.closed_at or old.finding.last_seen
    return known is not None and (look.now is None or look.now < known)


def _cleared(old: Tracked, look: Observation) -> bool:
    """Whether the data that would show it was read, and does not."""
    evidence = old.finding.evidence[0]
    if evidence.source == "metrics" and evidence.window and look.window:
        # An hour of data cannot disprove a week's trend. An outage's length is no such need.
        needed = (evidence.window.end - evidence.window.start) / 2
        if look.window.end - look.window.start < needed and old.finding.kind != "risk.target":
            return False
    read = evidence.source in look.read_in_full or old.witness in look.witnesses
    return read and look.examined.issuperset(old.watch)


def _lapsed(old: Tracked, look: Observation) -> bool:
    finding = old.finding
    long_gone = bool(look.now and finding.last_seen and look.now - finding.last_seen > LAPSES)
    everything = look.event.namespace in (None, finding.namespace) and not look.event.service
    return long_gone and everything and finding.evidence[0].source in look.read_in_full


def _related(old: Tracked, look: Observation, live: bool) -> bool:
    """Bundles of unrelated systems share a scope, so a bundle is shown only findings on components that it has."""
    finding = old.finding
    if not in_focus(look.event, finding.namespace, finding.component):
        return False
    unread = old.bundle == look.bundle and any(source.outcome in ("failed", "partial") for source in look.sources)
    return live or unread or not look.components.isdisjoint({finding.component, *finding.affected})


def _with(tracked: Tracked, **changed: Any) -> Tracked:
    return tracked.model_copy(update={"finding": tracked.finding.model_copy(update=changed)})


def as_it_stands(tracked: Tracked, clock: datetime) -> Finding:
    status = "closed" if _is_closed(tracked) else _status(tracked, clock)
    until = tracked.finding.snoozed_until if status == "snoozed" else None
    return hushed(_with(tracked, status=status, snoozed_until=until).finding)


def under(pool: Pool, tracked: Tracked) -> Tracked:
    """A remembered finding with the verdict that its check holds for it in this pool, or with none."""
    finding, level = tracked.finding, tracked.level
    checks = pool.skills[finding.skill].checks if finding.skill in pool.skills else ()
    verdicts = [entry for check in checks if check.id == finding.check for entry in check.verdicts]
    if not verdicts and not finding.verdict:
        return tracked
    computed = _with(tracked, severity=severity_of(level.score), verdict=None, note="").finding
    return tracked.model_copy(update={"finding": regraded(computed, level, verdicts)})


def hushed(finding: Finding) -> Finding:
    """Noise is shown as dismissed but not stored so, or undoing the correction would not bring it back."""
    if finding.verdict != "noise" or finding.status != "open":
        return finding
    return finding.model_copy(update={"status": "dismissed", "new": False, "worse": False})


def mute(tracked: Tracked, until: datetime | None) -> Tracked:
    """Dismiss it, or snooze it until a time. Either way it returns if it gets worse than it is now."""
    if tracked.finding.status == "closed" and not tracked.closed_at:
        raise HousecallError(f"Finding {tracked.finding.id} has closed already.")
    accepted = tracked.model_copy(update={"told": _highest(tracked.told, tracked.level)})
    return _with(accepted, status="snoozed" if until else "dismissed", snoozed_until=until)


def unmute(tracked: Tracked) -> Tracked:
    if tracked.finding.verdict == "noise" and tracked.finding.status == "open":
        name = tracked.finding.id
        raise HousecallError(
            f"Finding {name} was corrected to noise. Undo that correction, or run "
            f"`housecall correct {name} --verdict {tracked.finding.severity}`."
        )
    return _with(tracked, status="closed" if _is_closed(tracked) else "open", snoozed_until=None)
