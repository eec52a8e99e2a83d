"""How fast a running server answers with many alerts stored.

A sample goes through its own parsing and triage. Its rows are then copied under new ids, which is many times quicker.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from benchmarks.storm.serving import RULES, SERVICES, alert, body, serve
from housecall.core.config import Settings
from housecall.incidents.triage import triage
from housecall.incidents.webhooks import read_webhook
from housecall.store import Store, open_store
from housecall.store.schema.incidents import episodes, incidents, journal

DAYS = 28  # within the default retention
PER_INCIDENT = 50
IN_THE_STORM = 0.1  # the share of the alerts that are in one incident, still firing
SAMPLE = 20_000
AT_ONCE = 5000
TRIES = 5


def figures(alerts: int) -> dict[str, object]:
    """The slowest of five tries at each page, after one that is not counted."""
    with tempfile.TemporaryDirectory() as home:
        with open_store(Path(home)) as store:
            largest = _fill(store, Settings.load(None, Path(home)), SAMPLE)
            _multiply(store, largest, alerts // SAMPLE)
            alerts, total = store.incidents.episodes(limit=1).total, store.incidents.list(limit=1).total
        paths = [
            "/api/v1/incidents",
            "/api/v1/incidents?status=resolved&offset=" + str(total // 2),
            "/api/v1/incidents?service=service7",
            "/api/v1/alerts",
            "/api/v1/alerts?service=service0",
            f"/api/v1/alerts?incident={largest}",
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
    return {"page_ms": max(times.values()), "alerts": alerts, "incidents": total, "by_page_ms": times}


def _fill(store: Store, settings: Settings, alerts: int) -> str:
    """Returns the largest incident's id."""
    today, history = datetime.now(UTC), int(alerts * (1 - IN_THE_STORM))

    def made(number: int) -> dict:
        if number >= history:
            return alert(number, today, service="service0")
        incident = number // PER_INCIDENT
        start = today - timedelta(hours=2) - timedelta(days=DAYS) * (1 - incident * PER_INCIDENT / history)
        service, rule = f"service{incident % SERVICES}", f"{RULES[number % len(RULES)]}{incident % 41}"
        return alert(number, start, service=service, rule=rule, end=start + timedelta(minutes=10))

    for first in range(0, alerts, AT_ONCE):
        batch = read_webhook("alertmanager", body([made(n) for n in range(first, first + AT_ONCE)]))
        now = batch.deliveries[-1].ended_at or today
        store.incidents.add(batch.deliveries, now)
        while triage(store, settings, now):
            pass
    return store.incidents.list(limit=1).items[0].id


def _multiply(store: Store, largest: str, times: int) -> None:
    """The largest incident grows, and each of the others has copies."""
    with store.database.writing() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -1000000")
        for table, key in ((episodes, None), (incidents, "id"), (journal, "incident_id")):
            columns = [column for column in table.c if column.name != "number"]
            rowid = sa.literal_column("rowid")
            sample = rowid <= connection.scalar(sa.select(sa.func.max(rowid)).select_from(table))
            for copy in range(1, times):
                values = [
                    sa.case((column == largest, column), else_=column + f"{copy:02x}")
                    if column.name in ("id", "series", "incident_id", "merged_into")
                    else column
                    for column in columns
                ]
                rows = sa.select(*values).where(sample, table.c[key] != largest if key else sa.true())
                connection.execute(table.insert().from_select(columns, rows))
        counts = {name: incidents.c[name] * times for name in ("alert_count", "firing_count")}
        connection.execute(incidents.update().where(incidents.c.id == largest).values(counts))
