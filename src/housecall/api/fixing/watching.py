"""Read a fix's alerting signal: its incident's alerts from the store, and its metric from the live sources."""

from dataclasses import replace
from datetime import datetime, timedelta

from housecall.core.config import Settings
from housecall.core.fixes import Fix
from housecall.core.incidents import Incident, NoSuchIncidentError
from housecall.core.metric_names import metric_of
from housecall.core.offers import Gauge, Watch
from housecall.core.redaction import redact
from housecall.core.report import Report
from housecall.recovery.verifying import Sign, read_alerts
from housecall.store import Store

ALERTS_READ = 500  # of each status
LOOKBACK = timedelta(minutes=5)  # read before the change too, which shows a series' step and whether it is a counter


def current_incident(store: Store, incident_id: str) -> Incident:
    incident = store.incidents.get(incident_id)
    while incident.merged_into:
        incident = store.incidents.get(incident.merged_into)
    return incident


def watch_of(settings: Settings, report: Report, incident: Incident | None) -> Watch | None:
    """Only what can be read again: a bundle's metric may go by another name in the live sources."""
    from housecall.recovery.gauges import choose_gauge

    live = any(source.capability.startswith("metrics.") for source in report.sources)
    gauge = choose_gauge(report) if live and settings.config.sources else None
    alerts = incident is not None and incident.status == "open"
    parts = ["the incident's alerts resolve"] * alerts
    parts += [f"{metric_of(gauge.metric, gauge.component)} returns to normal"] if gauge else []
    return Watch(description=" and ".join(parts), alerts=alerts, gauge=gauge, event=report.event) if parts else None


async def read_signs(store: Store, settings: Settings, fix: Fix, now: datetime, steady: timedelta) -> list[Sign]:
    watch, since = fix.watch, fix.verification.since if fix.verification else now
    signs = [_alerts(store, fix)] if watch and watch.alerts else []
    if watch and watch.gauge:
        signs.append(await _metric(settings, watch, watch.gauge, since, now, steady))
    return signs


def _alerts(store: Store, fix: Fix) -> Sign:
    try:
        incident = current_incident(store, fix.incident_id)
    except NoSuchIncidentError:
        return Sign("missing", "its incident is no longer stored", binding=False)
    pages = [
        store.incidents.episodes(incident_id=incident.id, status=status, limit=ALERTS_READ)
        for status in ("open", "resolved")
    ]
    return read_alerts([alert for page in pages for alert in page.items])


async def _metric(
    settings: Settings, watch: Watch, gauge: Gauge, since: datetime, now: datetime, steady: timedelta
) -> Sign:
    # Imported here, since they load Polars, which a server otherwise leaves to its jobs.
    from housecall.agents.collecting import Reach, collect
    from housecall.recovery.gauges import read_level
    from housecall.signals.live.stack import open_stack
    from housecall.skills.pool import load_pool

    event, reach = watch.event.model_copy(update={"at": None}), Reach(min(since, now), now, LOOKBACK, now)
    async with open_stack(settings.config.sources, settings.path.parent) as members:
        meters = [
            replace(each, capabilities=tuple(one for one in each.capabilities if one.startswith("metrics.")))
            for each in members
        ]
        bundle = await collect(event, load_pool(settings.home), meters, reach, lambda _: None)
    sign = read_level(gauge, bundle.signals.metrics, since, now, steady)
    failed = [source for source in bundle.sources if source.outcome == "failed" and source.capability]
    if sign.state == "missing" and failed:
        return Sign("missing", redact(f"{failed[0].name} failed: {failed[0].detail}").rstrip("."))
    return sign
