"""Housecall's own triage on simulated storms, on a simulated clock, with a scripted diagnosis."""

import random
import secrets
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.storm import alertmanager
from benchmarks.storm.scoring import Outcome, score
from benchmarks.storm.simulation import Firing, Storm, make_storm
from housecall.core.config import Settings
from housecall.core.incidents import Episode
from housecall.core.report import Cause, Edge, Report
from housecall.incidents.investigating import due, investigate
from housecall.incidents.triage import triage
from housecall.incidents.webhooks import read_webhook
from housecall.store import Store, open_store

START = datetime(2026, 3, 2, 3, tzinfo=UTC)
STEP = 15  # seconds; a diagnosis takes one step
LATE = 0.05  # the share of deliveries that are held up, for up to two minutes
EDGES_KNOWN = 0.9  # traces miss some calls

# Well below what benchmarks.diagnosis measures on single faults, since here there are several at once.
RIGHT, ABSTAINS = 0.7, 0.22  # the rest assert something else: another fault of the storm, or a victim
SAME_AGAIN = 0.5  # diagnoses of one fault read the same data, so they tend to end the same way
VICTIMS_NAMED = 0.8
RIVAL_NAMED = 0.5  # each other fault of the storm, as a second suspect

SETTINGS = {
    "unrelated": {"nested": False, "topology": True, "diagnosed": True},
    "no_topology": {"nested": False, "topology": False, "diagnosed": True},
    "no_topology_or_diagnosis": {"nested": False, "topology": False, "diagnosed": False},
    "nested": {"nested": True, "topology": True, "diagnosed": True},
}


def figures(seed: int, count: int, settings: tuple[str, ...] = tuple(SETTINGS)) -> dict[str, dict[str, object]]:
    result = {}
    for name in settings:
        setting = SETTINGS[name]
        storms = [make_storm(random.Random(f"{seed} {number}"), nested=setting["nested"]) for number in range(count)]
        outcomes = [
            run(storm, random.Random(f"run {seed} {number}"), setting["topology"], setting["diagnosed"])
            for number, storm in enumerate(storms)
        ]
        result[name] = {
            "storms": count,
            "faults": sum(len(storm.faults) for storm in storms),
            "alerts": sum(len(storm.alerts) for storm in storms),
            **score(storms, outcomes),
            "alertmanager_replayed": alertmanager.figures(storms),
        }
    return result


class Script:
    """Stands in for the diagnosis. It knows the truth, and errs and abstains at the rates above."""

    def __init__(self, storm: Storm, rng: random.Random, topology: bool) -> None:
        self._storm, self._rng = storm, rng
        self._luck = [rng.random() for _ in storm.faults]
        calls = [(caller, callee) for caller, callees in storm.estate.calls.items() for callee in callees]
        self.edges = [call for call in calls if rng.random() < EDGES_KNOWN] if topology else []

    def __call__(self, episode: Episode) -> Report:
        rng, faults = self._rng, self._storm.faults
        number = _firing(self._storm, episode).fault
        luck = self._luck[number] if rng.random() < SAME_AGAIN else rng.random()
        fault, others = faults[number], [each for each in faults if each is not faults[number] and each.kind != "chore"]
        name, victims = fault.component, fault.victims
        if luck >= RIGHT + ABSTAINS and others and rng.random() < 0.5:
            louder = rng.choice(others)
            name, victims, others = louder.component, louder.victims, [fault, *(o for o in others if o is not louder)]
        elif luck >= RIGHT + ABSTAINS:
            name = rng.choice(sorted(fault.victims - {name}) or sorted(self._storm.estate.calls))
            victims = fault.victims & self._storm.estate.above(name)
        rivals = [other.component for other in others if other.component != name and rng.random() < RIVAL_NAMED]
        named = [each for each in sorted(victims - {name, *rivals}) if self.edges and rng.random() < VICTIMS_NAMED]
        causes = [Cause(component=name, summary="Scripted.", confidence=0.75, evidence=(), affected=tuple(named))]
        causes += [Cause(component=rival, summary="Scripted.", confidence=0.12, evidence=()) for rival in rivals]
        return Report(
            id=secrets.token_hex(6),
            created_at=START,
            bundle="live",
            verdict="inconclusive" if RIGHT <= luck < RIGHT + ABSTAINS else "cause_found",
            reason="Scripted.",
            causes=tuple(causes),
            graph=tuple(Edge(caller=caller, callee=callee) for caller, callee in self.edges),
        )


def run(storm: Storm, rng: random.Random, topology: bool, diagnosed: bool) -> Outcome:
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        play(store, Settings.load(None, Path(folder)), storm, rng, topology, diagnosed)
        told = [entry.incident_id for entry in store.incidents.journal_after(0, 10**6) if entry.notifies]
        threads = [store.incidents.episodes(incident_id=name, limit=10**6).items for name in sorted(set(told))]
    return Outcome(len(told), [{f for each in thread for f in _firing(storm, each).on_root_of} for thread in threads])


def play(store: Store, settings: Settings, storm: Storm, rng: random.Random, topology: bool, diagnosed: bool) -> None:
    script = Script(storm, rng, topology)
    store.incidents.graphs.add("an earlier run", START, script.edges)
    notices = [
        (moment + (rng.uniform(0, 120) if rng.random() < LATE else 0), _notice(alert, ended))
        for alert in storm.alerts
        for moment, ended in ((alert.start, False), (alert.end, True))
    ]
    running = ()
    for second in range(0, int(max(moment for moment, _ in notices)) + 2 * STEP, STEP):
        now = START + timedelta(seconds=second)
        arrived = [notice for moment, notice in notices if second - STEP < moment <= second]
        store.incidents.add(read_webhook("alertmanager", {"alerts": arrived}).deliveries, now)
        for each in running:
            investigate(store, settings, each.incident_id, each.revision, now, diagnoser=script if diagnosed else None)
        triage(store, settings, now)
        running = due(store, settings, now)


def _notice(alert: Firing, ended: bool) -> dict[str, object]:
    return {
        "status": "resolved" if ended else "firing",
        "labels": dict(alert.labels),
        "startsAt": (START + timedelta(seconds=alert.start)).isoformat(),
        "endsAt": (START + timedelta(seconds=alert.end)).isoformat() if ended else "0001-01-01T00:00:00Z",
    }


def _firing(storm: Storm, episode: Episode) -> Firing:
    labels = tuple(sorted(episode.labels.items()))
    return next(alert for alert in storm.alerts if alert.labels == labels)
