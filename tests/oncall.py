"""A service on a clock of its own: alerts go in, time passes, and incidents are read back."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from housecall.core.config import Settings
from housecall.core.report import Cause, Edge, Report
from housecall.incidents.investigating import due, investigate
from housecall.incidents.triage import triage
from housecall.incidents.webhooks import read_webhook

START = datetime(2026, 3, 2, 3, 0, tzinfo=UTC)
ORIGIN = "http://alertmanager-0.example:9093"
SHOP = {"web": ["cart", "search"], "cart": ["price"], "price": ["db"], "search": ["index"]}


def at(minutes):
    return START + timedelta(minutes=minutes)


def alert(name, service=None, *, start=0, end=None, fingerprint=None, **labels):
    return {
        "status": "firing" if end is None else "resolved",
        "labels": {"alertname": name, **({"service": service} if service else {}), **labels},
        "annotations": {},
        "startsAt": at(start).isoformat(),
        "endsAt": "0001-01-01T00:00:00Z" if end is None else at(end).isoformat(),
        "fingerprint": fingerprint,
    }


def found(cause, *affected, rival=None, calls=None):
    """A scripted diagnosis; with no cause, it is inconclusive."""
    causes = (
        [Cause(component=cause, summary="It broke.", confidence=0.8, evidence=(), affected=affected)] if cause else []
    )
    causes += [Cause(component=rival, summary="So did this.", confidence=0.2, evidence=())] if rival else []
    return Report(
        id=secrets.token_hex(6),
        created_at=START,
        bundle="live",
        verdict="cause_found" if cause else "inconclusive",
        reason="The evidence is too weak.",
        causes=tuple(causes),
        graph=tuple(Edge(caller=one, callee=other) for one, others in (calls or {}).items() for other in others),
    )


class OnCall:
    def __init__(self, store, home):
        self.store, self.home, self.now = store, home, START
        self.settings = Settings.load(None, home)

    def configure(self, **incidents):
        (self.home / "housecall.yaml").write_text(json.dumps({"incidents": incidents}))
        self.settings = Settings.load(None, self.home)

    def post(self, *alerts, origin=ORIGIN, source="alertmanager"):
        batch = read_webhook(source, {"alerts": list(alerts), "externalURL": origin})
        return self.store.incidents.add(batch.deliveries, self.now)

    def send(self, *alerts, **sender):
        self.post(*alerts, **sender)
        self.triage()

    def triage(self):
        while triage(self.store, self.settings, self.now):
            pass

    def reach(self, minutes):
        self.now = at(minutes)
        self.triage()

    def due(self):
        return due(self.store, self.settings, self.now)

    def diagnose(self, diagnoser=None):
        """Everything that is due. Says how many diagnoses that took."""
        made = 0
        while waiting := self.due():
            first = waiting[0]
            investigate(self.store, self.settings, first.incident_id, first.revision, self.now, diagnoser=diagnoser)
            made += 1
        return made

    def incidents(self, **filters):
        return self.store.incidents.list(limit=1000, **filters).items

    def only(self, **filters):
        [incident] = self.incidents(**filters)
        return incident

    def groups(self):
        return sorted(sorted(incident.services) for incident in self.incidents())

    def episodes(self, **filters):
        return self.store.incidents.episodes(limit=1000, **filters).items

    def journal(self):
        return self.store.incidents.journal_after(0, 10_000)

    def notified(self):
        return [entry.kind for entry in self.journal() if entry.notifies]
