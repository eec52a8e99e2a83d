"""Webhook bodies from Alertmanager and Grafana."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated
from urllib.parse import parse_qsl

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from housecall.core.errors import BundleError, HousecallError, explain
from housecall.core.events import Alert
from housecall.core.times import LATEST, parse_time
from housecall.signals.labels import component_of

HEARTBEATS = frozenset({"Watchdog", "InfoInhibitor", "DeadMansSwitch"})  # these fire by design
ABOUT_MONITORING = frozenset({"DatasourceNoData", "DatasourceError"})  # whatever service their labels name
_NOT_AN_INCIDENT = HEARTBEATS | ABOUT_MONITORING


def _time(value: object) -> datetime | None:
    """Go writes a time that is not set as year 1."""
    if not value or str(value).startswith("0001-01-01"):
        return None
    try:
        return parse_time(str(value))
    except HousecallError as error:
        raise ValueError(str(error)) from None


def _texts(value: object) -> object:
    if isinstance(value, dict):
        return {name: str(item) for name, item in value.items() if item is not None}
    return value or {}


WrittenTime = Annotated[datetime | None, BeforeValidator(_time)]
_Texts = Annotated[dict[str, str], BeforeValidator(_texts)]


class _Entry(BaseModel):
    status: object = None  # text in a webhook, an object in Alertmanager's API
    labels: _Texts = {}
    annotations: _Texts = {}
    starts_at: WrittenTime = Field(default=None, alias="startsAt")
    ends_at: WrittenTime = Field(default=None, alias="endsAt")
    link: object = Field(default=None, alias="generatorURL")


class _Body(BaseModel):
    alerts: list[_Entry] = Field(min_length=1)
    status: object = None
    labels: _Texts = Field(default={}, alias="commonLabels")
    annotations: _Texts = Field(default={}, alias="commonAnnotations")


def read_alert(document: object) -> Alert:
    """The alert that a body is about: of several, the firing one that started first."""
    if isinstance(document, list):
        document = {"alerts": document}
    elif isinstance(document, dict) and "alerts" not in document and document.keys() & {"labels", "startsAt"}:
        document = {"alerts": [document]}
    try:
        body = _Body.model_validate(document)
    except ValidationError as error:
        raise BundleError(f"not a usable Alertmanager or Grafana webhook body: {explain(error)}") from None
    return min(
        (_alert(entry, body) for entry in body.alerts),
        key=lambda alert: (alert.name in _NOT_AN_INCIDENT, alert.ended_at is not None, alert.started_at or LATEST),
    )


def _alert(entry: _Entry, body: _Body) -> Alert:
    labels, annotations = body.labels | entry.labels, body.annotations | entry.annotations
    # A firing alert's end, when it has one, is only the time at which it would lapse.
    resolved = (entry.status or body.status) == "resolved"
    return Alert(
        name=labels.get("alertname") or "unnamed alert",
        started_at=entry.starts_at,
        ended_at=entry.ends_at if resolved else None,
        service=component_of(labels),
        namespace=namespace_of(labels),
        summary=summary_of(annotations),
        labels=labels,
        annotations=annotations,
        expression=_expression(entry.link),
    )


def namespace_of(labels: Mapping[str, str]) -> str | None:
    return labels.get("exported_namespace") or labels.get("namespace") or labels.get("kubernetes_namespace")


def summary_of(annotations: Mapping[str, str]) -> str:
    return annotations.get("summary") or annotations.get("description") or annotations.get("message") or ""


def _expression(link: object) -> str:
    """Decoded here, since no credential would be recognised in percent-encoding. The link itself is never followed."""
    query = link.partition("?")[2].partition("#")[0] if isinstance(link, str) else ""
    return dict(parse_qsl(query)).get("g0.expr", "")


def webhook_body(alert: Alert, link: str = "") -> dict[str, object]:
    """The alert as Alertmanager would send it."""
    status = "resolved" if alert.ended_at else "firing"
    entry = {
        "status": status,
        "labels": {"alertname": alert.name} | alert.labels,
        "annotations": alert.annotations,
        "startsAt": alert.started_at and alert.started_at.isoformat(),
        "endsAt": alert.ended_at and alert.ended_at.isoformat(),
    }
    return {"version": "4", "status": status, "alerts": [entry | ({"generatorURL": link} if link else {})]}
