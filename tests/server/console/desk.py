"""A console with something on it. Alerts go in by the real webhook, and runs are real ones on simulated telemetry."""

import re
from datetime import timedelta
from html import unescape

from housecall.api import knowledge
from housecall.api.gating import gate
from housecall.api.inspecting import inspect
from housecall.api.running import new_id
from housecall.incidents.investigating import investigate
from housecall.incidents.triage import triage
from housecall.learning import edits
from housecall.skills.pool import load_pool
from tests.estates import Estate
from tests.learning.shops import DOCUMENT, SPEC, shop
from tests.rollouts import Rollout

RUNBOOK = "# Checkout\n\n## The connection pool is full\n\nRaise `POOL_SIZE` when db_pool_waiting grows.\n"


class Desk:
    def __init__(self, site, folder):
        self.site, self.store, self.home, self.folder = site, site.store, site.home, folder

    def alert(self, name="HighLatency", service="web", summary="", **labels):
        return {
            "status": "firing",
            "labels": {"alertname": name, "service": service, "severity": "critical", **labels},
            "annotations": {"summary": summary},
            "startsAt": self.site.now.isoformat(),
        }

    def send(self, *alerts):
        """Returns the incident that the last of them joined."""
        answer = self.site.client("ingest").post("/api/v1/webhooks/alertmanager", json={"alerts": list(alerts)})
        assert answer.is_success, answer.text
        while triage(self.store, self.site.settings, self.site.now):
            pass
        return self.store.incidents.get(self.store.incidents.episodes(limit=1).items[0].incident_id)

    def incident(self, name="HighLatency", service="web", **more):
        return self.send(self.alert(name, service, **more))

    def diagnose(self, incident, report=None):
        """By default, checkout's pool is full."""
        if report is None:
            report = shop(self.folder / "shop").diagnose(save=True, home=self.home)
        else:
            self.store.runs.add(report := report.model_copy(update={"id": new_id()}))
        self.site.wait(minutes=1)
        revision = self.store.incidents.case(incident.id).revision
        return investigate(
            self.store, self.site.settings, incident.id, revision, self.site.now, diagnoser=lambda _: report
        )

    def gate(self):
        slower = Rollout(self.folder / "rollout").requests().gauge("latency_p95_seconds", 0.1, 0.18)
        return gate(slower.write(), home=self.home)

    def finding(self):
        estate = Estate(self.folder / "estate")
        estate.add("db", "disk_used_ratio", estate.ramp(0.5, 0.9) + estate.noise(0.002))
        return inspect(estate.write(), home=self.home).findings[0]

    def proposal(self, spec=SPEC, reason="Pools fill up.", name="pool"):
        files = {"SKILL.md": DOCUMENT.replace("name: pool", f"name: {name}"), "skill.yaml": spec}
        return edits.propose(self.home, load_pool(self.home), name, files, origin="draft", reason=reason)

    def document(self, name="runbooks/checkout.md", text=RUNBOOK):
        return knowledge.add_content(name, text, home=self.home).document

    def storm(self, alerts, services=30):
        first = self.send(*(self.alert(service=f"s{n % services}", pod=f"p{n}") for n in range(alerts)))
        self.site.now += timedelta(seconds=1)
        return first

    def audited(self):
        return [(entry.actor, entry.action) for entry in self.store.access.audit(limit=100, offset=0).items]


def words(response):
    """The text of a page's content."""
    content = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", content)).split())


def post(browser, path, **fields):
    return browser.post(path, data={"csrf": browser.csrf, **fields}, follow_redirects=True)
