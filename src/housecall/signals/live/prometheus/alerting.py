"""The expression behind an alert, without its threshold, so that the time before it fired shows too."""

from collections.abc import Mapping
from typing import Any

from housecall.core.events import Alert
from housecall.core.promql import quote
from housecall.signals.live.prometheus.api import Api, Labels, Remarks, Steps
from housecall.signals.live.prometheus.expressions import LONGEST, without_threshold
from housecall.signals.live.prometheus.rows import Line, told_apart
from housecall.signals.live.prometheus.settings import LABEL_NAME
from housecall.signals.live.source import Query

PROBES = 4  # steps at which the expression is tried, to learn its labels
MOST_SERIES = 100


async def alert_lines(api: Api, query: Query, steps: Steps, remarks: Remarks) -> list[Line]:
    alert = query.alert
    if alert is None or not (service := query.service or alert.service):
        return []
    written, added = await _rule(api, alert)
    if not written or len(written) > LONGEST:
        remarks.notes.append(f"the server has no rule for {alert.name}, so its expression was not read")
        return []
    promql, direction = without_threshold(written)
    # A label that the rule adds has replaced any that the series had.
    own = {name: text for name, text in alert.labels.items() if name not in added and LABEL_NAME.fullmatch(name)}
    tried = await api.series(promql, Steps.across(steps.start, steps.end, PROBES), Remarks())
    shared = {name: own[name] for name in sorted(own.keys() & {name for each in tried for name in each.labels})}
    promql = _narrowed(promql, shared)
    found = await api.series(promql, steps, remarks, MOST_SERIES + 1)
    found = [each for each in found if all(own.get(name, text) == text for name, text in each.labels.items())]
    if not found:
        remarks.notes.append(f"the expression of {alert.name} gives nothing for the alert's labels")
    if len(found) > MOST_SERIES:
        remarks.losses.append(f"only {MOST_SERIES} series of the expression of {alert.name} were kept")
    metric = f"{alert.name}:alert{f'_{direction}' if direction else ''}"
    return told_apart(Line(service, metric, {}, each, promql) for each in found[:MOST_SERIES])


async def _rule(api: Api, alert: Alert) -> tuple[str, Labels]:
    """Its expression, and the labels that it adds. Rules may share a name, and differ in those."""
    listed = await api.optional("rules", {"type": "alert", "rule_name[]": alert.name, "exclude_alerts": "true"})
    rules: list[Mapping[str, Any]] = [
        rule for group in listed.get("groups") or () for rule in group.get("rules") or () if rule["name"] == alert.name
    ]
    linked = alert.expression

    def agreement(rule: Mapping[str, Any]) -> int:
        fixed = {name: text for name, text in (rule.get("labels") or {}).items() if "{{" not in text}
        return sum(1 if alert.labels.get(name) == text else -1 for name, text in fixed.items())

    # The link has the expression as it was when the alert fired, and the rule may have been changed since.
    best = max(rules, key=lambda rule: (rule.get("query") == linked, agreement(rule)), default={})
    return linked or str(best.get("query") or ""), best.get("labels") or {}


def _narrowed(promql: str, labels: Labels) -> str:
    """Matchers inside the expression could change its value, so its result is filtered instead."""
    if not labels:
        return promql
    wanted = "vector(1)"
    for name, text in labels.items():
        wanted = f'label_replace({wanted}, "{name}", {quote(text.replace("$", "$$"))}, "", "")'
    return f"({promql}) and on ({', '.join(labels)}) {wanted}"
