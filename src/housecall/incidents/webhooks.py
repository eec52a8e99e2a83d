"""Webhook bodies into deliveries. Whatever can be made of an alert is kept: a sender does not retry a refusal."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote_plus, unquote_plus

from housecall.core.errors import HousecallError
from housecall.core.incidents import Batch, Delivery
from housecall.core.records import Record
from housecall.core.redaction import is_secret_name, redact, redact_record
from housecall.core.times import parse_time
from housecall.signals.alerts import namespace_of, summary_of
from housecall.signals.labels import component_of
from housecall.store.values import storable

SOURCES = ("alertmanager", "grafana", "pagerduty")
OWN_KEY = "housecall"  # how the key of an event that Housecall sent to PagerDuty starts
OWN_TITLE = "[Housecall] "  # and how its title does, since an incident that holds alerts may have no key

MOST_PAIRS = 200  # labels, and again annotations, of one alert
LONGEST_NAME = 200  # of a rule, a service or a label; these are indexed
LONGEST_VALUE = 4000
LONGEST_READ = 64_000  # of a value. It is redacted before it is cut, so that no half of a secret is left
LONGEST_SUMMARY = 500
LONGEST_CACHED = 1000

_PAGERDUTY_STATES = {"triggered": "open", "acknowledged": "open", "resolved": "resolved"}


class _Pair(Record):
    pair: dict[str, str]


def read_webhook(source: str, document: object) -> Batch:
    """Raises HousecallError if the body is not that source's webhook at all."""
    if source not in SOURCES:
        raise HousecallError(f"Webhooks are read from {', '.join(SOURCES)}.")
    return _pagerduty(document) if source == "pagerduty" else _alerts(source, document)


def _alerts(source: str, body: object) -> Batch:
    if not isinstance(body, dict) or not isinstance(body.get("alerts"), list):
        raise HousecallError(f"This is not a webhook body from {source.title()}: it has no list of `alerts`.")
    deliveries, skipped = [], []
    origin = _link(body.get("externalURL")).rstrip("/") if source == "alertmanager" else ""
    for position, alert in enumerate(body["alerts"], 1):
        if isinstance(alert, dict) and isinstance(alert.get("labels"), dict) and alert["labels"]:
            deliveries.append(_delivery(source, origin, alert, body))
        else:
            skipped.append(f"Alert {position} has no labels.")
    if skipped and not deliveries:
        raise HousecallError("No alert in this body can be read: each must be an object with `labels`.")
    left_out = body.get("truncatedAlerts")
    truncated = max(left_out, 0) if isinstance(left_out, int) else 0
    return Batch(deliveries=tuple(deliveries), skipped=tuple(skipped), truncated=truncated)


def _delivery(source: str, origin: str, alert: dict[str, Any], body: dict[str, Any]) -> Delivery:
    written = _texts(alert["labels"])
    labels, annotations = _redacted(written), _redacted(_texts(alert.get("annotations")))
    resolved = str(alert.get("status") or body.get("status")).lower() == "resolved"
    fingerprint = _text(alert.get("fingerprint"))
    return Delivery(
        source=source,
        identity=_digest(source, _text(body.get("orgId")), fingerprint, sorted(written.items())),
        fingerprint=fingerprint if re.fullmatch(r"[0-9a-f]{1,32}", fingerprint) else "",
        origin=origin,
        name=labels.get("alertname", "")[:LONGEST_NAME] or "unnamed alert",
        status="resolved" if resolved else "open",
        started_at=_time(alert.get("startsAt")),
        ended_at=_time(alert.get("endsAt")) if resolved else None,  # a firing alert's is only when it would lapse
        service=(component_of(labels) or "")[:LONGEST_NAME] or None,
        namespace=(namespace_of(labels) or "")[:LONGEST_NAME] or None,
        severity=(labels.get("severity") or labels.get("priority", "")).lower()[:LONGEST_NAME],
        summary=summary_of(annotations)[:LONGEST_SUMMARY],
        labels=labels,
        annotations=annotations,
        link=_link(alert.get("generatorURL")),
    )


def _pagerduty(body: object) -> Batch:
    event = body.get("event") if isinstance(body, dict) else None
    if not isinstance(event, dict) or not isinstance(event.get("event_type"), str):
        raise HousecallError("This is not a PagerDuty v3 webhook body: it has no `event` with an `event_type`.")
    data = event.get("data")
    # Pings, notes and changes to services say nothing about what is firing.
    if not isinstance(data, dict) or not event["event_type"].startswith("incident."):
        return Batch()
    status = _PAGERDUTY_STATES.get(_text(data.get("status")))
    is_own = _text(data.get("incident_key")).startswith(OWN_KEY) or _text(data.get("title")).startswith(OWN_TITLE)
    if data.get("type", "incident") != "incident" or is_own:
        return Batch()
    if not status or not data.get("id"):
        return Batch(skipped=("The incident has no id, or a status that is not known.",))
    named = {"service": _summary(data.get("service")), "urgency": data.get("urgency")}
    labels = _redacted(_texts(named | {"priority": _summary(data.get("priority")), "alertname": data.get("title")}))
    delivery = Delivery(
        source="pagerduty",
        identity=_digest("pagerduty", _text(data["id"])),
        name=labels.get("alertname", "")[:LONGEST_NAME] or "unnamed alert",
        status="open" if status == "open" else "resolved",
        started_at=_time(data.get("reopened_at")) or _time(data.get("created_at")),
        ended_at=_time(event.get("occurred_at")) if status == "resolved" else None,
        service=labels.get("service", "")[:LONGEST_NAME] or None,
        severity={"high": "critical", "low": "warning"}.get(labels.get("urgency", ""), ""),
        summary=labels.get("alertname", "")[:LONGEST_SUMMARY],
        labels=labels,
        link=_link(data.get("html_url")),
    )
    return Batch(deliveries=(delivery,))


def _summary(reference: object) -> object:
    return reference.get("summary") if isinstance(reference, dict) else None


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _texts(pairs: object) -> dict[str, str]:
    """As in Prometheus, an empty value is the same as none."""
    if not isinstance(pairs, dict):
        return {}
    return {str(name): text for name, value in pairs.items() if (text := value if type(value) is str else _text(value))}


def _redacted(pairs: Mapping[str, str]) -> dict[str, str]:
    kept = sorted(pairs, key=lambda name: name != "alertname")[:MOST_PAIRS] if len(pairs) > MOST_PAIRS else pairs
    return dict(
        [
            (_cached_pair if len(name) + len(pairs[name]) <= LONGEST_CACHED else _pair)(name, pairs[name])
            for name in kept
        ]
    )


@lru_cache(maxsize=1024)
def _is_plain(name: str) -> bool:
    """Whether a value under this name is masked only for what it holds, which is much quicker to find out."""
    return name.isidentifier() and "key" not in name.lower() and not is_secret_name(name) and redact(name) == name


def _pair(name: str, value: str) -> tuple[str, str]:
    if len(name) <= LONGEST_NAME and _is_plain(name):
        return name, redact(storable(value[:LONGEST_READ]))[:LONGEST_VALUE]
    whole = _Pair(pair={storable(name[:LONGEST_READ]): storable(value[:LONGEST_READ])})
    [(name, value)] = redact_record(whole).pair.items()
    return name[:LONGEST_NAME], value[:LONGEST_VALUE]


# Most labels repeat from one alert to the next. A larger cache would only fill with the names of pods that are gone.
_cached_pair = lru_cache(maxsize=4096)(_pair)


def _time(value: object) -> datetime | None:
    return _written_time(_text(value)[:100]) if value else None


@lru_cache(maxsize=256)  # the alerts of one evaluation start together
def _written_time(text: str) -> datetime | None:
    """Go writes a time that is not set as year 1. That, like any other unusable time, is no time."""
    try:
        return parse_time(text)
    except HousecallError:
        return None


def _link(value: object) -> str:
    return _safe_link(value) if isinstance(value, str) and len(value) <= LONGEST_VALUE else ""


@lru_cache(maxsize=1024)
def _safe_link(link: str) -> str:
    """A web address, with its query redacted in the decoded form, where a credential can be recognised."""
    if not re.fullmatch(r"(?i)https?://[^\s\x00-\x1f\x7f]+", link) or storable(link) != link:
        return ""
    address, mark, query = link.partition("#")[0].partition("?")
    address = re.sub(r"(?<=://)[^/]*@", "", address, count=1)
    if redact(unquote_plus(address)) != unquote_plus(address):
        return ""
    pairs = (part.partition("=") for part in query.split("&") if part)
    cleaned = (_pair(unquote_plus(name), unquote_plus(value)) for name, _, value in pairs)
    return address + mark + redact("&".join(f"{quote_plus(name)}={quote_plus(value)}" for name, value in cleaned))
