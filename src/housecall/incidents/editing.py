"""What a person can do to an incident. Each is written in its journal, under their name."""

from collections.abc import Collection
from datetime import datetime, timedelta

from housecall.core.errors import HousecallError
from housecall.core.grouping import Case
from housecall.core.incidents import Incident
from housecall.core.redaction import redact
from housecall.core.report import Headline
from housecall.incidents.cases import absorb, describe, mark, split_off, subjects, union, unmark
from housecall.incidents.strands import strand_of
from housecall.store import Store
from housecall.store.ledger import Ledger

# Retries and regroupings repeat an alert within minutes. One that is repeated after this long has not been mended.
RESOLVED_FOR = timedelta(hours=1)
LONGEST_TEXT = 1000


def merge(store: Store, incident_id: str, into_id: str, actor: str, now: datetime) -> Incident:
    """Returns the one that lives on."""
    with store.incidents.editing(now) as ledger:
        merged, survivor = ledger.case(incident_id), ledger.survivor(into_id)
        if merged is ledger.case(into_id):
            raise HousecallError("An incident cannot be merged into itself.")
        if ledger.survivor(merged.id) is not survivor:
            _require_unmerged(merged)
            survivor.memory.together = union(survivor.memory.together, subjects(survivor), subjects(merged))
            absorb(ledger, survivor, merged, f"{_name(actor)} merged them.", _name(actor))
    return store.incidents.get(survivor.id)


def split(
    store: Store,
    incident_id: str,
    episode_ids: Collection[str],
    actor: str,
    now: datetime,
    services: Collection[str] = (),
) -> Incident:
    """Move alerts, named by a unique start of their id or by their service, to a new incident, and return that."""
    if not (episode_ids or services):
        raise HousecallError("Name the alerts to split off, or their service.")
    with store.incidents.editing(now) as ledger:
        case = _require_unmerged(ledger.case(incident_id))
        members = {episode.id: strand_of(episode).subject for episode in ledger.members(case)}
        if missing := set(services) - set(members.values()):
            raise HousecallError(redact(f"Incident {case.id} has no alert on {min(missing)[:100]}."))
        ids = {_member(start, members, case) for start in episode_ids}
        part = _split(ledger, case, ids | {name for name, subject in members.items() if subject in services}, actor)
    return store.incidents.get(part.id)


def unmerge(store: Store, merged_id: str, actor: str, now: datetime) -> Incident:
    """Split off the alerts that a merge brought. Returns their new incident."""
    with store.incidents.editing(now) as ledger:
        merged, case = ledger.case(merged_id), ledger.survivor(merged_id)
        if merged is case:
            raise HousecallError(f"Incident {case.id} was not merged into another.")
        family = [merged]
        for member in family:
            family += ledger.merged_into(member)
        ids = {episode.id for episode in ledger.members(case, merged_from=[member.id for member in family])}
        if not ids:
            raise HousecallError(f"The alerts of {merged.id} have been split from {case.id} already.")
        part = _split(ledger, case, ids, actor)
    return store.incidents.get(part.id)


def resolve(store: Store, incident_id: str, actor: str, now: datetime) -> Incident:
    """In Housecall alone: no page is acknowledged or silenced."""
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if case.status == "open":
            ledger.end_all(case, f"{_name(actor)} resolved its incident.", now + RESOLVED_FOR)
            case.status, case.resolved_at, case.firing_count = "resolved", now, 0
            case.due_at = case.announce_at = None
            ledger.note(case, "resolved", f"{_name(actor)} resolved it.", actor=_name(actor))
    return store.incidents.get(case.id)


def mark_noise(store: Store, incident_id: str, reason: str, actor: str, now: datetime) -> Incident:
    if not (reason := _clean(reason)):
        raise HousecallError("Give the reason why it needs no action.")
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if case.noise != reason:
            case.memory.noise_by, case.memory.never_noise = "person", False
            mark(ledger, case, reason, _name(actor))
    return store.incidents.get(case.id)


def unmark_noise(store: Store, incident_id: str, actor: str, now: datetime) -> Incident:
    """Housecall will not mark this incident again."""
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if case.noise:
            case.memory.never_noise = True
            unmark(ledger, case, "", _name(actor))
    return store.incidents.get(case.id)


def note_confirmation(store: Store, incident_id: str, actor: str, now: datetime) -> Incident:
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if not case.run_id:
            raise HousecallError(f"Incident {case.id} has no diagnosis to confirm.")
        if case.feedback != "confirmed":
            case.feedback = "confirmed"
            ledger.note(case, "confirmed", f"{_name(actor)} confirmed the diagnosis.", actor=_name(actor))
    return store.incidents.get(case.id)


def note_correction(
    store: Store, incident_id: str, actor: str, now: datetime, component: str | None = None, note: str = ""
) -> Incident:
    component, note = _clean(component or "") or None, _clean(note)
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        summary = note or f"{_name(actor)} named it as the cause."
        if not (component and (case.feedback, case.component, case.summary) == ("corrected", component, summary)):
            if component:
                case.verdict, case.component, case.summary = "cause_found", component, summary
                case.memory.told, case.memory.explained = component, []
                describe(case)
            case.feedback, said = "corrected", f": the cause is {component}." if component else "."
            ledger.note(case, "corrected", f"{_name(actor)} corrected it{said} {note}".strip(), actor=_name(actor))
            _lift_no_action(ledger, case, actor)
    return store.incidents.get(case.id)


def note_no_action(store: Store, incident_id: str, actor: str, now: datetime, note: str = "") -> Incident:
    """A correction that says that nothing was wrong."""
    reason = _clean(note) or "It needed no action."
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if (case.feedback, case.noise) != ("corrected", reason):
            case.feedback, case.verdict, case.component, case.summary = "corrected", "no_fault", None, reason
            case.memory.noise_by, case.memory.explained = "correction", []
            ledger.note(case, "corrected", f"{_name(actor)} corrected it: it needed no action.", actor=_name(actor))
            mark(ledger, case, reason, _name(actor))
    return store.incidents.get(case.id)


def withdraw_feedback(store: Store, incident_id: str, diagnosis: Headline, actor: str, now: datetime) -> Incident:
    """Show the diagnosis again, as it was before a person confirmed or corrected it."""
    with store.incidents.editing(now) as ledger:
        case = ledger.survivor(incident_id)
        if case.feedback:
            case.feedback, case.memory.told = "", diagnosis.component or ""
            case.verdict, case.component, case.summary = diagnosis.verdict, diagnosis.component, diagnosis.summary
            describe(case)
            text = f"{_name(actor)} took back what was said of the diagnosis."
            ledger.note(case, "corrected", text, actor=_name(actor))
            _lift_no_action(ledger, case, actor)
    return store.incidents.get(case.id)


def _lift_no_action(ledger: Ledger, case: Case, actor: str) -> None:
    if case.memory.noise_by == "correction":
        unmark(ledger, case, "The correction that marked it no longer stands.", _name(actor))


def _split(ledger: Ledger, case: Case, ids: set[str], actor: str) -> Case:
    if len(ids) >= case.alert_count:
        raise HousecallError(f"That is every alert of {case.id}. Leave at least one in it.")
    part = split_off(ledger, case, ids, f"{_name(actor)} split them.", _name(actor))
    case.memory.by_hand = part.memory.by_hand = True
    if case.firing_count and case.component in subjects(part):  # its diagnosis went with them
        case.due_at = ledger.now
    return part


def _member(start: str, members: Collection[str], case: Case) -> str:
    found = [start] if start in members else [name for name in members if start and name.startswith(start)]
    if len(found) != 1:
        problem = "more than one alert" if found else "no alert"
        raise HousecallError(redact(f"Incident {case.id} has {problem} whose id starts with '{start[:40]}'."))
    return found[0]


def _require_unmerged(case: Case) -> Case:
    if case.merged_into:
        raise HousecallError(f"Incident {case.id} was merged into {case.merged_into}. Use that one.")
    return case


def _name(actor: str) -> str:
    return _clean(actor)[:100] or "Someone"


def _clean(text: str) -> str:
    return redact(text).strip()[:LONGEST_TEXT]
