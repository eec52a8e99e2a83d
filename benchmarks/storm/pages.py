"""How fast a running server answers with many alerts stored. They get there through its own parsing and triage."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.storm.serving import RULES, SERVICES, alert, body, serve
from housecall.core.config import Settings
from housecall.incidents.triage import triage
from housecall.incidents.webhooks import read_webhook
from housecall.store import open_store

DAYS = 28  # within the default retention
PER_INCIDENT = 50
IN_THE_STORM = 0.1  # the share of the alerts that are in one incident, still firing
AT_ONCE = 5000
TRIES = 5


def figures(alerts: int) -> dict[str, object]:
    """The slowest of five tries at each page, after one that is not counted."""
    with tempfile.TemporaryDirectory() as home:
        largest, incidents = _fill(Path(home), alerts)
        paths = [
            "/api/v1/incidents",
            "/api/v1/incidents?status=resolved&offset=" + str(incidents // 2),
            "/api/v1/incidents?service=service7",
            "/api/v1/alerts",
            "/api/v1/alerts?status=resolved&offset=" + str(alerts // 2),
            f"/api/v1/incidents/{largest}",
            "/incidents",
            f"/incidents/{largest}",
            "/scorecard",
        ]
        with serve(Path(home)) as served, served.client() as client:
            tries = {
                path.replace(largest, "LARGEST"): [
                    client.get(path).raise_for_status().elapsed for _ in range(TRIES + 1)
                ]
                for path in paths
            }
    times = {path: round(max(each[1:]).total_seconds() * 1000) for path, each in tries.items()}
    return {"page_ms": max(times.values()), "alerts": alerts, "incidents": incidents, "by_page_ms": times}


def _fill(home: Path, alerts: int) -> tuple[str, int]:
    """Returns the largest incident's id, and how many there are."""
    today, history = datetime.now(UTC), int(alerts * (1 - IN_THE_STORM))

    def made(number: int) -> dict:
        if number >= history:
            return alert(number, today, service="service0")
        incident = number // PER_INCIDENT
        start = today - timedelta(hours=2) - timedelta(days=DAYS) * (1 - incident * PER_INCIDENT / history)
        service, rule = f"service{incident % SERVICES}", f"{RULES[number % len(RULES)]}{incident % 41}"
        return alert(number, start, service=service, rule=rule, end=start + timedelta(minutes=10))

    with open_store(home) as store:
        store.database.serve()
        for first in range(0, alerts, AT_ONCE):
            batch = read_webhook("alertmanager", body([made(n) for n in range(first, min(first + AT_ONCE, alerts))]))
            now = batch.deliveries[-1].ended_at or today
            store.incidents.add(batch.deliveries, now)
            while triage(store, Settings.load(None, home), now):
                pass
        page = store.incidents.list(limit=1)
    return page.items[0].id, page.total
