"""Diagnose an incident: once when it has settled, and again when it has changed in a way that matters."""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from housecall.core.config import Settings
from housecall.core.errors import ConfigError, HousecallError
from housecall.core.events import Alert
from housecall.core.grouping import Case
from housecall.core.incidents import Due, Episode, Incident
from housecall.core.redaction import redact
from housecall.core.report import Report
from housecall.incidents.cases import FIRST_PAUSE, make_due, subjects, tell, union
from housecall.incidents.causes import take_diagnosis
from housecall.incidents.kinship import Kinship
from housecall.incidents.settings import IncidentSettings
from housecall.incidents.strands import places, rank, strand_of
from housecall.incidents.topology import known_topology, remember_graph
from housecall.signals.alerts import webhook_body
from housecall.store import Store
from housecall.store.ledger import Ledger

MOST_FAILURES = 3
ALERTS_WEIGHED = 500  # the first of an incident, among which the one to diagnose is chosen

Diagnoser = Callable[[Episode], Report]

_log = logging.getLogger(__name__)


class _PointlessError(HousecallError):
    """Another try would end the same way."""


def due(store: Store, settings: Settings, now: datetime) -> tuple[Due, ...]:
    """What to diagnose next, within the bounds on load. Each is named again until it has been investigated."""
    waiting = store.incidents.waiting(now)
    if not waiting:
        return ()
    rules = IncidentSettings.of(settings)
    left = rules.diagnoses_per_hour - store.incidents.diagnoses_since(now - timedelta(hours=1))
    # The last quarter of the allowance is kept for first diagnoses of what is still firing.
    spare = left > rules.diagnoses_per_hour // 4
    chosen = sorted((case for case in waiting if spare or not any(_urgency(case)[:3])), key=_urgency)
    most = max(min(left, rules.diagnoses_at_once), 0)
    return tuple(Due(incident_id=case.id, revision=case.revision) for case in chosen[:most])


def investigate(
    store: Store,
    settings: Settings,
    incident_id: str,
    revision: int,
    now: datetime,
    *,
    diagnoser: Diagnoser | None = None,
) -> Incident:
    """A failure is written on the incident, and not raised. However often a revision is run, it counts once."""
    began, rules, asked = time.monotonic(), IncidentSettings.of(settings), store.incidents.case(incident_id)
    if asked.revision != revision or asked.merged_into:
        return store.incidents.get(asked.id)
    outcome: Report | HousecallError
    try:
        _check_reach(asked, rules)
        alert = _leading_alert(store, asked, Kinship(known_topology(store, rules, now), rules.window))
        outcome = diagnoser(alert) if diagnoser else _diagnose_live(settings, alert, now)
        remember_graph(store, outcome)
    except HousecallError as error:
        outcome = error
    except Exception as error:  # noqa: BLE001 - a bug in one diagnosis must not hold up its incident, or the next
        _log.exception("The diagnosis of incident %s failed", asked.id)
        outcome = HousecallError(f"The diagnosis failed with {type(error).__name__}; the server's log has more.")
    with store.incidents.editing(now + timedelta(seconds=int(time.monotonic() - began))) as ledger:
        case = ledger.case(asked.id)
        if case.revision == revision:
            _record(ledger, rules, case, asked, outcome)
    return store.incidents.get(asked.id)


def _urgency(case: Case) -> tuple[object, ...]:
    return bool(case.noise), case.status != "open", bool(case.run_id), -rank(case.severity), case.due_at


def _check_reach(case: Case, rules: IncidentSettings) -> None:
    if all(strand.nature in ("monitoring", "heartbeat") for strand in case.memory.strands):
        raise _PointlessError(
            "It is about the monitoring, and not about a service. Check the rule and its data source."
        )
    cluster = places(case.cluster).get("cluster")
    if cluster and rules.clusters and cluster not in rules.clusters:
        raise _PointlessError(f"The sources do not see the cluster {cluster}, going by `incidents.clusters`.")


def _leading_alert(store: Store, case: Case, kinship: Kinship) -> Episode:
    """An alert that none of the others accounts for: the first of those that still fire, and failing that the last."""
    firing = store.incidents.episodes(incident_id=case.id, status="open", limit=ALERTS_WEIGHED).items
    episodes = [each for each in store.incidents.earliest(case.id, ALERTS_WEIGHED) if each.status == "open"]
    if not (episodes := episodes or list(firing)):
        return store.incidents.episodes(incident_id=case.id, limit=1).items[0]
    roots = kinship.roots(case)
    return min(episodes, key=lambda episode: (strand_of(episode).subject not in roots, episode.started_at))


def _diagnose_live(settings: Settings, episode: Episode, now: datetime) -> Report:
    if not settings.config.sources:
        raise _PointlessError(
            "No source is configured, so there is nothing to diagnose from. `housecall init` adds one."
        )
    from housecall.api.diagnosis import diagnose  # slow to import, and an install without sources never needs it

    start = min(episode.started_at, now)  # the sender's clock may be ahead
    alert = Alert(name=episode.name, started_at=start, labels=episode.labels, annotations=episode.annotations)
    return diagnose(alert=webhook_body(alert, episode.link), config=settings.path, home=settings.home)


def _record(ledger: Ledger, rules: IncidentSettings, case: Case, asked: Case, outcome: Report | HousecallError) -> None:
    case.revision += 1
    ledger.touch(case)
    if case.merged_into:
        return
    case.due_at = None
    if isinstance(outcome, HousecallError):
        _record_failure(ledger, case, outcome)
    elif not set(subjects(asked)) <= set(subjects(case)):  # it was split meanwhile, so the answer may be the other's
        case.due_at = ledger.now
    else:
        case.memory.failures, case.memory.diagnoses = 0, case.memory.diagnoses + 1
        case.memory.covered = union(subjects(asked), case.memory.covered)
        case = take_diagnosis(ledger, rules, case, outcome)
        if case.firing_count and not set(subjects(case)) <= set(case.memory.covered):
            make_due(case, ledger.now + rules.settle)


def _record_failure(ledger: Ledger, case: Case, error: HousecallError) -> None:
    problem = redact(str(error))
    case.memory.failures += 1
    if not isinstance(error, _PointlessError | ConfigError) and case.memory.failures < MOST_FAILURES:
        case.due_at = ledger.now + FIRST_PAUSE * case.memory.failures
    if problem != case.problem:
        case.problem = problem
        tell(ledger, case, "undiagnosed", problem)
