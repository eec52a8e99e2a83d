"""The demo shop breaks while a real Prometheus scrapes it and evaluates its alerting rules."""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import httpx

from housecall.demo.faults import inject
from housecall.demo.layout import Fault
from housecall.demo.shop import Shop
from housecall.demo.story import WARM_UP, Truth, draw_decoy
from housecall.store import open_store
from housecall.store.changes import new_change
from tests.servers.process import PLAIN
from tests.servers.prometheus import shop_prometheus
from tests.stacks import configure

# The demo's own rules, in PromQL. They know nothing of what was broken.
_EXPRESSIONS = {
    "HighLatency": (
        "histogram_quantile(0.95, sum by (service, le) "
        '(rate(http_request_duration_seconds_bucket{service="web"}[4s]))) > 0.3'
    ),
    "HighErrorRate": (
        'sum by (service) (rate(http_requests_total{service="web", status=~"5.."}[4s])) '
        '/ sum by (service) (rate(http_requests_total{service="web"}[4s])) > 0.03'
    ),
    "HighCpu": "sum by (service) (rate(process_cpu_seconds_total[4s])) > 0.25",
    "HighMemory": "max by (service) (process_resident_memory_bytes) > 64 * 1024 * 1024",
}
RULES = [{"alert": name, "expr": expression, "for": "2s"} for name, expression in _EXPRESSIONS.items()]


@dataclass
class Incident:
    truth: Truth
    shop: Shop
    url: str
    question: dict  # for `diagnose`: the alerts that are firing, or else the time that has passed


@contextmanager
def watched_shop(folder, home, fault, service, seed=0, before=25.0, after=20.0):
    """Yield while the fault lasts. The home is left with Prometheus as its source, and with the shop's releases."""
    cause = None if fault is Fault.HEALTHY else service
    decoy, lead = draw_decoy(fault, cause, seed)
    with Shop(folder / "shop", seed) as shop:
        time.sleep(WARM_UP)
        with shop_prometheus(shop, folder / "prometheus", rules=RULES) as url:
            time.sleep(before - lead)
            turn = time.monotonic() + lead
            if decoy:
                shop.release(decoy)
            time.sleep(max(0, turn - time.monotonic()))
            truth = Truth(fault=fault, cause=cause, onset=datetime.now(UTC) if cause else None, decoy=decoy)
            inject(shop, fault, service)
            time.sleep(after)
            configure(home, metrics={"type": "prometheus", "url": url})
            with open_store(home) as store:
                for each in shop.changes:
                    store.changes.add(new_change(each.time, each.service, None, each.kind, each.description))
            alerts = firing(url)
            question = {"alert": {"alerts": alerts}} if alerts else {"since": timedelta(seconds=before + after)}
            yield Incident(truth, shop, url, question)


def firing(url):
    """As Alertmanager would post them: an alert starts when its `for` has passed."""
    alerts = httpx.get(f"{url}/api/v1/alerts", **PLAIN).json()["data"]["alerts"]
    return [
        {
            "labels": alert["labels"],
            "startsAt": (datetime.fromisoformat(alert["activeAt"]) + timedelta(seconds=2)).isoformat(),
        }
        for alert in alerts
        if alert["state"] == "firing"
    ]
