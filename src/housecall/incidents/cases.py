"""What can happen to an incident, whoever decides it: it opens, grows, merges, splits, resolves and reopens."""

import secrets
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from housecall.core.grouping import Case, Memory, Starts, Strand
from housecall.core.incidents import EntryKind, Episode
from housecall.core.phrases import first_few
from housecall.incidents.strands import cluster_in, places, rank, strand_of
from housecall.store.episodes import sender
from housecall.store.ledger import Ledger

MOST_STRANDS = 300  # remembered for grouping. An incident may hold any number of alerts beyond them
MOST_SERVICES = 50  # named on an incident
FIRST_PAUSE = timedelta(minutes=2)  # between two diagnoses of one incident; it doubles with each
LONGEST_PAUSE = timedelta(hours=1)


def new_case(ledger: Ledger, first: Episode) -> Case:
    case = Case(
        id=secrets.token_hex(6),
        opened_at=first.started_at,
        created_at=ledger.now,
        updated_at=ledger.now,
        memory=Memory(origin=sender(first.origin), grew_at=ledger.now),
    )
    ledger.touch(case)
    ledger.tally("incidents")
    return case


def include(case: Case, episode: Episode, strand: Strand) -> None:
    if not case.alert_count or rank(episode.severity) > rank(case.severity):
        case.severity = episode.severity
    case.alert_count += 1
    case.firing_count += episode.status == "open"
    case.opened_at = min(case.opened_at, episode.started_at)
    _locate(case, cluster_in(episode.labels), sender(episode.origin))
    _remember(case, strand, Starts(episode.started_at, episode.started_at))


def subjects(case: Case) -> list[str]:
    return list(dict.fromkeys(strand.subject for strand in case.memory.strands))


def describe(case: Case) -> None:
    """Name it after an alert on its cause, or else after its first fault, or else after its first alert."""
    strands = case.memory.strands
    order = sorted(strands, key=lambda each: (each.subject != case.component, each.nature != "fault", strands[each]))
    named = [strand.subject for strand in order if _names_a_service(strand)]
    case.services = tuple(dict.fromkeys(named))[:MOST_SERVICES]
    lead, others = order[0], len(subjects(case)) - 1
    case.title = (
        lead.rule if lead.subject == lead.rule or not _names_a_service(lead) else f"{lead.rule} on {lead.subject}"
    )
    if others:
        least = "at least " if len(strands) >= MOST_STRANDS else ""
        case.title += f", and alerts on {least}{others} more"


def tell(ledger: Ledger, case: Case, kind: EntryKind, text: str, *, news: bool = False) -> None:
    """Write an entry that notifies if people have not been told of the incident yet, or if it is news."""
    notifies = not case.noise and (news or not case.memory.announced)
    ledger.note(case, kind, text, notifies=notifies)
    if notifies:
        case.memory.announced, case.announce_at = True, None


def make_due(case: Case, moment: datetime) -> None:
    """For a diagnosis, then or once the pause after its last is over."""
    if case.diagnosed_at:
        doublings = min(max(case.memory.diagnoses - 1, 0), 10)
        moment = max(moment, case.diagnosed_at + min(FIRST_PAUSE * 2**doublings, LONGEST_PAUSE))
    case.due_at = min(case.due_at or moment, moment)


def follow_alerts(ledger: Ledger, case: Case) -> None:
    """An incident is open for as long as one of its alerts is."""
    if case.status == "open" and not case.firing_count:
        case.status, case.resolved_at = "resolved", ledger.last_end(case) or ledger.now
        ledger.note(case, "resolved", "Its alert has ended." if case.alert_count == 1 else "All its alerts have ended.")
    elif case.status == "resolved" and case.firing_count:
        case.status, case.resolved_at = "open", None
        if case.announce_at:  # people are about to be told of it anyway
            ledger.note(case, "reopened", "It is firing again.")
        else:
            tell(ledger, case, "reopened", "It is firing again.", news=True)
    elif case.status == "resolved":  # a late notice may have moved its end
        case.resolved_at = ledger.last_end(case) or case.resolved_at


def absorb(ledger: Ledger, survivor: Case, merged: Case, because: str, actor: str = "") -> None:
    ledger.move_all(merged, survivor, f"Merged from {merged.id}. {because}")
    worse = rank(merged.severity) > rank(survivor.severity)
    survivor.severity = merged.severity if worse else survivor.severity
    survivor.alert_count += merged.alert_count
    survivor.firing_count += merged.firing_count
    survivor.opened_at = min(survivor.opened_at, merged.opened_at)
    survivor.created_at = min(survivor.created_at, merged.created_at)
    _locate(survivor, merged.cluster, merged.memory.origin)
    _inherit(survivor, merged)
    describe(survivor)
    ledger.note(survivor, "merged", f"Took in {merged.id}, {merged.title}. {because}", actor=actor, other=merged)
    ledger.note(merged, "merged", f"Merged into {survivor.id}. {because}", actor=actor, other=survivor)
    if survivor.noise and not merged.noise:
        unmark(ledger, survivor, f"{merged.title} joined it, and is not noise.")
    if worse and survivor.memory.announced and not merged.memory.announced:
        tell(ledger, survivor, "escalated", f"It is now {survivor.severity or 'more severe'}.", news=True)
    if not survivor.memory.announced and merged.memory.announced:  # that thread has ended, so this one must begin
        survivor.announce_at = ledger.now
    merged.merged_into, merged.status, merged.resolved_at = survivor.id, "resolved", None
    merged.alert_count = merged.firing_count = 0
    merged.due_at = merged.announce_at = None
    ledger.tally("incidents", amount=-1)
    follow_alerts(ledger, survivor)


def split_off(ledger: Ledger, case: Case, ids: Collection[str], because: str, actor: str = "") -> Case:
    """Some of an incident's episodes, but not all, become an incident of their own, due for a diagnosis."""
    case.alert_count, case.firing_count, case.cluster, case.memory.strands = 0, 0, "", {}
    part: Case | None = None
    opened = None
    for episode in ledger.members(case):
        if episode.id in ids:
            part = part or new_case(ledger, episode)
            include(part, episode, strand_of(episode))
        else:
            opened = min(opened or episode.started_at, episode.started_at)
            include(case, episode, strand_of(episode))
    if part is None or opened is None:
        raise ValueError("a split needs alerts on both sides")
    ledger.move(list(ids), part, f"Split from {case.id}. {because}")
    case.opened_at, case.memory.widespread, case.memory.storm = opened, [], False
    gone = set(subjects(part)) - set(subjects(case))
    case.memory.explained = [name for name in case.memory.explained if name not in gone]
    part.due_at = ledger.now
    part.memory.apart, case.memory.apart = [case.id, *case.memory.apart], [*case.memory.apart, part.id]
    describe(case)
    describe(part)
    moved = f"{part.alert_count:,} of its alerts, on {first_few(subjects(part), 3)}, went to {part.id}. {because}"
    ledger.note(case, "split", moved, actor=actor, other=part)
    part.memory.announced = bool(actor and part.firing_count)
    ledger.note(
        part, "split", f"Split from {case.id}. {because}", actor=actor, other=case, notifies=part.memory.announced
    )
    follow_alerts(ledger, case)
    follow_alerts(ledger, part)
    return part


def mark(ledger: Ledger, case: Case, reason: str, actor: str = "") -> None:
    case.noise, case.announce_at = reason, None
    ledger.note(case, "noise", reason, actor=actor)


def unmark(ledger: Ledger, case: Case, because: str, actor: str = "") -> None:
    case.noise, case.memory.noise_by = "", ""
    text = f"No longer marked as noise. {because}".strip()
    case.announce_at = None
    ledger.note(case, "unmarked", text, actor=actor, notifies=case.status == "open")
    if case.status == "open":
        case.memory.announced = True
        make_due(case, ledger.now)


def union(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))[:MOST_STRANDS]


def _names_a_service(strand: Strand) -> bool:
    return strand.subject != strand.rule and strand.nature not in ("heartbeat", "monitoring")


def _locate(case: Case, cluster: str, origin: str) -> None:
    """It keeps every label that its alerts have given, so that one which has none cannot join two clusters."""
    if cluster != case.cluster:
        case.cluster = ", ".join(f"{name}={value}" for name, value in (places(cluster) | places(case.cluster)).items())
    case.memory.origin = case.memory.origin or origin


def _remember(case: Case, strand: Strand, starts: Starts) -> None:
    strands = case.memory.strands
    incidental = strand.nature == "symptom" or strand.rule in case.memory.widespread
    if incidental and len(strands) >= MOST_STRANDS // 4 and strand not in strands:
        strand = strand._replace(node="")  # room is short, and which nodes these showed on matters least
    if known := strands.get(strand):
        strands[strand] = Starts(min(known.first, starts.first), max(known.latest, starts.latest))
    elif len(strands) < MOST_STRANDS:
        strands[strand] = starts


def _inherit(survivor: Case, merged: Case) -> None:
    mine, theirs = survivor.memory, merged.memory
    for strand, starts in theirs.strands.items():
        _remember(survivor, strand, starts)
    mine.widespread, mine.together = union(mine.widespread, theirs.widespread), union(mine.together, theirs.together)
    mine.apart = [other for other in union(mine.apart, theirs.apart) if other not in (survivor.id, merged.id)]
    mine.storm = mine.storm or theirs.storm
    mine.by_hand, mine.never_noise = mine.by_hand or theirs.by_hand, mine.never_noise or theirs.never_noise
    if merged.run_id and (not survivor.run_id or (merged.component and not survivor.component)):
        for name in ("run_id", "diagnosed_at", "verdict", "component", "summary", "problem", "feedback"):
            setattr(survivor, name, getattr(merged, name))
        survivor.first_diagnosed_at = survivor.first_diagnosed_at or merged.first_diagnosed_at
    if merged.component == survivor.component:
        mine.covered, mine.explained = union(mine.covered, theirs.covered), union(mine.explained, theirs.explained)
    if merged.due_at and any(strand.subject not in mine.covered for strand in mine.strands):
        make_due(survivor, merged.due_at)
    if merged.announce_at and not mine.announced:
        survivor.announce_at = min(survivor.announce_at or merged.announce_at, merged.announce_at)
