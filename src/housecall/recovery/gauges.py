"""Choose the metrics that stand for an alert, and judge whether they are back where they were."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from housecall.analysis.metrics import measures
from housecall.analysis.metrics.grid import lay_out, usable
from housecall.analysis.metrics.series import Panel, Series, prepare
from housecall.analysis.numbers import Array
from housecall.analysis.wording import number
from housecall.core.facts import Fact
from housecall.core.metric_names import metric_of
from housecall.core.offers import Gauge
from housecall.core.report import Report
from housecall.core.times import duration
from housecall.recovery.verifying import Sign

CLEAR = 0.3  # the strength from which a shift is worth watching
FEWEST_POINTS = 3  # one good scrape may be luck
MISSED_STEPS = 3  # after this many without a sample, a series is stale
LEAST_DELAY = timedelta(seconds=5)  # that any pipeline may add
LONGEST_DELAY = timedelta(minutes=5)
# A metric is back once a tenth of its shift is left. A small shift may keep ordinary noise, up to half of itself.
LEFT_OF_SHIFT, NOISE, MOST_LEFT = 0.1, 0.25, 0.5
_UNITS = {"M": 1e6, "G": 1e9, "T": 1e12}
_SEEN_BY = re.compile(r" \(as .* sees it\)$")


def choose_gauge(report: Report) -> Gauge | None:
    """The alert's own expression; else what moved on the alerting service; else what the cause rests on."""
    event, cause = report.event, report.causes[0]
    moved = [(fact, gauge) for fact in report.facts if fact.strength >= CLEAR and (gauge := _gauge(fact))]
    named = measures.measure_of(event.alert.name) if event.alert else None
    alerting = [pair for pair in moved if pair[0].component == event.service]
    preferred = (
        [gauge for _, gauge in alerting if ":alert" in gauge.metric],
        [gauge for _, gauge in alerting if named and named.telling and gauge.kind == f"metric.{named.name}"],
        [gauge for fact, gauge in alerting if fact.role == "symptom"],
        [gauge for fact, gauge in moved if fact.component == cause.component and fact.evidence[0] in cause.evidence],
    )
    return next((gauge for group in preferred for gauge in group), None)


def _gauge(fact: Fact) -> Gauge | None:
    telling = fact.role != "context" and (fact.kind != "metric.other" or ":alert" in fact.field)
    if not (telling and fact.kind.startswith("metric.") and "direction" in fact.details):
        return None
    usual, troubled = _amount(fact.expected), _amount(fact.observed)
    if usual is None or troubled is None or usual == troubled:
        return None
    metric = _SEEN_BY.sub("", fact.field)
    return Gauge(component=fact.component, kind=fact.kind, metric=metric, usual=usual, troubled=troubled)


def _amount(text: str) -> float | None:
    """The reverse of `wording.number`."""
    try:
        amount = float(text.rstrip("MGT").replace(",", "")) * _UNITS.get(text[-1:], 1)
    except ValueError:
        return None
    return amount if np.isfinite(amount) else None


def read_level(gauge: Gauge, metrics: pl.DataFrame, since: datetime, now: datetime, steady: timedelta) -> Sign:
    """Only fresh samples from after `since` count, and the worst of the component's series decides."""
    name = metric_of(gauge.metric, gauge.component)
    panel = _panel(gauge, metrics)
    if panel is None:
        return Sign("missing", f"the sources have nothing on {name}")
    delay = min(max(MISSED_STEPS * panel.grid.step, LEAST_DELAY), LONGEST_DELAY)
    fresh = panel.grid.column_at(now - delay)
    after = min(panel.grid.column_at(since) + 1, len(panel.grid.times))  # the first may reach back past the change
    lately = max(after, min(panel.grid.column_at(panel.grid.time(-1) - steady), len(panel.grid.times) - FEWEST_POINTS))

    def levels(rows: list[int]) -> list[float]:
        samples = [_samples(gauge, panel, row) for row in rows]
        return [
            float(np.nanmean(each[lately:]))
            for each in samples
            if np.isfinite(each[lately:]).sum() >= FEWEST_POINTS and np.isfinite(each[fresh:]).any()
        ]

    own = [(row, series) for row, series in enumerate(panel.series) if series.component == gauge.component]
    same = [(row, series) for row, series in own if _bare(series.name) == _bare(gauge.metric)]
    watched = [row for row, series in same if _kind(series) == gauge.kind]
    found, instead = levels(watched), ""
    if gauge.kind == "metric.errors":
        traffic = [row for row, series in own if series.measure is measures.TRAFFIC]
        if traffic and not any(levels(traffic)) and not any(found):
            return Sign("missing", f"too few requests to {gauge.component} have been seen since the change")
        # A count of failures has no series until the first one, while the same metric's other statuses go on.
        unborn = not np.isfinite(panel.values[watched, fresh:]).any()
        if unborn and any(levels([row for row, series in same if series.measure is measures.TRAFFIC])):
            found = [0.0]
        # So an alert's expression has no value on new instances that have never failed. Their own figures then speak,
        # but only if they showed the trouble: the alert may be about something that has now stopped altogether.
        elif unborn and ":alert_above" in gauge.metric and any(levels(traffic)):
            errors = {row: series for row, series in own if _kind(series) == gauge.kind}
            troubled = {each.name for row, each in errors.items() if (panel.values[row, :after] > 0).any()}
            calm = [each for row, each in errors.items() if each.name in troubled and levels([row])]
            if calm and not any(levels(list(errors))):
                found, instead = [0.0], min(calm, key=lambda each: each.service != gauge.component).name
    if not found:
        return Sign("missing", f"{name} has too few fresh samples since the change")
    level = max(found) if gauge.troubled > gauge.usual else min(found)
    figures = f"(it was {number(gauge.troubled)}, and is usually {number(gauge.usual)})"
    if instead:
        name, figures = metric_of(instead, gauge.component), "(the alert's own expression now has no value)"
    if not _is_back(gauge, level):
        return Sign("bad", f"{name} is still at {number(level)} {figures}")
    if panel.grid.time(-1) - since < steady:
        return Sign("missing", f"{name} is at {number(level)}, but has not been watched for {duration(steady)} yet")
    return Sign("back", f"{name} is back at {number(level)} {figures}")


def _panel(gauge: Gauge, metrics: pl.DataFrame) -> Panel | None:
    about = pl.col("service") == gauge.component
    if "callee" in metrics.columns:
        about |= pl.col("callee") == gauge.component
    own, _ = usable(metrics.filter(about))
    return prepare(lay_out(own, anchored=True)) if own.height else None


def _kind(series: Series) -> str:
    return f"metric.{series.measure.name}"


def _bare(name: str) -> str:
    return name[len("rate(") : -1] if name.startswith("rate(") else name


def _samples(gauge: Gauge, panel: Panel, row: int) -> Array:
    """A counter that has stopped rising no longer looks like one, so its rate is taken here."""
    values: Array = np.where(panel.seen[row], panel.values[row], np.nan)
    if _bare(gauge.metric) == gauge.metric or panel.series[row].derived:
        return values
    rates: Array = np.diff(values, prepend=np.nan) / np.diff(panel.grid.seconds, prepend=np.nan)
    return np.where(rates < 0, np.nan, rates)


def _is_back(gauge: Gauge, level: float) -> bool:
    shift = gauge.troubled - gauge.usual
    tolerated = max(LEFT_OF_SHIFT, min(NOISE * abs(gauge.usual / shift), MOST_LEFT))
    return (level - gauge.usual) / shift <= tolerated
